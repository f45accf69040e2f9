#pragma once

#include "runtime/device.hpp"

namespace lapilli::gpu {

/// See BackEnd::make_device.
std::unique_ptr<Device> make_cuda_device(int ordinal, std::optional<Bytes> cap, int sharers);

}  // namespace lapilli::gpu
