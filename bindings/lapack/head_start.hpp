#pragma once

#include "lapilli/view.hpp"
#include "symbols.hpp"

namespace lapilli::drop_in {

/// A workspace query announces a call. If it is the process's first, this starts CUDA and its
/// libraries on another thread, while the program allocates and fills its arrays.
void get_head_start(const Name& routine, Index order) noexcept;

}  // namespace lapilli::drop_in
