#pragma once

#include <optional>

#include "bem/boundary.hpp"
#include "bem/influence.hpp"
#include "hmatrix/problem.hpp"

namespace lapilli::bem {

/// Coordinates that centre a boundary on the origin, and scale it by a power of two to about 1.
class Frame {
 public:
  Frame(const Boundary& boundary, std::optional<double> ground_z);

  /// The frame's unit of length, in metres.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] Vector to_frame(Vector point) const { return (point - centre_) * (1 / unit_); }
  /// Whether the ground plane lies between that point and the boundary.
  [[nodiscard]] bool is_shielded(Vector place) const {
    return ground_z_ && (*ground_z_ < 0 ? place.z < *ground_z_ : place.z > *ground_z_);
  }
  /// The point's mirror image in the ground plane, if there is one.
  [[nodiscard]] std::optional<Vector> image_of(Vector place) const {
    if (!ground_z_) return {};
    return Vector{place.x, place.y, *ground_z_ + (*ground_z_ - place.z)};
  }
  /// The height over a panel within which the quantity takes a point as coplanar with it.
  [[nodiscard]] double coplanar_tolerance(Quantity quantity) const;

 private:
  friend class Layers;

  Vector centre_;
  double unit_ = 1;
  std::optional<double> ground_z_;
};

/// Cells in a frame, as the sources of single and double layer potentials.
class Layers {
 public:
  Layers(const Boundary& boundary, std::span<const mesh::Cell> cells, const Frame& frame);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] Index size() const { return std::ssize(areas_); }
  [[nodiscard]] const std::vector<Vector>& centroids() const { return centroids_; }
  [[nodiscard]] const std::vector<double>& areas() const { return areas_; }
  [[nodiscard]] std::vector<Box> boxes() const;
  [[nodiscard]] bool is_interface(Index cell) const { return panels_[cell].is_interface; }
  [[nodiscard]] Vector normal_of(Index cell) const { return panels_[cell].panel.normal(); }
  /// Calls `visit(panel, area)` for the cell's one or two triangles.
  template <class Visit>
  void for_each_panel(Index cell, const Visit& visit) const {
    visit(panels_[cell].panel, panels_[cell].share * areas_[cell]);
    if (const Index next = panels_[cell].next; next != 0)
      visit(panels_[next].panel, panels_[next].share * areas_[cell]);
  }

  /// The source of matrix entries for `quantity`. This object and the spans must outlive it.
  [[nodiscard]] hmatrix::Source source(std::span<const Vector> targets,
                                       std::span<const double> core_radii, Quantity quantity,
                                       double tolerance) const;

 private:
  Frame frame_;
  std::vector<SourcePanel> panels_;
  std::vector<Vector> centroids_;
  std::vector<double> areas_;
};

}  // namespace lapilli::bem
