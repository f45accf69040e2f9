#pragma once

// Problems for the two-stage reduction's large kernels, with answers from the CPU's plain loops.

#include <gtest/gtest.h>

#include <vector>

#include "support/cpu_kernels.hpp"
#include "support/wide.hpp"

namespace lapilli::testing {

template <Scalar T>
struct Array {
  Array(Index height, Index width, std::uint64_t seed)
      : rows(height),
        entries(Members<T>(1, [&](Index) {
                  return Dense::random(width, round_up(height, 2), is_complex<T>, seed);
                }).storage) {}

  MatrixBatch<T> matrices_at(void* data) const {
    const Index ld = round_up(rows, 2);
    return MatrixBatch<T>::of(col_major(static_cast<T*>(data), rows, std::ssize(entries) / ld, ld));
  }
  MatrixBatch<T> matrices() { return matrices_at(entries.data()); }
  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span(entries)); }

  [[nodiscard]] Dense dense() {
    Dense a(rows, matrices().cols);
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < a.cols; ++j) a(i, j) = matrices()(0, i, j);
    }
    return a;
  }

  Index rows;
  std::vector<T> entries;
};

/// A bulge-chasing problem: a random Hermitian band matrix, and storage for the sweeps' reflectors.
template <Scalar T>
struct Chase {
  explicit Chase(Index order)
      : n(order), band(ops::kBandRows, n + ops::kBandPadding, 1), stored(n, n, 2) {
    const MatrixBatch<T> a = band.matrices();
    for (Index j = 0; j < a.cols; ++j) {
      a(0, 0, j) = std::real(a(0, 0, j));
      for (Index i = std::clamp<Index>(n - j, 0, ops::kBand + 1); i < a.rows; ++i) a(0, i, j) = 0;
    }
  }

  void run_on_cpu() {
    with_cpu_kernels<T>(
        [&](auto& cpu) { cpu.chase_bulges(band.matrices(), {n, {0, n}, stored.matrices()}); });
  }

  /// Z = Q Z, where Q is the product of the sweeps stored in the columns `cols`.
  void multiply_on_cpu(Range cols, Array<T>& z) {
    with_cpu_kernels<T>([&](auto& cpu) {
      cpu.apply_sweeps({n, cols, stored.matrices().take_cols(cols.begin, cols.size())},
                       z.matrices());
    });
  }

  /// The dense Hermitian matrix of the band's first `diagonals` diagonals.
  Dense matrix(Index diagonals) {
    Dense a(n, n);
    for (Index j = 0; j < n; ++j) {
      for (Index i = j; i < std::min(n, j + diagonals); ++i) {
        a(i, j) = band.matrices()(0, i - j, j);
        a(j, i) = std::conj(a(i, j));
      }
    }
    return a;
  }

  /// Checks A Q Z = Q T Z for a random Z, once the sweeps have reduced the band A to T.
  void expect_reduced() {
    const Dense original = Chase(n).matrix(ops::kBandRows);
    Array<T> z(n, 3, 5);
    const Dense probe = z.dense();
    multiply_on_cpu({0, n}, z);
    Array<T> image(n, 3, 0);
    const Dense product = matrix(2) * probe;
    for (Index k = 0; k < 3 * n; ++k) {
      const Complex128 x = product(k % n, k / n);
      image.matrices()(0, k % n, k / n) = ops::from_parts<T>(x.real(), x.imag());
    }
    multiply_on_cpu({0, n}, image);
    EXPECT_LT(ratio<T>(original * z.dense() - image.dense(), original.norm() * probe.norm()), 1);
  }

  Index n;
  Array<T> band;
  Array<T> stored;
};

inline Dense from_lower_triangle(Dense a, Index n) {
  for (Index j = 0; j < n; ++j) {
    a(j, j) = std::real(a(j, j));
    for (Index i = 0; i < j; ++i) a(i, j) = std::conj(a(j, i));
  }
  return a;
}

}  // namespace lapilli::testing
