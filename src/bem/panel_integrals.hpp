#pragma once

// The potential and the field of a unit charge spread evenly over a triangle of area A, without the
// factor 1 / 4πε₀. A point is given by its offset from the centroid. The closed form is
//
//   φ = (1 / A) ∫ dS / r = (Σ dₖ ∫ₖ dl / r - |h| Ω) / A
//
// where the sum is over the edges, dₖ is the point's depth inside edge k, h its height above the
// plane, and Ω the solid angle. Far away, Ω comes from Van Oosterom and Strackee's formula (1983).

#include "mesh/panel.hpp"

namespace lapilli::bem {

using mesh::Panel;
using mesh::Vector;

struct PotentialAndField {
  double potential = 0;
  Vector field{};
};

LAPILLI_PORTABLE double reciprocal_root(double x) {
#ifdef __CUDACC__
  return rsqrt(x);
#else
  return 1 / std::sqrt(x);
#endif
}

/// Integrates in closed form. Within `coplanar_tolerance` of the panel's plane the field is the
/// mean of the two sides' values. On an edge it is large but finite.
LAPILLI_PORTABLE PotentialAndField integrate_exactly(const Panel& panel, Vector offset,
                                                     double coplanar_tolerance = 0) {
  const auto& corner_offsets = panel.corner_offsets;
  constexpr double kRounding = 4 * ops::Limits<double>::kRoundoff;
  const double twice_area =
      cross(corner_offsets[1] - corner_offsets[0], corner_offsets[2] - corner_offsets[0]).length();
  const Vector normal = panel.normal();
  const double height = dot(offset, normal);
  const bool is_close = dot(offset, offset) < 4 * panel.squared_radius;
  const Vector corners[] = {corner_offsets[0] - offset, corner_offsets[1] - offset,
                            corner_offsets[2] - offset};
  const double distances[] = {corners[0].length(), corners[1].length(), corners[2].length()};

  PotentialAndField sum;
  double angle = 0;
  double far_angle_denominator = distances[0] * distances[1] * distances[2];
  LAPILLI_UNROLL_ALL
  for (int k = 0; k < 3; ++k) {
    const int next = (k + 1) % 3;
    const double length = (corner_offsets[next] - corner_offsets[k]).length();
    const Vector along = (corner_offsets[next] - corner_offsets[k]) * (1 / length);
    const Vector outward = cross(along, normal);
    const double inside = dot(corners[k], outward);
    const double start = dot(corners[k], along);
    const double end = start + length;
    const double squared_gap = inside * inside + height * height + ops::square(kRounding * length);
    // The distances to the edge's two ends minus its length, computed without cancellation.
    const double detour =
        (end > 0 ? squared_gap / (distances[next] + end) : distances[next] - end) +
        (start < 0 ? squared_gap / (distances[k] - start) : distances[k] + start);
    const double line_integral =
        std::log1p(2 * length / ops::max(detour, kRounding * kRounding * length));
    sum.potential += inside * line_integral;
    sum.field = sum.field + outward * line_integral;
    // The near and the far formula for the solid angle each lose digits in the other's range.
    far_angle_denominator += dot(corners[k], corners[next]) * distances[(k + 2) % 3];
    if (is_close && height != 0) {
      angle += std::atan(inside * end / (squared_gap + std::abs(height) * distances[next])) -
               std::atan(inside * start / (squared_gap + std::abs(height) * distances[k]));
    }
  }
  if (!is_close) angle = 2 * std::atan2(twice_area * std::abs(height), far_angle_denominator);
  sum.potential -= std::abs(height) * angle;
  if (std::abs(height) > coplanar_tolerance || !is_close)
    sum.field = sum.field + normal * std::copysign(angle, height);
  return {sum.potential * 2 / twice_area, sum.field * (2 / twice_area)};
}

/// ∫ I dl × (x - y) / r³ along an edge.
struct LineCurrentField {
  /// For I = 1.
  Vector uniform;
  /// For an I that rises linearly from 0 at the edge's start to 1 at its end.
  Vector ramp;
};

/// The field of a current along edge k (Biot-Savart), without its part within `core_radius` of the
/// point. With no core it is infinite on the edge.
LAPILLI_PORTABLE LineCurrentField line_current_field(const Panel& panel, int k, Vector offset,
                                                     double core_radius) {
  const Vector corner = panel.corner_offsets[k] - offset;
  const Vector edge = panel.corner_offsets[(k + 1) % 3] - panel.corner_offsets[k];
  const double length = edge.length();
  const Vector around = cross(corner, edge) * (1 / length);
  const double squared_gap = dot(around, around);
  const double start = dot(corner, edge) / length;
  const double cut = std::sqrt(ops::max(core_radius * core_radius - squared_gap, 0.0));
  double uniform = 0;
  double moment = 0;
  // The two sides of the point's foot are integrated apart, which avoids cancellation.
  for (int side = -1; side <= 1; side += 2) {
    const double from = ops::max(side > 0 ? start : -(start + length), cut);
    const double to = side > 0 ? start + length : -start;
    if (to <= from) continue;
    const double near = std::sqrt(squared_gap + from * from);
    const double far = std::sqrt(squared_gap + to * to);
    const double common = (to - from) * (to + from) / (near * far);
    uniform += common / (to * near + from * far);
    moment += side * common / (near + far);
  }
  return {around * uniform, around * ((moment - start * uniform) / length)};
}

/// The field of a unit dipole moment along the normal, spread evenly over the panel. It is that
/// of a current around the edges.
LAPILLI_PORTABLE Vector dipole_field(const Panel& panel, Vector offset, double core_radius) {
  const auto& corner_offsets = panel.corner_offsets;
  Vector sum;
  LAPILLI_UNROLL_ALL
  for (int k = 0; k < 3; ++k) sum = sum + line_current_field(panel, k, offset, core_radius).uniform;
  return sum *
         (2 / cross(corner_offsets[1] - corner_offsets[0], corner_offsets[2] - corner_offsets[0])
                  .length());
}

/// Integrates by a symmetric rule with 3 points (degree 2) or 7 points (degree 5).
LAPILLI_PORTABLE PotentialAndField integrate_by_quadrature(const Panel& panel, Vector offset,
                                                           bool of_degree_5) {
  PotentialAndField sum;
  const auto add = [&](Vector from, double weight) {
    const double reciprocal = reciprocal_root(dot(offset - from, offset - from));
    sum.potential += weight * reciprocal;
    sum.field = sum.field + (offset - from) * (weight * reciprocal * reciprocal * reciprocal);
  };
  constexpr double kRoot = 3.872983346207417;  // of 15
  if (of_degree_5) add({}, 9.0 / 40);
  LAPILLI_UNROLL_ALL
  for (const Vector spoke : panel.corner_offsets) {
    if (of_degree_5) {
      add(spoke * ((1 + kRoot) / 7), (155 - kRoot) / 1200);
      add(spoke * ((1 - kRoot) / 7), (155 + kRoot) / 1200);
    } else {
      add(spoke * 0.5, 1.0 / 3);
    }
  }
  return sum;
}

}  // namespace lapilli::bem
