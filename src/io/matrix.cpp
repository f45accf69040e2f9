#include "io/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"

namespace lapilli::io {

bool MatrixInfo::addressable() const {
  // The limit assumes the widest type, so that the answer also holds after a promotion.
  constexpr Index kMaxEntries = (Index{1} << 62) / size_of<Complex128>;
  return rows >= 0 && cols >= 0 &&
         std::max<Index>(rows, 1) <= kMaxEntries / std::max<Index>(cols, 1);
}

Bytes MatrixInfo::bytes() const {
  return rows * cols * with_scalar(dtype, []<class T>(T) { return size_of<T>; });
}

std::string MatrixInfo::describe() const {
  return fmt::format("{} x {} {}", rows, cols, name_of(dtype));
}

Dtype promote(Dtype a, Dtype b) {
  const auto either = [&](Dtype dtype) { return a == dtype || b == dtype; };
  const bool wide = either(Dtype::float64) || either(Dtype::complex128);
  if (either(Dtype::complex64) || either(Dtype::complex128)) {
    return wide ? Dtype::complex128 : Dtype::complex64;
  }
  return wide ? Dtype::float64 : Dtype::float32;
}

void Matrix::make_adjoint() {
  std::swap(info_.rows, info_.cols);
  info_.layout = info_.layout == Layout::col_major ? Layout::row_major : Layout::col_major;
  info_.vector = false;
  with_scalar(info_.dtype, [&]<class T>(T) {
    if constexpr (is_complex<T>) {
      T* const entries = view<T>().data;
      const Index count = info_.rows * info_.cols;
      constexpr Index kPiece = 1 << 16;
      run_on_thread_pool(ceil_div(count, kPiece), [&](Index piece) {
        for (Index k = piece * kPiece; k < std::min(count, (piece + 1) * kPiece); ++k)
          entries[k] = std::conj(entries[k]);
      });
    }
  });
}

}  // namespace lapilli::io
