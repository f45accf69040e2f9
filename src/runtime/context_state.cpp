#include "runtime/context_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "lapilli/error.hpp"
#include "runtime/cpu/cpu_device.hpp"
#include "runtime/device_choice.hpp"
#include "runtime/gpu.hpp"

namespace lapilli {
namespace {

void require_gpu(int ordinal) {
  const gpu::GpuInventory& census = gpu::census();
  if (ordinal < census.count) return;
  const std::string why = census.count == 0 ? census.why_none
                          : census.count == 1
                              ? "the only GPU is cuda:0"
                              : fmt::format("the GPUs are cuda:0 to cuda:{}", census.count - 1);
  throw DeviceError(fmt::format("device cuda:{} is missing: {}", ordinal, why));
}

}  // namespace

ContextState::ContextState(const Settings& settings)
    : math(settings.math), automatic_(settings.devices.empty()), cap_(settings.cap) {
  for (const Place place : settings.devices) {
    const auto sharers = static_cast<int>(std::ranges::count(settings.devices, place));
    if (!place.on_host()) {
      require_gpu(place.ordinal);
      add(gpu::back_end().make_device(place.ordinal, cap_, sharers));
    } else if (sharers > 1 || cap_) {
      add(make_logical_cpu_device(cap_, sharers));
    } else {
      add(make_plain_cpu_device(cap_));
    }
  }
}

ContextState::ContextState(std::vector<std::unique_ptr<Device>> devices)
    : cap_(devices.front()->cap()), devices_(std::move(devices)), flops_(devices_.size()) {}

ContextState::~ContextState() {
  // A forked child has neither the threads nor the CUDA context that tearing these down waits for.
  for (auto& device : devices_) {
    if (device->inherited() || (!device->place().on_host() && gpu::is_shutting_down()))
      std::ignore = device.release();
  }
}

void ContextState::require_idle() const {
  if (in_call_) {
    throw InvalidArgument(
        "the context is in the middle of a call: a callback or another thread needs one of its "
        "own");
  }
}

void ContextState::add(std::unique_ptr<Device> device) {
  flops_.reserve(devices_.size() + 1);
  devices_.push_back(std::move(device));
  flops_.push_back(0);
}

Device* ContextState::device_at(Place place) {
  for (const auto& device : devices_) {
    if (device->place() == place) return device.get();
  }
  add(place.on_host() ? make_plain_cpu_device(cap_)
                      : gpu::back_end().make_device(place.ordinal, cap_, 1));
  return devices_.back().get();
}

std::vector<Device*> ContextState::choose_devices(std::span<const Place> places,
                                                  int gpus_worth_using) {
  std::vector<Device*> chosen;
  if (!automatic_) {
    for (const auto& device : devices_) chosen.push_back(device.get());
    return chosen;
  }
  if (home != nullptr) return {home};
  for (const Place place : places) {
    if (!place.on_host()) return {device_at(place)};
  }
  // Small work must not pay for starting CUDA, which even counting the GPUs does.
  if (gpus_worth_using == 0) return {device_at({})};
  const gpu::GpuInventory& census = gpu::census();
  std::string unfit = census.unfit_driver ? census.why_none : "";
  for (const int ordinal :
       gpus_to_try(gpus_of_rank(node_rank, node_ranks, census.count),
                   census.count > 0 ? gpu::back_end().current_gpu() : std::nullopt)) {
    try {
      chosen.push_back(device_at({Place::Kind::gpu, ordinal}));
    } catch (const gpu::UnfitDevice& error) {
      if (unfit.empty()) unfit = error.what();
    } catch (const Error&) {
      continue;  // nobody asked for this GPU, which is full, taken, or lost in a fork
    }
    if (std::ssize(chosen) == gpus_worth_using) break;
  }
  if (!chosen.empty()) return chosen;
  if (!unfit.empty()) {
    throw DeviceError(unfit +
                      ". To work without the GPU, name the device cpu (LAPILLI_DEVICES=cpu)");
  }
  return {device_at({})};
}

void ContextState::count_flops(const Device& device, double flops) {
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    if (devices_[i].get() == &device) flops_[i] += flops;
  }
}

Stats ContextState::stats() const {
  Stats stats{0, bytes_to_device, bytes_to_host, flops_};
  for (const auto& device : devices_) {
    stats.peak_device_bytes = std::max(stats.peak_device_bytes, device->peak());
  }
  return stats;
}

// These are defined here, not in src/api, because the layers below that hold contexts.
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;
Context::~Context() = default;

ContextState& ContextAccess::state(const Context& context) {
  if (!context.state_) throw InvalidArgument("the context has been moved from");
  return *context.state_;
}

Context ContextAccess::share(const Context& context) {
  std::ignore = state(context);
  return Context(context.state_, 0);
}

void ContextAccess::replace_state(Context& context, std::shared_ptr<ContextState> state) {
  context.state_ = std::move(state);
}

}  // namespace lapilli
