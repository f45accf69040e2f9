#include "dense/blas/device_group.hpp"

#include <bit>
#include <limits>

#include "core/temporarily.hpp"
#include "dense/cholesky/tiled_solve.hpp"
#include "lapilli/error.hpp"

namespace lapilli::dense {
namespace {

constexpr Index kNarrowestBlock = 32;
/// An algorithm's buffers take about so many blocks of columns.
constexpr Index kBufferBlocks = 4;

/// How many columns of that size each device can hold. Under a cap, that depends on the cap alone.
Index columns_that_fit(const Call& call, Bytes column) {
  Bytes least = std::numeric_limits<Bytes>::max();
  for (Device* device : call.devices()) {
    const Bytes free = device->cap() ? *device->cap() - device->held() : device->available();
    least = std::min(least, free + device->scratch_held() - device->least_scratch(true));
  }
  return std::max<Bytes>(least, 0) / column;
}

Index power_of_two_under(Index most, Index least) {
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::max(most, least))));
}

/// The first plan to try. Wide slabs save copies, and wide blocks and groups make faster products.
SlabPlan plan_slabs(const Call& call, Index cols, PanelSizes panels, Index fitting) {
  constexpr Index kBlocksInGroup = 8;
  const Index devices = std::ssize(call.devices());
  const Index chosen = call.state().overrides.tile;
  Index block = power_of_two_under(
      std::min(panels.widest, chosen > 0 ? chosen : panels.columns / (4 * devices)),
      kNarrowestBlock);
  const bool fits = fitting >= ceil_div(cols, devices) + 2 * kBufferBlocks * block;
  const Index least_blocks = call.devices().front()->tuning().least_streamed_blocks;
  if (!fits) block = std::min(block, power_of_two_under(fitting / least_blocks, kNarrowestBlock));
  const Index blocks = fitting / block - kBufferBlocks;
  const Index group = block * devices * (fits || blocks >= 3 * kBlocksInGroup ? kBlocksInGroup : 1);
  const Index groups = std::max<Index>(blocks * block * devices / group, 1);
  return {block, group,
          fits ? round_up(cols, group) : std::min(groups * group, round_up(cols, group))};
}

/// A plan that needs at least `columns` fewer on each device if it can, or nothing after the last.
std::optional<SlabPlan> smaller(SlabPlan plan, Index devices, Index columns) {
  if (plan.slab > plan.group) {
    plan.slab = std::max(plan.group, plan.slab - round_up(columns * devices, plan.group));
  } else if (plan.group > plan.block * devices) {
    plan.group = plan.block * devices;
    plan.slab = std::max(plan.group, plan.slab - plan.group);
  } else if (plan.block > kNarrowestBlock) {
    plan = {plan.block / 2, plan.group / 2, plan.slab};
  } else {
    return {};
  }
  return plan;
}

}  // namespace

template <Scalar T>
void DeviceGroup::run(Worker& w, MatrixBatch<T> a, PanelSizes panels,
                      const SlabAlgorithm<T>& algorithm) const {
  const Bytes column = a.rows * size_of<T>;
  const Index devices = std::ssize(call_.devices());
  const Index fitting = columns_that_fit(call_, column);
  SlabPlan plan = plan_slabs(call_, a.cols, panels, fitting);
  // With so much memory some plan will do, and finding it would take an allocation.
  if (w.is_query() && fitting >= 8 * kBufferBlocks * kNarrowestBlock) return;
  w.engine().finish();
  // A scheduler clears the status of its devices, of which the worker's may be one.
  const Temporarily kept(w.status(), {});
  Scheduler scheduler(call_, StopAt::nothing);
  while (true) {
    TaskFlow flow(scheduler);
    const auto submit = [&] {
      const TaskFlow::Frame frame(flow);
      Slabs<T> slabs(flow, a, w.device().place(), plan);
      algorithm(slabs);
    };
    double flops = 0;
    try {
      flops = flow.prepare(submit);
    } catch (const OutOfMemory& error) {
      const Bytes excess = std::max<Bytes>(error.bytes_needed() - error.bytes_allowed(), 1);
      const std::optional<SlabPlan> next = smaller(plan, devices, ceil_div(excess, column));
      if (!next) throw;
      plan = *next;
      continue;
    }
    if (w.is_query()) return;
    for (Device* device : call_.devices()) {
      if (w.device().place().on_host()) device->reserve_staging(column * plan.block);
    }
    const ProgressPart part = w.progress->next(flops);
    scheduler.run(flops, submit);
    return;
  }
}

template <Scalar T>
void DeviceGroup::trsm(Worker& w, const Triangular<T>& a, MatrixBatch<T> b) const {
  if (w.is_query()) return;
  w.engine().finish();
  const Temporarily kept(w.status(), {});
  const ProgressPart part = w.progress->next(flops_of<T>(b.rows, b.rows, b.cols) / 2);
  solve_triangular_by_tiles<T>(call_, w.device().place(), a, b[0]);
}

template <Scalar T>
void run_on_slabs(Worker& w, MatrixBatch<T> a, PanelSizes panels,
                  const SlabAlgorithm<T>& algorithm) {
  if (w.group != nullptr) return w.group->run(w, a, panels, algorithm);
  // The buffers of a tall matrix's panels should be small beside it.
  constexpr Index kTall = 4096;
  const Index block =
      std::min(panels.widest,
               power_of_two_under(a.rows > kTall ? a.cols / 4 : 2 * a.cols - 1, kNarrowestBlock));
  const bool looks_ahead = std::min(a.rows, a.cols) >= w.tuning().panel_look_ahead_from;
  const SlabPlan plan{block, round_up(looks_ahead ? w.tuning().update_group : a.cols, block)};
  TaskFlow::within(w, looks_ahead, [&](TaskFlow& flow) {
    Slabs<T> slabs(flow, a, w.device().place(), plan);
    algorithm(slabs);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_DEVICE_GROUP(T)                                                         \
  template void DeviceGroup::trsm(Worker&, const Triangular<T>&, MatrixBatch<T>) const; \
  template void run_on_slabs(Worker&, MatrixBatch<T>, PanelSizes, const SlabAlgorithm<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_DEVICE_GROUP)

}  // namespace lapilli::dense
