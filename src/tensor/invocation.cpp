#include "tensor/invocation.hpp"

#include <utility>

namespace lapilli::tensor {

Completion::~Completion() {
  try {
    wait();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller has not asked for the status
  }
}

void Completion::wait() {
  const std::optional<Call> call = std::exchange(call_, {});
  if (!call) return;
  Device& device = *call->devices().front();
  device.finish();
  throw_for_status_(device.status());
}

}  // namespace lapilli::tensor
