#pragma once

// How a primitive is called: where its results go, and whether the host waits for them.

#include <functional>
#include <optional>
#include <vector>

#include "lapilli/tensor.hpp"
#include "runtime/call.hpp"

namespace lapilli::tensor {

/// The status of a stream-ordered call. The context stays in that call until wait().
class Completion {
 public:
  Completion() = default;
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  /// Waits as wait() does, but drops any error.
  ~Completion();

  /// Whether the call returned before its work was known to be done.
  [[nodiscard]] bool is_pending() const { return call_.has_value(); }
  /// Blocks until the work is done, and throws the error that a waiting call would have thrown.
  void wait();

 private:
  friend class Routine;

  std::optional<Call> call_;
  std::function<void(const DeviceStatus&)> throw_for_status_;
};

struct Invocation {
  Context& context;
  /// The caller's memory for the first results, in the order that primitives.hpp gives. Any others
  /// are allocated. Each matrix has strides that suit BLAS, and a batch's members are contiguous.
  std::vector<TensorView<void>> outputs{};
  /// If this is given, and the context's one GPU holds every array, the work is ordered on the
  /// context's stream by events. The host still waits, and may throw, wherever a method reads a
  /// flag to choose its branch: the LU routines after their main work, and most others before it.
  /// Cholesky in one tile and the routines of one kernel never wait.
  Completion* completion = nullptr;
};

}  // namespace lapilli::tensor
