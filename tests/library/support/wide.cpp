#include "support/wide.hpp"

#include <cmath>
#include <stdexcept>

#include "core/random.hpp"
#include "support/cpu_kernels.hpp"

namespace lapilli::testing {

Dense Dense::identity(Index n) {
  Dense a(n, n);
  for (Index i = 0; i < n; ++i) a(i, i) = 1;
  return a;
}

Dense Dense::random(Index rows, Index cols, bool complex, std::uint64_t seed) {
  const RandomTable table(seed, 7);
  Dense a(rows, cols);
  for (Index i = 0; i < rows * cols; ++i)
    a.entries[i] = {table(2 * i), complex ? table(2 * i + 1) : 0};
  return a;
}

Dense Dense::adjoint() const {
  Dense a(cols, rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) a(j, i) = std::conj((*this)(i, j));
  }
  return a;
}

Dense Dense::as_diagonal(Index height, Index width) const {
  Dense a(height, width);
  for (Index i = 0; i < rows; ++i) a(i, i) = entries[i];
  return a;
}

double Dense::norm() const {
  double largest = 0;
  for (Index j = 0; j < cols; ++j) {
    double sum = 0;
    for (Index i = 0; i < rows; ++i) sum += std::abs((*this)(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

Dense operator*(const Dense& a, const Dense& b) {
  if (a.cols != b.rows) throw std::logic_error("the factors of a product do not match");
  Dense c(a.rows, b.cols);
  if (c.entries.empty() || a.cols == 0) return c;
  gemm<Complex128>(Op::none, Op::none, 1, col_major(b.entries.data(), b.cols, b.rows),
                   col_major(a.entries.data(), a.cols, a.rows), 0,
                   col_major(c.entries.data(), c.cols, c.rows));
  return c;
}

Dense operator*(double factor, Dense a) {
  for (Complex128& x : a.entries) x *= factor;
  return a;
}

Dense operator+(Dense a, const Dense& b) {
  if (a.rows != b.rows || a.cols != b.cols) throw std::logic_error("the terms do not match");
  for (std::size_t i = 0; i < a.entries.size(); ++i) a.entries[i] += b.entries[i];
  return a;
}

Dense operator-(const Dense& a, const Dense& b) { return -1 * b + a; }

}  // namespace lapilli::testing
