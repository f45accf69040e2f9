#pragma once

#include <algorithm>
#include <vector>

#include "core/part.hpp"

namespace lapilli::hmatrix {

/// The clusters of one level of the tree, as consecutive ranges of unknowns. Some may be empty.
class Nodes {
 public:
  explicit Nodes(const std::vector<int>& sizes) {
    for (const int size : sizes) starts_.push_back(starts_.back() + size);
  }

  /// The first level of the cluster tree of n points whose clusters have at most `largest`. A
  /// ClusterTree halves by number, so its ranges depend on n alone.
  static Nodes of_tree(Index n, Index largest) {
    std::vector<int> sizes{static_cast<int>(n)};
    while (sizes.back() > largest) {
      std::vector<int> halves;
      for (const int size : sizes) halves.insert(halves.end(), {size / 2, size - size / 2});
      sizes = std::move(halves);
    }
    return Nodes(sizes);
  }

  /// Empties the nodes outside a range of unknowns.
  [[nodiscard]] Nodes cropped(Range unknowns) const {
    std::vector<int> sizes(count());
    for (Index i = 0; i < count(); ++i)
      sizes[i] = static_cast<int>(intersection((*this)[i], unknowns).size());
    return Nodes(sizes);
  }

  /// Joins each pair of siblings.
  [[nodiscard]] Nodes parents() const {
    std::vector<int> sizes(count() / 2);
    for (Index i = 0; i < count(); ++i) sizes[i / 2] += static_cast<int>((*this)[i].size());
    return Nodes(sizes);
  }

  [[nodiscard]] Index count() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] Index unknowns() const { return starts_.back(); }
  [[nodiscard]] Range operator[](Index node) const { return {starts_[node], starts_[node + 1]}; }
  /// The unknowns of a range of nodes.
  [[nodiscard]] Range operator[](Range nodes) const {
    return {starts_[nodes.begin], starts_[nodes.end]};
  }

  /// The nodes from the first to the last that meet a range of unknowns, which is not empty.
  [[nodiscard]] Range meeting(Range unknowns) const {
    const Index first = std::ranges::upper_bound(starts_, unknowns.begin) - starts_.begin() - 1;
    if (unknowns.end <= starts_[first + 1]) return {first, first + 1};
    return {first, std::ranges::lower_bound(starts_, unknowns.end) - starts_.begin()};
  }

 private:
  std::vector<Index> starts_{0};
};

/// A range, counted from the start of `outer`.
constexpr Range within(Range a, Range outer) {
  return {a.begin - outer.begin, a.end - outer.begin};
}

}  // namespace lapilli::hmatrix
