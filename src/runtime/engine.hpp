#pragma once

#include "core/scalar.hpp"
#include "runtime/device_status.hpp"
#include "runtime/region.hpp"

namespace lapilli {

/// What a job gets when its queue runs it. All that it starts is ordered on that queue.
class Engine {
 public:
  virtual ~Engine() = default;

  /// One of the two regions is in this device's memory, and the other may be anywhere. `part` is
  /// Part::all unless the other is on the host; then the host's other entries are not touched, and
  /// the device's may receive anything.
  virtual void copy(const Region& to, const Region& from, Part part) = 0;
  /// The region may be anywhere.
  virtual void zero(const Region& region, Part part) = 0;

  /// Blocks until all the work that was started is done. Jobs of Device::run_now use it.
  virtual void finish() {}
  /// On a GPU, these order the engine's later work after all that is on a caller's stream, and that
  /// stream's later work after the engine's. Neither blocks the host.
  virtual void follow(void* /*stream*/) {}
  virtual void precede(void* /*stream*/) {}
  /// Does what Device::reserve_staging does, for this engine's copies only.
  virtual void reserve_staging(Bytes /*block_bytes*/) {}

  /// Whether the CPU's kernels should call declare(). Only the tests' ordering checker listens.
  [[nodiscard]] virtual bool checks_accesses() const { return false; }
  virtual void declare(const Region& /*region*/, bool /*writes*/) {}
};

}  // namespace lapilli
