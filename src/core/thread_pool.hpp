#pragma once

// Parallel loops on the host. An OpenMP loop ends only when every thread of its team has arrived,
// so it stalls whenever another program holds one of the cores. Here a loop waits only for the
// threads that took a piece of it. All who call at once share the threads.

#include <functional>
#include <span>

#include "lapilli/view.hpp"

namespace lapilli {

/// Calls `piece(0)` to `piece(count - 1)` on the calling thread and on as many others as saturate
/// the memory, and returns when all are done. If any throws, some may be skipped, and the first
/// exception is rethrown.
void run_on_thread_pool(Index count, const std::function<void(Index)>& piece);

/// The same for arithmetic, on so many threads in all. Those that it starts run on `cores`, or if
/// that is empty where the caller may.
void run_on_threads(int threads, Index count, const std::function<void(Index)>& piece,
                    std::span<const int> cores = {});

}  // namespace lapilli
