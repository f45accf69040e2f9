#include "tensor/chunking.hpp"

#include <algorithm>
#include <limits>

namespace lapilli::tensor {
namespace {

/// The most workspace that a chunk takes in order to keep a GPU busy.
constexpr Bytes kMaxForSpeed = kGiB;

/// The total memory that a call may hold. A small call skips the driver's query, which is slow.
Bytes capacity_of(const Device& device, Bytes wanted) {
  const Bytes own = device.scratch_held() + device.workspace_held();
  if (wanted - own > kChunkWorkspace) return device.available() + own;
  const std::optional<Bytes> cap = device.cap();
  return cap ? *cap - device.held() + own : std::numeric_limits<Bytes>::max();
}

/// Returns null unless the rest of the needs fit too.
Buffer borrow_workspace(Device& device, const dense::MemoryNeeds& needs, const Lender& lender) {
  if (!lender || needs.workspace == 0 || is_kept(device, needs.workspace) ||
      needs.total() > capacity_of(device, 0))
    return nullptr;
  Buffer borrowed = device.borrow(needs.workspace, lender);
  const Bytes rest = needs.total() - needs.workspace;
  if (borrowed && rest > capacity_of(device, rest)) return nullptr;
  return borrowed;
}

}  // namespace

Chunking plan_chunks(Device& device, Index count, Bytes aim, const Lender& lender,
                     const std::function<dense::MemoryNeeds(Index)>& memory_needs_of) {
  const auto plan_for = [&](Index size) {
    const Index chunks = ceil_div(count, std::max<Index>(size, 1));
    Chunking plan{chunks, memory_needs_of(ceil_div(count, chunks))};
    if (count % chunks != 0) plan.memory_needs.cover(memory_needs_of(count / chunks));
    plan.memory_needs.cover({.scratch = device.scratch_held()});
    return plan;
  };

  Chunking plan = plan_for(count);
  if (count > 1 && plan.memory_needs.workspace > aim) {
    // A tenth of `aim` is left for workspace that does not shrink with the chunk.
    const Bytes each = ceil_div(plan.memory_needs.workspace, count);
    const Index busy =
        device.is_plain_cpu() ? 1 : std::min(device.tuning().busy_members, kMaxForSpeed / each);
    plan = plan_for(std::max(aim * 9 / 10 / each, busy));
  }
  plan.borrowed = borrow_workspace(device, plan.memory_needs, lender);
  if (plan.borrowed) return plan;
  while (true) {
    const Bytes needed = plan.memory_needs.total();
    const Bytes capacity = capacity_of(device, needed);
    if (needed <= capacity) return plan;
    if (plan.chunks == count) {
      device.refuse(needed + device.held() - device.scratch_held() - device.workspace_held());
    }
    const Index size = ceil_div(count, plan.chunks);
    const double share = static_cast<double>(capacity) / static_cast<double>(needed);
    plan = plan_for(static_cast<Index>(static_cast<double>(size) * std::min(share, 0.8)));
  }
}

}  // namespace lapilli::tensor
