#include "core/cluster_tree.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/thread_pool.hpp"

namespace lapilli {
namespace {

/// A point with its original index. Points are permuted, so that a cluster's are contiguous.
struct IndexedPoint {
  Point point;
  std::int32_t number;
};

template <class PointOf>
Box box_around(std::span<const IndexedPoint> members, const PointOf& point_of) {
  if (members.empty()) return {};
  Box box{point_of(members.front()), point_of(members.front())};
  for (const IndexedPoint& member : members)
    box.expand_to_include({point_of(member), point_of(member)});
  return box;
}

Point sides_of(const Box& box) {
  return {box.high[0] - box.low[0], box.high[1] - box.low[1], box.high[2] - box.low[2]};
}

double length_of(const Point& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

/// Sets the cluster's boxes, and splits its members at the median of the longest side, or of the
/// `preferred` one if that is half as long. Ties go by original index, so all machines make the
/// same tree.
void arrange(Cluster& cluster, std::span<IndexedPoint> members, std::span<const Point> further,
             std::span<Box> further_boxes, std::optional<Index> preferred) {
  const auto group_of = [&](Index group) {
    return [=](const IndexedPoint& member) -> const Point& {
      return further[member.number * further_boxes.size() + group];
    };
  };
  cluster.box = box_around(members, std::mem_fn(&IndexedPoint::point));
  for (Index group = 0; group < std::ssize(further_boxes); ++group)
    further_boxes[group] = box_around(members, group_of(group));
  if (cluster.is_leaf()) return void(std::ranges::sort(members, {}, &IndexedPoint::number));

  const auto side = [&](Index axis) {
    return sides_of(axis < 3 ? cluster.box : further_boxes[axis / 3 - 1])[axis % 3];
  };
  for (Index axis = 1; axis < 3 * (1 + std::ssize(further_boxes)); ++axis) {
    if (side(axis) > side(cluster.axis)) cluster.axis = axis;
  }
  if (preferred && 2 * side(*preferred) > side(cluster.axis)) cluster.axis = *preferred;
  const auto split = [&, axis = cluster.axis % 3](const auto& point_of) {
    std::ranges::nth_element(members, members.begin() + std::ssize(members) / 2, {},
                             [&](const IndexedPoint& member) {
                               return std::pair(point_of(member)[axis], member.number);
                             });
  };
  cluster.axis < 3 ? split(std::mem_fn(&IndexedPoint::point))
                   : split(group_of(cluster.axis / 3 - 1));
}

/// The root of the sum of the squares of `measure` over all groups of coordinates.
double combined(const Bounds& a, const Bounds& b, double (Box::*measure)(const Box&) const) {
  double length = (a.box.*measure)(b.box);
  for (std::size_t i = 0; i < a.further.size(); ++i)
    length = std::hypot(length, (a.further[i].*measure)(b.further[i]));
  return length;
}

}  // namespace

void Box::expand_to_include(const Box& other) {
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::min(low[axis], other.low[axis]);
    high[axis] = std::max(high[axis], other.high[axis]);
  }
}

bool Box::holds(const Point& point) const {
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (point[axis] < low[axis] || point[axis] > high[axis]) return false;
  }
  return true;
}

double Box::diameter() const { return length_of(sides_of(*this)); }

double Box::distance_to(const Box& other) const {
  Point gap{};
  for (int axis = 0; axis < 3; ++axis) {
    gap[axis] = std::max({0.0, low[axis] - other.high[axis], other.low[axis] - high[axis]});
  }
  return length_of(gap);
}

double Box::furthest_from(const Box& other) const {
  Point span{};
  for (int axis = 0; axis < 3; ++axis)
    span[axis] = std::max(high[axis] - other.low[axis], other.high[axis] - low[axis]);
  return length_of(span);
}

double Bounds::diameter() const { return furthest_from(*this); }

double Bounds::distance_to(const Bounds& other) const {
  return combined(*this, other, &Box::distance_to);
}

double Bounds::furthest_from(const Bounds& other) const {
  return combined(*this, other, &Box::furthest_from);
}

ClusterTree::ClusterTree(std::span<const Point> points, Index leaf_size,
                         std::span<const Box> supports, std::span<const Point> further,
                         const ClusterTree* like)
    : order_(points.size()),
      groups_(points.empty() ? 0 : std::ssize(further) / std::ssize(points)) {
  std::vector<IndexedPoint> members(points.size());
  for (std::int32_t i = 0; i < std::ssize(points); ++i) members[i] = {points[i], i};
  clusters_.push_back({{0, std::ssize(points)}, {}});
  for (Range level{0, 1}; level.size() > 0; level = {level.end, std::ssize(clusters_)}) {
    for (Index number = level.begin; number < level.end; ++number) {
      const Range range = clusters_[number].points;
      if (range.size() <= leaf_size) continue;
      clusters_[number].children = std::ssize(clusters_);
      clusters_.push_back({{range.begin, range.begin + range.size() / 2}, {}});
      clusters_.push_back({{range.begin + range.size() / 2, range.end}, {}});
    }
    further_boxes_.resize(level.end * groups_);
    const Index pieces = std::clamp<Index>(std::ssize(points) / 8192, 1, level.size());
    run_on_thread_pool(pieces, [&](Index piece) {
      for (Index number = level.begin + piece; number < level.end; number += pieces) {
        const Range range = clusters_[number].points;
        arrange(clusters_[number], std::span(members).subspan(range.begin, range.size()), further,
                std::span(further_boxes_).subspan(number * groups_, groups_),
                like != nullptr ? std::optional(like->clusters_[number].axis) : std::nullopt);
      }
    });
  }
  std::ranges::transform(members, order_.begin(), &IndexedPoint::number);
  for (auto cluster = clusters_.rbegin(); cluster != clusters_.rend(); ++cluster) {
    cluster->support = cluster->box;
    if (supports.empty()) continue;
    for (Index i = cluster->points.begin; cluster->is_leaf() && i < cluster->points.end; ++i)
      cluster->support.expand_to_include(supports[order_[i]]);
    for (Index i = 0; !cluster->is_leaf() && i < 2; ++i)
      cluster->support.expand_to_include(clusters_[cluster->children + i].support);
  }
}

}  // namespace lapilli
