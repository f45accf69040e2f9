#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "checks.hpp"
#include "commands.hpp"
#include "dense.hpp"
#include "lapilli/linalg.hpp"
#include "right_hand_side.hpp"

namespace lapilli::cli {
namespace {

/// ‖B − A X‖ from the squared norms of its columns, unless those have left the range of their type.
template <class R>
std::optional<double> root_of_sum(const Tensor<R>& squares) {
  long double sum = 0;
  for (Index j = 0; j < squares.shape.at(0); ++j) sum += squares.data[j];
  constexpr R kLeast = std::numeric_limits<R>::min() / std::numeric_limits<R>::epsilon();
  if (sum < kLeast || !std::isfinite(sum)) return {};
  return static_cast<double>(std::sqrt(sum));
}

}  // namespace

Report run_lstsq(Job& job) {
  const Options& options = job.options;
  refuse_triangle(options.triangle);
  const auto reader = job.open(options.a);
  RightHandSide rhs(job, *reader);
  io::MatrixInfo x_info = rhs.info();
  const io::MatrixInfo& info = reader->info();
  x_info.rows = info.cols;
  const io::Matrix a = start_dense(job, *reader, x_info.dtype, {{options.output, x_info}},
                                   rhs.bytes_to_read(), MatrixPlacement::streamed);
  require_finite(*reader, a);
  const io::Matrix b = rhs.read(job);

  Report report{.matrix = a.info(), .remarks = {{"solution", x_info.describe()}}};
  Index rank = 0;
  std::optional<double> distance;
  const auto minimise = [&]<class T>(const TensorView<T>& tensor) {
    TensorView<T> sides = as_tensor<T>(b);
    if (x_info.vector) sides = tensor_view(sides.data, {b.info().rows});
    const auto result = lstsq(job.context, tensor, sides, {.rcond = options.rcond});
    rank = *result.rank.data;
    // With few columns the check below uses exact norms, more accurate than the library's sums.
    if (x_info.cols > verify::kProbes) distance = root_of_sum(result.residuals);
    return as_matrices(result.x);
  };
  const io::Matrix x = compute_dense(job, "solving", a, report, minimise).front();

  const LeastSquaresFit fit = least_squares_fit(as_map(a), as_map(x), as_map(b));
  report.residual = finite_residual(fit.residual);
  report.residual_norm = distance.value_or(fit.distance);
  report.rank = rank;
  if (const Index full = std::min(a.info().rows, a.info().cols); rank < full) {
    report.warning = fmt::format(
        "the matrix is rank-deficient (rank {} of {}), so X is the shortest of many solutions; "
        "--rcond sets which singular values count as zero",
        rank, full);
  }
  job.save_or_show(options.output, "X", x, report);
  return report;
}

}  // namespace lapilli::cli
