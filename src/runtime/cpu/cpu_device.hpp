#pragma once

#include <memory>
#include <optional>

#include "runtime/device.hpp"

namespace lapilli {

/// A device that works on host arrays in place, on the caller's thread.
std::unique_ptr<Device> make_plain_cpu_device(std::optional<Bytes> cap);

/// A plain CPU device for the worker of a dense::DeviceGroup, which holds matrices of any size. Its
/// memory comes from `allocate`, if that is given.
std::unique_ptr<Device> make_host_holder(std::function<Buffer(Bytes)> allocate);

/// A CPU device that behaves as a GPU does: it works on copies in memory of its own, and its queues
/// are threads. `sharers` is the number of such devices.
std::unique_ptr<Device> make_logical_cpu_device(std::optional<Bytes> cap, int sharers);

}  // namespace lapilli
