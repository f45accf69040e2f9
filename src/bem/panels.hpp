#pragma once

#include <span>

#include "bem/surface.hpp"
#include "hmatrix/problem.hpp"

namespace lapilli::bem {

std::vector<hmatrix::Point> centroids_of(std::span<const Panel> panels);
std::vector<hmatrix::Box> boxes_of(std::span<const Panel> panels);

/// A mesh's triangles, moved to the origin and divided by a power of two that brings them near 1.
class Panels {
 public:
  Panels(const Mesh& mesh, std::optional<double> ground_z);

  [[nodiscard]] const std::vector<Panel>& all() const { return panels_; }
  /// That power, in metres.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] Vector place_of(const hmatrix::Point& point) const {
    return (vector_of(point) - centre_) * (1 / unit_);
  }
  /// Whether the ground plane hides that place from the panels.
  [[nodiscard]] bool is_shielded(Vector place) const;

  /// The potentials or fields of their unit charges at the targets, which must outlive the result.
  [[nodiscard]] hmatrix::Source source(std::span<const Vector> targets, bool of_field,
                                       double tolerance) const;

 private:
  Vector centre_;
  double unit_;
  std::optional<double> ground_z_;
  std::vector<Panel> panels_;
};

}  // namespace lapilli::bem
