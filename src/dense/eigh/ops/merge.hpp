#pragma once

// The merge step of divide and conquer (LAPACK's laed1 and lasd1), as entrywise operations. A node
// of the tree solves D + ρ z zᵀ = U Λ Uᵀ, where D holds its halves' eigenvalues, and its own
// eigenvectors are diag(Q₁, Q₂) U. For singular vectors it does so with D², and has a U for each
// side. The deflating rotations are folded into U, so the product keeps its shape and the host
// never needs to know of them.

#include <functional>
#include <variant>

#include "dense/eigh/ops/deflation.hpp"

namespace lapilli::ops {

template <class R>
struct FindRoots {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }
  [[nodiscard]] constexpr int lane_count() const { return m.lanes_per_sum(); }

  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index node, Index slot) const {
    const Range rows = m.level.rows(node);
    if (slot >= rows.size()) return;
    const auto& summary = m.summaries[node];
    const SecularEquation<R> equation{m.poles + rows.begin, summary.kept, summary.rho,
                                      m.is_bidiagonal};
    R value = equation.poles[slot].value;
    if (slot < equation.count) {
      const Root<R> root = equation.root(lanes, static_cast<int>(slot));
      if (lanes.rank() == 0) m.roots[rows.begin + slot] = root;
      value = std::ldexp(root.value(m.is_bidiagonal), summary.exponent);
    }
    if (lanes.rank() == 0) m.sorted[rows.begin + slot].value = value;
  }
};

/// Recomputes z so that the computed roots are exact (Gu and Eisenstat), which keeps the
/// eigenvectors orthogonal. The new weights include the factor √ρ.
template <class R>
struct RecomputeWeights {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }
  [[nodiscard]] constexpr int lane_count() const { return m.lanes_per_sum(); }

  /// Each root but the last is paired with its neighbour on the far side. So no factor exceeds 1,
  /// and no partial product underflows. Most factors are close to 1, and a compensated sum adds
  /// their effect without a rounding error for each.
  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index node, Index slot) const {
    const int kept = m.summaries[node].kept;
    if (slot >= kept) return;
    const bool squared = m.is_bidiagonal;
    Pole<R>* const poles = m.poles + m.level.rows(node).begin;
    const Root<R>* const roots = m.roots + m.level.rows(node).begin;
    const R own = poles[slot].value;
    R high = 1;
    R low = 0;
    LAPILLI_UNROLL
    for (int j = lanes.rank(); j + 1 < kept; j += lanes.size()) {
      const R partner = poles[j < slot ? j : j + 1].value;
      const R whole = pole_distance(own, partner, squared);
      const R lacking = roots[j].distance_to(partner, squared);
      const bool is_near_one = 2 * std::abs(lacking) < std::abs(whole);
      const R ratio = (is_near_one ? lacking : roots[j].distance_to(own, squared)) / whole;
      const R base = is_near_one ? high : 0;
      const R change = high * ratio + low * (is_near_one ? 1 + ratio : ratio);
      high = base + change;
      low = change - (high - base);
    }
    const R product = lanes.combine(high + low, std::multiplies<>());
    if (lanes.rank() != 0) return;
    poles[slot].weight = std::copysign(
        std::sqrt(-product * roots[kept - 1].distance_to(own, squared)), poles[slot].weight);
  }
};

/// Computes the norm of each vector, and its column in ascending order of the values. The singular
/// values of a whole matrix are in descending order.
template <class R>
struct OrderRoots {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }
  [[nodiscard]] constexpr int lane_count() const { return m.lanes_per_sum(); }

  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index node, Index slot) const {
    const Range rows = m.level.rows(node);
    if (slot >= rows.size()) return;
    const int kept = m.summaries[node].kept;
    if (slot < kept) {
      const Pole<R>* const poles = m.poles + rows.begin;
      const Root<R> own = m.roots[rows.begin + slot];
      // The terms shrink with distance from the root, so the farthest are added first. They are
      // multiplied by the least distance, so that their squares stay in range.
      const auto term = [&](int k) {
        const Pole<R> pole = poles[k <= slot ? k : kept + slot - k];
        return square(pole.weight / own.distance_to(pole.value, m.is_bidiagonal) * own.offset);
      };
      const R sum = lanes.sum(R{0}, kept, term);
      if (lanes.rank() == 0)
        m.inverse_norms[rows.begin + slot] = std::abs(own.offset) / std::sqrt(sum);
    }
    const Pole<R>* const results = m.sorted + rows.begin;
    const R value = results[slot].value;
    const auto precedes = [&](int other) {
      return results[other].value < value || (results[other].value == value && other < slot) ? 1
                                                                                             : 0;
    };
    const int rank = lanes.reduce(0, static_cast<int>(rows.size()), precedes, std::plus<>());
    if (lanes.rank() != 0) return;
    const bool descends = m.is_bidiagonal && m.level.nodes_per_member() == 1;
    const Index column = descends ? rows.end - 1 - rank : rows.begin + rank;
    m.slot_of_column[column] = static_cast<int>(slot);
    m.values[column] = value;
  }
};

/// Forms the columns of each node's U from `first` on, without the deflating rotations.
template <class R>
struct FormVectors {
  MatrixBatch<R> target;
  Merges<R> m;
  Index first;
  VectorSide side;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }

  LAPILLI_PORTABLE void operator()(Index node, Index row, Index col) const {
    const auto [begin, end] = m.level.rows(node);
    if (begin + row >= end || begin + first + col >= end) return;
    const auto& summary = m.summaries[node];
    const int slot = m.slot_of_column[begin + first + col];
    int pole = m.slot_of_row[begin + row];
    // On the right, the rows of the two null vectors are rotations of the first and last slots'.
    const int nulls = side == VectorSide::right ? m.null_pairs(node) : 0;
    const Index null_slot = nulls == 2 ? end - begin - 1 : -1;
    R factor = 1;
    if (nulls > 0 && (pole == 0 || pole == null_slot)) {
      if (slot == null_slot) {
        target(node, row, col) = pole == 0 ? -summary.null_s : summary.null_c;
        return;
      }
      factor = pole == 0 ? summary.null_c : summary.null_s;
      pole = 0;
    }
    R entry = pole == slot ? 1 : 0;
    if (max(pole, slot) < summary.kept) {
      const auto [value, weight] = m.poles[begin + pole];
      const Root<R> root = m.roots[begin + slot];
      entry = weight / root.distance_to(value, m.is_bidiagonal);
      if (side == VectorSide::left) entry = (pole == 0 ? -1 : value * entry) / root.value(true);
      entry *= m.inverse_norms[begin + slot];
    }
    target(node, row, col) = factor * entry;
  }
};

/// diag(Q₁, Q₂) U for small nodes of any sizes, whose many GEMM calls would cost more.
template <class R>
struct MultiplyHalves {
  /// If it is compact, this and `halves` have only the first and last rows of the vectors.
  MatrixBatch<R> target;
  MatrixBatch<const R> halves;
  MatrixBatch<const R> u;
  TreeLevel level;
  bool is_compact;

  [[nodiscard]] auto operands() const { return std::tie(target, halves, u); }

  LAPILLI_PORTABLE void operator()(Index node, Index row, Index col) const {
    const Index size = level.rows(node).size();
    if (row >= size || col >= size) return;
    const Index head = level.below().rows(2 * node).size();
    const bool in_head = is_compact ? row == 0 : row < head;
    const Index count = in_head ? head : size - head;
    const Index own_row = in_head ? row : is_compact ? min(count, halves.rows) - 1 : row - head;
    R sum = 0;
    for (Index k = 0; k < count; ++k)
      sum +=
          halves(2 * node + (in_head ? 0 : 1), own_row, k) * u(node, (in_head ? 0 : head) + k, col);
    target(node, row, col) = sum;
  }
};

/// An operation that gives each row of its target a group of lanes, at most `lane_count()` of them.
template <class Op>
concept RunsInLanes = requires(const Op& op) { op.lane_count(); };

/// A back end calls `op(member, row, col)`, or `op(lanes, member, row)` if it RunsInLanes, for each
/// entry of `op.target`, in any order.
template <class R>
using MergeOp = std::variant<TearLeaves<R>, SolveBidiagonalLeaves<R>, SortPoles<R>, Deflate<R>,
                             FindRoots<R>, RecomputeWeights<R>, OrderRoots<R>, FormVectors<R>,
                             UndoRotations<R>, MultiplyHalves<R>>;

}  // namespace lapilli::ops
