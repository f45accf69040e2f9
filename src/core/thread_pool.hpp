#pragma once

#include <functional>

#include "lapilli/view.hpp"

namespace lapilli {

/// Calls `piece(0)` to `piece(count - 1)` on the process's thread pool and the calling thread, and
/// returns when all are done. If any throws, some may be skipped, and the first exception is
/// rethrown.
///
/// Unlike OpenMP teams, the threads are shared by all who call at once and sleep when idle, so the
/// uploads and downloads of every device divide the cores by need.
void run_on_thread_pool(Index count, const std::function<void(Index)>& piece);

}  // namespace lapilli
