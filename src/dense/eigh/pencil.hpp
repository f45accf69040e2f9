#pragma once

// The generalized Hermitian eigenproblem with a positive definite B = L Lᴴ, as in LAPACK's hegvd:
// reduce it to a standard problem C y = λ y (hegst), and transform that one's eigenvectors back.

#include "dense/blas/scaling.hpp"

namespace lapilli::dense {

/// The values are LAPACK's `itype`.
enum class PencilType : std::uint8_t {
  /// A x = λ B x, with C = L⁻¹ A L⁻ᴴ and x = L⁻ᴴ y
  usual = 1,
  /// A B x = λ x, with C = Lᴴ A L and x = L⁻ᴴ y
  a_times_b,
  /// B A x = λ x, with C = Lᴴ A L and x = L y
  b_times_a,
};

template <Scalar T>
struct Pencil {
  PencilType type;
  /// Column-major, with zeros above the diagonal, and with a member for each of A's.
  MatrixBatch<const T> l;

  /// Replaces the lower triangles of A with those of C divided by 2 to the returned powers, which
  /// are in the workspace.
  Exponents reduce(Worker& w, MatrixBatch<T> a, bool needs_scaling) const;
  void back_transform(Worker& w, MatrixBatch<T> vectors) const;
};

}  // namespace lapilli::dense
