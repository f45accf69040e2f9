#pragma once

// The local part of the field of the interfaces' double layers.
//
// A double layer of density μ on a cell with the normal n has the field of a line current μ around
// its edges and a surface current ∇μ × n (Biot-Savart). The true μ is continuous, so the line
// currents of neighbours cancel. The solution's μ is constant on each cell, which gathers the whole
// current on the edges and spoils the field within about a cell's width of them. So the cells near
// a point get the linear μ that fits their neighbours by least squares, and the small line currents
// that remain are cut off within a core around the point, as in vortex methods.

#include <mutex>

#include "bem/layers.hpp"
#include "bem/table.hpp"

namespace lapilli::bem {

class InterfaceField {
 public:
  /// `potentials` has a row for each cell, and `unit_moments` is that of Solution::Direct. All
  /// three must outlive this object.
  InterfaceField(const Layers& layers, const Table& potentials, const Table& unit_moments);

  struct Nearest {
    Index cell;
    double distance;
    Vector normal;
    /// The point's signed distance from the cell's plane.
    double height;
    /// The radius within which line currents are cut off.
    double core_radius;
  };
  /// Absent if no interface cell is near the point for its size.
  [[nodiscard]] std::optional<Nearest> nearest_to(Vector point) const;

  /// What the gradients of the near cells add to Quantity::mixed_field, for each column of the
  /// potentials. Several threads may call this at once.
  [[nodiscard]] std::vector<Vector> correction_at(Vector point, double core_radius) const;

 private:
  /// Calls `visit(cell)` for the interface cells whose boxes are within `radius` of the point, or
  /// within `reach` times their own diameter.
  template <class Visit>
  void search(Vector point, double radius, double reach, const Visit& visit) const;
  [[nodiscard]] std::vector<Index> neighbours_of(Index cell) const;
  [[nodiscard]] const std::vector<Vector>& gradients_of(Index cell) const;
  void add_correction(Vector point, double core_radius, Vector signs,
                      std::vector<Vector>& sums) const;

  const Layers& layers_;
  const Table& potentials_;
  const Table& unit_moments_;
  std::vector<Box> boxes_;
  std::vector<Index> cells_;
  ClusterTree tree_;
  /// The largest diameter of a cell in each cluster.
  std::vector<double> diameters_;
  /// The tangential gradients of each cell's potentials, found when they are first needed.
  mutable std::vector<std::vector<Vector>> gradients_;
  mutable std::vector<std::once_flag> has_gradients_;
};

}  // namespace lapilli::bem
