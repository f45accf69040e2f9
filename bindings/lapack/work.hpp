#pragma once

// The work of a call, from which the drop-in tells whether a GPU is faster.
// Multiply-adds are those of LAPACK's method, to leading order.

#include <algorithm>

#include "core/scalar.hpp"

namespace lapilli::drop_in {

struct Work {
  /// The shorter side, which LAPILLI_LAPACK_MIN_N and the log go by.
  Index order;
  double fmas;
  /// The same job on a square matrix of order n takes this many multiply-adds times n³.
  double square_coefficient;
  /// The entries that cross the bus, in both directions together.
  double entries;
  /// The flops that pay for copying one byte.
  double least_flops_per_byte = 2;

  /// Whether there is as much to do as on a square matrix of `least_order`, which pays for a GPU's
  /// latency, and enough for each byte to pay for the copies.
  template <Scalar T>
  [[nodiscard]] bool pays(Index least_order) const {
    const auto n = static_cast<double>(least_order);
    return fmas >= square_coefficient * (n * n * n) &&
           flops_per_fma<T> * fmas >= least_flops_per_byte * entries * sizeof(T);
  }
};

inline double area(Index rows, Index cols) {
  return static_cast<double>(rows) * static_cast<double>(cols);
}

/// For getrs, with two `triangles`, and trtrs, with one. The square case has n right-hand sides. A
/// CPU substitutes at the speed of GEMM, or for a few columns at that of its memory, which is
/// faster than the bus. So each byte needs more work than in a factorisation.
inline Work work_of_substitution(Index n, Index nrhs, int triangles) {
  const double share = triangles / 2.0;
  return {n, share * (area(n, n) * static_cast<double>(nrhs)), share,
          share * area(n, n) + 2 * area(n, nrhs), 16};
}

inline Work work_of_getri(Index n) {
  return {n, 2.0 / 3 * (area(n, n) * static_cast<double>(n)), 2.0 / 3, 2 * area(n, n)};
}

/// The multiply-adds that form n columns of Q from k reflectors of length m. With n = k, also those
/// of the factorisation. The terms are arranged to round as Work::pays does if m = n = k.
inline double householder_fmas(Index m, Index n, Index k) {
  const auto steps = static_cast<double>(k);
  return 2.0 / 3 * (steps * steps * steps) + steps * (area(m, n - k) + area(m - k, n));
}

inline Work work_of_ungqr(Index m, Index n, Index k) {
  return {k, householder_fmas(m, n, k), 2.0 / 3, area(m, k) + area(m, n)};
}

/// For geqrf and gels. Right-hand sides count only for their copies, here and in gelsd, since a CPU
/// works on many of them at the speed of GEMM.
inline Work work_of_qr(Index m, Index n, Index nrhs) {
  const Index k = std::min(m, n);
  const Index length = std::max(m, n);
  return {k, householder_fmas(length, k, k), 2.0 / 3, 2 * (area(m, n) + area(length, nrhs))};
}

/// QR, and then the SVD of R. `long_vectors` counts the singular vectors that are wanted on the
/// longer side, and `short_vectors` those on the other.
inline Work work_of_svd(Index m, Index n, Index long_vectors, Index short_vectors) {
  const Index k = std::min(m, n);
  const Index length = std::max(m, n);
  const double square = long_vectors + short_vectors > 0 ? 4 : 4.0 / 3;
  const auto side = static_cast<double>(k);
  const double beyond_square =
      area(length - k, k) + 2 * (area(length, long_vectors) - area(k, std::min(k, long_vectors)));
  return {k, square * (side * side * side) + side * beyond_square, square,
          area(m, n) + area(length, long_vectors) + area(k, short_vectors)};
}

inline Work work_of_gelsd(Index m, Index n, Index nrhs) {
  Work work = work_of_svd(m, n, 0, 0);
  work.entries += area(m, nrhs) + area(n, nrhs);
  return work;
}

}  // namespace lapilli::drop_in
