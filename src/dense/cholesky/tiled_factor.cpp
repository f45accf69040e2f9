// Tiled Cholesky factorisation A = L Lᴴ (LAPACK's potrf), on one or more devices and out of core.
// Step k factors A(k, k), solves L(i, k) = A(i, k) L(k, k)⁻ᴴ, and updates
// A(i, j) -= L(i, k) L(j, k)ᴴ. The next panel runs in the urgent lane, which gives the look-ahead.

#include "lapilli/cholesky.hpp"

#include <algorithm>

#include "dense/blas/arguments.hpp"
#include "dense/blas/distribution.hpp"
#include "dense/blas/placement.hpp"
#include "dense/blas/tile_tasks.hpp"
#include "dense/cholesky/blocking.hpp"
#include "dense/cholesky/leading_factor.hpp"
#include "dense/cholesky/split/updates.hpp"
#include "lapilli/error.hpp"
#include "runtime/device_choice.hpp"

namespace lapilli {
namespace {

using namespace tasks;
using dense::TaskFlow;

/// Finishes one block of L, given the blocks to its left and above it. Over the whole triangle this
/// is the right-looking algorithm. Over smaller blocks it is left-looking between them, so that
/// each tile is written back once.
template <Scalar T>
void factor_block(TaskFlow& flow, const TiledMatrix<T>& a, Block block, const Update& update,
                  bool zero_other_triangle) {
  const auto [rows, cols] = block;
  const Distribution distribution{a.rows().count(), 1, flow.device_count()};
  const auto owner = [&](Index i) { return distribution.owner_from_end(i); };
  const auto check_on_arrival = [&](TaskTarget at, Index i, Index j) {
    check_finite(at, a(i, j), i == j ? Part::lower : Part::all, a.rows().extent, 0);
  };

  for (Index k = 0; k < cols.end; ++k) {
    for (Index i = std::max(rows.begin, k); k >= cols.begin && i < rows.end; ++i) {
      const TaskTarget at = flow.urgent(owner(i));
      if (k == 0) check_on_arrival(at, i, k);
      if (i == k) {
        // With three or more columns to go, the last step's updates outlast this potrf. The test
        // ignores the block, because the blocking depends on free memory and the choice changes the
        // rounding.
        const bool busy = k > 0 && k + 3 < a.cols().count();
        potrf(at, a(k, k), busy ? Concurrency::beside_bulk_work : Concurrency::alone);
      } else {
        solve_panel(at, a(k, k), a(i, k));
      }
      if (zero_other_triangle) flow.scheduler().clear_outside(owner(i), a(k, i));
    }
    for (Index j = std::max(cols.begin, k + 1); j < cols.end; ++j) {
      for (Index i = std::max(rows.begin, j); i < rows.end; ++i) {
        const TaskTarget at = j == k + 1 ? flow.urgent(owner(i)) : flow.bulk(owner(i));
        if (k == 0) check_on_arrival(at, i, j);
        update(at, i, j, k);
      }
    }
  }
}

/// Returns the split-precision update if there are `split_budgets`, and otherwise herk and gemm.
template <Scalar T>
Update choose_update(TaskFlow& flow, const TiledMatrix<T>& a,
                     std::span<const split::Budget> split_budgets) {
  if constexpr (std::is_same_v<Real<T>, float>) {
    if (!split_budgets.empty()) return split::make_update(flow.scheduler(), a, split_budgets);
  }
  return [a](TaskTarget at, Index i, Index j, Index k) {
    if (i == j) {
      herk(at, a(j, k), a(j, j));
    } else {
      gemm(at, as(kPlain, a(i, k)), as(kAdjoint, a(j, k)), a(i, j));
    }
  };
}

struct Plan {
  Tiling tiling;
  /// The number of tile slots on each device, for Scheduler::attach.
  std::vector<Index> slots;
  std::vector<Block> blocks;
  /// One budget for each device, or none unless the updates are in split precision.
  std::vector<split::Budget> split_budgets;
};

Block whole_triangle(Tiling tiling) { return {{0, tiling.count()}, {0, tiling.count()}}; }

/// Whether to copy a matrix that the device could work on in place, for the sake of alignment.
bool worth_realigning(Device& device, const Region& a, Dtype dtype) {
  return !device.runs_at_full_rate_on(a) && a.rows > device.tuning().largest_single_call[dtype] &&
         device.cap().value_or(device.available()) >= a.bytes() * 3 / 4;
}

/// Returns no budgets unless every device is set to use split precision and has the memory for it.
/// Device `home` works in place.
std::vector<split::Budget> choose_split_budgets(const ContextState& context,
                                                std::span<Device* const> devices, int home,
                                                Tiling tiling, const Region& a, Dtype dtype) {
  if (tiling.count() == 1 || (dtype != Dtype::float32 && dtype != Dtype::complex64)) return {};
  const Bytes all = triangle_tiles(tiling) * slot_bytes(tiling.edge, tiling.edge, a.element);
  std::vector<split::Budget> split_budgets;
  for (int d = 0; d < std::ssize(devices); ++d) {
    if (!context.splits_on(*devices[d])) return {};
    const auto budget =
        split::choose_budget(devices[d]->available(), d == home ? 0 : all, tiling, dtype);
    if (!budget) return {};
    split_budgets.push_back(*budget);
  }
  return split_budgets;
}

Plan make_plan(const ContextState& context, std::span<Device* const> devices, const Region& a,
               Dtype dtype) {
  const Index n = a.rows;
  int home = home_device(devices, a);
  if (home != kNoDevice && worth_realigning(*devices[home], a, dtype)) home = kNoDevice;
  if (home != kNoDevice && devices.size() == 1) {
    const Tiling tiling{n, prepare_in_place(context, *devices.front(), dtype, n, true)};
    return {tiling,
            {0},
            {whole_triangle(tiling)},
            choose_split_budgets(context, devices, home, tiling, a, dtype)};
  }

  const auto tile_bytes = [&](Index edge) { return slot_bytes(edge, edge, a.element); };
  const auto tiles_in_all = [&](Index edge) { return triangle_tiles({n, edge}); };
  Plan plan{{n, prepare_staged(context, devices, dtype, n, tile_bytes, tiles_in_all)}, {}, {}, {}};
  plan.split_budgets = choose_split_budgets(context, devices, home, plan.tiling, a, dtype);
  const Index all = triangle_tiles(plan.tiling);
  Index fewest = all;
  for (int d = 0; d < std::ssize(devices); ++d) {
    const Bytes free =
        devices[d]->available() - (plan.split_budgets.empty() ? 0 : plan.split_budgets[d].bytes);
    const Index capacity = std::max(kMinSlots, free / tile_bytes(plan.tiling.edge));
    plan.slots.push_back(d == home ? 0 : std::min(all, capacity));
    if (d != home) fewest = std::min(fewest, capacity);
  }
  // A matrix on the host is factored by blocks even if it fits, because a first step over the whole
  // triangle would wait for all of it to arrive.
  plan.blocks = fewest == all && !a.place.on_host()
                    ? std::vector{whole_triangle(plan.tiling)}
                    : streaming_blocks(plan.tiling.count(), fewest == all ? 4 * all : fewest,
                                       static_cast<int>(devices.size()));
  return plan;
}

template <Scalar T>
CholeskyResult factor(Context& context, MatrixView<T> a, const CholeskyOptions& options,
                      StopAt stop_at) {
  const Array<T> input = checked(a, "the matrix");
  require_square(a.rows, a.cols, "the matrix");
  const Index n = a.rows;
  if (n == 0) return {};

  // The transpose of Uᴴ U is Uᵀ (Uᵀ)ᴴ, so the upper case is the lower one on the transposed view.
  const bool upper = options.triangle == Triangle::upper;
  const Array<T> lower = upper ? input.transposed() : input;

  const Call call(context, dtype_of<T>, {lower.place}, gpus_for_tiled_factor(n));
  const Plan plan = make_plan(call.state(), call.devices(), lower.region(), dtype_of<T>);
  Scheduler scheduler(call, stop_at);
  TaskFlow flow(scheduler);
  const TiledMatrix<T> tiles =
      scheduler.attach(lower.view, lower.place, plan.tiling, plan.tiling, Part::lower, plan.slots);
  const Update update = choose_update(flow, tiles, plan.split_budgets);
  const DeviceStatus status = scheduler.run(flops_of<T>(n, n, n) / 6, [&] {
    for (const Block& block : plan.blocks) {
      factor_block(flow, tiles, block, update, options.zero_other_triangle);
    }
  });

  require_finite(status.non_finite[0], n, upper, "the matrix");
  if (const auto pivot = status.pivot.get()) {
    const std::string message = indefinite_message(*pivot + 1);
    if (plan.split_budgets.empty()) throw NotPositiveDefinite(message, *pivot + 1);
    throw FastMathFailure(message + R"(; math was "fast", so try again with "standard")",
                          *pivot + 1);
  }
  return {2 * status.log_diagonal};
}

}  // namespace

template <Scalar T>
CholeskyResult cholesky(Context& context, MatrixView<T> a, const CholeskyOptions& options) {
  return factor(context, a, options, StopAt::non_finite_or_pivot);
}

template <Scalar T>
void cholesky_past_bad_pivot(Context& context, MatrixView<T> a, Triangle triangle) {
  factor(context, a, {triangle}, StopAt::non_finite);
}

#define LAPILLI_CHOLESKY(T)                                                          \
  template CholeskyResult cholesky(Context&, MatrixView<T>, const CholeskyOptions&); \
  template void cholesky_past_bad_pivot(Context&, MatrixView<T>, Triangle);
LAPILLI_FOR_EACH_SCALAR(LAPILLI_CHOLESKY)

}  // namespace lapilli
