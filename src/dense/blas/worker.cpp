#include "dense/blas/worker.hpp"

#include <algorithm>
#include <utility>

#include "core/temporarily.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::dense {

void MemoryNeeds::cover(const MemoryNeeds& other) {
  workspace = std::max(workspace, other.workspace);
  reserve = std::max(reserve, other.reserve);
  scratch = std::max(scratch, other.scratch);
  staged_block = std::max(staged_block, other.staged_block);
}

Worker::Worker(Device& device, Engine& engine)
    : device_(device),
      engine_(engine),
      status_(device.status()),
      has_teams_(!device.is_plain_cpu()),
      kernels_((device.place().on_host() ? make_cpu_kernels : gpu::back_end().dense->make_kernels)(
          {device, engine, workspace, status_})) {}

std::optional<Index> Worker::take_flag(StatusFlag& flag) const {
  if (is_query()) return {};
  engine_.finish();
  return std::exchange(flag, {}).get();
}

MemoryNeeds Worker::query_memory(const Routine& routine) {
  const Temporarily no_memory(workspace, {});
  const Temporarily nothing_yet(expected_, {});
  routine();
  expected_.workspace = workspace.peak_bytes();
  return expected_;
}

void Worker::start(std::byte* memory, Bytes size, const Routine& routine) {
  const Temporarily with_memory(workspace, {memory, size});
  routine();
}

void Worker::perform(std::byte* memory, Bytes size, const Routine& routine) {
  start(memory, size, routine);
  engine_.finish();
}

void Worker::with_lazy_workspace(const Routine& branch) {
  const MemoryNeeds own = query_memory(branch);
  if (is_query()) {
    return expected_.cover({0, own.workspace + own.reserve, own.scratch, own.staged_block});
  }
  if (own.staged_block > 0) engine_.reserve_staging(own.staged_block);
  const Buffer memory = own.workspace > 0 ? device_.allocate(own.workspace) : nullptr;
  perform(memory.get(), own.workspace, branch);
}

}  // namespace lapilli::dense
