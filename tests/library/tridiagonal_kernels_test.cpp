// The tridiagonal eigensolvers' kernels, run on the CPU.

#include "dense/eigh/ops/merge.hpp"
#include "support/fiber_block.hpp"
#include "support/two_stage.hpp"

namespace lapilli::testing {
namespace {

TEST(Blocks, DeflateAlikeWithAnyLanes) {
  constexpr int kOrder = 150;
  using Merges = ops::Merges<double>;
  // There are runs of equal poles, of distinct ones and of negligible weights.
  std::vector<ops::Pole<double>> sorted;
  std::vector<int> rows;
  for (int i = 0; i < kOrder; ++i) {
    sorted.push_back(
        {i / 40 == 1 ? 40.0 : i - (i % 7 == 3 ? 1.0 : 0.0), i % 5 == 0 || i > 125 ? 1e-20 : 0.05});
    rows.push_back(kOrder - 1 - i);
  }
  const std::vector<double> diagonals(Index{2} * kOrder, 0.5);
  const auto deflate = [&](int width, bool backwards) {
    Merges::Summary summary{};
    std::vector<Merges::GivensRotation> rotations(kOrder);
    std::vector<ops::Pole<double>> poles(kOrder);
    std::vector<int> slots(kOrder, -1);
    Merges m{};
    m.level = {kOrder, 2, 2};
    m.diagonals = MatrixBatch<const double>::of(col_major(diagonals.data(), kOrder, 2));
    m.summaries = &summary;
    m.sorted = sorted.data();
    m.sorted_rows = rows.data();
    m.rotations = rotations.data();
    m.slot_of_row = slots.data();
    m.poles = poles.data();
    run_team(width, backwards, [&](FiberThreads threads) {
      ops::Deflate<double>{{}, m}(ops::Lanes<FiberThreads>{threads, width}, 0, 0);
    });
    EXPECT_TRUE(std::ranges::is_permutation(slots, rows));
    EXPECT_GT(summary.rotations, 32);
    std::vector<double> outcome;
    for (const int slot : slots) {
      outcome.insert(outcome.end(),
                     {1.0 * std::min(slot, summary.kept), poles[slot].value, poles[slot].weight});
    }
    for (const auto [emptied, filled, c, s] : rotations) {
      outcome.insert(outcome.end(), {1.0 * emptied, 1.0 * filled, c, s});
    }
    return outcome;
  };
  EXPECT_EQ(deflate(4, false), deflate(1, false));
  EXPECT_EQ(deflate(32, true), deflate(1, false));
}

TEST(Blocks, BisectAlikeWithAnyLanes) {
  Array<double> diagonals(40, 2, 1);
  std::vector<Array<double>> values(2, Array<double>(4, 1, 2));
  for (Index item = 0; item < 4; ++item) {
    ops::Bisect<double>{values[0].matrices(), diagonals.matrices(), 18}(ops::one_lane(), 0, item);
    run_team(8, false, [&](FiberThreads threads) {
      ops::Bisect<double>{values[1].matrices(), diagonals.matrices(), 18}(
          ops::Lanes<FiberThreads>{threads, 8}, 0, item);
    });
  }
  EXPECT_EQ(values[0].entries, values[1].entries);
}

/// D + E, with D graded over `decades` and E small enough that every eigenvalue has all its digits.
template <class R>
void check_graded_counts(double decades, bool rising) {
  constexpr int kOrder = 61;
  std::vector<R> d(kOrder);
  std::vector<R> e(kOrder);
  for (int i = 0; i < kOrder; ++i)
    d[i] = static_cast<R>(std::pow(10.0, decades * ((rising ? i : kOrder - i) / 60.0 - 0.6)));
  for (int i = 0; i + 1 < kOrder; ++i)
    e[i] = i % 13 == 5 ? 0 : std::sqrt(d[i]) * std::sqrt(d[i + 1]) / 3;
  const auto exact_count = [&](long double x) {
    long double pivot = 1;
    int count = 0;
    for (int i = 0; i < kOrder; ++i) {
      pivot = d[i] - x - (i == 0 ? 0 : 1.0L * e[i - 1] * e[i - 1] / pivot);
      count += pivot < 0 ? 1 : 0;
    }
    return count;
  };
  std::vector<R> both = d;
  both.insert(both.end(), e.begin(), e.end());
  const auto diagonals = MatrixBatch<R>::of(col_major(both.data(), kOrder, 2));
  for (int index = 0; index < kOrder; ++index) {
    R value = 0;
    ops::Bisect<R>{MatrixBatch<R>::of(col_major(&value, 1, 1)), diagonals, index}(ops::one_lane(),
                                                                                  0, 0);
    const long double slack = 8 * std::numeric_limits<R>::epsilon();
    EXPECT_LE(exact_count(value * (1 - slack)), index) << decades << " decades";
    EXPECT_GT(exact_count(value * (1 + slack)), index) << decades << " decades";
  }
}

TEST(Blocks, BisectionKeepsTheDigitsOfTinyEigenvalues) {
  for (const bool rising : {false, true}) {
    for (const double decades : {0.0, 3.0, 10.0, 24.0}) check_graded_counts<float>(decades, rising);
    for (const double decades : {0.0, 20.0, 60.0, 180.0})
      check_graded_counts<double>(decades, rising);
  }
}

}  // namespace
}  // namespace lapilli::testing
