#pragma once

#include <functional>

#include "dense/blas/worker.hpp"

namespace lapilli::tensor {

/// The workspace that a chunk aims at.
inline constexpr Bytes kChunkWorkspace = 64 * kMiB;

struct Chunking {
  /// The chunks differ in size by one member at most.
  Index chunks = 1;
  dense::MemoryNeeds memory_needs;
  /// The workspace, if the lender gave it.
  Buffer borrowed{};
};

/// Whether workspace of that size stays with the device between calls.
inline bool is_kept(const Device& device, Bytes workspace) {
  return workspace <= device.tuning().kept_workspace && !device.cap();
}

/// Splits a device's `count` members into chunks, given the memory for a chunk of each size. The
/// workspace stays near `aim` if that costs no speed. Throws OutOfMemory if not even one fits.
///
/// The size of a chunk can change the rounding, so free memory affects it only when it runs short.
/// Workspace that is not kept comes from `lender`, if that is set and has enough.
Chunking plan_chunks(Device& device, Index count, Bytes aim, const Lender& lender,
                     const std::function<dense::MemoryNeeds(Index)>& memory_needs_of);

}  // namespace lapilli::tensor
