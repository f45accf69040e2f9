#pragma once

// The merge step of Cuppen's divide and conquer (LAPACK's laed1), as entrywise operations. A node
// of the tree solves D + ρ z zᵀ = U Λ Uᵀ, where D holds its halves' eigenvalues, and its own
// eigenvectors are diag(Q₁, Q₂) U. The deflating rotations are folded into U, so the product keeps
// its shape and the host never needs to know of them.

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
    const SecularEquation equation{m.poles + rows.begin, m.summaries[node].kept,
                                   m.summaries[node].rho};
    const Root root = slot < equation.count ? equation.root(lanes, static_cast<int>(slot))
                                            : Root{equation.poles[slot].value, 0};
    if (lanes.rank() == 0) m.roots[rows.begin + slot] = root;
  }
};

/// Recomputes z so that the computed roots are exact (Gu and Eisenstat), which keeps the
/// eigenvectors orthogonal.
template <class R>
struct RecomputeWeights {
  MatrixBatch<R> target;
  Merges<R> m;

  [[nodiscard]] auto operands() const { return std::tie(target, m); }
  [[nodiscard]] constexpr int lane_count() const { return m.lanes_per_sum(); }

  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index node, Index slot) const {
    const int kept = m.summaries[node].kept;
    if (slot >= kept) return;
    Pole* const poles = m.poles + m.level.rows(node).begin;
    const Root* const roots = m.roots + m.level.rows(node).begin;
    const double own = poles[slot].value;
    const double product = lanes.reduce(
        1.0, kept,
        [&](int j) { return roots[j].distance_to(own) / (j == slot ? -1 : own - poles[j].value); },
        std::multiplies<>());
    if (lanes.rank() == 0)
      poles[slot].weight = std::copysign(std::sqrt(product), poles[slot].weight);
  }
};

/// Computes the norm of each eigenvector, and its column in ascending order of the eigenvalues.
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
    const Root* const roots = m.roots + rows.begin;
    const Root own = roots[slot];
    const int kept = m.summaries[node].kept;
    if (slot < kept) {
      const Pole* const poles = m.poles + rows.begin;
      // The terms shrink with distance from the root, so the farthest are added first.
      const auto term = [&](int k) {
        const Pole pole = poles[k <= slot ? k : kept + slot - k];
        return square(pole.weight / own.distance_to(pole.value));
      };
      const double sum = lanes.reduce(0.0, kept, term, std::plus<>());
      if (lanes.rank() == 0) m.inverse_norms[rows.begin + slot] = 1 / std::sqrt(sum);
    }
    const auto precedes = [&](int other) {
      const double value = roots[other].value();
      return value < own.value() || (value == own.value() && other < slot) ? 1 : 0;
    };
    const Index column =
        rows.begin + lanes.reduce(0, static_cast<int>(rows.size()), precedes, std::plus<>());
    if (lanes.rank() != 0) return;
    m.slot_of_column[column] = static_cast<int>(slot);
    m.values[column] = static_cast<R>(std::ldexp(own.value(), m.summaries[node].exponent));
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

/// An operation that gives each row of its target a group of lanes, at most `lane_count()` of them.
template <class Op>
concept RunsInLanes = requires(const Op& op) { op.lane_count(); };

/// A back end calls `op(member, row, col)`, or `op(lanes, member, row)` if it RunsInLanes, for each
/// entry of `op.target`, in any order.
template <class R>
using MergeOp = std::variant<TearLeaves<R>, SortPoles<R>, Deflate<R>, FindRoots<R>,
                             RecomputeWeights<R>, OrderRoots<R>, FormVectors<R>, UndoRotations<R>>;

}  // namespace lapilli::ops
