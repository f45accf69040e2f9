#pragma once

// What a task does in each phase of its batch.

#include "hmatrix/kernels.hpp"
#include "hmatrix/ops/crosses.hpp"
#include "hmatrix/ops/recompression.hpp"

namespace lapilli::hmatrix {

/// Adds any diagonal to a dense block, checks it, and chooses its precision. Zeros get none.
template <class N, class Threads>
LAPILLI_PORTABLE void take_dense(Seat<N, Threads>& seat) {
  Task& task = seat.task;
  const Accuracy& accuracy = seat.batch.accuracy;
  const Lines<N> a = seat.factor(0);
  const bool is_diagonal = task.method == Method::diagonal;
  if (const N* const terms = static_cast<const N*>(seat.batch.diagonal); terms && is_diagonal)
    seat.squad.each(task.size[0], [&](Index i) { a[i][i] += terms[seat.batch.order(task, 0)[i]]; });
  const Best largest = seat.inspect(a, task.size[1]);
  const double most = accuracy.widest == Precision::float32 ? std::numeric_limits<float>::max()
                                                            : std::numeric_limits<double>::max();
  if (largest.size > most) return seat.blame(largest.at);

  if (is_diagonal && accuracy.checks_symmetry) {
    const auto off_diagonal = [&](double transposed) {
      return seat.squad.best(0, a.ld * task.size[1], [&](Index at) {
        const Index i = at % a.ld;
        const Index j = at / a.ld;
        return i < j ? ops::magnitude(a[j][i] - transposed * a[i][j]) : 0.0;
      });
    };
    const Best skew = off_diagonal(1);
    if (skew.size > accuracy.tolerance * off_diagonal(0).size) {
      seat.blame(skew.at);
      task.outcome = Outcome::asymmetric;
      return;
    }
  }

  task.outcome = Outcome::done;
  if (largest.size == 0) return;
  const bool narrows = !is_diagonal && largest.size > 1e-28 && largest.size < 1e38;
  const Precision precision = narrows ? accuracy.for_dense() : accuracy.widest;
  LAPILLI_UNROLL_ALL
  for (int i = 0; i < kPrecisions; ++i) task.ranks[i] = i == static_cast<int>(precision) ? 1 : 0;
}

/// Writes a finished block to its homes.
template <class N, class Threads>
LAPILLI_PORTABLE void emit(const Seat<N, Threads>& seat) {
  const Task& task = seat.task;
  int first = 0;
  for (int precision = 0; precision < kPrecisions; first += task.ranks[precision++]) {
    const int count = task.ranks[precision];
    if (task.homes[precision] == nullptr) continue;
    blocks::with_stored<N>(static_cast<Precision>(precision), [&]<class S>(S) {
      S* to = reinterpret_cast<S*>(task.homes[precision]);
      for (int side = 0; side < (task.is_dense() ? 1 : 2); ++side) {
        const Lines<N> factor = seat.factor(side);
        const Index length = task.size[side];
        const auto store = [&](Index i, Index j, N entry) {
          if (i < length) to[j * length + i] = S::of(entry);
        };
        if (task.is_dense()) {
          seat.squad.each_line(task.size[1], length, [&](int j, auto lanes) {
            for (Index i = lanes.rank(); i < length; i += lanes.size()) store(i, j, factor[j][i]);
          });
        } else {
          const Lines<N> weights = seat.coefficients(side);
          seat.squad.multiply(factor, task.rank, Lines<N>{weights.data + first, weights.ld}, count,
                              store);
          to += length * count;
        }
      }
    });
  }
}

/// `fast` is memory that the threads share.
template <class N, Phase kPhase, class Threads>
LAPILLI_PORTABLE void run_phase(Squad<Threads> squad, const Batch& batch, Index number, N* fast,
                                Index fast_entries) {
  Seat<N, Threads> seat(squad, batch, number);
  const Outcome outcome = seat.task.outcome;
  if constexpr (kPhase == Phase::begin) {
    Crosses(seat).begin();
  } else if constexpr (kPhase == Phase::round) {
    if (outcome != Outcome::waiting) return;
    seat.task.is_dense() ? take_dense(seat) : Crosses(seat).take_round();
  } else if constexpr (kPhase == Phase::recompress) {
    if (outcome != Outcome::crossed) return;
    Recompression(seat, fast, fast_entries).run();
  } else {
    return emit(seat);
  }
  seat.store();
}

/// Calls `f(a zero of the working type, std::integral_constant<Phase, phase>)`.
template <class F>
void with_phase(bool complex, Phase phase, const F& f) {
  const auto offer = [&](auto constant) {
    if (phase == constant) complex ? f(ops::Complex<double>{}, constant) : f(0.0, constant);
  };
  offer(std::integral_constant<Phase, Phase::begin>{});
  offer(std::integral_constant<Phase, Phase::round>{});
  offer(std::integral_constant<Phase, Phase::recompress>{});
  offer(std::integral_constant<Phase, Phase::emit>{});
}

}  // namespace lapilli::hmatrix
