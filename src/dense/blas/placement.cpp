#include "dense/blas/placement.hpp"

#include <algorithm>

namespace lapilli {
namespace {

constexpr Index kSmallestTile = 16;
constexpr Index kSmallTile = kSchedulerTuning.small_tile;

/// A tile size small enough to give each device work, and to overlap copies with arithmetic.
Index tile_for_concurrency(const Device& device, Index n, Index devices) {
  const Index least = devices > 1 ? 2 * kSmallTile : 8 * kSmallTile;
  Index edge = device.tuning().efficient_tile;
  while (edge > least && n < 4 * devices * edge) edge /= 2;
  return edge;
}

}  // namespace

int home_device(std::span<Device* const> devices, const Region& region) {
  for (int d = 0; d < std::ssize(devices); ++d) {
    if (devices[d]->can_address(region)) return d;
  }
  return kNoDevice;
}

Index prepare_in_place(const ContextState& context, Device& device, Dtype dtype, Index n,
                       bool allow_single_call) {
  const bool single = allow_single_call && n <= device.tuning().largest_single_call[dtype];
  Index edge = context.overrides.tile > 0 ? context.overrides.tile
               : single                   ? n
                                          : device.tuning().efficient_tile;
  Bytes scratch = device.scratch_needed(dtype, std::min(edge, n));
  while (edge > kSmallestTile && scratch > device.cap().value_or(scratch)) {
    edge = edge > device.tuning().efficient_tile ? device.tuning().efficient_tile : edge / 2;
    scratch = device.scratch_needed(dtype, std::min(edge, n));
  }
  device.reserve_scratch(scratch);
  return std::min(edge, n);
}

Index prepare_staged(const ContextState& context, std::span<Device* const> devices, Dtype dtype,
                     Index n, const std::function<Bytes(Index edge)>& tile_bytes,
                     const std::function<Index(Index edge)>& tiles_in_all) {
  const auto needed = [&](Device& device, Index edge, Index slots) {
    edge = std::min(edge, n);
    return device.scratch_needed(dtype, edge) +
           std::min(slots, tiles_in_all(edge)) * tile_bytes(edge);
  };

  Index edge = context.overrides.tile;
  if (edge == 0) {
    edge = tile_for_concurrency(*devices.front(), n, std::ssize(devices));
    for (Device* device : devices) {
      const std::optional<Bytes> cap = device->cap();
      const Bytes budget =
          (cap ? *cap - device->held() : device->available()) + device->scratch_held();
      while (edge > kSmallTile && needed(*device, edge, kSchedulerTuning.preferred_slots) > budget)
        edge /= 2;
      while (edge > kSmallestTile && needed(*device, edge, kMinSlots) > budget) edge /= 2;
    }
  }
  edge = std::min(edge, n);

  for (Device* device : devices) {
    const Bytes least = needed(*device, edge, kMinSlots);
    const Bytes more = least - device->scratch_held();
    if (more > device->available()) device->refuse(device->held() + more);
    const Bytes scratch = device->scratch_needed(dtype, edge);
    if (device->cap() && device->scratch_held() > scratch) device->release_scratch();
    device->reserve_scratch(scratch);
  }
  return edge;
}

}  // namespace lapilli
