#include "lapilli/context.hpp"

#include <utility>

#include "comm/collective.hpp"
#include "core/host.hpp"
#include "runtime/context_state.hpp"
#include "runtime/gpu.hpp"

namespace lapilli {
namespace {

ContextState& idle_state(const Context& context) {
  ContextState& state = ContextAccess::state(context);
  state.require_idle();
  return state;
}

}  // namespace

Context::Context(const ContextOptions& options) {
  Collective(options.communicator.get(), "making a context").run([&] {
    state_ = std::make_shared<ContextState>(read_settings(options));
  });
  if (!options.communicator) return;
  state_->communicator = options.communicator;
  state_->node_rank = options.communicator->rank_info().node_rank;
  state_->node_ranks = options.communicator->rank_info().node_ranks;
}

std::vector<std::string> Context::devices() const {
  std::vector<std::string> names;
  for (const auto& device : ContextAccess::state(*this).devices()) names.push_back(device->name());
  return names;
}

Stats Context::stats() const { return ContextAccess::state(*this).stats(); }

void Context::set_stream(void* cuda_stream) { idle_state(*this).stream = cuda_stream; }

void Context::set_progress(ProgressCallback callback) {
  idle_state(*this).progress = std::move(callback);
}

void Context::set_allocator(Allocator allocator) {
  idle_state(*this).allocator = std::move(allocator);
}

std::vector<DeviceInfo> available_devices() {
  const HostMemory memory = host_memory();
  std::vector<DeviceInfo> devices{{"cpu", host_processor(), memory.total, memory.available}};
  for (int ordinal = 0; ordinal < gpu::census().count; ++ordinal) {
    devices.push_back(gpu::back_end().describe(ordinal));
  }
  return devices;
}

std::string version() { return LAPILLI_VERSION; }

}  // namespace lapilli
