#pragma once

// What a kernel that is written for CUDA alone needs in order to work on ops::Number.

#include "simt/cuda/by_words.cuh"
#include "simt/number.hpp"
#include "simt/team_plan.hpp"

namespace lapilli::gpu {

using ops::kWarpSize;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

template <class T>
auto as_numbers(MatrixView<T> a) {
  using N = std::conditional_t<std::is_const_v<T>, const ops::Number<T>, ops::Number<T>>;
  return MatrixView<N>{reinterpret_cast<N*>(a.data), a.rows, a.cols, a.ld, a.layout};
}

}  // namespace lapilli::gpu
