#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace lapilli {

/// Device memory. It counts against the cap of its device while it lives, and must not outlive it.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

}  // namespace lapilli
