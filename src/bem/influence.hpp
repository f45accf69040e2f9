#pragma once

#include <cstdint>

#include "bem/panel_integrals.hpp"

namespace lapilli::bem {

/// The quantity that an influence matrix evaluates at its target points.
enum class Quantity : std::uint8_t {
  /// The potential of a unit charge on each cell.
  potential,
  /// The field of a unit charge on each cell, in three rows for each target.
  field,
  /// The potential of a unit charge on a conductor's cell, and of a double layer on an interface's.
  mixed_potential,
  /// The field of mixed_potential's layers, in three rows per target. See InterfaceField.
  mixed_field,
};

constexpr bool is_field(Quantity quantity) {
  return quantity == Quantity::field || quantity == Quantity::mixed_field;
}
constexpr bool has_double_layers(Quantity quantity) {
  return quantity == Quantity::mixed_potential || quantity == Quantity::mixed_field;
}

/// A double layer's entry is this length times the solid angle of its cell, seen from behind, over
/// the cell's area. The factor makes single- and double-layer entries comparable at mid range.
inline constexpr double kDipoleLength = 1.0 / 16;

/// A cell, or one of the two triangles of a quadrilateral.
struct SourcePanel {
  Panel panel;
  /// The panel's fraction of the cell's area.
  double share;
  /// The number of the cell's second triangle, or 0.
  std::int32_t next;
  bool is_interface;
};

/// The entries of a matrix with a column for each cell.
struct Influence {
  /// The first triangle of every cell, followed by the quadrilaterals' second triangles.
  const SourcePanel* panels;
  const Vector* targets;
  /// For mixed_field, each target's InterfaceField::Nearest::core_radius.
  const double* core_radii;
  Quantity quantity;
  /// With a ground plane, each panel has a mirror image of opposite sign (the method of images).
  bool is_grounded;
  double ground_z;
  /// The squared distances, in panel radii, beyond which each quadrature rule is accurate enough.
  double degree_5_squared_distance;
  double degree_2_squared_distance;
  /// A target within this height of a panel's plane is coplanar with it, up to rounding.
  double coplanar_tolerance;

  template <Quantity kQuantity>
  [[nodiscard]] LAPILLI_PORTABLE double entry(Index row, Index col) const {
    const Vector target = targets[is_field(kQuantity) ? row / 3 : row];
    const double core_radius = kQuantity == Quantity::mixed_field ? core_radii[row / 3] : 0;
    double sum = 0;
    for (Index at = col;;) {
      const SourcePanel source = panels[at];
      sum += source.share *
             of_panel<kQuantity>(source, target, core_radius, static_cast<int>(row % 3));
      if (source.next == 0) return sum;
      at = source.next;
    }
  }

 private:
  template <Quantity kQuantity>
  [[nodiscard]] LAPILLI_PORTABLE double of_panel(const SourcePanel& source, Vector target,
                                                 double core_radius, int axis) const {
    const Panel& panel = source.panel;
    const bool is_double_layer = has_double_layers(kQuantity) && source.is_interface;
    const Vector normal = is_double_layer ? panel.normal() : Vector{};
    const Vector offset = target - panel.centroid;
    // The image is further off, but uses the same rule so that the quadrature errors cancel as much
    // as the two terms do.
    const double squared_distance = dot(offset, offset);
    double sum = 0;
    for (int image = 0; image <= (is_grounded ? 1 : 0); ++image) {
      const Vector from{
          offset.x, offset.y,
          image == 0 ? offset.z : (ground_z - target.z) + (ground_z - panel.centroid.z)};
      const double sign = image == 0 ? 1 : -1;
      const auto component = [&](Vector field) {
        return axis == 2 ? field.z : sign * (axis == 0 ? field.x : field.y);
      };
      if (is_double_layer && is_field(kQuantity)) {
        sum -= kDipoleLength * component(dipole_field(panel, from, core_radius));
        continue;
      }
      if (is_double_layer && std::abs(dot(from, normal)) <= coplanar_tolerance) continue;
      const auto [potential, field] =
          squared_distance < degree_5_squared_distance * panel.squared_radius
              ? integrate_exactly(panel, from, coplanar_tolerance)
              : integrate_by_quadrature(
                    panel, from,
                    squared_distance < degree_2_squared_distance * panel.squared_radius);
      if constexpr (is_field(kQuantity)) {
        sum += component(field);
      } else {
        sum += sign * (is_double_layer ? -kDipoleLength * dot(field, normal) : potential);
      }
    }
    return sum;
  }
};

/// Calls `visit` with the quantity as a template argument.
template <class Visit>
void with_quantity(Quantity quantity, const Visit& visit) {
  if (quantity == Quantity::potential) return visit.template operator()<Quantity::potential>();
  if (quantity == Quantity::field) return visit.template operator()<Quantity::field>();
  if (quantity == Quantity::mixed_field) return visit.template operator()<Quantity::mixed_field>();
  visit.template operator()<Quantity::mixed_potential>();
}

}  // namespace lapilli::bem
