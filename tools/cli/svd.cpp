#include <algorithm>

#include "checks.hpp"
#include "commands.hpp"
#include "dense.hpp"
#include "lapilli/linalg.hpp"

namespace lapilli::cli {

Report run_svd(Job& job) {
  const Options& options = job.options;
  refuse_triangle(options.triangle);
  const auto reader = job.open(options.a);
  const io::MatrixInfo& info = reader->info();
  const bool wants_vectors = !options.left_factor.empty() || !options.right_factor.empty();
  const Index count = std::min(info.rows, info.cols);
  // A square factor of a thin matrix is huge, so it is computed only if it is to be written.
  const io::Path& larger = info.rows > info.cols ? options.left_factor : options.right_factor;
  const bool full = options.full && !larger.empty();
  std::vector<Planned> planned{{options.values, values_info(count, info.dtype, true)}};
  if (wants_vectors) {
    planned.push_back({options.left_factor, {info.rows, full ? info.rows : count, info.dtype}});
    planned.push_back({options.right_factor, {full ? info.cols : count, info.cols, info.dtype}});
  }
  const MatrixPlacement placement =
      !full && placement_of_rows(std::max(info.rows, info.cols), count) == MatrixPlacement::streamed
          ? MatrixPlacement::streamed
          : MatrixPlacement::all_devices;
  const io::Matrix a = start_dense(job, *reader, info.dtype, planned, 0, placement);
  require_finite(*reader, a);

  Report report{.matrix = info};
  const auto results = compute_dense(job, "decomposing", a, report, [&](const auto& tensor) {
    if (!wants_vectors) return as_matrices(svdvals(job.context, tensor));
    const auto result = svd(job.context, tensor, {.full_matrices = full});
    return as_matrices(result.s, result.u, result.vh);
  });

  const Values s = as_values(results[0]);
  if (wants_vectors) {
    const LinearMap u = as_map(results[1]);
    const LinearMap vh = as_map(results[2]);
    report.residual = finite_residual(svd_residual(as_map(a), u, s, vh));
    report.orthogonality = std::max(orthogonality(u), orthogonality(vh.adjoint()));
    job.save(options.left_factor, results[1], report);
    job.save(options.right_factor, results[2], report);
  } else {
    report.residual = finite_residual(singular_values_residual(as_map(a), s));
  }
  job.save_or_show(options.values, "values", results[0], report);
  return report;
}

}  // namespace lapilli::cli
