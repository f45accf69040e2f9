#pragma once

#include "options.hpp"

namespace lapilli::cli {

/// Runs `options.program` with the LAPACK drop-in preloaded, and then says which calls it took.
/// Returns the program's status, or dies by the signal that ended it.
int run_program(const Options& options);

}  // namespace lapilli::cli
