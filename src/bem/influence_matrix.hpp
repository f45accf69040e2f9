#pragma once

// H-matrices that map the sources on a boundary's cells to potentials or fields at target points.

#include <span>
#include <vector>

#include "bem/layers.hpp"
#include "hmatrix/assembly.hpp"
#include "lapilli/electrostatics.hpp"

namespace lapilli::bem {

struct InfluenceMatrix {
  const Layers& layers;
  std::span<const Vector> targets;
  Quantity quantity;
  double tolerance;
  /// Empty, or what to add to each diagonal entry.
  std::vector<Complex128> diagonal{};
  /// Influence::core_radii.
  std::span<const double> core_radii{};
};

hmatrix::Hierarchy compress(Context& context, Collective& ranks, const InfluenceMatrix& matrix);

/// The matrix times `strengths`.
Table influence_of(Context& context, Collective& ranks, const InfluenceMatrix& matrix,
                   const Table& strengths);

}  // namespace lapilli::bem
