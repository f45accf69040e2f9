#include "head_start.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>
#include <tuple>
#include <vector>

#include "engine.hpp"

namespace lapilli::drop_in {
namespace {

/// A small problem, but one that goes through cuBLAS and cuSOLVER.
void rehearse(const Name& routine, Index order) noexcept {
  constexpr Index kOrder = 256;
  try {
    const Turn turn(routine, order);
    if (!turn.is_possible()) return;
    std::vector<double> a(kOrder * kOrder, 1);
    for (Index i = 0; i < kOrder; ++i) a[i * (kOrder + 1)] = static_cast<double>(i);
    std::vector<double> values(kOrder);
    std::ignore = turn.call<decltype(lapilli_dsyevd)>("d", "syevd", 'V', 'L', kOrder, a.data(),
                                                      kOrder, values.data());
  } catch (const std::exception&) {
    // The call itself will meet the same trouble, and be handed on.
    return;
  }
}

/// The process whose rehearsal is under way.
std::atomic<pid_t> rehearsing = 0;
thread_local bool is_rehearsal_thread = false;

/// A child that is forked while a library is being loaded cannot load any. The wait is bounded,
/// because the thread that forks may hold a lock that the loader needs.
void wait_before_fork() {
  using namespace std::chrono_literals;
  if (is_rehearsal_thread) return;
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (rehearsing == getpid() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

class Rehearsal {
 public:
  Rehearsal(const Name& routine, Index order) {
    rehearsing = process_;
    thread_ = std::make_unique<std::jthread>([routine, order] {
      is_rehearsal_thread = true;
      rehearse(routine, order);
      rehearsing = 0;
    });
  }
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal() {
    // The child of a fork has no such thread to wait for.
    if (getpid() != process_) std::ignore = thread_.release();
  }

 private:
  std::unique_ptr<std::jthread> thread_;
  pid_t process_ = getpid();
};

}  // namespace

void get_head_start(const Name& routine, Index order) noexcept {
  static std::atomic_flag asked;
  if (asked.test_and_set() || Turn::has_been_taken()) return;
  if (pthread_atfork(wait_before_fork, nullptr, nullptr) != 0) return;
  try {
    // `exit` ends a thread's own objects first, and so waits for this before it unloads anything.
    thread_local const Rehearsal rehearsal(routine, order);
  } catch (const std::exception&) {
    // Without a thread, the call itself starts CUDA.
    rehearsing = 0;
  }
}

}  // namespace lapilli::drop_in
