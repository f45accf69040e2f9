#include "bem/panels.hpp"

#include "bem/kernels.hpp"
#include "blocks/filling.hpp"

namespace lapilli::bem {

std::vector<hmatrix::Point> centroids_of(std::span<const Panel> panels) {
  std::vector<hmatrix::Point> centroids(panels.size());
  std::ranges::transform(panels, centroids.begin(), point_of, &Panel::centroid);
  return centroids;
}

std::vector<hmatrix::Box> boxes_of(std::span<const Panel> panels) {
  std::vector<hmatrix::Box> boxes;
  boxes.reserve(panels.size());
  for (const Panel& panel : panels) {
    hmatrix::Box& box =
        boxes.emplace_back(hmatrix::Box{point_of(panel.centroid), point_of(panel.centroid)});
    for (const Vector spoke : panel.spokes)
      box.take_in({point_of(panel.centroid + spoke), point_of(panel.centroid + spoke)});
  }
  return boxes;
}

Panels::Panels(const Mesh& mesh, std::optional<double> ground_z) {
  hmatrix::Box box{mesh.vertices.front(), mesh.vertices.front()};
  for (const auto& vertex : mesh.vertices) box.take_in({vertex, vertex});
  centre_ = (vector_of(box.low) + vector_of(box.high)) * 0.5;
  unit_ = std::ldexp(1.0, ops::exponent_of(box.diameter()));
  if (ground_z) ground_z_ = place_of({0, 0, *ground_z}).z;
  panels_.reserve(mesh.triangles.size());
  for (const auto [a, b, c] : mesh.triangles)
    panels_.push_back(Panel::with_corners(place_of(mesh.vertices[a]), place_of(mesh.vertices[b]),
                                          place_of(mesh.vertices[c])));
}

bool Panels::is_shielded(Vector place) const {
  return ground_z_ && (*ground_z_ < 0 ? place.z < *ground_z_ : place.z > *ground_z_);
}

hmatrix::Source Panels::source(std::span<const Vector> targets, bool of_field,
                               double tolerance) const {
  // A rule of degree p is off by well under (radius / distance)^(p + 1). The step from one rule to
  // the next must be far under the tolerance, or the blocks that it runs through lose their low
  // rank.
  const double allowed = tolerance / (of_field || ground_z_ ? 100 : 10);
  const Influence on_host{panels_.data(),
                          targets.data(),
                          of_field,
                          ground_z_.has_value(),
                          ground_z_.value_or(0),
                          std::max(std::pow(allowed, -2.0 / 6), 4.0),
                          std::pow(allowed, -2.0 / 3),
                          16 * ops::Limits<double>::kRoundoff * (1 + centre_.length() / unit_)};
  const auto on = [on_host, targets, this](Device& device) -> hmatrix::Fill {
    if (device.place().on_host())
      return [on_host](const EntryRequests& requests) { fill_on_cpu(on_host, requests); };
    const std::shared_ptr<std::byte> panels =
        blocks::upload(device, std::as_bytes(std::span(panels_)));
    const std::shared_ptr<std::byte> places = blocks::upload(device, std::as_bytes(targets));
    return [=](const EntryRequests& requests) {
      Influence on_card = on_host;
      on_card.panels = reinterpret_cast<const Panel*>(panels.get());
      on_card.targets = reinterpret_cast<const Vector*>(places.get());
      fill_on_gpu(on_card, requests);
    };
  };
  // The closed form loses digits with the distance, most of all for a sliver.
  constexpr double kNoise = 64 * ops::Limits<double>::kRoundoff;
  return {hmatrix::Source::Runs::anywhere, on, kNoise, true};
}

}  // namespace lapilli::bem
