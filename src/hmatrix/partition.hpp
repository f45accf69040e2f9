#pragma once

#include <vector>

#include "hmatrix/cluster_tree.hpp"

namespace lapilli::hmatrix {

/// A block of the matrix, whose rows and columns are in the orders of the two trees.
struct Patch {
  Range rows;
  Range cols;
  /// Whether the two clusters are far enough apart for a low rank.
  bool admissible;
};

/// Covers each entry once. Two clusters are admissible if they lie apart, and the smaller diameter
/// is at most `eta` times their distance. Other pairs are split down to the leaves.
std::vector<Patch> partition(const ClusterTree& rows, const ClusterTree& cols, double eta);

}  // namespace lapilli::hmatrix
