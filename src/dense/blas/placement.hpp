#pragma once

// The choices that tiled algorithms share: the tile size, and the memory for tiles.

#include <functional>
#include <span>

#include "runtime/context_state.hpp"

namespace lapilli {

/// Cholesky's tasks have up to this many tiles, so a tile cache needs at least this many slots.
inline constexpr Index kMinSlots = 3;

inline constexpr int kNoDevice = -1;

/// The first device that can work on `region` in place, or kNoDevice.
int home_device(std::span<Device* const> devices, const Region& region);

/// Chooses the tile size for a device that works in place at order n, and reserves its scratch.
Index prepare_in_place(const ContextState& context, Device& device, Dtype dtype, Index n,
                       bool allow_single_call);

/// Chooses the tile size for devices that work on copies of tiles at order n, and reserves their
/// scratch. `tiles_in_all(edge)` is how many tiles of that size would hold everything. Throws
/// OutOfMemory unless each device can hold kMinSlots tiles, or everything.
///
/// The tile size fixes the order of the sums, and so the rounding. So under a memory cap it depends
/// on the cap alone, and otherwise it depends on free memory only if the work does not fit.
Index prepare_staged(const ContextState& context, std::span<Device* const> devices, Dtype dtype,
                     Index n, const std::function<Bytes(Index edge)>& tile_bytes,
                     const std::function<Index(Index edge)>& tiles_in_all);

}  // namespace lapilli
