#include "bench/hermitian_cases.hpp"

#include <fmt/core.h>

#include "dense/eigh/ops/band.hpp"
#include "dense/eigh/two_stage.hpp"
#include "lapilli/linalg.hpp"
#include "verify/residuals.hpp"

namespace lapilli::bench {
namespace {

/// The vendor needs four matrices of workspace, which for the larger case exceeds a GPU's memory.
constexpr Index kLargestForVendor = 32768;

template <class X>
Values fetch(const X* list, Index size) {
  std::vector<X> copy(size);
  if (size > 0) Harness::copy(copy.data(), list, size * size_of<X>);
  return {copy.begin(), copy.end()};
}

/// A Hermitian matrix on the host, and device memory for a working copy.
template <Scalar T>
struct Problem {
  Problem(Index order, Harness& harness)
      : n(order),
        host(MatrixKind::hermitian, n, n, Layout::col_major),
        work(harness.allocate(host.bytes)) {}

  [[nodiscard]] MatrixView<T> fresh() const {
    Harness::copy(work.get(), host.memory.get(), host.bytes);
    return col_major(reinterpret_cast<T*>(work.get()), n, n);
  }

  /// Copies a result X from the device to the host, and returns `judge(A, X)`.
  template <class Judge>
  double residual_of(const T* result, Index ld, const Judge& judge) const {
    const Buffer copy = allocate_on_host(ld * n * size_of<T>);
    Harness::copy(copy.get(), result, ld * n * size_of<T>);
    return judge(matrix(), col_major(reinterpret_cast<T*>(copy.get()), n, n, ld));
  }

  double residual_of_pairs(const Real<T>* values, const T* vectors, Index ld) const {
    return residual_of(vectors, ld, [&](const LinearMap& a, MatrixView<const T> view) {
      const LinearMap v(view);
      return std::max(eigen_residual(a, fetch(values, n), v), orthogonality(v));
    });
  }

  [[nodiscard]] LinearMap matrix() const { return LinearMap(MatrixView<const T>(host.view)); }

  Index n;
  HostMatrix<T> host;
  Buffer work;
};

/// ‖A Q z − Q T z‖ / ‖A‖ for one vector z, with Q applied a reflector at a time.
template <Scalar T>
double residual_of_reflectors(const LinearMap& a, MatrixView<const T> packed,
                              const HetrdResult<T>& result) {
  const Index n = packed.rows;
  const Values d = fetch(result.d.data, n);
  const Values e = fetch(result.e.data, n - 1);
  const Values taus = fetch(result.tau.data, n - 1);
  const auto times_q = [&](const auto& entry) {
    Values x(n);
    for (Index i = 0; i < n; ++i) x[i] = entry(i);
    for (Index k = n - 2; k >= 0; --k) {
      Complex128 weight = x[k + 1];
      for (Index i = k + 2; i < n; ++i) weight += std::conj(Complex128(packed(i, k))) * x[i];
      weight *= taus[k];
      x[k + 1] -= weight;
      for (Index i = k + 2; i < n; ++i) x[i] -= Complex128(packed(i, k)) * weight;
    }
    Values probes(n * verify::kProbes);
    for (Index i = 0; i < n; ++i) probes[i * verify::kProbes] = x[i];
    return Probes(probes);
  };
  const auto z = [](Index i) { return std::cos(static_cast<double>(i * i)); };
  const auto image = [&](Index i) {
    return d[i] * z(i) + (i > 0 ? e[i - 1] * z(i - 1) : 0) + (i + 1 < n ? e[i] * z(i + 1) : 0);
  };
  return static_cast<double>((a * times_q(z) - times_q(image)).norm() / a.norm());
}

/// Returns the seconds of one call, and stores its residual unless `residual` is null.
template <Scalar T>
double time_call(Reduction reduction, Context& context, const Problem<T>& problem,
                 double* residual) {
  const MatrixView<T> a = problem.fresh();
  EighResult<T> pairs;
  HetrdResult<T> packed;
  const double seconds = seconds_for([&] {
    if (reduction == Reduction::eigvalsh) pairs.eigenvalues = eigvalsh(context, overwritable(a));
    if (reduction == Reduction::eigh) pairs = eigh(context, overwritable(a));
    if (reduction == Reduction::hetrd) packed = hetrd(context, overwritable(a));
  });
  if (residual == nullptr) return seconds;
  if (reduction == Reduction::eigvalsh) {
    *residual = eigenvalues_residual(problem.matrix(), fetch(pairs.eigenvalues.data, a.rows));
  } else if (reduction == Reduction::eigh) {
    *residual = problem.residual_of_pairs(pairs.eigenvalues.data, a.data, a.ld);
  } else {
    *residual =
        problem.residual_of(a.data, a.ld, [&](const LinearMap& matrix, MatrixView<const T> view) {
          return residual_of_reflectors(matrix, view, packed);
        });
  }
  return seconds;
}

template <Scalar T>
void whole_call(const Case& c, Context& context, Harness& harness, Row& row) {
  const auto time_peer = [&](const Problem<T>& problem) {
    return harness.peer().time_reduction(c.reduction, c.dtype, problem.n, problem.fresh().data);
  };
  // Load the kernels first, in a separate context so that the warm-up's memory does not count.
  constexpr Index kWarmUp = 2048;
  if (c.n > 2 * kWarmUp) {
    const Problem<T> small(kWarmUp, harness);
    Context other({.devices = harness.device_name()});
    ContextAccess::state(other).overrides.two_stages_from = harness.place().on_host() ? 0 : 1;
    time_call(c.reduction, other, small, nullptr);
    time_call(c.reduction, context, Problem<T>(ops::kBand + 1, harness), nullptr);
    time_peer(small);
  }

  // Preallocate the vectors that the call returns, since the peer's allocations are not timed.
  const Bytes list_bytes = round_up(c.n * size_of<T>, 256);
  const Buffer lists = harness.allocate(3 * list_bytes);
  context.set_allocator([&, turn = 0](const ResultRequest&) mutable {
    return std::shared_ptr<void>(std::shared_ptr<void>(), lists.get() + turn++ % 3 * list_bytes);
  });
  const Problem<T> problem(c.n, harness);
  const int rounds = c.n > 2 * kWarmUp ? 1 : c.n > 512 ? 5 : 21;
  std::vector<double> ours;
  std::vector<double> theirs;
  double residual = 0;
  for (int round = 1; round <= rounds; ++round) {
    ours.push_back(time_call(c.reduction, context, problem, round == rounds ? &residual : nullptr));
    if (c.n <= kLargestForVendor) theirs.push_back(time_peer(problem));
  }
  const double flops = flops_of<T>(c.n, c.n, c.n) * (c.reduction == Reduction::eigh ? 7 : 2) / 3;
  row.peer = theirs.empty() ? "GEMM" : harness.peer().name();
  set_rates(row, flops, median(ours),
            theirs.empty() ? harness.gemm_rate(c.dtype) : flops / median(theirs));
  judge<T>(row, residual);
  row.note =
      fmt::format("workspace {:.2f} n^2", static_cast<double>(context.stats().peak_device_bytes) /
                                              static_cast<double>(problem.host.bytes));
  if (!theirs.empty()) row.note += fmt::format(", peer {:.4g} s", median(theirs));
}

template <Scalar T>
std::vector<Row> stages(const Case& c, Context& context, Harness& harness, const Row& common) {
  const Index n = c.n;
  const double gemm_rate = harness.gemm_rate(c.dtype);
  const Problem<T> problem(n, harness);
  const Call call(context, c.dtype, {harness.place()}, 1);
  Scheduler scheduler(call, StopAt::nothing);
  dense::TaskFlow flow(scheduler);
  std::vector<Row> rows;
  const auto stage = [&](const char* name, double flops, const std::function<void()>& steps) {
    Row& row = rows.emplace_back(common);
    row.name = name;
    row.peer = "GEMM";
    set_rates(row, flops, seconds_for([&] {
                steps();
                flow.finish();
              }),
              gemm_rate);
  };

  MatrixBatch<Real<T>> values;
  dense::Columns<T> z;
  const auto eigensolver = [&] {
    rows.clear();
    const dense::TaskFlow::Frame frame(flow);
    const Distribution distribution = dense::distribution_for(n, 1);
    dense::TwoStage<T> reduction(flow, {n, distribution, {MatrixBatch<T>::of(problem.fresh())}},
                                 true);
    const double cube = flops_of<T>(n, n, n);
    stage("dense to band", cube * 2 / 3, [&] {
      reduction.scale();
      reduction.reduce_to_band();
    });
    stage("band to tridiagonal", flops_of<T>(n, n, Index{3} * ops::kBand),
          [&] { reduction.chase_bulges(); });
    stage("eigenvalues alone", flops_of<Real<T>>(n, n, 16 * size_of<Real<T>>),
          [&] { std::ignore = reduction.eigenvalues({0, n}); });
    stage("divide and conquer", flops_of<Real<T>>(n, n, n) * 2 / 3, [&] {
      const auto pairs = reduction.eigenpairs({dense::HermitianTask::Goal::eigenpairs, {0, n}});
      values = pairs.values;
      z = pairs.z;
    });
    stage("back to the band", cube, [&] { reduction.back_transform_stage2(z); });
    stage("back to the dense matrix", cube, [&] { reduction.back_transform_stage1(z); });
  };
  const double total = flow.prepare(eigensolver);
  // The first run loads the kernels.
  scheduler.run(2 * total, [&] {
    eigensolver();
    eigensolver();
  });
  const double residual =
      problem.residual_of_pairs(values.data, z.held.front().data, z.held.front().ld);
  for (Row& row : rows) judge<T>(row, residual);
  return rows;
}

}  // namespace

void measure_reduction(const Case& c, Context& context, Harness& harness, Row& row) {
  with_scalar(c.dtype, [&]<Scalar T>(T) { whole_call<T>(c, context, harness, row); });
}

std::vector<Row> measure_stages(const Case& c, Context& context, Harness& harness, const Row& row) {
  return with_scalar(c.dtype, [&]<Scalar T>(T) { return stages<T>(c, context, harness, row); });
}

}  // namespace lapilli::bench
