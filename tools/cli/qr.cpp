#include <algorithm>

#include "checks.hpp"
#include "commands.hpp"
#include "dense.hpp"
#include "lapilli/linalg.hpp"

namespace lapilli::cli {

Report run_qr(Job& job) {
  const Options& options = job.options;
  refuse_triangle(options.triangle);
  const auto reader = job.open(options.a);
  const io::MatrixInfo& info = reader->info();
  const bool wants_q = !options.left_factor.empty();
  const Index inner = options.full ? info.rows : std::min(info.rows, info.cols);
  const io::MatrixInfo r_info{inner, info.cols, info.dtype, Layout::row_major};
  std::vector<Planned> planned{{options.right_factor, r_info}};
  if (wants_q) planned.push_back({options.left_factor, {info.rows, inner, info.dtype}});
  const io::Matrix a = start_dense(job, *reader, info.dtype, planned, 0, MatrixPlacement::streamed);
  require_finite(*reader, a);

  Report report{.matrix = info};
  const QrMode mode = !wants_q ? QrMode::r : options.full ? QrMode::complete : QrMode::reduced;
  const auto factors = compute_dense(job, "factoring", a, report, [&](const auto& tensor) {
    const auto result = qr(job.context, tensor, mode);
    return wants_q ? as_matrices(result.r, result.q) : as_matrices(result.r);
  });
  io::Matrix r = factors[0];

  if (wants_q) {
    const LinearMap q = as_map(factors[1]);
    report.residual = finite_residual(qr_residual(as_map(a), q, as_map(r)));
    report.orthogonality = orthogonality(q);
    job.save(options.left_factor, factors[1], report);
    job.save(options.right_factor, r, report);
    return report;
  }
  report.residual = finite_residual(gram_residual(as_map(a), as_map(r)));
  if (r.info().rows < inner) {
    // The full R only adds rows of zeros, which is no reason to compute Q.
    r = job.storage.allocate(r_info);
    std::copy_n(factors[0].data(), factors[0].info().bytes(), r.data());
  }
  job.save_or_show(options.right_factor, "R", r, report);
  return report;
}

}  // namespace lapilli::cli
