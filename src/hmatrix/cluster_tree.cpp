#include "hmatrix/cluster_tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace lapilli::hmatrix {
namespace {

Box box_around(std::span<const Point> points, std::span<const Index> members) {
  if (members.empty()) return {};
  Box box{points[members.front()], points[members.front()]};
  for (const Index member : members) {
    for (int axis = 0; axis < 3; ++axis) {
      box.low[axis] = std::min(box.low[axis], points[member][axis]);
      box.high[axis] = std::max(box.high[axis], points[member][axis]);
    }
  }
  return box;
}

Point sides_of(const Box& box) {
  return {box.high[0] - box.low[0], box.high[1] - box.low[1], box.high[2] - box.low[2]};
}

double length_of(const Point& vector) { return std::hypot(vector[0], vector[1], vector[2]); }

}  // namespace

double Box::diameter() const { return length_of(sides_of(*this)); }

double Box::distance_to(const Box& other) const {
  Point gap{};
  for (int axis = 0; axis < 3; ++axis) {
    gap[axis] = std::max({0.0, low[axis] - other.high[axis], other.low[axis] - high[axis]});
  }
  return length_of(gap);
}

ClusterTree::ClusterTree(std::span<const Point> points, Index leaf_size) : order_(points.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  clusters_.push_back({{0, std::ssize(points)}, {}});
  for (std::size_t next = 0; next < clusters_.size(); ++next) {
    const Range range = clusters_[next].points;
    const std::span members = std::span(order_).subspan(range.begin, range.size());
    clusters_[next].box = box_around(points, members);
    // Every choice goes by index where the points leave it open, so all machines make the same
    // tree.
    if (range.size() <= leaf_size) {
      std::ranges::sort(members);
      continue;
    }
    const Point sides = sides_of(clusters_[next].box);
    const auto axis = std::ranges::max_element(sides) - sides.begin();
    const Index half = range.size() / 2;
    std::ranges::nth_element(members, members.begin() + half, {},
                             [&](Index member) { return std::pair(points[member][axis], member); });
    clusters_[next].children = std::ssize(clusters_);
    clusters_.push_back({{range.begin, range.begin + half}, {}});
    clusters_.push_back({{range.begin + half, range.end}, {}});
  }
}

}  // namespace lapilli::hmatrix
