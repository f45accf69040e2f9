#pragma once

// The tree of Cuppen's divide and conquer, and the lists that the merges of one level share.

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
    // Shifts replace divisions, which would take most of an entrywise kernel's time.
    const int shift = popcount(static_cast<std::uint64_t>(leaves - 1));
    const Index leaf = node * span & (leaves - 1);
    return (node * span >> shift) * order + leaf * (order >> shift) +
           std::min(leaf, order & (leaves - 1));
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
  /// The eigenvectors of the level below, or only their first and last rows, and its eigenvalues,
  /// which this level's overwrite.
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

  /// The most lanes that gain from sharing a sum over a node's poles.
  [[nodiscard]] constexpr int lanes_per_sum() const {
    constexpr Index kTermsPerLane = 4;
    const Index lanes = std::clamp<Index>(level.largest() / kTermsPerLane, 1, kWarpSize);
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(lanes)));
  }

  [[nodiscard]] LAPILLI_PORTABLE R coupling(Index node) const {
    const Index member = node / level.nodes_per_member();
    const Index middle = level.below().rows(2 * node).end - member * level.order;
    return middle < level.order ? couplings(member, middle - 1) : 0;
  }
};

}  // namespace lapilli::ops
