#pragma once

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

}  // namespace lapilli::tensor
