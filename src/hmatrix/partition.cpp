// The block cluster tree, under the admissibility condition min(diam s, diam t) ≤ η dist(s, t).

#include "hmatrix/partition.hpp"

#include <algorithm>

namespace lapilli::hmatrix {
namespace {

template <class Visit>
void each_part(const ClusterTree& rows, const ClusterTree& cols, Patch patch, const Visit& visit) {
  const auto parts = [](const ClusterTree& tree, Index number) {
    const Index children = tree.clusters()[number].children;
    return children == 0 ? Range{number, number + 1} : Range{children, children + 2};
  };
  const Range targets = parts(rows, patch.row_cluster);
  const Range sources = parts(cols, patch.col_cluster);
  for (auto i = static_cast<std::int32_t>(targets.begin); i < targets.end; ++i) {
    for (auto j = static_cast<std::int32_t>(sources.begin); j < sources.end; ++j)
      visit(Patch{i, j, patch.admissible});
  }
}

struct Partitioner {
  const ClusterTree& rows;
  const ClusterTree& cols;
  const PartitionRules& rules;
  const std::function<void(Patch)>& take;

  void operator()(Patch patch) const {
    const Cluster& target = rows.clusters()[patch.row_cluster];
    const Cluster& source = cols.clusters()[patch.col_cluster];
    if (target.points.size() == 0 || source.points.size() == 0) return;
    if (rules.lower_only && target.points.end <= source.points.begin) return;

    const Bounds targets{target.box, rows.further_boxes(patch.row_cluster)};
    const Bounds sources{source.support, cols.further_boxes(patch.col_cluster)};
    const double distance = targets.distance_to(sources);
    const bool apart = distance > 0 || (rules.entries_follow_points && &target != &source);
    patch.admissible =
        apart && std::min(targets.diameter(), sources.diameter()) <= rules.eta * distance;
    if (patch.admissible || (target.is_leaf() && source.is_leaf())) return take(patch);
    each_part(rows, cols, patch, *this);
  }
};

}  // namespace

void partition(const ClusterTree& rows, const ClusterTree& cols, const PartitionRules& rules,
               const std::function<void(Patch)>& take) {
  Partitioner{rows, cols, rules, take}({0, 0, false});
}

std::vector<Patch> parts_of(const ClusterTree& rows, const ClusterTree& cols, Patch patch) {
  std::vector<Patch> parts;
  each_part(rows, cols, patch, [&](Patch part) { parts.push_back(part); });
  return parts;
}

}  // namespace lapilli::hmatrix
