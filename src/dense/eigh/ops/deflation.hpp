#pragma once

// Deflation of D + ρ z zᵀ (LAPACK's laed2). A pole whose weight is negligible, or can be made so by
// a Givens rotation with a neighbour, is already an eigenvalue and leaves the secular equation.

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
    const double sign = m.coupling(node) < 0 ? -1 : 1;
    const double weight = in_head ? m.halves(2 * node, min(head, m.halves.rows) - 1, row)
                                  : sign * m.halves(2 * node + 1, 0, row - head);
    m.sorted[place] = {values[row], weight * std::sqrt(0.5)};
    m.sorted_rows[place] = static_cast<int>(row);
  }
};

/// Gives each pole its slot. The lanes take a pole each, and settle at once all those up to the
/// next rotation, which changes the pole that its successor is compared with.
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
    const double coupling = 2 * std::abs(double{m.coupling(node)});
    const double scale = max(coupling, scale_of(lanes, m.sorted + begin, size));
    const int exponent = exponent_of(scale);
    const double factor = std::ldexp(1.0, -exponent);
    const double rho = coupling * factor;
    const double tolerance = 4 * double{Limits<R>::kRoundoff} * (scale * factor);

    const auto settle = [&](int slot, Entry entry) {
      m.poles[begin + slot] = {entry.value, entry.weight};
      m.slot_of_row[begin + entry.row] = slot;
    };
    const auto load = [&](int first) {
      const Index i = begin + min(first + lanes.rank(), size - 1);
      return Entry{m.sorted[i].value, m.sorted[i].weight, m.sorted_rows[i]};
    };
    const unsigned own_bit = 1U << lanes.rank();
    const unsigned lower_bits = own_bit - 1;
    int kept = 0;
    int deflated = size;
    int rotations = 0;
    // The last pole with a weight, whose slot depends on the next such pole.
    Entry pending{0, 0, -1};
    Entry next = load(0);
    for (int first = 0; first < size; first += lanes.size()) {
      Entry own{next.value * factor, next.weight, next.row};
      next = load(first + lanes.size());
      const bool exists = first + lanes.rank() < size;
      const bool negligible = exists && rho * std::abs(own.weight) <= tolerance;
      const unsigned negligible_bits = lanes.votes(negligible);
      if (negligible) settle(deflated - 1 - popcount(negligible_bits & lower_bits), own);
      deflated -= popcount(negligible_bits);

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
          settle(deflated - 1, {before.value + gap * s * s, 0, before.row});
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
    m.summaries[node] = {kept, rotations, exponent, rho};
  }

 private:
  /// A pole with the row that it came from.
  struct Entry {
    double value;
    double weight;
    int row;
  };

  LAPILLI_PORTABLE static int last_of(unsigned bits) { return 31 - countl_zero(bits); }

  /// A pole with no weight belongs to another block of the matrix, whose scale does not count. It
  /// is still divided by the scale, so that has a floor which prevents its overflow.
  template <class Lanes>
  LAPILLI_PORTABLE static double scale_of(const Lanes& lanes, const Pole* sorted, int size) {
    const double outermost = max(std::abs(sorted[0].value), std::abs(sorted[size - 1].value));
    return lanes.reduce(
        0x1p-900 * max(outermost, 1.0), size,
        [&](int i) { return sorted[i].weight == 0 ? 0 : std::abs(sorted[i].value); },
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
