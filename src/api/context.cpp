#include "lapilli/context.hpp"

#include <utility>

#include "core/host.hpp"
#include "device/context_state.hpp"
#include "device/gpu.hpp"
#include "lapilli/error.hpp"

namespace lapilli {

Context::Context(const ContextOptions& options)
    : state_(std::make_shared<ContextState>(read_settings(options))) {}

Context::Context(std::shared_ptr<ContextState> state) : state_(std::move(state)) {}
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;
Context::~Context() = default;

ContextState& Context::state() const {
  if (!state_) throw InvalidArgument("the context has been moved from");
  return *state_;
}

std::vector<std::string> Context::devices() const {
  std::vector<std::string> names;
  for (const auto& device : state().devices()) names.push_back(device->name());
  return names;
}

Stats Context::stats() const { return state().stats(); }

void Context::set_stream(void* cuda_stream) { state().stream = cuda_stream; }

void Context::set_progress(ProgressCallback callback) { state().progress = std::move(callback); }

std::vector<DeviceInfo> available_devices() {
  const HostMemory memory = host_memory();
  std::vector<DeviceInfo> devices{{"cpu", host_processor(), memory.total, memory.available}};
  for (int ordinal = 0; ordinal < gpu::census().count; ++ordinal) {
    devices.push_back(gpu::describe(ordinal));
  }
  return devices;
}

std::string version() { return LAPILLI_VERSION; }

}  // namespace lapilli
