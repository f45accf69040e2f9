#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "core/sizes.hpp"

namespace lapilli {

/// Device memory. It counts against the cap of its device while it lives, and must not outlive it.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Takes memory from another library's pool, aligned to 256 bytes. Returns null if it has too
/// little.
using Lender = std::function<Buffer(Bytes)>;

}  // namespace lapilli
