#pragma once

#include "core/scalar.hpp"

namespace lapilli {

/// LAPACK's geev on column-major host arrays, for left eigenvectors, which neither cuSOLVER nor our
/// own kernels give. `right` may have no columns. Returns whether it converged.
template <Scalar T>
bool find_left_vectors(MatrixView<T> a, std::complex<Real<T>>* values, MatrixView<T> left,
                       MatrixView<T> right);

}  // namespace lapilli
