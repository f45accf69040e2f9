#pragma once

// A problem for the chase of a triangular band, with the answer from the CPU's plain loops.

#include "support/two_stage.hpp"

namespace lapilli::testing {

template <Scalar T>
struct TriangularChase {
  explicit TriangularChase(Index order)
      : n(order), band(ops::kTriangularBandRows, n + ops::kBandPadding, 1), stored(n, 2 * n, 2) {
    const MatrixBatch<T> a = band.matrices();
    for (Index j = 0; j < a.cols; ++j) {
      for (Index row = 0; row < a.rows; ++row) {
        const Index depth = row - ops::kDiagonalRow;
        if (depth < 0 || depth > ops::kBand || j + depth >= n) a(0, row, j) = 0;
      }
    }
    a(0, ops::kDiagonalRow, 0) = 1;
  }

  /// The sweeps, with `stored` in the given memory.
  [[nodiscard]] ops::SweepPair<T> sweeps(MatrixBatch<T> both) const {
    return {n, {0, n}, both.take_cols(0, n), both.take_cols(n, n)};
  }
  ops::SweepPair<T> sweeps() { return sweeps(stored.matrices()); }

  /// The first `diagonals` diagonals of B.
  Dense matrix(Index diagonals) {
    Dense b(n, n);
    for (Index i = 0; i < n; ++i) {
      for (Index j = i; j < std::min(n, i + diagonals); ++j)
        b(i, j) = std::conj(band.matrices()(0, ops::kDiagonalRow + j - i, i));
    }
    return b;
  }

  /// Checks B P Z = Q C Z for a random Z, once the sweeps have reduced B to the bidiagonal C.
  void expect_reduced() {
    const auto times_side = [&](bool is_left, const Dense& x) {
      Array<T> z(n, x.cols, 0);
      for (Index k = 0; k < x.cols * n; ++k) {
        z.matrices()(0, k % n, k / n) =
            ops::from_parts<T>(x(k % n, k / n).real(), x(k % n, k / n).imag());
      }
      with_cpu_kernels<T>([&](auto& cpu) {
        cpu.apply_sweeps({n, {0, n}, sweeps().side(is_left).stored}, z.matrices());
      });
      return z.dense();
    };
    const Dense original = TriangularChase(n).matrix(ops::kBand + 1);
    const Dense probe = Array<T>(n, 3, 5).dense();
    const Dense c = matrix(2);
    for (Index i = 0; i + 1 < n; ++i)
      EXPECT_EQ(std::abs(c(i, i + 1).imag()) + std::abs(c(i + 1, i + 1).imag()), 0);
    EXPECT_LT(ratio<T>(original * times_side(false, probe) - times_side(true, c * probe),
                       original.norm() * probe.norm()),
              1);
  }

  Index n;
  Array<T> band;
  Array<T> stored;
};

}  // namespace lapilli::testing
