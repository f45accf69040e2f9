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
  /// context's stream, and the call returns once it is queued. The host still waits where a method
  /// branches on the data, and may throw there.
  Completion* completion = nullptr;
};

}  // namespace lapilli::tensor
