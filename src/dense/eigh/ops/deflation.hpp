#pragma once

// Deflation of D + ρ z zᵀ (LAPACK's laed2). A pole whose weight is negligible, or can be made so by
// a Givens rotation with a neighbour, is already an eigenvalue and leaves the secular equation.
// A bidiagonal matrix's merge (lasd2) also has a pole at zero, from its halves' null vectors.

#include "dense/eigh/ops/merge_tree.hpp"

namespace lapilli::ops {

template <class R>
struct SortPoles {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index row, Index /*col*/) const {
    const Range rows = m.level.rows(node);
    if (row >= rows.size()) return;
    const R* const values = m.values + rows.begin;
    const Index head = m.level.below().rows(2 * node).size();
    const bool in_head = row < head;
    Range others = in_head ? Range{head, rows.size()} : Range{0, head};
    while (others.size() > 0) {
      const Index i = (others.begin + others.end) / 2;
      const bool precedes = in_head ? values[i] < values[row] : values[i] <= values[row];
      others = precedes ? Range{i + 1, others.end} : Range{others.begin, i};
    }
    const Index place = rows.begin + row + others.begin - head;
    const Direction coupling = m.coupling(node);
    const double weight = in_head
                              ? coupling.c * m.halves(2 * node, min(head, m.halves.rows) - 1, row)
                              : coupling.s * m.halves(2 * node + 1, 0, row - head);
    m.sorted[place] = {values[row], static_cast<R>(weight)};
    m.sorted_rows[place] = static_cast<int>(row);
  }
};

/// Gives each pole its slot. The lanes take a pole each, and settle at once all those up to the
/// next rotation, which changes the pole that its successor is compared with. Only the poles that
/// are kept are scaled.
template <class R>
struct Deflate {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }
  [[nodiscard]] static constexpr int lane_count() { return kWarpSize; }

  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index node, Index /*row*/) const {
    const Index begin = m.level.rows(node).begin;
    const auto size = static_cast<int>(m.level.rows(node).size());
    const int nulls = m.null_pairs(node);
    const double coupling = m.coupling(node).norm;
    const double scale = max(coupling, scale_of(lanes, m.sorted + begin + nulls, size - nulls));
    const int exponent = exponent_of(scale);
    const double factor = std::ldexp(1.0, -exponent);
    const double inverse_factor = std::ldexp(1.0, exponent);
    const double strength = coupling * factor;
    const double tolerance = 4 * double{Limits<R>::kRoundoff} * (scale * factor);

    const auto settle = [&](int slot, Entry entry) {
      m.poles[begin + slot] = {static_cast<R>(entry.value), static_cast<R>(entry.weight)};
      m.slot_of_row[begin + entry.row] = slot;
    };
    const auto load = [&](int first) {
      const Index i = begin + min(first + lanes.rank(), size - 1);
      return Entry{m.sorted[i].value, m.sorted[i].weight, m.sorted_rows[i]};
    };
    const unsigned own_bit = 1U << lanes.rank();
    const unsigned lower_bits = own_bit - 1;
    // The pole at zero has the first slot, and a new null pair the last.
    int kept = min(nulls, 1);
    int deflated = size - nulls / 2;
    int rotations = 0;
    // The last pole with a weight, whose slot depends on the next such pole.
    Entry pending{0, 0, -1};
    Entry next = load(nulls);
    for (int first = nulls; first < size; first += lanes.size()) {
      Entry own = next;
      next = load(first + lanes.size());
      const bool exists = first + lanes.rank() < size;
      const bool negligible = exists && strength * std::abs(own.weight) <= tolerance;
      const unsigned negligible_bits = lanes.votes(negligible);
      if (negligible) settle(deflated - 1 - popcount(negligible_bits & lower_bits), own);
      deflated -= popcount(negligible_bits);
      own.value *= factor;
      // No singular value may meet the pole at zero.
      if (nulls > 0) own.value = max(own.value, tolerance / 2);

      for (unsigned left = lanes.votes(exists && !negligible); left != 0;) {
        const Entry neighbour = lanes.from(last_of((left & lower_bits) | 1U), own);
        const Entry before = (left & lower_bits) != 0 ? neighbour : pending;
        const bool compares = (left & own_bit) != 0 && before.row >= 0;
        const double gap = own.value - before.value;
        const double squares = square(own.weight) + square(before.weight);
        const bool is_close = std::abs(gap * own.weight * before.weight) <= tolerance * squares;
        const unsigned close_bits = lanes.votes(compares && is_close);
        const unsigned done = left & (close_bits ^ (close_bits - 1));
        const unsigned keeping = lanes.votes(compares && !is_close) & done;
        if ((keeping & own_bit) != 0) {
          settle(kept + popcount(keeping & lower_bits), before);
        } else if ((close_bits & done & own_bit) != 0) {
          const double weight = std::sqrt(squares);
          const double s = -before.weight / weight;
          m.rotations[begin + rotations] = {before.row, own.row, own.weight / weight, s};
          settle(deflated - 1, {(before.value + gap * s * s) * inverse_factor, 0, before.row});
          own = {max(own.value - gap * s * s, before.value), weight, own.row};
        }
        kept += popcount(keeping);
        rotations += close_bits != 0 ? 1 : 0;
        deflated -= close_bits != 0 ? 1 : 0;
        pending = lanes.from(last_of(done), own);
        left &= ~done;
      }
    }
    if (lanes.rank() != 0) return;
    if (pending.row >= 0) settle(kept++, pending);
    Direction null{1, 0, 0};
    if (nulls > 0) {
      null = Direction::of(m.sorted[begin].weight, nulls == 2 ? m.sorted[begin + 1].weight : 0);
      if (nulls == 2) settle(size - 1, {kNullValue, 0, m.sorted_rows[begin + 1]});
      // Alone, the pole's weight is a singular value. Otherwise it must not be negligible.
      if (kept == 1) kept = 0;
      settle(0, kept == 0 ? Entry{coupling * null.norm, 0, 0}
                          : Entry{0, max(null.norm, tolerance / strength), 0});
    }
    m.summaries[node] = {kept,
                         rotations,
                         exponent,
                         static_cast<R>(nulls > 0 ? square(strength) : strength),
                         static_cast<R>(null.c),
                         static_cast<R>(null.s)};
  }

 private:
  /// A pole with the row that it came from.
  struct Entry {
    double value;
    double weight;
    int row;
  };

  LAPILLI_PORTABLE static int last_of(unsigned bits) { return 31 - countl_zero(bits); }

  /// A pole with no weight belongs to another block of the matrix, whose scale does not count.
  template <class Lanes>
  LAPILLI_PORTABLE static double scale_of(const Lanes& lanes, const Pole<R>* sorted, int size) {
    return lanes.reduce(
        0x1p-1000, size,
        [&](int i) { return sorted[i].weight == 0 ? 0 : std::abs(double{sorted[i].value}); },
        [](double a, double b) { return max(a, b); });
  }
};

/// Applies the deflating rotations to U. `target` is the first row of `vectors`.
template <class R>
struct UndoRotations {
  MatrixBatch<R> target;
  Merges<R> m;
  Index first;
  MatrixBatch<R> vectors;

  [[nodiscard]] auto operands() const { return std::tie(target, m, vectors); }

  LAPILLI_PORTABLE void operator()(Index node, Index /*row*/, Index col) const {
    const auto [begin, end] = m.level.rows(node);
    if (begin + first + col >= end) return;
    // The entry that a chain of rotations passes on stays in double precision.
    double carried = 0;
    int carried_row = -1;
    const int rotations = m.summaries[node].rotations;
    for (int k = 1; k <= rotations; ++k) {
      const auto [emptied, filled, c, s] = m.rotations[begin + rotations - k];
      const double x = vectors(node, emptied, col);
      const double y = filled == carried_row ? carried : vectors(node, filled, col);
      carried = c * x - s * y;
      carried_row = emptied;
      vectors(node, emptied, col) = static_cast<R>(carried);
      vectors(node, filled, col) = static_cast<R>(s * x + c * y);
    }
  }
};

}  // namespace lapilli::ops
