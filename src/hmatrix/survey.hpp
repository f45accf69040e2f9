#pragma once

#include "blocks/block_operator.hpp"
#include "hmatrix/problem.hpp"

namespace lapilli::hmatrix {

/// The distances between which a kernel stops. Nearer it is never zero, and further always.
struct Reach {
  double least;
  double most;
  /// If not, it has merely underflowed, and is smooth for as far as it matters.
  bool is_abrupt;
};

/// A few whole columns of a matrix whose entries come from the caller. Sampling relies on smooth
/// entries, and these guard against the commonest ways of not being so.
class Survey {
 public:
  Survey(const Problem& problem, Device& worker);

  /// Empty unless the columns show zeros that depend on the distance alone.
  [[nodiscard]] std::optional<Reach> reach() const;

  /// Throws NoConvergence if their errors alone are more than `allowed` for all the far blocks.
  /// Each entry may also be off by `roundoff` of itself.
  void audit(blocks::BlockOperator& matrix, const Call& call, Collective& ranks, double allowed,
             double roundoff) const;

 private:
  [[nodiscard]] Complex128 entry(Index row, Index number) const;

  const Problem& problem_;
  std::vector<std::int32_t> columns_;
  /// Column-major, with both parts of a complex one.
  std::vector<double> entries_;
};

}  // namespace lapilli::hmatrix
