#include "checks.hpp"
#include "commands.hpp"
#include "dense.hpp"
#include "lapilli/linalg.hpp"

namespace lapilli::cli {

Report run_inv(Job& job) {
  const Options& options = job.options;
  if (!options.positive) refuse_triangle(options.triangle);
  const auto reader = job.open_square();
  const io::MatrixInfo& info = reader->info();
  const io::Matrix a =
      start_dense(job, *reader, info.dtype, {{options.output, info}}, 0,
                  options.positive ? MatrixPlacement::one_device : MatrixPlacement::streamed);
  std::optional<Triangle> triangle;
  if (options.positive) {
    require_hermitian(*reader, a, options.triangle);
    triangle = options.triangle.value_or(Triangle::lower);
  } else {
    require_finite(*reader, a);
  }

  Report report{.matrix = info};
  const auto invert = [&](auto tensor) {
    // inv() reads only the lower triangle, so for the upper invert Aᵀ and transpose the result.
    const bool upper = triangle == Triangle::upper;
    if (upper) std::swap(tensor.strides[0], tensor.strides[1]);
    const auto inverse = inv(job.context, tensor, {.positive = options.positive});
    return std::vector{as_matrix(inverse, upper ? Layout::col_major : Layout::row_major)};
  };
  const io::Matrix x = compute_dense(job, "inverting", a, report, invert).front();

  const InverseFit fit = inverse_fit(as_map(a, triangle), as_map(x));
  report.residual = finite_residual(fit.residual);
  report_error_estimate(fit.error, report);
  job.save_or_show(options.output, "inverse", x, report);
  return report;
}

}  // namespace lapilli::cli
