#include "head_start.hpp"

#include <unistd.h>

#include <atomic>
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

class Rehearsal {
 public:
  Rehearsal(const Name& routine, Index order)
      : thread_(std::make_unique<std::jthread>(rehearse, routine, order)) {}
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
  try {
    // `exit` ends a thread's own objects first, and so waits for this before it unloads anything.
    thread_local const Rehearsal rehearsal(routine, order);
  } catch (const std::exception&) {
    // Without a thread, the call itself starts CUDA.
    return;
  }
}

}  // namespace lapilli::drop_in
