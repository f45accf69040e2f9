#pragma once

#include "hmatrix/hierarchy.hpp"

namespace lapilli::hmatrix {

/// Implements HMatrix::logdet for a matrix of T. The call is collective.
template <Scalar T>
LogDeterminant<Complex128> log_determinant(Hierarchy& matrix);

}  // namespace lapilli::hmatrix
