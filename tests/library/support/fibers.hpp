#pragma once

// Runs a team of GPU threads on the CPU. Each thread is a fiber that runs as far as it can before
// it yields, so a missing barrier gives a wrong result or a deadlock, and does so on every run.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <functional>

namespace lapilli::testing {

class Fibers;

/// The `Threads` interface of simt/team.hpp, implemented with fibers.
struct FiberThreads {
  int rank;
  int size;
  Fibers* fibers;

  void sync() const { sync(size); }
  void sync(int width) const;
  /// Waits until another thread calls wake_all().
  void sleep() const;
  void wake_all() const;

  template <class X>
  [[nodiscard]] X from(int other, X x, int width) const {
    static_assert(sizeof(X) <= sizeof(Slot));
    std::memcpy(slot(rank).data(), static_cast<const void*>(&x), sizeof x);
    sync(width);
    std::memcpy(static_cast<void*>(&x), slot((rank & -width) + other).data(), sizeof x);
    sync(width);
    return x;
  }

  [[nodiscard]] unsigned most(unsigned x, int width) const {
    for (int distance = width / 2; distance > 0; distance /= 2) {
      x = std::max(x, from((rank ^ distance) & (width - 1), x, width));
    }
    return x;
  }

  [[nodiscard]] unsigned votes(bool flag, int width) const {
    unsigned bits = flag ? 1U << (rank & (width - 1)) : 0;
    for (int distance = width / 2; distance > 0; distance /= 2) {
      bits |= from((rank ^ distance) & (width - 1), bits, width);
    }
    return bits;
  }

  template <class N>
  static void fetch(N* to, const N* from) {
    *to = *from;
  }
  static void await_fetches() {}

  using Slot = std::array<std::byte, 32>;
  [[nodiscard]] Slot& slot(int of_rank) const;
};

/// Runs `body` on `size` fibers, always resuming the lowest runnable rank, or with `backwards` the
/// highest. Throws on a deadlock.
void run_team(int size, bool backwards, const std::function<void(FiberThreads)>& body);

}  // namespace lapilli::testing
