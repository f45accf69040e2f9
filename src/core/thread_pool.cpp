#include "core/thread_pool.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace lapilli {
namespace {

struct Batch {
  const std::function<void(Index)>& piece;
  Index count;
  std::atomic<Index> next = 0;
  /// The pool's threads that are working on this batch. The pool's mutex guards it.
  int helpers = 0;
  std::condition_variable left{};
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

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::thread::hardware_concurrency());
}

class ThreadPool {
 public:
  ThreadPool() {
    // Memory is saturated by about a dozen threads, and the queues need cores of their own.
    const int size = std::min(usable_cores() * 3 / 4, 12);
    try {
      for (int i = 0; i < size; ++i) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): a smaller team will do
    }
  }

  void run(Batch& batch) {
    // A forked child has none of the threads, and may have a mutex that one of them held.
    if (getpid() != process_) return batch.take_pieces();
    std::unique_lock lock(mutex_);
    open_.push_back(&batch);
    lock.unlock();
    posted_.notify_all();
    batch.take_pieces();
    lock.lock();
    std::erase(open_, &batch);
    batch.left.wait(lock, [&] { return batch.helpers == 0; });
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(lock, [this] { return !open_.empty(); });
      Batch& batch = *open_.front();
      ++batch.helpers;
      lock.unlock();
      batch.take_pieces();
      lock.lock();
      std::erase(open_, &batch);
      if (--batch.helpers == 0) batch.left.notify_one();
    }
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Batch*> open_;
};

}  // namespace

void run_on_thread_pool(Index count, const std::function<void(Index)>& piece) {
  Batch batch{piece, count};
  if (count <= 2) {
    batch.take_pieces();
  } else {
    // Never destroyed: a context in a static variable may copy after other statics are gone.
    static ThreadPool* const team = new ThreadPool;
    team->run(batch);
  }
  if (batch.failure) std::rethrow_exception(batch.failure);
}

}  // namespace lapilli
