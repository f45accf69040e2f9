#include "support/reference.hpp"

#include <cmath>
#include <random>
#include <stdexcept>

#include "support/cpu_kernels.hpp"
#include "verify/generate.hpp"

namespace lapilli::testing {
namespace {

/// Copies `part` to a column-major matrix in double precision, with zeros elsewhere.
template <Scalar T>
Matrix<Wide<T>> widen(const Matrix<T>& a, Part part = Part::all) {
  Matrix<Wide<T>> wide(a.rows, a.cols);
  std::ranges::fill(wide.storage, 0);
  a.for_each(part, [&](Index i, Index j) { wide(i, j) = a(i, j); });
  return wide;
}

/// The larger of two errors. Unlike std::max, it propagates a NaN.
double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

template <Scalar T>
double column_sum(const Matrix<T>& a, Index col) {
  double sum = 0;
  for (Index row = 0; row < a.rows; ++row) sum += std::abs(a(row, col));
  return sum;
}

template <Scalar T>
double one_norm(const Matrix<T>& a) {
  double norm = 0;
  for (Index col = 0; col < a.cols; ++col) norm = worse(norm, column_sum(a, col));
  return norm;
}

}  // namespace

template <Scalar T>
Matrix<T> Reference<T>::covariance(Index n, std::uint64_t seed) {
  Matrix<T> a(n, n);
  generate(MatrixKind::covariance, a.view(), seed);
  return a;
}

template <Scalar T>
Matrix<T> Reference<T>::random(Index rows, Index cols, std::uint64_t seed) {
  Matrix<T> a(rows, cols);
  generate(MatrixKind::general, a.view(), seed);
  return a;
}

template <Scalar T>
Matrix<T> Reference<T>::lapack_factor(const Matrix<T>& a, Triangle triangle) {
  Matrix<T> factor = a.copy(part_of(triangle), Layout::col_major);
  const DeviceStatus status = with_cpu_kernels<T>([&](auto& cpu) {
    if (a.rows > 0) cpu.potrf(triangle, factor.view(), 0, dense::Concurrency::alone);
  });
  if (status.pivot.get()) throw std::runtime_error("LAPACK cannot factor the test's matrix");
  return factor;
}

template <Scalar T>
double Reference<T>::logdet_of(const Matrix<T>& factor) {
  double sum = 0;
  for (Index i = 0; i < factor.rows; ++i) sum += 2 * std::log(double{std::real(factor(i, i))});
  return sum;
}

template <Scalar T>
double Reference<T>::factor_ratio(const Matrix<T>& a, const Matrix<T>& factor, Triangle triangle) {
  if (a.rows == 0) return 0;
  auto residual = widen(a);
  auto f = widen(factor, part_of(triangle));
  const bool lower = triangle == Triangle::lower;
  gemm<Wide<T>>(lower ? Op::none : Op::adjoint, lower ? Op::adjoint : Op::none, -1, f.view(),
                f.view(), 1, residual.view());
  return one_norm(residual) / one_norm(a) / static_cast<double>(a.rows) / kEpsilon<T>;
}

template <Scalar T>
double Reference<T>::solve_ratio(const Matrix<T>& a, const Matrix<T>& x, const Matrix<T>& b) {
  if (b.rows == 0 || b.cols == 0) return 0;
  auto residual = widen(b);
  gemm<Wide<T>>(Op::none, Op::none, -1, widen(a).view(), widen(x).view(), 1, residual.view());
  double worst = 0;
  for (Index col = 0; col < b.cols; ++col) {
    worst = worse(worst, column_sum(residual, col) / column_sum(x, col));
  }
  return worst / one_norm(a) / kEpsilon<T>;
}

template struct Reference<float>;
template struct Reference<double>;
template struct Reference<Complex64>;
template struct Reference<Complex128>;

ExactProblem::ExactProblem(Index n) : d_(n), s_(n), t_(n) {
  std::mt19937 random(n);
  double sum = 0;
  for (Index i = 0; i < n; ++i) {
    d_[i] = 1U << (random() % 3);
    s_[i] = 1U << (random() % 3);
    sum += s_[i] * s_[i];
    t_[i] = sum;
  }
}

double ExactProblem::logdet() const {
  double twos = 0;
  for (std::size_t i = 0; i < d_.size(); ++i) twos += 2 * std::log2(d_[i] * s_[i]);
  return twos * std::log(2.0);
}

}  // namespace lapilli::testing
