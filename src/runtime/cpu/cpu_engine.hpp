#pragma once

#include <memory>

#include "runtime/engine.hpp"

namespace lapilli {

/// An engine whose every call is done when it returns.
std::unique_ptr<Engine> make_cpu_engine();

}  // namespace lapilli
