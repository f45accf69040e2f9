#pragma once

// What a back end supplies for boundary elements. cpu/ and cuda/ implement it.

#include "bem/influence.hpp"
#include "lapilli/entry_request.hpp"

namespace lapilli::bem {

void fill_on_cpu(const Influence& influence, const EntryRequests& requests);

/// This layer's part of gpu::BackEnd.
struct GpuFunctions {
  void (*fill)(const Influence& influence, const EntryRequests& requests);
};

extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::bem
