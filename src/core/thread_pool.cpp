#include "core/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>

namespace lapilli {
namespace {

struct Loop {
  const std::function<void(Index)>& piece;
  Index count;
  /// The pool's threads up to this number may take pieces.
  int helpers;
  std::atomic<Index> next = 0;
  std::atomic_flag has_failed{};
  std::exception_ptr failure{};

  void take_pieces() {
    try {
      for (Index index = next++; index < count; index = next++) piece(index);
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  }
};

/// A condition variable for predicates on atomics. A waiting thread spins before it sleeps, since
/// waking it takes longer than a short loop.
class Signal {
 public:
  explicit Signal(std::chrono::microseconds spin) : spin_(spin) {}

  template <class Predicate>
  void wait(const Predicate& holds) {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + spin_; Clock::now() < end;) {
      if (holds()) return;
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, holds);
    --sleepers_;
  }

  void notify() {
    if (sleepers_ == 0) return;
    // The lock waits for a sleeper that has tested its predicate and is not yet asleep.
    std::unique_lock(mutex_).unlock();
    changed_.notify_all();
  }

 private:
  std::chrono::microseconds spin_;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// A failure leaves the thread where it is, which costs only speed.
void allow_cores(std::thread& thread, std::span<const int> cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  std::ignore = pthread_setaffinity_np(thread.native_handle(), sizeof set, &set);
}

class ThreadPool {
 public:
  explicit ThreadPool(std::chrono::microseconds spin) : posted_(spin), left_(spin) {}

  void run(int helpers, Index count, const std::function<void(Index)>& piece,
           std::span<const int> cores = {}) {
    Loop loop{piece, count, helpers};
    // A forked child has none of the threads, and may have a mutex that one of them held.
    const bool is_shared = helpers > 0 && count > 1 && getpid() == process_;
    Slot* const slot = is_shared ? take_slot() : nullptr;
    if (slot != nullptr) {
      start_threads(helpers, cores);
      slot->loop = &loop;
      ++posts_;
      posted_.notify();
    }
    loop.take_pieces();
    if (slot != nullptr) {
      slot->loop = nullptr;
      left_.wait([&] { return slot->visitors == 0; });
      slot->is_taken.clear();
    }
    if (loop.failure) std::rethrow_exception(loop.failure);
  }

 private:
  /// Where a caller offers its loop. A thread counts itself as a visitor before it reads `loop`, so
  /// the caller knows when none can still use it.
  struct alignas(64) Slot {
    std::atomic<Loop*> loop = nullptr;
    std::atomic<int> visitors = 0;
    std::atomic_flag is_taken{};
  };

  /// Returns null if all are taken. Then the callers alone keep the cores busy.
  Slot* take_slot() {
    for (Slot& slot : slots_) {
      if (!slot.is_taken.test_and_set()) return &slot;
    }
    return nullptr;
  }

  void start_threads(int wanted, std::span<const int> cores) {
    try {
      for (int number = threads_; number < wanted; number = threads_) {
        if (!threads_.compare_exchange_strong(number, number + 1)) continue;
        std::thread thread([this, number] { serve(number); });
        if (!cores.empty()) allow_cores(thread, cores);
        thread.detach();
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  }

  [[noreturn]] void serve(int number) {
    while (true) {
      const std::uint64_t seen = posts_;
      for (Slot& slot : slots_) {
        if (slot.loop == nullptr) continue;
        ++slot.visitors;
        if (Loop* const loop = slot.loop; loop != nullptr && number < loop->helpers)
          loop->take_pieces();
        if (--slot.visitors == 0) left_.notify();
      }
      posted_.wait([&] { return posts_ != seen; });
    }
  }

  std::array<Slot, 16> slots_;
  std::atomic<std::uint64_t> posts_ = 0;
  std::atomic<int> threads_ = 0;
  const pid_t process_ = getpid();
  Signal posted_;
  Signal left_;
};

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

// The pools are never destroyed: a context in a static variable may work after other statics are
// gone.

void run_on_thread_pool(Index count, const std::function<void(Index)>& piece) {
  // Memory is saturated by about a dozen threads, and the queues need cores of their own.
  static const int helpers = std::min(usable_cores() * 3 / 4, 12);
  static ThreadPool* const pool = new ThreadPool({});
  pool->run(count > 2 ? helpers : 0, count, piece);
}

void run_on_threads(int threads, Index count, const std::function<void(Index)>& piece,
                    std::span<const int> cores) {
  static ThreadPool* const pool = new ThreadPool(std::chrono::microseconds(200));
  pool->run(threads - 1, count, piece, cores);
}

}  // namespace lapilli
