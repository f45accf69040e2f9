#pragma once

#include "hmatrix/partition.hpp"
#include "hmatrix/survey.hpp"
#include "hmatrix/task.hpp"

namespace lapilli::hmatrix {

/// The block partition of a problem, and each block's accuracy. Every rank makes the same plan.
class Plan {
 public:
  /// Calls `refuse(bytes)`, which throws, once the near blocks alone need more than `most_bytes`.
  /// Throws InvalidArgument if the points have so many dimensions that compression does not pay.
  Plan(const Problem& problem, std::optional<SupportRadius> reach, Bytes most_bytes,
       const std::function<void(Bytes)>& refuse);

  [[nodiscard]] const ClusterTree& tree(int side) const {
    return side == 0 ? trees_.front() : trees_.back();
  }
  [[nodiscard]] const std::vector<std::int32_t>& samples(int side) const {
    return side == 0 ? samples_.front() : samples_.back();
  }
  [[nodiscard]] const Cluster& cluster(Patch patch, int side) const {
    return tree(side).clusters()[side == 0 ? patch.row_cluster : patch.col_cluster];
  }
  [[nodiscard]] Bounds bounds(Patch patch, int side) const {
    return {cluster(patch, side).box,
            tree(side).further_boxes(side == 0 ? patch.row_cluster : patch.col_cluster)};
  }
  [[nodiscard]] const Accuracy& accuracy() const { return accuracy_; }
  /// The blocks, except those that are zero within the tolerance.
  [[nodiscard]] const std::vector<Patch>& patches() const { return patches_; }

  [[nodiscard]] bool can_split(Patch patch) const {
    return !cluster(patch, 0).is_leaf() || !cluster(patch, 1).is_leaf();
  }
  /// Whether reading the whole block takes no more entries than sampling it would.
  [[nodiscard]] bool is_small(Patch patch) const;
  /// The first pass verifies every line of a small matrix, and none of a smooth kernel.
  [[nodiscard]] Verification first_verification() const;
  /// Returns a larger sample, or nothing if `last` covered every line.
  [[nodiscard]] std::optional<Verification> verification_after(Verification last) const;
  /// Estimates how many entries the block will take once compressed.
  [[nodiscard]] Index weight_of(Patch patch) const;
  /// Distributes the blocks by weight. Each owner's are sorted by size for compression, so that a
  /// batch's tasks are alike and a slab's factors share their panels.
  [[nodiscard]] std::vector<std::vector<Patch>> distribute_patches(std::vector<Patch> patches,
                                                                   int owners) const;

 private:
  [[nodiscard]] Index longer_side(Patch patch) const {
    return std::max(cluster(patch, 0).points.size(), cluster(patch, 1).points.size());
  }
  /// Adds a block. A far block that the edge of the kernel's support crosses is split until its
  /// parts are small enough to be read whole.
  void add(Patch patch, std::optional<SupportRadius> reach);
  void drop_negligible(const Problem& problem, const Radial& radial);

  std::vector<ClusterTree> trees_;
  std::vector<std::vector<std::int32_t>> samples_;
  std::vector<Patch> patches_;
  Accuracy accuracy_;
  bool is_smooth_;
  /// Whether every entry is checked from the start.
  bool is_exhaustive_;
};

}  // namespace lapilli::hmatrix
