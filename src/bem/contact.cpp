#include <fmt/core.h>

#include "bem/panels.hpp"
#include "lapilli/error.hpp"

namespace lapilli::bem {
namespace {

/// Surfaces that were one in a CAD program are this far apart, in their coordinates, once a file
/// has rounded those to floats.
constexpr double kFileRounding = 0x1p-23;

/// Whether the first's centroid lies well inside the second, and their planes are nearly one.
bool lies_on(const Panel& panel, const Panel& other, double gap) {
  const auto normal_of = [](const Panel& p) {
    const Vector normal = cross(p.spokes[1] - p.spokes[0], p.spokes[2] - p.spokes[0]);
    return normal * (1 / normal.length());
  };
  const Vector normal = normal_of(other);
  const Vector offset = panel.centroid - other.centroid;
  if (std::abs(dot(offset, normal)) > gap || std::abs(dot(normal, normal_of(panel))) < 0.999)
    return false;
  for (int k = 0; k < 3; ++k) {
    const Vector edge = other.spokes[(k + 1) % 3] - other.spokes[k];
    if (dot(cross(edge, offset - other.spokes[k]), normal) < -1e-12 * dot(edge, edge)) return false;
  }
  return true;
}

void require_no_overlap(const Mesh& mesh) {
  std::vector<Panel> panels;
  panels.reserve(mesh.triangles.size());
  for (Index number = 0; number < std::ssize(mesh.triangles); ++number)
    panels.push_back(panel_of(mesh, number));
  const hmatrix::ClusterTree tree(centroids_of(panels), 8, boxes_of(panels));
  // The one group of each cluster, or -1.
  std::vector<Index> groups(tree.clusters().size());
  for (Index number = std::ssize(groups) - 1; number >= 0; --number) {
    const auto& [points, box, children, support] = tree.clusters()[number];
    Index& group = groups[number] = mesh.groups[tree.order()[points.begin]];
    for (Index i = points.begin; children == 0 && i < points.end; ++i)
      group = mesh.groups[tree.order()[i]] == group ? group : -1;
    if (children != 0 && (groups[children] != group || groups[children + 1] != group)) group = -1;
  }

  std::vector<Index> pending;
  for (const Index triangle : tree.order()) {
    const Panel& panel = panels[triangle];
    const hmatrix::Point centroid = point_of(panel.centroid);
    // A true gap may be narrower than that, between panels that are small beside their coordinates.
    const double radius = std::sqrt(panel.squared_radius);
    const double gap = std::min(kFileRounding * (panel.centroid.length() + radius), 1e-5 * radius);
    for (pending = {0}; !pending.empty();) {
      const Index number = pending.back();
      pending.pop_back();
      const auto& [points, box, children, support] = tree.clusters()[number];
      if (groups[number] == mesh.groups[triangle] ||
          support.distance_to({centroid, centroid}) > gap)
        continue;
      if (children != 0) pending.insert(pending.end(), {children, children + 1});
      for (Index i = points.begin; children == 0 && i < points.end; ++i) {
        const Index other = tree.order()[i];
        if (mesh.groups[other] != mesh.groups[triangle] && lies_on(panel, panels[other], gap))
          refuse_shared_surface(mesh, triangle, other);
      }
    }
  }
}

void require_one_side(const Mesh& mesh, double ground_z) {
  const auto height_of = [&](Index triangle, int corner) {
    return mesh.vertices[mesh.triangles[triangle].at(corner)][2] - ground_z;
  };
  const bool above = height_of(0, 0) > 0;
  for (Index triangle = 0; triangle < std::ssize(mesh.triangles); ++triangle) {
    for (int corner = 0; corner < 3; ++corner) {
      const double height = height_of(triangle, corner);
      if (above ? height > 0 : height < 0) continue;
      const auto [x, y, z] = mesh.vertices[mesh.triangles[triangle].at(corner)];
      throw InvalidArgument(
          fmt::format("conductor '{}' {} the ground plane z = {:g} m, at ({:g}, {:g}, {:g}) m: all "
                      "must lie on one side of it",
                      mesh.names[mesh.groups[triangle]],
                      height == 0 ? "touches or crosses" : "crosses", ground_z, x, y, z));
    }
  }
}

}  // namespace

void refuse_shared_surface(const Mesh& mesh, Index triangle, Index other) {
  const auto [x, y, z] = panel_of(mesh, triangle).centroid;
  throw InvalidArgument(
      fmt::format("conductors '{}' and '{}' share the surface at ({:g}, {:g}, {:g}) m",
                  mesh.names[mesh.groups[triangle]], mesh.names[mesh.groups[other]], x, y, z));
}

void require_apart(const Mesh& mesh, std::optional<double> ground_z) {
  if (ground_z) require_one_side(mesh, *ground_z);
  if (mesh.names.size() > 1) require_no_overlap(mesh);
}

}  // namespace lapilli::bem
