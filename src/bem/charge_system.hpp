#pragma once

// The boundary integral equation of conductors and dielectrics, collocated at the cells' centroids.
//
// The sum of Green's identities for all regions, each times its permittivity, is
//
//   ε(x) φ(x) = Σ q ⟨1 / r⟩ + Σ Δε φ Ω / 4π
//
// over the conductors' cells with their free charges q, and the interfaces' cells with their
// potentials φ, jumps Δε and solid angles Ω. The fluxes through the interfaces have cancelled. It
// holds inside conductors too, so an interface may pass through one. A constant potential is exact,
// so a high permittivity does not magnify the mesh's error.
//
// The unknowns are the charges, and the moments Δε φ area / (4π kDipoleLength). Thus far entries do
// not depend on the cells' sizes. Permittivities are relative to the background's, and charges are
// in units of 4πε times Frame::unit().

#include "bem/influence_matrix.hpp"

namespace lapilli::bem {

/// The problem's data that stays the same on every mesh of one call.
struct BemProblem {
  Context& context;
  Collective& ranks;
  const Boundary& boundary;
  Frame frame;
};

/// The collocation system on one mesh. A table of `potentials` has a row for each conductor, and
/// any other a row for each cell. All have a column for each case, that is, each set of potentials.
class ChargeSystem {
 public:
  /// Builds the H-matrix. The cells must outlive this object.
  ChargeSystem(const BemProblem& electrodes, std::span<const mesh::Cell> cells, double tolerance);

  [[nodiscard]] Table solve(const Table& potentials);
  /// Solves the transposed (adjoint) system. Its solution is the total charge, free and bound, that
  /// has those mean potentials and conserves the flux through each cell. The error estimates use it
  /// to weight the residuals.
  [[nodiscard]] Table solve_transposed(const Table& potentials);

  [[nodiscard]] Table residuals(const Table& potentials, const Table& x) const;
  /// Like residuals(), but evaluated at the centroids of the quarters of `cells`.
  [[nodiscard]] Table residuals_within(std::span<const Index> cells, const Table& potentials,
                                       const Table& x) const;

  [[nodiscard]] const Layers& layers() const { return layers_; }
  [[nodiscard]] Bytes matrix_bytes() const { return matrix_bytes_; }

  /// The largest iteration count and final residual of any solve so far.
  Index iterations = 0;
  double residual = 0;

 private:
  /// The permittivity at each point. On an interface it is the mean of the two sides' values.
  [[nodiscard]] std::vector<double> permittivities_at(std::span<const Vector> places) const;
  [[nodiscard]] HMatrix<double> build() const;
  [[nodiscard]] Table right_hand_side(const Table& potentials, bool transposed) const;
  [[nodiscard]] Table run_gmres(const Table& b, bool transposed);

  const BemProblem& electrodes_;
  std::span<const mesh::Cell> cells_;
  double tolerance_;
  Layers layers_;
  std::vector<double> permittivities_;
  /// The H-matrix's first device, which holds the Krylov vectors.
  mutable const Device* device_ = nullptr;
  HMatrix<double> matrix_;
  Bytes matrix_bytes_;
};

/// The dipole moment, which is the unknown, of an interface cell whose potential is 1.
double moment_of(const Boundary& boundary, const mesh::Cell& cell, double area);
/// A column with moment_of() for each of the cells, from which `layers` was made.
Table unit_moments(const Boundary& boundary, std::span<const mesh::Cell> cells,
                   const Layers& layers);

}  // namespace lapilli::bem
