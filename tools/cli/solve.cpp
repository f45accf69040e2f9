#include <algorithm>
#include <limits>

#include "checks.hpp"
#include "commands.hpp"
#include "dense.hpp"
#include "lapilli/cholesky.hpp"
#include "lapilli/linalg.hpp"
#include "right_hand_side.hpp"
#include "tensor/regularity.hpp"
#include "verify/cholesky_probe.hpp"
#include "verify/measure.hpp"

namespace lapilli::cli {
namespace {

using verify::kProbes;

/// The error estimate where the known solutions overflow, although the user's own do not.
constexpr double kUnbounded = std::numeric_limits<double>::infinity();

/// Copies in bands of rows, so that a change of layout stays in the cache.
template <Scalar T>
void copy(ConstView<T> from, MatrixView<T> to) {
  constexpr Index kBand = 32;
  for (Index top = 0; top < to.rows; top += kBand) {
    for (Index j = 0; j < to.cols; ++j) {
      for (Index i = top; i < std::min(top + kBand, to.rows); ++i) to(i, j) = from(i, j);
    }
  }
}

template <Scalar T>
double error_of_cholesky(Context& context, MatrixView<const T> factor,
                         const KnownSolutions& known) {
  std::vector<T> entries(factor.rows * kProbes);
  const MatrixView<T> x = row_major(entries.data(), factor.rows, kProbes);
  known.copy_right_hand_sides(x);
  try {
    cholesky_solve<T>(context, factor, x);
  } catch (const NonFinite&) {
    return kUnbounded;
  }
  return known.error_of<T>(x);
}

/// `x` comes in as a copy of `b`.
template <Scalar T>
void solve_by_cholesky(Job& job, MatrixView<T> a, MatrixView<const T> b, MatrixView<T> x,
                       Report& report) {
  const CholeskyProbe<T> probe(a, Triangle::lower);
  const tensor::PositiveCondition<T> condition(ops::Source<T>::of(MatrixBatch<T>::of(a)), a.rows,
                                               {});
  job.compute("factoring", report, [&] { cholesky(job.context, a); });
  job.compute("solving", report, [&] {
    try {
      cholesky_solve<T>(job.context, a, x);
    } catch (const NonFinite&) {
      // The in-place solve overflowed. The out-of-place one keeps B, and so can rescale it.
      const Tensor<T> solved = cholesky_solve(job.context, tensor_view(a), tensor_view(b));
      copy<T>(row_major(solved.data, x.rows, x.cols), x);
    }
  });
  const auto n = static_cast<double>(a.rows);
  report.flops = flops_per_fma<T> * n * n * (n / 6 + static_cast<double>(b.cols));
  job.context.set_progress(job.progress.start("checking the solution"));
  report.residual = finite_residual(probe.solve_residual(x, b));
  const double error = error_of_cholesky<T>(job.context, a, probe.known_solutions());
  // A singular matrix loses nearly all digits of the known solutions, so estimate the condition
  // number only when their error is large.
  if (error > 1e-5) {
    Report untimed;
    job.compute("checking the solution", untimed, [&] {
      condition.require_regular(
          [&](MatrixView<T> probes) { cholesky_solve<T>(job.context, a, probes); });
    });
  }
  report_error_estimate(error, report);
  report.peak_device_bytes = job.context.stats().peak_device_bytes;
}

/// Works in place on a copy of A, which may be larger than the devices and than RAM.
io::Matrix solve_positive(Job& job, io::MatrixReader& reader, RightHandSide& rhs, Report& report) {
  const io::MatrixInfo& x_info = rhs.info();
  job.plan_output(x_info);

  // Fill each matrix before allocating the next, since RAM counts as used only once it is touched.
  const io::Matrix b = rhs.read(job);
  io::Matrix x = job.storage.allocate_result(x_info);
  std::copy_n(b.data(), x_info.bytes(), x.data());
  io::MatrixInfo a_info = reader.info();
  a_info.dtype = x_info.dtype;
  io::Matrix a = job.load(reader, job.storage.allocate(a_info));
  job.progress.start("checking the matrix");
  prepare_hermitian(reader, a, job.options.triangle);

  with_scalar(x_info.dtype, [&]<class T>(T) {
    solve_by_cholesky(job, a.view<T>(), b.view<const T>(), x.view<T>(), report);
  });
  return x;
}

/// Solves the systems with known solutions as extra columns of B, since the LU factors stay on the
/// device and are not returned.
template <Scalar T>
void solve_by_lu(Job& job, const TensorView<T>& a, MatrixView<const T> b, MatrixView<T> x,
                 const KnownSolutions& known, Report& report) {
  const Index n = b.rows;
  const io::Matrix both = job.storage.allocate({n, b.cols + kProbes, dtype_of<T>});
  copy<T>(b, both.view<T>().block(0, 0, n, b.cols));
  known.copy_right_hand_sides(both.view<T>().block(0, b.cols, n, kProbes));

  Tensor<T> solved;
  job.compute("solving", report, [&] {
    try {
      solved = solve(job.context, a, as_tensor<T>(both));
    } catch (const NonFinite&) {
      solved = solve(job.context, a, tensor_view(b));
    }
  });
  job.progress.start("checking the solution");
  const MatrixView<const T> found = row_major(solved.data, n, solved.shape.at(1));
  copy<T>(found, x);
  report_error_estimate(
      found.cols > b.cols ? known.error_of(found.block(0, b.cols, n, kProbes)) : kUnbounded,
      report);
}

io::Matrix solve_general(Job& job, io::MatrixReader& reader, RightHandSide& rhs, Report& report) {
  refuse_triangle(job.options.triangle);
  const io::MatrixInfo& x_info = rhs.info();
  // Besides X, plan memory for B with its extra columns, and for that system's solution.
  const io::Matrix a = start_dense(job, reader, x_info.dtype,
                                   {{job.options.output, x_info}, {{}, x_info}, {{}, x_info}},
                                   rhs.bytes_to_read(), MatrixPlacement::streamed);
  require_finite(reader, a);
  const io::Matrix b = rhs.read(job);
  io::Matrix x = job.storage.allocate(x_info);

  const LinearMap a_map = as_map(a);
  with_scalar(x_info.dtype, [&]<class T>(T) {
    solve_by_lu(job, as_tensor<T>(a), b.view<const T>(), x.view<T>(), known_solutions(a_map),
                report);
  });
  report.residual = finite_residual(solve_residual(a_map, as_map(x), as_map(b)));
  return x;
}

}  // namespace

Report run_solve(Job& job) {
  const auto reader = job.open_square();
  RightHandSide rhs(job, *reader);
  io::MatrixInfo a_info = reader->info();
  a_info.dtype = rhs.info().dtype;

  Report report{.matrix = a_info, .remarks = {{"solution", rhs.info().describe()}}};
  const io::Matrix x =
      (job.options.positive ? solve_positive : solve_general)(job, *reader, rhs, report);
  job.save_or_show(job.options.output, "X", x, report);
  return report;
}

}  // namespace lapilli::cli
