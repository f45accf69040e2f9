#pragma once

#include "hmatrix/cluster_tree.hpp"

namespace lapilli::hmatrix {

inline constexpr int kLeafSize = 32;

/// For each cluster of a tree with leaves of up to kLeafSize, kScouts places in the tree's order,
/// with -1 for those that it lacks. A quadratic that is zero at a cluster's scouts is zero at all
/// its points. So they lie at its extremes, and on each of its faces however few points that has:
/// where random probes would miss.
std::vector<std::int32_t> scouts_of(const ClusterTree& tree, std::span<const Point> points);

/// A cluster, with what it takes to reach its points.
struct Branch {
  const ClusterTree& tree;
  std::span<const Point> points;
  Index cluster;
};

/// The places of the two points, one of each, that are closest. A kernel with a short reach is zero
/// in the whole block if it is zero there.
std::array<std::int32_t, 2> closest_pair(const Branch& a, const Branch& b);

}  // namespace lapilli::hmatrix
