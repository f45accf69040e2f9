#pragma once

// Vectors on the matrix's first device, and the operators that a matrix A and its factors M make.
// The vectors are whole on every rank, and the Krylov methods' kernels keep them equal.

#include <map>

#include "hmatrix/factor/factorization.hpp"
#include "hmatrix/hierarchy.hpp"
#include "krylov/methods.hpp"

namespace lapilli::hmatrix {

/// A Gauss quadrature rule for a vector z: zᴴ f(Ã) z ≈ Σ weight f(node).
struct GaussRule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

template <Scalar T>
class Preconditioned {
 public:
  /// The slots that callers may use. lanczos() overwrites all of them.
  static constexpr Index kSlots = krylov::kCommonSlots + 2;
  /// The mean square of the entries of a probe.
  static constexpr double kProbeVariance = 1.0 / 3;

  /// Must run inside a collective call, with no Call open. The matrix has its factors.
  Preconditioned(Hierarchy& matrix, Collective& ranks, Index columns);

  [[nodiscard]] Strided vectors(Index slot) const;
  /// The slot's entries on the host, by columns.
  [[nodiscard]] std::vector<T> download(Index slot);
  /// Each column's product xᴴ y, and its norm.
  [[nodiscard]] std::vector<Complex128> dots(Index x, Index y);
  [[nodiscard]] std::vector<double> norms(Index slot);

  void multiply(Index from, Index to);
  void solve(Inverse inverse, Index from, Index to);
  /// Multiplies by Ã = C⁻¹ A C⁻ᴴ, where M = C Cᴴ.
  void multiply_by_split(Index from, Index to);

  /// Runs Lanczos's method on Ã, from random probes, as CG does to reach that residual. Returns the
  /// rule of each, or nothing if Ã is indefinite or converges slowly.
  std::optional<std::vector<GaussRule>> lanczos(double residual);

  Call call;
  krylov::Space space;

 private:
  Hierarchy& matrix_;
  Collective& ranks_;
  std::map<Inverse, Factorization::Solver> solvers_;
};

}  // namespace lapilli::hmatrix
