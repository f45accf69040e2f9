#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "lapilli/error.hpp"
#include "matrices/measure.hpp"
#include "matrices/random.hpp"
#include "matrices/squares.hpp"

namespace lapilli {
namespace {

using namespace matrices;

/// A set of probes is stored row by row, so that one entry of a matrix meets all of them at once.
constexpr Index kProbes = 4;
/// Terms are summed plainly in runs of this many, and the runs with compensation. One plain sum
/// would lose √n roundings, more than the float64 factorisation that it is to check.
constexpr Index kRun = 16;
/// The rows of a column-major matrix that one thread takes at a time.
constexpr Index kBand = 512;

/// The matrix `part` of `view`, conjugated or not.
template <Scalar T>
struct Operand {
  MatrixView<const T> view;
  Part part = Part::all;
  bool conjugated = false;

  [[nodiscard]] Operand adjoint() const {
    return {view.transposed(), transposed(part), !conjugated};
  }
};

/// y += entry · x, for one row of probes
template <Scalar T, class Wide>
void add_multiple(T entry, bool conjugated, const Wide* __restrict x, Wide* __restrict y) {
  const Wide factor = conjugated ? conjugate(entry) : entry;
  for (Index p = 0; p < kProbes; ++p) {
    if constexpr (is_complex<T>) {
      // Spelled out, since the library's product tests each result for NaN.
      y[p] += factor.real() * x[p] + factor.imag() * Wide(-x[p].imag(), x[p].real());
    } else {
      y[p] += factor * x[p];
    }
  }
}

/// Kahan's compensated `total += term`.
template <class Wide>
void add_carefully(Wide term, Wide& total, Wide& excess) {
  const Wide corrected = term - excess;
  const Wide sum = total + corrected;
  excess = (sum - total) - corrected;
  total = sum;
}

template <Scalar T, class Wide>
void add_product_by_rows(const Operand<T>& a, const Wide* x, Wide* y) {
  const Lines rows(a.view, a.part);
#pragma omp parallel for schedule(dynamic, 16) if (rows.large())
  for (Index i = 0; i < rows.count(); ++i) {
    const T* const row = rows.data(i);
    std::array<Wide, kProbes> excess{};
    for (Index start = rows.first(i), last = rows.last(i); start < last; start += kRun) {
      std::array<Wide, kProbes> sums{};
      for (Index j = start; j < std::min(start + kRun, last); ++j) {
        add_multiple(row[j], a.conjugated, x + j * kProbes, sums.data());
      }
      for (Index p = 0; p < kProbes; ++p) add_carefully(sums[p], y[i * kProbes + p], excess[p]);
    }
  }
}

/// Adds the product of the rows from `top` and the columns from `left`: one band by one run.
template <Scalar T, class Wide>
void add_block_product(const Operand<T>& a, Index top, Index left, const Wide* x, Wide* y,
                       Wide* excess) {
  const Lines columns(a.view, a.part);
  const Index bottom = std::min(top + kBand, columns.length());
  const Index right = std::min(left + kRun, columns.count());
  if (bottom <= columns.first(left) || top >= columns.last(right - 1)) return;

  std::array<Wide, kBand * kProbes> sums{};
  for (Index j = left; j < right; ++j) {
    const T* const column = columns.data(j);
    const Index last = std::min(bottom, columns.last(j));
    for (Index i = std::max(top, columns.first(j)); i < last; ++i) {
      add_multiple(column[i], a.conjugated, x + j * kProbes, &sums[(i - top) * kProbes]);
    }
  }
  for (Index k = top * kProbes; k < bottom * kProbes; ++k) {
    add_carefully(sums[k - top * kProbes], y[k], excess[k]);
  }
}

/// Threads share out the rows of one panel of columns at a time. Each sum so has one owner, and a
/// mapped file is still read from front to back.
template <Scalar T, class Wide>
void add_product_by_columns(const Operand<T>& a, const Wide* x, Wide* y) {
  constexpr Index kPanel = 16 * kRun;
  const Lines columns(a.view, a.part);
  std::vector<Wide> excess(columns.length() * kProbes);
  for (Index panel = 0; panel < columns.count(); panel += kPanel) {
#pragma omp parallel for schedule(dynamic) if (columns.length() > 2 * kBand)
    for (Index top = 0; top < columns.length(); top += kBand) {
      for (Index left = panel; left < std::min(panel + kPanel, columns.count()); left += kRun) {
        add_block_product(a, top, left, x, y, excess.data());
      }
    }
  }
}

/// y += a x
template <Scalar T, class Wide>
void add_product(const Operand<T>& a, const std::vector<Wide>& x, std::vector<Wide>& y) {
  if (a.view.layout == Layout::row_major) {
    add_product_by_rows(a, x.data(), y.data());
  } else {
    add_product_by_columns(a, x.data(), y.data());
  }
}

template <Scalar T, class Wide>
std::vector<Wide> product(const Operand<T>& a, const std::vector<Wide>& x) {
  std::vector<Wide> y(a.view.rows * kProbes);
  add_product(a, x, y);
  return y;
}

/// Estimates ‖E‖ / `size` from two sets of vectors that differ by E times the probes.
template <class Wide>
double relative_error(std::vector<Wide> found, const std::vector<Wide>& expected, double scale,
                      long double size) {
  for (std::size_t k = 0; k < found.size(); ++k) found[k] -= expected[k];
  const long double error = std::sqrt(sum_of_squares<Wide>(found) / kProbes) / scale;
  return error == 0 ? 0 : static_cast<double>(error / size);
}

template <Scalar T>
void require_shape(MatrixView<const T> a, Index rows, Index cols) {
  if (a.rows == rows && a.cols == cols) return;
  throw InvalidArgument(
      fmt::format("the residual needs a {} x {} matrix, not {} x {}", rows, cols, a.rows, a.cols));
}

}  // namespace

template <Scalar T>
CholeskyProbe<T>::CholeskyProbe(MatrixView<const T> a, Triangle triangle)
    : n_(a.rows), probes_(a.rows * kProbes), images_(a.rows * kProbes) {
  require_shape(a, n_, n_);
  const Operand<T> half{a,
                        triangle == Triangle::lower ? Part::strictly_lower : Part::strictly_upper};
  std::vector<double> diagonal(n_);
  for (Index i = 0; i < n_; ++i) diagonal[i] = std::real(a(i, i));
  norm_ = std::sqrt(2 * sum_of_squares(a, half.part) + sum_of_squares<double>(diagonal));
  if (norm_ > 0) scale_ = static_cast<double>(1 / std::sqrt(norm_));

  const RandomTable random(0, 5);
  for (Index k = 0; k < n_ * kProbes; ++k) {
    probes_[k] = scale_ * std::numbers::sqrt3 * random(k);  // variance scale_²
    images_[k] = diagonal[k / kProbes] * probes_[k];
  }
  add_product(half, probes_, images_);
  add_product(half.adjoint(), probes_, images_);
}

template <Scalar T>
double CholeskyProbe<T>::residual(MatrixView<const T> factor, Triangle triangle) const {
  require_shape(factor, n_, n_);
  const Operand<T> given{factor, part_of(triangle)};
  const Operand<T> lower = triangle == Triangle::lower ? given : given.adjoint();
  return relative_error(product(lower, product(lower.adjoint(), probes_)), images_, scale_, norm_);
}

template <Scalar T>
double CholeskyProbe<T>::solve_residual(MatrixView<const T> x, MatrixView<const T> b) const {
  require_shape(b, n_, b.cols);
  require_shape(x, n_, b.cols);
  // For probes Z, (B − A X)ᴴ Z = Bᴴ Z − Xᴴ (A Z).
  return relative_error(product(Operand<T>{x}.adjoint(), images_),
                        product(Operand<T>{b}.adjoint(), probes_), scale_,
                        norm_ * std::sqrt(sum_of_squares(x)) + std::sqrt(sum_of_squares(b)));
}

template class CholeskyProbe<float>;
template class CholeskyProbe<double>;
template class CholeskyProbe<Complex64>;
template class CholeskyProbe<Complex128>;

}  // namespace lapilli
