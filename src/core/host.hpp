#pragma once

#include <string>

#include "core/sizes.hpp"

namespace lapilli {

struct HostMemory {
  Bytes total = 0;
  /// What can be had without swapping.
  Bytes available = 0;
};

/// The machine's RAM, or the container's limit where that is lower.
HostMemory host_memory();

std::string host_processor();

}  // namespace lapilli
