#pragma once

// The merge step of Cuppen's divide and conquer (LAPACK's laed1), as entrywise operations. A node
// of the tree solves D + ρ z zᵀ = U Λ Uᵀ, where D holds its halves' eigenvalues, and its own
// eigenvectors are diag(Q₁, Q₂) U. The deflating rotations are folded into U, so the product keeps
// its shape and the host never needs to know of them.

#include <variant>

#include "core/part.hpp"
#include "dense/eigh/ops/secular.hpp"

namespace lapilli::ops {

/// One level of a full binary tree over the rows, whose longer leaves come first. A batch has a
/// tree for each member, and numbers the nodes and rows of one member after those of the one
/// before.
struct TreeLevel {
  Index order;
  /// The number of leaves in one member's tree, which is a power of two.
  Index leaves;
  /// The leaves under each node.
  Index span;
  Index members = 1;

  [[nodiscard]] constexpr Index nodes_per_member() const { return leaves / span; }
  [[nodiscard]] constexpr Index nodes() const { return members * nodes_per_member(); }
  [[nodiscard]] constexpr Range rows(Index node) const { return {start(node), start(node + 1)}; }
  [[nodiscard]] constexpr Index largest() const { return start(1); }
  [[nodiscard]] constexpr TreeLevel with_span(Index other) const {
    return {order, leaves, other, members};
  }
  [[nodiscard]] constexpr TreeLevel below() const { return with_span(span / 2); }
  [[nodiscard]] constexpr TreeLevel above() const { return with_span(span * 2); }

 private:
  [[nodiscard]] constexpr Index start(Index node) const {
    const Index member = members == 1 ? 0 : node * span / leaves;
    const Index leaf = node * span - member * leaves;
    return member * order + leaf * (order / leaves) + std::min(leaf, order % leaves);
  }
};

/// Writes the leaves as dense matrices. Each off-diagonal entry that is torn out is subtracted, in
/// absolute value, from the two diagonal entries beside it.
template <class R>
struct TearLeaves {
  MatrixBatch<R> target;
  TreeLevel leaves;
  MatrixBatch<const R> diagonals;

  [[nodiscard]] auto operands() const { return std::tie(target, diagonals); }

  LAPILLI_PORTABLE void operator()(Index leaf, Index row, Index col) const {
    const Range rows = leaves.rows(leaf);
    if (row >= rows.size() || col >= rows.size()) return;
    const Index member = leaf / leaves.leaves;
    const Index i = rows.begin + col - member * leaves.order;
    R entry = row == col || row == col + 1 ? diagonals(member, i, row - col) : 0;
    if (row == col && col == 0 && i > 0) entry -= std::abs(diagonals(member, i - 1, 1));
    if (row == col && col + 1 == rows.size() && i + 1 < leaves.order)
      entry -= std::abs(diagonals(member, i, 1));
    target(leaf, row, col) = entry;
  }
};

/// The workspace of one level's merges. A node owns the entries of each array at its own rows.
template <class R>
struct Merges {
  struct Summary {
    /// The first `kept` slots enter the secular equation, and the rest were deflated.
    int kept;
    int rotations;
    /// The problem was divided by 2 to this power.
    int exponent;
    double rho;
  };

  /// A deflating rotation, which moved one row's weight to another with nearly the same pole.
  struct GivensRotation {
    int emptied;
    int filled;
    double c;
    double s;
  };

  TreeLevel level;
  /// Each member's subdiagonal.
  MatrixBatch<const R> couplings;
  /// The eigenvectors of the level below, and its eigenvalues, which this level's overwrite.
  MatrixBatch<const R> halves;
  R* values;

  Summary* summaries;
  Pole* sorted;
  int* sorted_rows;
  GivensRotation* rotations;
  int* slot_of_row;
  int* slot_of_column;
  /// These three arrays are indexed by slot.
  Pole* poles;
  Root* roots;
  double* inverse_norms;

  [[nodiscard]] auto operands() const { return std::tie(couplings, halves, values, summaries); }

  /// The shape of an operation on every row of every node.
  [[nodiscard]] constexpr MatrixBatch<R> each_row() const {
    return {nullptr, level.largest(), 1, 0, Layout::col_major, level.nodes()};
  }

  [[nodiscard]] LAPILLI_PORTABLE R coupling(Index node) const {
    const Index member = node / level.nodes_per_member();
    const Index middle = level.below().rows(2 * node).end - member * level.order;
    return middle < level.order ? couplings(member, middle - 1) : 0;
  }
};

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
    const double weight =
        in_head ? m.halves(2 * node, head - 1, row) : sign * m.halves(2 * node + 1, 0, row - head);
    m.sorted[place] = {values[row], weight * std::sqrt(0.5)};
    m.sorted_rows[place] = static_cast<int>(row);
  }
};

/// Deflates the poles whose weights are negligible, or can be made so by a Givens rotation.
template <class R>
struct Deflate {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index /*row*/, Index /*col*/) const {
    const Index begin = m.level.rows(node).begin;
    const auto size = static_cast<int>(m.level.rows(node).size());
    const Pole* const sorted = m.sorted + begin;
    const double coupling = 2 * std::abs(double{m.coupling(node)});
    // A pole with no weight belongs to another block of the matrix, whose scale does not count.
    int lowest = 0;
    int highest = size - 1;
    while (lowest < highest && sorted[lowest].weight == 0) ++lowest;
    while (highest > lowest && sorted[highest].weight == 0) --highest;
    // Such poles are still divided by the scale, so it has a floor to prevent their overflow.
    const double outermost = max(std::abs(sorted[0].value), std::abs(sorted[size - 1].value));
    const double scale = max(max(coupling, 0x1p-900 * max(outermost, 1.0)),
                             max(std::abs(sorted[lowest].value), std::abs(sorted[highest].value)));
    const int exponent = exponent_of(scale);
    const double rho = std::ldexp(coupling, -exponent);
    const double tolerance = 4 * double{Limits<R>::kRoundoff} * std::ldexp(scale, -exponent);

    int kept = 0;
    int deflated = size;
    int rotations = 0;
    const auto settle = [&](int slot, Pole pole, int row) {
      m.poles[begin + slot] = pole;
      m.slot_of_row[begin + row] = slot;
    };
    Pole pending{};
    int pending_row = -1;
    // The next pole is prefetched, as no other thread hides the latency.
    Pole next = sorted[0];
    int next_row = m.sorted_rows[begin];
    for (int i = 0; i < size; ++i) {
      Pole pole{std::ldexp(next.value, -exponent), next.weight};
      const int row = next_row;
      next = sorted[min(i + 1, size - 1)];
      next_row = m.sorted_rows[begin + min(i + 1, size - 1)];
      if (rho * std::abs(pole.weight) <= tolerance) {
        settle(--deflated, pole, row);
        continue;
      }
      const double gap = pole.value - pending.value;
      const double squares = square(pole.weight) + square(pending.weight);
      if (pending_row >= 0 && std::abs(gap * pole.weight * pending.weight) <= tolerance * squares) {
        const double weight = std::sqrt(squares);
        const double s = -pending.weight / weight;
        m.rotations[begin + rotations++] = {pending_row, row, pole.weight / weight, s};
        settle(--deflated, {pending.value + gap * s * s, 0}, pending_row);
        pole = {max(pole.value - gap * s * s, pending.value), weight};
      } else if (pending_row >= 0) {
        settle(kept++, pending, pending_row);
      }
      pending = pole;
      pending_row = row;
    }
    if (pending_row >= 0) settle(kept++, pending, pending_row);
    m.summaries[node] = {kept, rotations, exponent, rho};
  }
};

template <class R>
struct FindRoots {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index slot, Index /*col*/) const {
    const Range rows = m.level.rows(node);
    if (slot >= rows.size()) return;
    const SecularEquation equation{m.poles + rows.begin, m.summaries[node].kept,
                                   m.summaries[node].rho};
    m.roots[rows.begin + slot] = slot < equation.count ? equation.root(static_cast<int>(slot))
                                                       : Root{equation.poles[slot].value, 0};
  }
};

/// Recomputes z so that the computed roots are exact (Gu and Eisenstat), which keeps the
/// eigenvectors orthogonal.
template <class R>
struct RecomputeWeights {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index slot, Index /*col*/) const {
    const int kept = m.summaries[node].kept;
    if (slot >= kept) return;
    Pole* const poles = m.poles + m.level.rows(node).begin;
    const Root* const roots = m.roots + m.level.rows(node).begin;
    const double own = poles[slot].value;
    double product = 1;
    LAPILLI_UNROLL
    for (int j = 0; j < kept; ++j) {
      product *= roots[j].distance_to(own) / (j == slot ? -1 : own - poles[j].value);
    }
    poles[slot].weight = std::copysign(std::sqrt(product), poles[slot].weight);
  }
};

/// Computes the norm of each eigenvector, and its column in ascending order of the eigenvalues.
template <class R>
struct OrderRoots {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index slot, Index /*col*/) const {
    const Range rows = m.level.rows(node);
    if (slot >= rows.size()) return;
    const Root* const roots = m.roots + rows.begin;
    const Root own = roots[slot];
    const auto [kept, rotations, exponent, rho] = m.summaries[node];
    if (slot < kept) {
      const Pole* const poles = m.poles + rows.begin;
      double sum = 0;
      // The terms shrink with distance from the root, so the farthest are added first.
      LAPILLI_UNROLL
      for (int k = 0; k < kept; ++k) {
        const Pole pole = poles[k <= slot ? k : kept + slot - k];
        sum += square(pole.weight / own.distance_to(pole.value));
      }
      m.inverse_norms[rows.begin + slot] = 1 / std::sqrt(sum);
    }
    Index column = rows.begin;
    LAPILLI_UNROLL
    for (int other = 0; other < static_cast<int>(rows.size()); ++other) {
      const double value = roots[other].value();
      column += value < own.value() || (value == own.value() && other < slot) ? 1 : 0;
    }
    m.slot_of_column[column] = static_cast<int>(slot);
    m.values[column] = static_cast<R>(std::ldexp(own.value(), exponent));
  }
};

/// Forms the columns of each node's U from `first` on, without the deflating rotations.
template <class R>
struct FormVectors {
  MatrixBatch<R> target;
  Merges<R> m;
  Index first;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index row, Index col) const {
    const auto [begin, end] = m.level.rows(node);
    if (begin + row >= end || begin + first + col >= end) return;
    const int pole = m.slot_of_row[begin + row];
    const int root = m.slot_of_column[begin + first + col];
    double entry = pole == root ? 1 : 0;
    if (max(pole, root) < m.summaries[node].kept) {
      const auto [value, weight] = m.poles[begin + pole];
      entry = weight / m.roots[begin + root].distance_to(value) * m.inverse_norms[begin + root];
    }
    target(node, row, col) = static_cast<R>(entry);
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

/// A back end calls `op(member, row, col)` for each entry of `op.target`, in any order.
template <class R>
using MergeOp = std::variant<TearLeaves<R>, SortPoles<R>, Deflate<R>, FindRoots<R>,
                             RecomputeWeights<R>, OrderRoots<R>, FormVectors<R>, UndoRotations<R>>;

}  // namespace lapilli::ops
