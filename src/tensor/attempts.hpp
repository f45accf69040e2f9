#pragma once

#include <functional>
#include <initializer_list>
#include <optional>

#include "lapilli/error.hpp"
#include "tensor/routine.hpp"

namespace lapilli::tensor {

/// A smaller matrix saves too little memory by using two stages or more devices.
inline constexpr Index kMinOrderToSaveMemory = 256;

/// Tries one way to run a routine after another, until one fits in memory.
class Attempts {
 public:
  explicit Attempts(const Routine& routine) : routine_(routine) {}

  /// Returns false if `way()` was refused its memory before it touched the arguments.
  template <class Way>
  bool fits(const Way& way) {
    try {
      way();
      return true;
    } catch (const OutOfMemory& error) {
      if (routine_.started()) throw;
      if (!least_ || error.bytes_needed() < least_->bytes_needed()) least_ = error;
      return false;
    }
  }

  /// The last attempt. If it does not fit either, this throws the refusal that needs least.
  template <class Way>
  void finish_with(const Way& way) {
    if (!fits(way) && least_) throw OutOfMemory(*least_);
  }

 private:
  const Routine& routine_;
  std::optional<OutOfMemory> least_;
};

/// Calls the dry run of each step of a routine. If any is refused its memory, this throws the
/// refusal that needs most, so that a cap of that size suffices for all.
void require_all_to_fit(std::initializer_list<std::function<void()>> dry_runs);

/// The two ways to run a routine that is built on the SVD. Each throws OutOfMemory before it
/// touches the arguments.
struct OneOrAllDevices {
  /// With each member of the batch on one device.
  std::function<void()> on_one;
  /// With each member's columns distributed over all the devices.
  std::function<void()> on_all;
  /// Whether to distribute a matrix only if it does not fit on one device.
  bool prefers_one = false;

  /// Distributes a single matrix if the context names several devices. Otherwise it tries one
  /// device, then all of them, and then the CPU if `auto` allows that.
  void run(Routine& routine) const;
};

}  // namespace lapilli::tensor
