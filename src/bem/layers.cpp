#include "bem/layers.hpp"

#include "bem/kernels.hpp"
#include "blocks/filling.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::bem {

Frame::Frame(const Boundary& boundary, std::optional<double> ground_z) {
  const Point first = mesh::point_of(boundary.roots().front().cell.corners[0]);
  Box box{first, first};
  for (const mesh::RootCell& root : boundary.roots()) {
    for (const Vector corner : root.cell.outline())
      box.expand_to_include({mesh::point_of(corner), mesh::point_of(corner)});
  }
  centre_ = (mesh::vector_of(box.low) + mesh::vector_of(box.high)) * 0.5;
  unit_ = std::ldexp(1.0, ops::exponent_of(box.diameter()));
  if (ground_z) ground_z_ = to_frame({0, 0, *ground_z}).z;
}

double Frame::coplanar_tolerance(Quantity quantity) const {
  const double extent = 1 + centre_.length() / unit_;
  // A conductor on an interface, or a face that two bodies share, is seldom exactly coplanar.
  return quantity == Quantity::mixed_potential
             ? std::min(2 * mesh::rounding_of({extent, 0, 0}), 1e-5)
             : 16 * ops::Limits<double>::kRoundoff * extent;
}

Layers::Layers(const Boundary& boundary, std::span<const mesh::Cell> cells, const Frame& frame)
    : frame_(frame), panels_(cells.size()), centroids_(cells.size()), areas_(cells.size()) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    mesh::Cell cell = boundary.on_surface(cells[i]);
    for (Vector& corner : cell.corners) corner = frame.to_frame(corner);
    const auto [a, b, c, d] = cell.corners;
    const bool is_interface = boundary.is_interface(cell);
    panels_[i] = {Panel::with_corners(a, b, c), 1, 0, is_interface};
    centroids_[i] = panels_[i].panel.centroid;
    areas_[i] = cross(b - a, c - a).length() / 2;
    if (cell.count == 3) continue;

    const double area = cross(c - a, d - a).length() / 2;
    areas_[i] += area;
    const SourcePanel second{Panel::with_corners(a, c, d), area / areas_[i], 0, is_interface};
    centroids_[i] = centroids_[i] + (second.panel.centroid - centroids_[i]) * second.share;
    panels_[i].share -= second.share;
    panels_[i].next = static_cast<std::int32_t>(panels_.size());
    panels_.push_back(second);
  }
}

std::vector<Box> Layers::boxes() const {
  std::vector<Box> boxes;
  boxes.reserve(areas_.size());
  for (Index i = 0; i < size(); ++i) {
    Box& box =
        boxes.emplace_back(Box{mesh::point_of(centroids_[i]), mesh::point_of(centroids_[i])});
    for_each_panel(i, [&](const Panel& panel, double /*area*/) {
      for (const Vector offset : panel.corner_offsets) {
        const Point corner = mesh::point_of(panel.centroid + offset);
        box.expand_to_include({corner, corner});
      }
    });
  }
  return boxes;
}

hmatrix::Source Layers::source(std::span<const Vector> targets, std::span<const double> core_radii,
                               Quantity quantity, double tolerance) const {
  // A quadrature rule of degree p errs by well under (radius / distance)^(p + 1). The jump where
  // the rule changes must be far below the tolerance, or the blocks that it crosses lose their low
  // rank.
  const bool has_derivative = quantity != Quantity::potential || frame_.ground_z_;
  const double allowed = tolerance / (has_derivative ? 100 : 10);
  const Influence on_host{panels_.data(),
                          targets.data(),
                          core_radii.data(),
                          quantity,
                          frame_.ground_z_.has_value(),
                          frame_.ground_z_.value_or(0),
                          std::max(std::pow(allowed, -2.0 / 6), 4.0),
                          std::pow(allowed, -2.0 / 3),
                          frame_.coplanar_tolerance(quantity)};
  const auto on = [on_host, targets, core_radii, this](Device& device) -> hmatrix::Fill {
    if (device.place().on_host())
      return [on_host](const EntryRequests& requests) { fill_on_cpu(on_host, requests); };
    const std::shared_ptr<std::byte> panels =
        blocks::upload(device, std::as_bytes(std::span(panels_)));
    const std::shared_ptr<std::byte> places = blocks::upload(device, std::as_bytes(targets));
    const std::shared_ptr<std::byte> radii = blocks::upload(device, std::as_bytes(core_radii));
    return [=](const EntryRequests& requests) {
      Influence on_gpu = on_host;
      on_gpu.panels = reinterpret_cast<const SourcePanel*>(panels.get());
      on_gpu.targets = reinterpret_cast<const Vector*>(places.get());
      on_gpu.core_radii = reinterpret_cast<const double*>(radii.get());
      gpu::back_end().bem->fill(on_gpu, requests);
    };
  };
  // The closed form loses digits with the distance, most of all for a sliver.
  constexpr double kNoise = 64 * ops::Limits<double>::kRoundoff;
  // A double layer is zero in its own plane, and such zeros can hide a part of a block from ACA.
  return {hmatrix::Source::Runs::anywhere, on, kNoise, !has_double_layers(quantity)};
}

}  // namespace lapilli::bem
