#pragma once

#include "lapilli/hmatrix.hpp"

namespace lapilli::hmatrix {

/// Implements HMatrix::solve, for the matrix or its adjoint. B is T, or the complex type of its
/// precision. The call is collective.
template <Scalar T, Scalar B>
KrylovResult<B> solve(const HMatrix<T>& a, const TensorView<B>& b, const KrylovOptions<B>& options,
                      Preconditioning preconditioning, bool adjoint = false);

}  // namespace lapilli::hmatrix
