// LAPACK's gelsd, from lstsq.

#include <array>
#include <cmath>
#include <limits>

#include "classic/routines.hpp"
#include "simt/number.hpp"
#include "tensor/common.hpp"
#include "tensor/views.hpp"

namespace lapilli::classic {
namespace {

using namespace tensor;

/// lstsq returns squared residuals, which have half the range of gelsd's. This divides a column by
/// the least power of two that keeps its squares in range, and returns the exponent.
template <Scalar T>
int scale_for_squares(std::span<T> column) {
  constexpr int kLimit = std::numeric_limits<Real<T>>::max_exponent / 4;
  Real<T> largest = 0;
  for (const T x : column)
    largest = std::max({largest, std::abs(std::real(x)), std::abs(std::imag(x))});
  if (largest == 0 || !std::isfinite(largest)) return 0;
  const int exponent = std::ilogb(largest);
  const int excess = exponent - std::clamp(exponent, -kLimit, kLimit);
  if (excess == 0) return 0;
  for (T& x : column) x = ops::ldexp(x, -excess);
  return excess;
}

}  // namespace

template <Scalar T>
Index gelsd(Context& context, MatrixView<const T> a, MatrixView<T> b, std::span<RealOf<T>> values,
            double rcond) {
  if (values.empty()) return 0;
  require_apart(std::array{CheckedView(a, kMatrix), CheckedView(b, kRightHandSide),
                           CheckedView(values, kValues)});
  // B is worked on in a copy on the host, and so is unchanged if the call fails.
  const TempMatrix<T> copy(context, Place{}, b.rows, b.cols);
  const TempMatrix<T> x(context, Place{}, a.cols, b.cols);
  const MatrixView<T> given = copy.view.block(0, 0, a.rows, b.cols);
  copy_matrix(context, given, b.block(0, 0, a.rows, b.cols));
  std::vector<int> exponents(b.cols);
  for (Index col = 0; col < b.cols; ++col)
    exponents[col] = scale_for_squares(std::span(&given(0, col), a.rows));

  Index rank = 0;
  std::vector<Real<T>> residuals(b.cols);
  Invocation call =
      into(context, {{x.view, "the solution"}, {std::span(residuals), "the list of residuals"}});
  call.outputs.push_back({&rank});
  call.outputs.push_back(CheckedView(values, kValues).tensor);
  // LAPACK's lalsd takes the unit roundoff for any rcond outside (0, 1), not only a negative one.
  lstsq(call, tensor_view(a), tensor_view(given), {rcond <= 0 || rcond >= 1 ? -1 : rcond, true});

  for (Index col = 0; col < b.cols; ++col) {
    const std::span column(&copy.view(0, col), b.rows);
    std::ranges::fill(column.subspan(a.cols), T{});
    std::copy_n(&x.view(0, col), a.cols, column.begin());
    // Only the norm of the rows below X is specified, and only at full rank.
    const bool has_residual = a.rows > a.cols && rank == a.cols;
    if (has_residual) column[a.cols] = std::sqrt(residuals[col]);
    for (T& entry : column.first(a.cols + (has_residual ? 1 : 0))) {
      entry = ops::ldexp(entry, exponents[col]);
      if (!is_finite(entry)) throw NonFinite(overflow_message(dtype_of<T>));
    }
  }
  copy_matrix(context, b, copy.view);
  return rank;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_GELSD(T)                                                                      \
  template Index gelsd<T>(Context&, MatrixView<const T>, MatrixView<T>, std::span<RealOf<T>>, \
                          double);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_GELSD)

}  // namespace lapilli::classic
