#include "hmatrix/partition.hpp"

#include <gtest/gtest.h>

#include "core/random.hpp"

namespace lapilli::hmatrix {
namespace {

std::vector<Point> cloud(Index count, int dimensions, std::uint64_t seed) {
  std::vector<Point> points(count);
  for (Index i = 0; i < count; ++i) {
    for (int axis = 0; axis < dimensions; ++axis) points[i][axis] = RandomTable(seed, axis)(i);
  }
  return points;
}

TEST(ClusterTree, HalvesAnyPointsDownToItsLeaves) {
  for (const auto& points :
       {cloud(0, 3, 1), cloud(1, 3, 1), cloud(1000, 0, 1), cloud(1000, 1, 1), cloud(1000, 3, 1)}) {
    const ClusterTree tree(points, 32);
    EXPECT_EQ(tree.clusters().size(), points.size() == 1000 ? 63 : 1);
    std::vector<int> seen(points.size());
    for (const Cluster& cluster : tree.clusters()) {
      EXPECT_EQ(cluster.is_leaf(), cluster.points.size() <= 32);
      for (Index i = cluster.points.begin; i < cluster.points.end; ++i) {
        const Point& point = points[tree.order()[i]];
        EXPECT_EQ(cluster.box.distance_to({point, point}), 0);
        seen[tree.order()[i]] += cluster.is_leaf() ? 1 : 0;
      }
    }
    EXPECT_EQ(seen, std::vector(points.size(), 1));
  }
}

TEST(Partition, CoversEachEntryOnceAndAdmitsOnlyDistantClusters) {
  for (const int dimensions : {0, 1, 2, 3}) {
    const std::vector targets = cloud(300, dimensions, 1);
    const std::vector sources = cloud(2000, dimensions, 2);
    const ClusterTree rows(targets, 16);
    const ClusterTree cols(sources, 16);
    std::vector<int> covered(targets.size() * sources.size());
    Index near = 0;
    partition(rows, cols, {}, [&](Patch patch) {
      const auto [own_rows, a, row_children, row_support, row_axis] =
          rows.clusters()[patch.row_cluster];
      const auto [own_cols, b, col_children, col_support, col_axis] =
          cols.clusters()[patch.col_cluster];
      EXPECT_EQ(patch.admissible,
                dimensions > 0 && std::min(a.diameter(), b.diameter()) <= 2 * a.distance_to(b));
      EXPECT_TRUE(patch.admissible || std::max(own_rows.size(), own_cols.size()) <= 16);
      near += patch.admissible ? 0 : own_rows.size() * own_cols.size();
      for (Index i = own_rows.begin; i < own_rows.end; ++i) {
        for (Index j = own_cols.begin; j < own_cols.end; ++j) ++covered[i * 2000 + j];
      }
    });
    EXPECT_EQ(std::ranges::count(covered, 1), std::ssize(covered));
    EXPECT_TRUE(dimensions == 0 || near < std::ssize(covered) / 3);
  }
}

TEST(Box, MeasuresWithoutOverflow) {
  const Box a{{0, 0, 0}, {3e200, 4e200, 0}};
  EXPECT_DOUBLE_EQ(a.diameter(), 5e200);
  EXPECT_DOUBLE_EQ(a.distance_to({{-9, 1, 4e-200}, {-3e-200, 2, 1}}), 5e-200);
}

}  // namespace
}  // namespace lapilli::hmatrix
