#pragma once

#include <memory>

#include "device/engine.hpp"

namespace lapilli {

/// CBLAS, LAPACKE and OpenMP. Each call is done when it returns.
std::unique_ptr<Engine> make_cpu_engine();

}  // namespace lapilli
