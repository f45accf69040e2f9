#include "runtime/call.hpp"

#include <fmt/core.h>

#include <thread>
#include <utility>

#include "lapilli/error.hpp"
#include "runtime/gpu.hpp"

namespace lapilli {

void Call::Release::operator()(ContextState* state) const noexcept { state->in_call_ = false; }

Call::Call(Context& context, Dtype dtype, std::span<const Place> places, int gpus_worth_using,
           Start start) {
  enter(context);
  devices_ = state_->choose_devices(places, gpus_worth_using);
  require_own_devices();
  for (const Device* device : devices_) device->require_full_precision(dtype);
  if (start == Start::after_stream) wait_for_stream(*state_, places);
}

Call::Call(Context& context, std::vector<Device*> devices, std::span<const Place> places)
    : devices_(std::move(devices)) {
  enter(context);
  require_own_devices();
  wait_for_stream(*state_, places);
}

void Call::enter(Context& context) {
  ContextState& state = ContextAccess::state(context);
  // Two calls would share the devices' queues and status, and each spoil the other's result.
  while (state.in_call_.exchange(true)) state.require_idle();
  state_.reset(&state);
}

void Call::require_own_devices() const {
  for (const Device* device : devices_) {
    if (!device->is_plain_cpu() && device->inherited()) {
      throw DeviceError(fmt::format(
          "this context's device {} was set up before the process forked: make a new context",
          device->name()));
    }
  }
}

Call::Pause::Pause(const Call& call)
    : state_(call.state()),
      stream_(state_.stream),
      allocator_(state_.allocator),
      workspace_lender_(state_.workspace_lender),
      home_(state_.home),
      progress_(std::exchange(state_.progress, {})) {
  state_.in_call_ = false;
}

Call::Pause::~Pause() {
  while (state_.in_call_.exchange(true)) std::this_thread::yield();
  state_.stream = stream_;
  state_.allocator = std::move(allocator_);
  state_.workspace_lender = std::move(workspace_lender_);
  state_.home = home_;
  state_.progress = std::move(progress_);
}

void Call::wait_for_stream(const ContextState& state, std::span<const Place> places) {
  std::optional<Place> synchronized;
  for (const Place place : places) {
    if (place == synchronized) continue;
    if (state.stream != nullptr || place.kind != Place::Kind::pageable) {
      gpu::synchronize_stream(state.stream, place);
      synchronized = place;
    }
  }
}

}  // namespace lapilli
