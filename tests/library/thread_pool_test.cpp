#include "core/thread_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace lapilli::testing {
namespace {

TEST(ThreadPool, RunsEachPieceOnceForManyCallersAndInsidePieces) {
  constexpr Index kCallers = 20;
  constexpr Index kOuter = 7;
  constexpr Index kInner = 13;
  constexpr int kRounds = 50;
  std::vector<int> visits(kCallers * kOuter * kInner);
  {
    std::vector<std::jthread> callers;
    callers.reserve(kCallers);
    for (Index caller = 0; caller < kCallers; ++caller) {
      callers.emplace_back([&, caller] {
        for (int round = 0; round < kRounds; ++round) {
          run_on_threads(4, kOuter, [&](Index i) {
            run_on_threads(3, kInner,
                           [&](Index j) { ++visits[(caller * kOuter + i) * kInner + j]; });
          });
        }
      });
    }
  }
  EXPECT_EQ(std::ranges::count(visits, kRounds), std::ssize(visits));
}

TEST(ThreadPool, ALoopEndsWhileTheOtherThreadsAreHeldUp) {
  constexpr int kThreads = 3;
  std::latch held(kThreads);
  std::latch released(1);
  const std::jthread other([&] {
    run_on_threads(kThreads, kThreads, [&](Index) {
      held.count_down();
      released.wait();
    });
  });
  held.wait();
  std::atomic<Index> sum = 0;
  run_on_threads(kThreads, 100, [&](Index i) { sum += i; });
  released.count_down();
  EXPECT_EQ(sum, 4950);
}

TEST(ThreadPool, RethrowsAPiecesException) {
  const auto fail_once = [](Index i) {
    if (i == 50) throw std::range_error("fifty");
  };
  EXPECT_THROW(run_on_threads(4, 100, fail_once), std::range_error);
  EXPECT_THROW(run_on_thread_pool(100, fail_once), std::range_error);
}

}  // namespace
}  // namespace lapilli::testing
