#include "bem/interface_field.hpp"

#include "mesh/convex_hulls.hpp"

namespace lapilli::bem {
namespace {

/// A cell's gradient is a quadrupole, whose field is negligible beyond this many diameters.
constexpr double kReachInDiameters = 1.5;
constexpr double kCoreInWidths = 0.5;

std::vector<Index> interface_cells(const Layers& layers) {
  std::vector<Index> cells;
  for (Index i = 0; i < layers.size(); ++i) {
    if (layers.is_interface(i)) cells.push_back(i);
  }
  return cells;
}

ClusterTree tree_of(const Layers& layers, std::span<const Box> boxes,
                    std::span<const Index> cells) {
  std::vector<Point> centres;
  std::vector<Box> supports;
  for (const Index cell : cells) {
    centres.push_back(mesh::point_of(layers.centroids()[cell]));
    supports.push_back(boxes[cell]);
  }
  return {centres, 4, supports};
}

double distance_between(const Panel& panel, Vector point) {
  const Vector offset = point - panel.centroid;
  const Vector normal = panel.normal();
  bool is_over = true;
  double to_edges = std::numeric_limits<double>::infinity();
  for (int k = 0; k < 3; ++k) {
    const Vector a = panel.corner_offsets[k] - offset;
    const Vector b = panel.corner_offsets[(k + 1) % 3] - offset;
    is_over = is_over && dot(cross(a, b - a), normal) >= 0;
    to_edges = std::min(to_edges, mesh::nearest_on_segment(a, b).length());
  }
  return is_over ? std::abs(dot(offset, normal)) : to_edges;
}

/// The panel's least height.
double width_of(const Panel& panel) {
  const auto& [a, b, c] = panel.corner_offsets;
  return cross(b - a, c - a).length() /
         std::max({(b - a).length(), (c - b).length(), (a - c).length()});
}

}  // namespace

InterfaceField::InterfaceField(const Layers& layers, const Table& potentials,
                               const Table& unit_moments)
    : layers_(layers),
      potentials_(potentials),
      unit_moments_(unit_moments),
      boxes_(layers.boxes()),
      cells_(interface_cells(layers)),
      tree_(tree_of(layers, boxes_, cells_)),
      gradients_(layers.size()),
      has_gradients_(layers.size()) {
  for (const Cluster& cluster : tree_.clusters()) {
    double& diameter = diameters_.emplace_back(0);
    for (Index i = cluster.points.begin; i < cluster.points.end; ++i)
      diameter = std::max(diameter, boxes_[cells_[tree_.order()[i]]].diameter());
  }
}

template <class Visit>
void InterfaceField::search(Vector point, double radius, double reach, const Visit& visit) const {
  const Box at{mesh::point_of(point), mesh::point_of(point)};
  const auto is_near = [&](const Box& box, double diameter) {
    return box.distance_to(at) <= std::max(radius, reach * diameter);
  };
  tree_.search(
      [&](Index cluster) {
        return is_near(tree_.clusters()[cluster].support, diameters_[cluster]);
      },
      [&](Index i) {
        const Index cell = cells_[i];
        if (is_near(boxes_[cell], boxes_[cell].diameter())) visit(cell);
      });
}

std::optional<InterfaceField::Nearest> InterfaceField::nearest_to(Vector point) const {
  std::optional<Nearest> nearest;
  search(point, 0, kReachInDiameters, [&](Index cell) {
    layers_.for_each_panel(cell, [&](const Panel& panel, double /*area*/) {
      const double distance = distance_between(panel, point);
      if (nearest && nearest->distance <= distance) return;
      const Vector normal = panel.normal();
      nearest = Nearest{cell, distance, normal, dot(point - panel.centroid, normal),
                        kCoreInWidths * width_of(panel)};
    });
  });
  return nearest;
}

std::vector<Index> InterfaceField::neighbours_of(Index cell) const {
  // Cells need not conform, so neighbours are looked for at two points of each edge. On a curved
  // surface a hanging node leaves a gap.
  std::vector<Index> neighbours;
  layers_.for_each_panel(cell, [&](const Panel& panel, double /*area*/) {
    const double gap = width_of(panel) / 10;
    for (int k = 0; k < 6; ++k) {
      const Vector point = panel.centroid + panel.corner_offsets[k % 3] * 0.75 +
                           panel.corner_offsets[(k + 1 + k / 3) % 3] * 0.25;
      search(point, gap, 0, [&](Index other) {
        if (other == cell || std::ranges::count(neighbours, other) > 0) return;
        bool touches = false;
        layers_.for_each_panel(other, [&](const Panel& candidate, double /*area*/) {
          touches = touches || distance_between(candidate, point) <= gap;
        });
        if (touches) neighbours.push_back(other);
      });
    }
  });
  return neighbours;
}

const std::vector<Vector>& InterfaceField::gradients_of(Index cell) const {
  std::call_once(has_gradients_[cell], [&] {
    // The fit is in three dimensions, since neighbours may lie around an edge. The penalty on the
    // normal component decides it where they are coplanar.
    constexpr double kNormalPenalty = 0.01;
    constexpr double kRidge = 1e-9;
    std::array<Vector, 3> gram{{{kRidge, 0, 0}, {0, kRidge, 0}, {0, 0, kRidge}}};
    const auto add_row = [&](Vector row, double weight) {
      gram = {gram[0] + row * (weight * row.x), gram[1] + row * (weight * row.y),
              gram[2] + row * (weight * row.z)};
    };
    const Vector normal = layers_.normal_of(cell);
    add_row(normal, kNormalPenalty);
    std::vector<Vector> sums(potentials_.cols);
    for (const Index other : neighbours_of(cell)) {
      const Vector offset = layers_.centroids()[other] - layers_.centroids()[cell];
      // The area bounds the weight of a cell of another body that coincides with this one.
      const double weight = 1 / (dot(offset, offset) + 0.01 * layers_.areas()[cell]);
      add_row(offset, weight);
      for (Index j = 0; j < potentials_.cols; ++j)
        sums[j] = sums[j] + offset * (weight * (potentials_(other, j) - potentials_(cell, j)));
    }
    const std::array adjugate{cross(gram[1], gram[2]), cross(gram[2], gram[0]),
                              cross(gram[0], gram[1])};
    for (Vector& sum : sums) {
      sum = Vector{dot(adjugate[0], sum), dot(adjugate[1], sum), dot(adjugate[2], sum)} *
            (1 / dot(adjugate[0], gram[0]));
      sum = sum - normal * dot(sum, normal);
    }
    gradients_[cell] = std::move(sums);
  });
  return gradients_[cell];
}

void InterfaceField::add_correction(Vector point, double core_radius, Vector signs,
                                    std::vector<Vector>& sums) const {
  search(point, core_radius, kReachInDiameters, [&](Index cell) {
    const std::vector<Vector>& gradients = gradients_of(cell);
    const double density = -kDipoleLength * unit_moments_(cell, 0) / layers_.areas()[cell];
    layers_.for_each_panel(cell, [&](const Panel& panel, double area) {
      const Vector offset = point - panel.centroid;
      const Vector from_centroid = panel.centroid - layers_.centroids()[cell];
      const Vector normal = panel.normal();
      const Vector sheet = integrate_exactly(panel, offset).field * area;
      std::array<LineCurrentField, 3> lines;
      for (int k = 0; k < 3; ++k) lines.at(k) = line_current_field(panel, k, offset, core_radius);
      for (std::size_t j = 0; j < sums.size(); ++j) {
        Vector field = cross(cross(gradients[j], normal), sheet);
        for (int k = 0; k < 3; ++k) {
          const Vector start = panel.corner_offsets[k];
          const Vector edge = panel.corner_offsets[(k + 1) % 3] - start;
          field = field + lines.at(k).uniform * dot(gradients[j], from_centroid + start) +
                  lines.at(k).ramp * dot(gradients[j], edge);
        }
        sums[j] =
            sums[j] + Vector{signs.x * field.x, signs.y * field.y, signs.z * field.z} * density;
      }
    });
  });
}

std::vector<Vector> InterfaceField::correction_at(Vector point, double core_radius) const {
  std::vector<Vector> sums(potentials_.cols);
  add_correction(point, core_radius, {1, 1, 1}, sums);
  if (const std::optional<Vector> image = layers_.frame().image_of(point))
    add_correction(*image, core_radius, {-1, -1, 1}, sums);
  return sums;
}

}  // namespace lapilli::bem
