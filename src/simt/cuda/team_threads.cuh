#pragma once

#include <cuda_pipeline_primitives.h>

#include "simt/cuda/by_words.cuh"
#include "simt/team_plan.hpp"

namespace lapilli::gpu {

/// A team is a whole block, or an aligned part of a warp.
struct TeamThreads {
  int rank;
  int size;

  __device__ void sync() const {
    if (size > ops::kWarpSize) {
      __syncthreads();
    } else {
      sync(size);
    }
  }

  __device__ void sync(int width) const {
    if (width > 1) __syncwarp(mask(width));
  }

  template <class X>
  [[nodiscard]] __device__ X from(int other, X x, int width) const {
    return by_words(x, [=](unsigned word) { return __shfl_sync(mask(width), word, other, width); });
  }

  [[nodiscard]] __device__ unsigned most(unsigned x, int width) const {
#if __CUDA_ARCH__ >= 800
    if (width == ops::kWarpSize) return __reduce_max_sync(mask(width), x);
#endif
    for (int distance = width / 2; distance > 0; distance /= 2) {
      x = max(x, from((rank ^ distance) & (width - 1), x, width));
    }
    return x;
  }

  [[nodiscard]] __device__ static unsigned votes(bool flag, int width) {
    return (__ballot_sync(mask(width), flag ? 1 : 0) & mask(width)) >> first_lane(width);
  }

  template <class N>
  __device__ static void fetch(N* to, const N* from) {
    __pipeline_memcpy_async(to, from, sizeof(N));
  }

  __device__ static void await_fetches() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

 private:
  __device__ static unsigned first_lane(int width) { return threadIdx.x % ops::kWarpSize & -width; }
  __device__ static unsigned mask(int width) {
    return 0xffffffffU >> (ops::kWarpSize - width) << first_lane(width);
  }
};

}  // namespace lapilli::gpu
