#pragma once

#include <memory>

#include "runtime/engine.hpp"

namespace lapilli {

/// An engine whose every call is done when it returns.
std::unique_ptr<Engine> make_cpu_engine();

namespace cpu {

/// Whether a loop should use OpenMP. A small loop is over before other threads could start. A
/// forked child has lost OpenMP's threads, and would wait for them for ever.
bool use_threads(Index entries);

}  // namespace cpu
}  // namespace lapilli
