#include <fmt/core.h>

#include <algorithm>

#include "checks.hpp"
#include "commands.hpp"
#include "lapilli/cholesky.hpp"
#include "matrices/measure.hpp"

namespace lapilli::cli {
namespace {

/// The shape of B, in the type that holds both A and B. `b` is null for the default.
io::MatrixInfo solution_info(const io::MatrixReader& a, const io::MatrixReader* b) {
  const Index n = a.info().rows;
  if (b == nullptr) return {.rows = n, .cols = 1, .dtype = a.info().dtype, .vector = true};
  io::MatrixInfo info = b->info();
  if (info.rows != n) {
    throw io::FileError(b->path(),
                        fmt::format("the right-hand side is {} x {}, but needs {} rows as '{}' has",
                                    info.rows, info.cols, n, a.path().string()));
  }
  info.dtype = io::promote(a.info().dtype, info.dtype);
  return info;
}

io::Matrix right_hand_side(Job& job, io::MatrixReader* reader, const io::MatrixInfo& info) {
  if (reader != nullptr) {
    io::Matrix b = job.read_only(*reader, info.dtype);
    require_finite(*reader, b);
    return b;
  }
  io::Matrix ones = job.storage.allocate(info);
  with_scalar(info.dtype, [&]<class T>(T) { std::fill_n(ones.view<T>().data, info.rows, T{1}); });
  return ones;
}

/// `x` comes in as a copy of `b`.
template <Scalar T>
void solve(Job& job, MatrixView<T> a, MatrixView<const T> b, MatrixView<T> x, Report& report) {
  const CholeskyProbe<T> probe(a, Triangle::lower);
  job.compute("factoring", report, [&] { cholesky(job.context, a); });
  job.compute("solving", report, [&] { cholesky_solve<T>(job.context, a, x); });
  const auto n = static_cast<double>(a.rows);
  report.flops = flops_per_fma<T> * n * n * (n / 6 + static_cast<double>(b.cols));
  job.progress.start("checking the solution");
  report.residual = finite_residual(probe.solve_residual(x, b));
}

}  // namespace

Report run_solve(Job& job) {
  const auto a_reader = job.open(job.options.a);
  require_square(*a_reader);
  const auto b_reader = job.options.b.empty() ? nullptr : job.open(job.options.b);
  const io::MatrixInfo x_info = solution_info(*a_reader, b_reader.get());
  io::MatrixInfo a_info = a_reader->info();
  a_info.dtype = x_info.dtype;
  job.plan_output(x_info);

  // Each is filled before the next is placed, since RAM counts as taken only once it is touched.
  const io::Matrix b = right_hand_side(job, b_reader.get(), x_info);
  const io::Matrix x = job.storage.allocate_result(x_info);
  std::copy_n(b.data(), x_info.bytes(), x.data());
  io::Matrix a = job.load(*a_reader, job.storage.allocate(a_info));
  job.progress.start("checking the matrix");
  prepare_hermitian(*a_reader, a, job.options.triangle);

  Report report{.matrix = a_info, .remarks = {{"solution", x_info.describe()}}};
  with_scalar(x_info.dtype,
              [&]<class T>(T) { solve(job, a.view<T>(), b.view<const T>(), x.view<T>(), report); });
  job.save(x, report);
  return report;
}

}  // namespace lapilli::cli
