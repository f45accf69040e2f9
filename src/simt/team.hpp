#pragma once

// A team is the threads that work on one small matrix: one thread, part of a warp, or a block on a
// GPU, and a single thread on the CPU. A back end supplies their `Threads`:
//
//   rank, size                 this thread's number, and how many there are (a power of two)
//   sync()                     a barrier for all of them
//   sync(width)                a barrier for the aligned group of `width` that this one is in
//   from(other, x, width)      the x of the thread in that group whose rank in it is `other`
//   most(x, width)             the largest of that group's unsigned x
//   votes(flag, width)         that group's flags, as one bit for each rank
//   fetch(to, from)            starts a copy into shared memory
//   await_fetches()            finishes this thread's copies

#include <bit>
#include <cstddef>
#include <cstring>

#include "core/part.hpp"
#include "simt/number.hpp"
#include "simt/team_plan.hpp"

namespace lapilli::ops {

template <class N>
struct StridedVector {
  N* data;
  int size;
  Index step;

  LAPILLI_PORTABLE N& operator[](int i) const { return data[i * step]; }
  [[nodiscard]] LAPILLI_PORTABLE StridedVector from(int first) const {
    return {data + first * step, size - first, step};
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedVector part(int first, int length) const {
    return {data + first * step, length, step};
  }
};

/// The matrix that a team works on.
template <class N>
struct StridedMatrix {
  N* data;
  int rows;
  int cols;
  Index row_stride;
  Index col_stride;

  LAPILLI_PORTABLE N& operator()(int row, int col) const {
    return data[row * row_stride + col * col_stride];
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedVector<N> column(int col, int first_row = 0) const {
    return {&(*this)(first_row, col), rows - first_row, row_stride};
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedVector<N> row(int index, int first_col = 0) const {
    return transposed().column(index, first_col);
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedMatrix transposed() const {
    return {data, cols, rows, col_stride, row_stride};
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedMatrix first_cols(int count) const {
    return {data, rows, count, row_stride, col_stride};
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedMatrix block(int row, int col, int height,
                                                     int width) const {
    return {&(*this)(row, col), height, width, row_stride, col_stride};
  }
  [[nodiscard]] LAPILLI_PORTABLE StridedMatrix rows_reversed() const {
    return {&(*this)(rows - 1, 0), rows, cols, -row_stride, col_stride};
  }
  /// With the order of both its rows and its columns reversed, an upper triangle is a lower one.
  [[nodiscard]] LAPILLI_PORTABLE StridedMatrix reversed() const {
    return rows_reversed().transposed().rows_reversed().transposed();
  }
};

template <class T>
LAPILLI_PORTABLE auto strided_matrix(MatrixView<T> a) {
  using N = std::remove_pointer_t<decltype(as_number(a.data))>;
  return StridedMatrix<N>{as_number(a.data), static_cast<int>(a.rows), static_cast<int>(a.cols),
                          a.row_stride(), a.col_stride()};
}

/// The `Threads` of a team on the CPU, and of a group of one lane.
struct OneThread {
  static constexpr int rank = 0;
  static constexpr int size = 1;

  LAPILLI_PORTABLE void sync(int /*width*/ = 1) const {}
  template <class X>
  [[nodiscard]] LAPILLI_PORTABLE X from(int /*other*/, X x, int /*width*/) const {
    return x;
  }
  [[nodiscard]] LAPILLI_PORTABLE unsigned most(unsigned x, int /*width*/) const { return x; }
  [[nodiscard]] LAPILLI_PORTABLE unsigned votes(bool flag, int /*width*/) const {
    return flag ? 1 : 0;
  }
  template <class N>
  LAPILLI_PORTABLE static void fetch(N* to, const N* from) {
    *to = *from;
  }
  LAPILLI_PORTABLE static void await_fetches() {}
};

static_assert(std::endian::native == std::endian::little, "Lanes::highest splits numbers in words");

/// A largest magnitude, and the index where it was found.
template <class R>
struct Peak {
  R size;
  int at;
};

/// Up to a warp of a team's threads, which share the entries of a row or column.
template <class Threads>
struct Lanes {
  Threads threads;
  int width;

  [[nodiscard]] LAPILLI_PORTABLE int size() const {
    return std::is_same_v<Threads, OneThread> ? 1 : width;
  }
  [[nodiscard]] LAPILLI_PORTABLE int rank() const { return threads.rank & (size() - 1); }
  LAPILLI_PORTABLE void sync() const { threads.sync(width); }

  /// Shuffles in the x of another lane. All lanes must call this together.
  template <class X>
  [[nodiscard]] LAPILLI_PORTABLE X from(int lane, X x) const {
    return threads.from(lane, x, width);
  }

  /// The lanes' flags, as one bit for each rank. All lanes must call this together.
  [[nodiscard]] LAPILLI_PORTABLE unsigned votes(bool flag) const {
    return threads.votes(flag, width);
  }

  /// A butterfly all-reduce. Every lane gets the same result, if `join` is commutative.
  template <class X, class Join>
  [[nodiscard]] LAPILLI_PORTABLE X combine(X x, Join join) const {
    for (int distance = size() / 2; distance > 0; distance /= 2) {
      x = join(x, from(rank() ^ distance, x));
    }
    return x;
  }

  /// Reduces `term(0)` to `term(count - 1)`, and each lane's `x`, with `join`.
  template <class X, class Term, class Join>
  [[nodiscard]] LAPILLI_PORTABLE X reduce(X x, int count, Term term, Join join) const {
    LAPILLI_UNROLL
    for (int i = rank(); i < count; i += size()) x = join(x, term(i));
    return combine(x, join);
  }

  template <class X, class Term>
  [[nodiscard]] LAPILLI_PORTABLE X sum(X x, int count, Term term) const {
    // Sum in short runs: in one long sum of equal terms, rounding errors would share a sign.
    constexpr int kRun = 16;
    for (int first = rank(); first < count; first += kRun * size()) {
      const int end = min(count, first + kRun * size());
      X run{};
      LAPILLI_UNROLL
      for (int i = first; i < end; i += size()) run += term(i);
      x += run;
    }
    return combine(x, [](X a, X b) { return a + b; });
  }

  template <class N>
  [[nodiscard]] LAPILLI_PORTABLE RealPart<N> largest(StridedVector<N> x) const {
    using R = RealPart<N>;
    return reduce(
        R{}, x.size, [&](int i) { return magnitude(x[i]); }, [](R a, R b) { return max(a, b); });
  }

  /// The largest of the lanes' sizes, and the least index that has it. No size is negative or NaN,
  /// so they can be compared as unsigned integers, a word at a time.
  template <class R>
  [[nodiscard]] LAPILLI_PORTABLE Peak<R> highest(Peak<R> own) const {
    unsigned words[sizeof(R) / sizeof(unsigned)];
    std::memcpy(words, &own.size, sizeof words);
    bool level = true;
    for (int i = sizeof(R) / sizeof(unsigned) - 1; i >= 0; --i) {
      const unsigned best = threads.most(level ? words[i] : 0, width);
      level = level && words[i] == best;
      words[i] = best;
    }
    std::memcpy(&own.size, words, sizeof words);
    return {own.size,
            static_cast<int>(~threads.most(level ? ~static_cast<unsigned>(own.at) : 0, width))};
  }

  /// The first i with the largest `size_of_entry(i)`. A NaN counts as zero.
  template <class Size>
  [[nodiscard]] LAPILLI_PORTABLE auto find_peak(int count, Size size_of_entry) const {
    Peak<decltype(size_of_entry(0))> peak{0, 0};
    LAPILLI_UNROLL
    for (int i = rank(); i < count; i += size()) {
      if (const auto candidate = size_of_entry(i); candidate > peak.size) peak = {candidate, i};
    }
    return highest(peak);
  }

  /// Sets each x[i] to `value(i)`. Several values are formed before any is stored, as the compiler
  /// cannot know that a store leaves the next one's operands alone.
  template <class N, class Value>
  LAPILLI_PORTABLE void assign(StridedVector<N> x, Value value) const {
    constexpr int kAtOnce = 4;
    int i = rank();
    for (; i + (kAtOnce - 1) * size() < x.size; i += kAtOnce * size()) {
      N values[kAtOnce];
      for (int k = 0; k < kAtOnce; ++k) values[k] = value(i + k * size());
      for (int k = 0; k < kAtOnce; ++k) x[i + k * size()] = values[k];
    }
    for (; i < x.size; i += size()) x[i] = value(i);
  }

  /// y -= factor x
  template <class N, class Source>
  LAPILLI_PORTABLE void subtract(StridedVector<N> y, N factor, StridedVector<Source> x) const {
    assign(y, [&](int i) { return y[i] - factor * x[i]; });
  }
};

LAPILLI_PORTABLE Lanes<OneThread> one_lane() { return {{}, 1}; }

/// The `Threads` of a whole team as one group of Lanes. Values pass between warps through `slots`,
/// of which there is one for each thread.
template <class Threads, class Slot>
struct AcrossWarps {
  Threads threads;
  Slot* slots;
  int rank = threads.rank;

  LAPILLI_PORTABLE void sync(int /*width*/) const { threads.sync(); }

  /// Either every thread reads from its own warp, or none does: the other path has barriers.
  template <class X>
  [[nodiscard]] LAPILLI_PORTABLE X from(int other, X x, int width) const {
    static_assert(sizeof(X) <= sizeof(Slot));
    if ((other ^ rank) < kWarpSize) {
      return threads.from(other % kWarpSize, x, min(width, int{kWarpSize}));
    }
    X* const values = reinterpret_cast<X*>(slots);
    values[rank] = x;
    threads.sync();
    x = values[other];
    threads.sync();
    return x;
  }
};

/// The threads that work on one matrix. With `kStaged` their matrices are copied into shared
/// memory; otherwise that holds only scratch.
template <class Threads, bool kStaged>
class Team {
 public:
  LAPILLI_PORTABLE Team(Threads threads, const TeamPlan& plan, std::byte* fast_memory)
      : threads_(threads), width_(plan.width), grain_(plan.grain), free_(fast_memory) {}

  [[nodiscard]] LAPILLI_PORTABLE int rank() const { return threads_.rank; }
  [[nodiscard]] LAPILLI_PORTABLE int size() const { return threads_.size; }
  [[nodiscard]] LAPILLI_PORTABLE bool is_leader() const { return rank() == 0; }
  LAPILLI_PORTABLE void sync() const { threads_.sync(); }

  /// Calls `visit(i)` for each i in [begin, end), on one thread each.
  template <class Visit>
  LAPILLI_PORTABLE void each(int begin, int end, Visit visit) const {
    for (int i = begin + rank(); i < end; i += size()) visit(i);
  }

  /// Like each(), but starts from the last thread, which spares the leader if `count` < size().
  template <class Visit>
  LAPILLI_PORTABLE void each_but_leader(int count, Visit visit) const {
    for (int i = size() - 1 - rank(); i < count; i += size()) visit(i);
  }

  /// Like each(), but on the first thread of each warp, as far as there are warps.
  template <class Visit>
  LAPILLI_PORTABLE void each_in_own_warp(int count, Visit visit) const {
    if (rank() % kWarpSize != 0) return;
    const int warps = max(size() / kWarpSize, 1);
    for (int i = rank() / kWarpSize; i < count; i += warps) visit(i);
  }

  /// Calls `visit(j, lanes)` for each j in [begin, end), on a group of lanes each.
  template <class Visit>
  LAPILLI_PORTABLE void each_column(int begin, int end, Visit visit) const {
    const Lanes<Threads> lanes{threads_, width_};
    const int groups = size() / lanes.size();
    for (int j = begin + rank() / lanes.size(); j < end; j += groups) visit(j, lanes);
  }

  /// Calls `visit(row, col)` for each entry, neighbouring threads on neighbouring entries of `a`.
  template <class N, class Visit>
  LAPILLI_PORTABLE void each_entry(StridedMatrix<N> a, Visit visit) const {
    const bool by_column = a.row_stride * a.row_stride <= a.col_stride * a.col_stride;
    const int inner = by_column ? a.rows : a.cols;
    const int outer = by_column ? a.cols : a.rows;
    int along = 1;
    while (along < inner && along < size()) along *= 2;
    const int step = size() / along;
    for (int i = rank() & (along - 1); i < inner; i += along) {
      LAPILLI_UNROLL
      for (int j = rank() / along; j < outer; j += step)
        visit(by_column ? i : j, by_column ? j : i);
    }
  }

  /// The team as Lanes. It must be exactly one warp.
  [[nodiscard]] LAPILLI_PORTABLE Lanes<Threads> warp() const { return {threads_, kWarpSize}; }

  /// Calls `work(lanes)` on the first warp, while the others go on.
  template <class Work>
  LAPILLI_PORTABLE void first_lanes(Work work) const {
    if (rank() < kWarpSize) work(Lanes<Threads>{threads_, min(size(), int{kWarpSize})});
  }

  /// The whole team as Lanes, for sums of N that every thread needs. Takes scratch for an N for
  /// each thread.
  template <class N>
  [[nodiscard]] LAPILLI_PORTABLE auto all_lanes() {
    if constexpr (std::is_same_v<Threads, OneThread>) {
      return one_lane();
    } else {
      return Lanes<AcrossWarps<Threads, N>>{{threads_, take<N>(size())}, size()};
    }
  }

  /// Reduces every thread's `x` with `join`. Takes scratch for kMaxWarps values; only the leader's
  /// result is valid.
  template <class X, class Join>
  [[nodiscard]] LAPILLI_PORTABLE X combine(X x, Join join) {
    x = Lanes<Threads>{threads_, min(size(), int{kWarpSize})}.combine(x, join);
    if (size() <= kWarpSize) return x;
    X* const of_warps = take<X>(kMaxWarps);
    if (rank() % kWarpSize == 0) of_warps[rank() / kWarpSize] = x;
    sync();
    for (int warp = 1; is_leader() && warp < size() / kWarpSize; ++warp)
      x = join(x, of_warps[warp]);
    return x;
  }

  /// Allocates scratch that the team shares. TeamNeeds::scratch must cover it.
  template <class X>
  [[nodiscard]] LAPILLI_PORTABLE X* take(int count) {
    X* const taken = reinterpret_cast<X*>(free_);
    free_ += (count * static_cast<int>(sizeof(X)) + grain_ - 1) & -grain_;
    return taken;
  }

  /// Allocates one of TeamNeeds::matrices, for a team that stages them.
  template <class N>
  [[nodiscard]] LAPILLI_PORTABLE StridedMatrix<N> take_matrix(int rows, int cols) {
    static_assert(kStaged);
    const int ld = staged_ld(rows, width_);
    return {take<N>(ld * cols), rows, cols, 1, ld};
  }

  /// The matrix in which to build a result that unstage() will leave in `home`.
  template <class N>
  [[nodiscard]] LAPILLI_PORTABLE auto working_matrix(StridedMatrix<N> home) {
    if constexpr (kStaged) {
      return take_matrix<std::remove_const_t<N>>(home.rows, home.cols);
    } else {
      return home;
    }
  }

  /// Copies into shared memory. A sync() must follow before another thread uses an entry.
  template <class N, class Source>
  LAPILLI_PORTABLE void fetch(StridedMatrix<N> to, StridedMatrix<Source> from, Part part) const {
    each_entry(from, [&](int i, int j) {
      if (contains(part, i, j)) threads_.fetch(&to(i, j), &from(i, j));
    });
    threads_.await_fetches();
  }

  /// Like fetch(), but gathers rows: `to(i, j) = from(rows[i], j)`.
  template <class N, class Source>
  LAPILLI_PORTABLE void fetch_rows(StridedMatrix<N> to, StridedMatrix<Source> from,
                                   const int* rows) const {
    each_entry(StridedMatrix<Source>{from.data, to.rows, to.cols, from.row_stride, from.col_stride},
               [&](int i, int j) { threads_.fetch(&to(i, j), &from(rows[i], j)); });
    threads_.await_fetches();
  }

  /// A copy of `home` in shared memory, or without `kStaged`, `home` itself. A sync() must follow
  /// before it is used.
  template <class N>
  [[nodiscard]] LAPILLI_PORTABLE auto stage(StridedMatrix<N> home, Part part = Part::all) {
    const auto copy = working_matrix(home);
    if constexpr (kStaged) fetch(copy, home, part);
    return copy;
  }

  template <class N>
  LAPILLI_PORTABLE void unstage([[maybe_unused]] StridedMatrix<N> home,
                                [[maybe_unused]] StridedMatrix<N> copy,
                                [[maybe_unused]] Part part = Part::all) const {
    if constexpr (kStaged) {
      sync();
      each_entry(home, [&](int i, int j) {
        if (contains(part, i, j)) home(i, j) = copy(i, j);
      });
    }
  }

 private:
  Threads threads_;
  int width_;
  int grain_;
  std::byte* free_;
};

}  // namespace lapilli::ops
