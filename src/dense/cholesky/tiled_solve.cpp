// Tiled triangular solves (LAPACK's trtrs), and the Cholesky solve (potrs) that is two of them:
// forward substitution L Y = B, and then back substitution Lᴴ X = Y. As many columns of B as fit
// stay on the devices, and the triangle streams past them.

#include "dense/cholesky/tiled_solve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "dense/blas/arguments.hpp"
#include "dense/blas/distribution.hpp"
#include "dense/blas/placement.hpp"
#include "dense/blas/tile_tasks.hpp"
#include "lapilli/cholesky.hpp"
#include "lapilli/error.hpp"
#include "runtime/device_choice.hpp"

namespace lapilli {
namespace {

using namespace tasks;

/// Indices into DeviceStatus::non_finite.
enum Checked : std::uint8_t { kFactor, kRightHandSide, kSolution };

/// The system F X = B, Fᴴ X = B or F Fᴴ X = B, where F is a lower triangle L or its conjugate.
struct System {
  bool forward;
  bool backward;
  /// F, in terms of L.
  Form form;
  /// Solve for the conjugate of B, and conjugate the result.
  bool conjugate_b;
  Diagonal diagonal = Diagonal::normal;
};

/// Each pass reads every tile of L once, on one device.
template <Scalar T>
struct Substitution {
  dense::TaskFlow& flow;
  TiledMatrix<const T> l;
  TiledMatrix<T> b;
  System system;

  /// Solves for the tile columns `group` of B.
  void solve(Range group) const {
    if (system.forward) pass(group, false);
    if (system.backward) pass(group, true);
  }

 private:
  [[nodiscard]] Index tiles() const { return l.rows().count(); }
  [[nodiscard]] Index order() const { return l.rows().extent; }

  [[nodiscard]] TaskTarget target(Index row, bool urgent) const {
    const int device = Distribution{tiles(), 1, flow.device_count()}.owner_from_end(row);
    return urgent ? flow.urgent(device) : flow.bulk(device);
  }

  void pass(Range group, bool backward) const {
    const bool is_first = !backward || !system.forward;
    const bool is_last = backward || !system.backward;
    const Form form = backward ? system.form.adjoint() : system.form;
    const Part triangle = system.diagonal == Diagonal::unit ? Part::strictly_lower : Part::lower;
    const auto row_at = [&](Index turn) { return backward ? tiles() - 1 - turn : turn; };
    for (Index step = 0; step < tiles(); ++step) {
      const Index k = row_at(step);
      for (Index turn = step; turn < tiles(); ++turn) {
        const Index i = row_at(turn);
        const TaskTarget at = target(i, turn <= step + 1);
        const Tile<const T> tile = l(std::max(i, k), std::min(i, k));
        if (is_first && group.begin == 0)
          check_finite(at, tile, i == k ? triangle : Part::all, order(), kFactor);
        for (Index j = group.begin; j < group.end; ++j) {
          if (is_first && step == 0) {
            check_finite(at, b(i, j), Part::all, order(), kRightHandSide);
            if (system.conjugate_b) tasks::conjugate(at, b(i, j));
          }
          if (i == k) {
            trsm(at, as(form, tile), system.diagonal, b(k, j));
          } else {
            gemm(at, as(form, tile), as(kPlain, b(k, j)), b(i, j));
          }
        }
      }
      const TaskTarget at = target(k, step == tiles() - 1);
      for (Index j = group.begin; is_last && j < group.end; ++j) {
        check_finite(at, b(k, j), Part::all, order(), kSolution);
        if (system.conjugate_b) tasks::conjugate(at, b(k, j));
      }
    }
  }
};

struct SolvePlan {
  Tiling rows;
  Tiling rhs_cols;
  /// The number of tile slots on each device, for Scheduler::attach.
  std::vector<Index> factor_slots;
  std::vector<Index> rhs_slots;
  /// How many tile columns of B are solved in one pass over the factor.
  Index group = 1;
};

SolvePlan make_plan(const ContextState& context, std::span<Device* const> devices,
                    const Region& factor, const Region& rhs, Index nrhs, Dtype dtype) {
  const Index n = factor.rows;
  const int factor_home = home_device(devices, factor);
  const int rhs_home = home_device(devices, rhs);
  if (devices.size() == 1 && factor_home == 0 && rhs_home == 0) {
    const Index edge = prepare_in_place(context, *devices.front(), dtype, n,
                                        nrhs < kOffloadTuning.compute_bound_columns);
    const Tiling cols{
        nrhs, context.overrides.tile > 0 ? edge : 4 * devices.front()->tuning().efficient_tile};
    return {{n, edge}, cols, {0}, {0}, cols.count()};
  }

  // A small factor with many right-hand sides still gets tiles of B that are worth a task.
  const auto width = [&](Index edge) { return std::min(nrhs, edge); };
  const auto factor_tiles = [&](Index edge) { return triangle_tiles({n, edge}); };
  const auto rhs_tiles = [&](Index edge) { return ceil_div(n, edge) * ceil_div(nrhs, edge); };
  const auto factor_bytes = [&](Index edge) { return slot_bytes(edge, edge, factor.element); };
  const Index edge = prepare_staged(context, devices, dtype, n, factor_bytes,
                                    [&](Index e) { return factor_tiles(e) + rhs_tiles(e); });

  SolvePlan plan{{n, edge}, {nrhs, width(edge)}, {}, {}, 0};
  if (edge == n) {
    Bytes least = std::numeric_limits<Bytes>::max();
    for (Device* device : devices) least = std::min(least, device->cap().value_or(least));
    const Index wide =
        std::min(devices.front()->tuning().efficient_tile, least / 16 / factor_bytes(edge) * n);
    plan.rhs_cols.edge = std::min(nrhs, std::max(edge, context.overrides.tile > 0 ? 0 : wide));
  }
  const Index all_rhs = plan.rows.count() * plan.rhs_cols.count();
  const Bytes rhs_bytes = slot_bytes(edge, plan.rhs_cols.edge, factor.element);
  plan.group = plan.rhs_cols.count();
  for (int d = 0; d < std::ssize(devices); ++d) {
    // B is reused and the factor is only streamed, so B may take up to 7/8 of the memory.
    const Bytes capacity = devices[d]->available();
    const Bytes factor_stream_bytes =
        d == factor_home ? 0 : std::max(factor_bytes(edge), capacity / 8);
    const Index rhs_slots =
        d == rhs_home
            ? 0
            : std::min(all_rhs, std::max<Index>(2, (capacity - factor_stream_bytes) / rhs_bytes));
    plan.rhs_slots.push_back(rhs_slots);
    plan.factor_slots.push_back(
        d == factor_home
            ? 0
            : std::clamp<Index>((capacity - rhs_slots * rhs_bytes) / factor_bytes(edge), 1,
                                factor_tiles(edge)));
    if (d != rhs_home && rhs_slots < all_rhs) {
      const Index slots_per_column = ceil_div(plan.rows.count(), std::ssize(devices)) + 1;
      plan.group = std::clamp<Index>(rhs_slots / slots_per_column, 1, plan.group);
    }
  }
  return plan;
}

template <Scalar T>
DeviceStatus run_tasks(const Call& call, const Array<const T>& lower, const Array<T>& rhs,
                       const System& system, StopAt stop_at) {
  const Index n = rhs.view.rows;
  const SolvePlan plan = make_plan(call.state(), call.devices(), lower.region(), rhs.region(),
                                   rhs.view.cols, dtype_of<T>);
  Scheduler scheduler(call, stop_at);
  dense::TaskFlow flow(scheduler);
  const Substitution<T> substitution{
      flow,
      scheduler.attach(lower.view, lower.place, plan.rows, plan.rows, Part::lower,
                       plan.factor_slots),
      scheduler.attach(rhs.view, rhs.place, plan.rows, plan.rhs_cols, Part::all, plan.rhs_slots),
      system};
  const double flops =
      flops_of<T>(n, n, rhs.view.cols) / (system.forward && system.backward ? 1 : 2);
  return scheduler.run(flops, [&] {
    const Index cols = plan.rhs_cols.count();
    for (Index j = 0; j < cols; j += plan.group) {
      substitution.solve({j, std::min(cols, j + plan.group)});
    }
  });
}

/// L is `triangle` of `factor`, transposed if that is the upper one.
template <Scalar T>
void substitute_by_tiles(Context& context, ConstView<T> factor, std::string_view name,
                         Triangle triangle, const System& system, MatrixView<T> b) {
  const Array<const T> input = checked(factor, name);
  const Array<T> rhs = checked(b, "the right-hand side");
  require_square(factor.rows, factor.cols, name);
  const Index n = factor.rows;
  if (b.rows != n) {
    throw InvalidArgument(
        fmt::format("the right-hand side has {} rows, but {} has {}", b.rows, name, n));
  }
  if (n == 0 || b.cols == 0) return;
  if (overlap(input.region(), rhs.region())) {
    throw InvalidArgument(fmt::format("the right-hand side shares memory with {}", name));
  }

  const bool upper = triangle == Triangle::upper;
  const Array<const T> lower = upper ? input.transposed() : input;
  const Call call(context, dtype_of<T>, {lower.place, rhs.place}, gpus_for_tiled_solve(n, b.cols));
  const DeviceStatus status = run_tasks(call, lower, rhs, system, StopAt::non_finite_or_pivot);

  require_finite(status.non_finite[kFactor], n, upper, name);
  require_finite(status.non_finite[kRightHandSide], n, false, "the right-hand side");
  if (const auto pivot = status.pivot.get()) {
    throw Singular(zero_diagonal_message(*pivot + 1, name), *pivot + 1);
  }
  if (status.non_finite[kSolution].get()) {
    throw NonFinite(fmt::format("the solution overflows {}", name_of(dtype_of<T>)));
  }
}

/// BLAS can read L conjugated exactly when its layout is not B's, and likewise Lᵀ.
template <Scalar T>
bool can_conjugate(ConstView<T> factor, bool transposed, MatrixView<T> b) {
  return (factor.layout != b.layout) != transposed;
}

template <Scalar T>
System system_for(ConstView<T> a, MatrixView<T> b, const TriangularOptions& options,
                  bool may_be_subnormal) {
  const bool transposed = options.transpose != Transpose::none;
  const bool backward = transposed != (options.triangle == Triangle::upper);
  const bool conjugated = is_complex<T> && options.transpose == Transpose::adjoint;
  const bool in_blas = conjugated && can_conjugate(a, transposed, b);
  const Diagonal diagonal = options.unit_diagonal ? Diagonal::unit
                            : may_be_subnormal    ? Diagonal::may_be_subnormal
                                                  : Diagonal::normal;
  return {
      !backward, backward, {.conjugated = in_blas != backward}, conjugated && !in_blas, diagonal};
}

}  // namespace

template <Scalar T>
void cholesky_solve(Context& context, ConstView<T> factor, MatrixView<T> b, Triangle triangle) {
  // With L = Uᵀ, an upper factor gives A = conj(L) conj(L)ᴴ. Where BLAS cannot read that form, the
  // whole system is conjugated.
  const bool upper = triangle == Triangle::upper;
  const Form form{.conjugated = can_conjugate(factor, upper, b)};
  substitute_by_tiles(context, factor, "the factor", triangle,
                      {true, true, form, is_complex<T> && form.conjugated != upper}, b);
}

template <Scalar T>
void dense::solve_triangular_by_tiles(Context& context, ConstView<T> a, MatrixView<T> b,
                                      const TriangularOptions& options, bool may_be_subnormal) {
  substitute_by_tiles(context, a, "the matrix", options.triangle,
                      system_for(a, b, options, may_be_subnormal), b);
}

template <Scalar T>
void dense::solve_triangular_by_tiles(const Call& call, Place place, const Triangular<T>& a,
                                      MatrixView<T> b) {
  const Triangular<T> stored = a.matrix.conjugated ? a.adjoint() : a;
  const ConstView<T> view = stored.matrix.matrices[0];
  const TriangularOptions options{
      .triangle = stored.triangle,
      .transpose = a.matrix.conjugated ? Transpose::adjoint : Transpose::none,
      .unit_diagonal = a.unit_diagonal};
  std::ignore =
      run_tasks<T>(call, {stored.triangle == Triangle::upper ? view.transposed() : view, place},
                   {b, place}, system_for(view, b, options, a.may_be_subnormal), StopAt::nothing);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_TILED_SOLVES(T)                                                                   \
  template void cholesky_solve(Context&, ConstView<T>, MatrixView<T>, Triangle);                  \
  template void dense::solve_triangular_by_tiles(Context&, ConstView<T>, MatrixView<T>,           \
                                                 const TriangularOptions&, bool);                 \
  template void dense::solve_triangular_by_tiles(const Call&, Place, const dense::Triangular<T>&, \
                                                 MatrixView<T>);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_TILED_SOLVES)

}  // namespace lapilli
