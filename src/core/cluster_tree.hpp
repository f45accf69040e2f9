#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/part.hpp"

namespace lapilli {

/// A point in up to three dimensions. Unused coordinates are zero.
using Point = std::array<double, 3>;

/// An axis-aligned bounding box.
struct Box {
  Point low{};
  Point high{};

  /// Grows this box to contain `other` too.
  void expand_to_include(const Box& other);
  [[nodiscard]] bool holds(const Point& point) const;
  [[nodiscard]] double diameter() const;
  [[nodiscard]] double distance_to(const Box& other) const;
  [[nodiscard]] double furthest_from(const Box& other) const;
};

struct Cluster {
  /// The cluster's points, as a range of ClusterTree::order().
  Range points;
  Box box;
  /// The index of the first of two adjacent children. Zero for a leaf.
  Index children = 0;
  /// Bounds what the points stand for as sources, such as panels. By default it equals `box`.
  Box support{};
  /// The coordinate by which it is split.
  Index axis = 0;

  [[nodiscard]] bool is_leaf() const { return children == 0; }
};

/// A cluster tree by median bisection. It halves the points along the longest side of their box,
/// until `leaf_size` or fewer are left. The halves are equal in number, so the depth is logarithmic
/// however many points coincide.
class ClusterTree {
 public:
  /// The points are finite and fewer than 2³¹, and `leaf_size` is positive.
  /// Beyond three dimensions, `further` has each point's other coordinates, in groups of three.
  /// `like` is a tree of as many points, whose axes this one follows where they suit it too.
  ClusterTree(std::span<const Point> points, Index leaf_size, std::span<const Box> supports = {},
              std::span<const Point> further = {}, const ClusterTree* like = nullptr);

  /// The root is the first, and children come after their parents.
  [[nodiscard]] const std::vector<Cluster>& clusters() const { return clusters_; }
  /// The caller's index of each point, in an order that keeps every cluster together.
  [[nodiscard]] const std::vector<std::int32_t>& order() const { return order_; }

  /// A cluster's boxes in the further coordinates.
  [[nodiscard]] std::span<const Box> further_boxes(Index cluster) const {
    return std::span(further_boxes_).subspan(cluster * groups_, groups_);
  }

  /// Descends into each cluster whose number `enters` accepts, and calls `visit` with the caller's
  /// index of every point in the leaves that it reaches.
  template <class Enters, class Visit>
  void search(const Enters& enters, const Visit& visit, Index cluster = 0) const {
    if (order_.empty() || !enters(cluster)) return;
    const Cluster& node = clusters_[cluster];
    for (Index i = 0; !node.is_leaf() && i < 2; ++i) search(enters, visit, node.children + i);
    for (Index i = node.points.begin; node.is_leaf() && i < node.points.end; ++i) visit(order_[i]);
  }

 private:
  std::vector<Cluster> clusters_;
  std::vector<std::int32_t> order_;
  /// The number of further boxes of each cluster.
  Index groups_;
  std::vector<Box> further_boxes_;
};

/// A box in any number of dimensions.
struct Bounds {
  const Box& box;
  std::span<const Box> further;

  [[nodiscard]] double diameter() const;
  [[nodiscard]] double distance_to(const Bounds& other) const;
  [[nodiscard]] double furthest_from(const Bounds& other) const;
};

}  // namespace lapilli
