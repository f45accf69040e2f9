#pragma once

// The threads that compress one block, and their loops over its lines. See dense/ops/team.hpp.

#include "dense/ops/team.hpp"
#include "hmatrix/task.hpp"

#ifdef __CUDACC__
#define LAPILLI_SIMD
#else
#define LAPILLI_SIMD _Pragma("omp simd")
#endif

namespace lapilli::hmatrix {

/// The largest of some sizes, and the least place that has it.
struct Best {
  double size;
  Index at;

  LAPILLI_PORTABLE static Best join(Best a, Best b) {
    return a.size > b.size || (a.size == b.size && a.at < b.at) ? a : b;
  }
};

/// A column-major matrix whose columns are padded.
template <class N>
struct Lines {
  N* data;
  Index ld;

  LAPILLI_PORTABLE N* operator[](Index line) const { return data + line * ld; }
  [[nodiscard]] LAPILLI_PORTABLE Lines from(Index line) const { return {(*this)[line], ld}; }
};

template <class Threads>
class Squad {
  static constexpr bool kAlone = std::is_same_v<Threads, ops::OneThread>;
  /// A CPU takes this many entries of a line at once, in its vectors.
  static constexpr int kRun = kAlone ? kPadding : 1;

 public:
  /// `of_warps` is shared memory for kMostWarps of them.
  LAPILLI_PORTABLE Squad(Threads threads, Best* of_warps)
      : threads_(threads), of_warps_(of_warps) {}

  [[nodiscard]] LAPILLI_PORTABLE int size() const { return threads_.size; }
  [[nodiscard]] LAPILLI_PORTABLE bool leads() const { return threads_.rank == 0; }
  LAPILLI_PORTABLE void sync() const { threads_.sync(); }

  template <class Visit>
  LAPILLI_PORTABLE void each(Index count, Visit visit) const {
    for (Index i = threads_.rank; i < count; i += threads_.size) visit(i);
  }

  /// Calls `visit(j, lanes)` for each j below `count`, on a group of lanes that suits lines of that
  /// length.
  template <class Visit>
  LAPILLI_PORTABLE void each_line(int count, Index length, Visit visit) const {
    const int width = length <= 32 ? 2 : length <= 128 ? 4 : ops::kMostLanes;
    const ops::Lanes<Threads> lanes{threads_, ops::smaller(width, int{threads_.size})};
    for (int j = threads_.rank / lanes.size(); j < count; j += threads_.size / lanes.size())
      visit(j, lanes);
  }

  /// Of `size_of(i)` for each i in [begin, end); -1 if none is larger. All threads get it, and it
  /// is a barrier.
  template <class Size>
  [[nodiscard]] LAPILLI_PORTABLE Best best(Index begin, Index end, Size size_of) const {
    Best own{-1, begin};
    LAPILLI_UNROLL
    for (Index i = begin + threads_.rank; i < end; i += threads_.size) {
      if (const double size = size_of(i); size > own.size) own = {size, i};
    }
    const ops::Lanes<Threads> warp{threads_,
                                   ops::smaller(int{threads_.size}, int{ops::kMostLanes})};
    own = warp.combine(own, [](Best a, Best b) { return Best::join(a, b); });
    if (threads_.size > ops::kMostLanes) {
      if (warp.rank() == 0) of_warps_[threads_.rank / ops::kMostLanes] = own;
      sync();
      for (int i = 0; i < threads_.size / ops::kMostLanes; ++i) own = Best::join(own, of_warps_[i]);
    }
    sync();
    return own;
  }

  /// Of `term(i)` over a padded line, by the lanes of each_line().
  template <class X, class Term>
  [[nodiscard]] LAPILLI_PORTABLE static X sum(ops::Lanes<Threads> lanes, Index ld, Term term) {
    X parts[kRun]{};
    LAPILLI_UNROLL
    for (Index i = Index{lanes.rank()} * kRun; i < ld; i += Index{lanes.size()} * kRun) {
      LAPILLI_SIMD
      for (int r = 0; r < kRun; ++r) parts[r] += term(i + r);
    }
    for (int r = 1; r < kRun; ++r) parts[0] += parts[r];
    return lanes.combine(parts[0], [](X a, X b) { return a + b; });
  }

  /// Calls `take(i, j, entry)` for the product of the first `inner` lines with `count` columns of
  /// the row-major `weights`, for the padding too.
  template <class N, class Take>
  LAPILLI_PORTABLE void multiply(Lines<N> lines, int inner, Lines<N> weights, int count,
                                 Take take) const {
    constexpr int kAtOnce = (kAlone ? 32 : 64) / sizeof(N);
    for (Index i = Index{threads_.rank} * kRun; i < lines.ld; i += Index{threads_.size} * kRun) {
      for (int first = 0; first < count; first += kAtOnce) {
        N sums[kAtOnce][kRun]{};
        LAPILLI_UNROLL
        for (int k = 0; k < inner; ++k) {
          LAPILLI_UNROLL_ALL
          for (int j = 0; j < kAtOnce; ++j) {
            const N weight = weights[k][first + j];
            LAPILLI_SIMD
            for (int r = 0; r < kRun; ++r) sums[j][r] += lines[k][i + r] * weight;
          }
        }
        LAPILLI_UNROLL_ALL
        for (int j = 0; j < kAtOnce; ++j) {
          if (first + j >= count) break;
          LAPILLI_SIMD
          for (int r = 0; r < kRun; ++r) take(i + r, first + j, sums[j][r]);
        }
      }
    }
  }

 private:
  Threads threads_;
  Best* of_warps_;
};

/// What all phases of a task share. Every thread has its own copy of the task.
template <class N, class Threads>
struct Seat {
  LAPILLI_PORTABLE Seat(Squad<Threads> threads, const Batch& all, Index number)
      : squad(threads),
        batch(all),
        task(all.tasks[number]),
        desk(task, all.workspace + task.offset),
        number_(number) {
    squad.sync();
  }

  [[nodiscard]] LAPILLI_PORTABLE Lines<N> factor(int side) const {
    return {desk.factor(side), task.ld(side)};
  }
  [[nodiscard]] LAPILLI_PORTABLE Lines<N> gram(int side) const {
    return {desk.gram(side), task.room};
  }
  [[nodiscard]] LAPILLI_PORTABLE Lines<N> coefficients(int side) const {
    return {desk.coefficients(side), task.coefficient_ld()};
  }

  /// Of the lines that have come: their largest entry, or if one is not finite its place, with an
  /// infinite size. It clears their padding.
  [[nodiscard]] LAPILLI_PORTABLE Best inspect(Lines<N> lines, int count) const {
    const Index length = task.size[task.side];
    squad.each(count, [&](Index line) {
      for (Index i = length; i < lines.ld; ++i) lines[line][i] = N{};
    });
    squad.sync();
    return squad.best(0, count * lines.ld, [&](Index i) {
      const N x = lines.data[i];
      return ops::is_bounded(x) ? ops::magnitude(x) : std::numeric_limits<double>::infinity();
    });
  }

  /// For an entry that inspect() found.
  LAPILLI_PORTABLE void blame(Index at) {
    const EntryRequest& asked = request();
    const Index along = at % asked.ld;
    const Index line = at / asked.ld;
    task.culprit[0] = asked.rows[task.side == 0 ? along : line];
    task.culprit[1] = asked.cols[task.side == 0 ? line : along];
    task.outcome = Outcome::non_finite;
    squad.sync();
  }

  /// Asks for whole lines along the task's side, whose numbers are the caller's.
  LAPILLI_PORTABLE void ask(const std::int32_t* numbers, int count) const {
    if (!squad.leads()) return;
    const int side = task.side;
    const std::int32_t* const along = batch.order(task, side);
    const Lines<N> lines = factor(side).from(task.rank);
    request() =
        side == 0 ? EntryRequest{along,      numbers,  task.size[0],     count,
                                 lines.data, lines.ld, Layout::col_major}
                  : EntryRequest{numbers,          along, count, task.size[1], lines.data, lines.ld,
                                 Layout::row_major};
  }

  LAPILLI_PORTABLE void store() const {
    if (!squad.leads()) return;
    batch.tasks[number_] = task;
    if (task.outcome != Outcome::waiting) request() = {};
  }

  [[nodiscard]] LAPILLI_PORTABLE EntryRequest& request() const { return batch.requests[number_]; }

  Squad<Threads> squad;
  const Batch& batch;
  Task task;
  Desk<N> desk;

 private:
  Index number_;
};

}  // namespace lapilli::hmatrix
