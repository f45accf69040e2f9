#include "hmatrix/partition.hpp"

#include <algorithm>
#include <utility>

namespace lapilli::hmatrix {

std::vector<Patch> partition(const ClusterTree& rows, const ClusterTree& cols, double eta) {
  std::vector<Patch> patches;
  std::vector<std::pair<Index, Index>> pending{{0, 0}};
  while (!pending.empty()) {
    const auto [i, j] = pending.back();
    pending.pop_back();
    const Cluster& target = rows.clusters()[i];
    const Cluster& source = cols.clusters()[j];
    if (target.points.size() == 0 || source.points.size() == 0) continue;

    const double distance = target.box.distance_to(source.box);
    const bool admissible =
        distance > 0 && std::min(target.box.diameter(), source.box.diameter()) <= eta * distance;
    if (admissible || (target.is_leaf() && source.is_leaf())) {
      patches.push_back({target.points, source.points, admissible});
      continue;
    }
    const auto parts = [](const Cluster& cluster, Index index) {
      return cluster.is_leaf() ? Range{index, index + 1}
                               : Range{cluster.children, cluster.children + 2};
    };
    for (Index p = parts(target, i).end - 1; p >= parts(target, i).begin; --p) {
      for (Index q = parts(source, j).end - 1; q >= parts(source, j).begin; --q) {
        pending.emplace_back(p, q);
      }
    }
  }
  return patches;
}

}  // namespace lapilli::hmatrix
