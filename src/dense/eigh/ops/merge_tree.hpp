#pragma once

// The tree of divide and conquer, and the lists that the merges of one level share. Cuppen's method
// for a tridiagonal matrix and Gu and Eisenstat's for an upper bidiagonal one use the same tree.
//
// In a bidiagonal matrix, a node has a range of columns and the same rows but the last, which joins
// it to the next node. That row counts as zero, which gives the node a "null pair" of singular
// vectors: its last unit vector on the left, and its null vector on the right. Only a node that
// ends the matrix has all its rows, and no null pair.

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

/// A vector in the plane, as its length times (c, s). A zero vector has the direction (1, 0).
struct Direction {
  double c;
  double s;
  double norm;

  LAPILLI_PORTABLE static Direction of(double x, double y) {
    const double largest = max(std::abs(x), std::abs(y));
    if (largest == 0) return {1, 0, 0};
    // The length of a subnormal vector has too few digits to divide by.
    x /= largest;
    y /= largest;
    const double norm = std::sqrt(x * x + y * y);
    return {x / norm, y / norm, norm * largest};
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

/// The value of a null pair, which sorts it first.
inline constexpr int kNullValue = -1;

/// The singular triplets of a bidiagonal matrix's leaves, which have one or two columns. The last
/// leaf has one.
template <class R>
struct SolveBidiagonalLeaves {
  /// The right singular vectors.
  MatrixBatch<R> target;
  MatrixBatch<R> left;
  R* values;
  TreeLevel leaves;
  MatrixBatch<const R> diagonals;

  [[nodiscard]] auto operands() const { return std::tie(target, left, values, diagonals); }

  LAPILLI_PORTABLE void operator()(Index leaf, Index row, Index col) const {
    const Range rows = leaves.rows(leaf);
    if (row >= rows.size() || col >= rows.size()) return;
    const Index member = leaf / leaves.leaves;
    const Index i = rows.begin - member * leaves.order;
    const R d = diagonals(member, i, 0);
    R value = kNullValue;
    R u = 1;
    R v = 1;
    if (i + 1 == leaves.order) {
      value = std::abs(d);
      u = d < 0 ? -1 : 1;
    } else if (rows.size() == 2) {
      const auto [c, s, norm] = Direction::of(d, diagonals(member, i, 1));
      if (col == 1) value = static_cast<R>(norm);
      u = row == col ? 0 : 1;
      v = static_cast<R>(row != col ? c : row == 0 ? -s : s);
    }
    target(leaf, row, col) = v;
    left(leaf, row, col) = u;
    if (row == 0) values[rows.begin + col] = value;
  }
};

/// Which vectors of a node. A tridiagonal matrix has only right ones.
enum class VectorSide : std::uint8_t { right, left };

/// The workspace of one level's merges. A node owns the entries of each array at its own rows.
template <class R>
struct Merges {
  struct Summary {
    /// The first `kept` slots enter the secular equation, and the rest were deflated.
    int kept;
    int rotations;
    /// Those slots were divided by 2 to this power.
    int exponent;
    R rho;
    /// The rotation of the halves' null vectors, which moved all their weight to the first.
    R null_c;
    R null_s;
  };

  /// A deflating rotation, which moved one row's weight to another with nearly the same pole.
  struct GivensRotation {
    int emptied;
    int filled;
    double c;
    double s;
  };

  TreeLevel level;
  bool is_bidiagonal;
  /// Each member's diagonal and off-diagonal, as two columns.
  MatrixBatch<const R> diagonals;
  /// The right vectors of the level below, or only their first and last rows, and its values, which
  /// this level's overwrite.
  MatrixBatch<const R> halves;
  R* values;

  Summary* summaries;
  /// The poles in ascending order. FindRoots replaces their values with each slot's result.
  Pole<R>* sorted;
  int* sorted_rows;
  GivensRotation* rotations;
  int* slot_of_row;
  int* slot_of_column;
  /// These three arrays are indexed by slot.
  Pole<R>* poles;
  Root<R>* roots;
  R* inverse_norms;

  [[nodiscard]] auto operands() const { return std::tie(diagonals, halves, values, summaries); }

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

  /// What joins a node's halves: the weights z are c times the last row of the first half's right
  /// vectors, and s times the first row of the second's. The norm is ρ, or √ρ if it is bidiagonal.
  [[nodiscard]] LAPILLI_PORTABLE Direction coupling(Index node) const {
    const Index member = node / level.nodes_per_member();
    const Index row = level.below().rows(2 * node).end - member * level.order - 1;
    const double e = row + 1 < level.order ? diagonals(member, row, 1) : 0;
    if (is_bidiagonal) return Direction::of(diagonals(member, row, 0), e);
    return {std::sqrt(0.5), e < 0 ? -std::sqrt(0.5) : std::sqrt(0.5), 2 * std::abs(e)};
  }

  /// How many of a node's halves have a null pair.
  [[nodiscard]] constexpr int null_pairs(Index node) const {
    if (!is_bidiagonal) return 0;
    return ((node + 1) & (level.nodes_per_member() - 1)) == 0 ? 1 : 2;
  }
};

}  // namespace lapilli::ops
