#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Replaces the factors L and U of one matrix with U⁻¹ L⁻¹, on the worker's group. Unlike solving
/// for the identity, it needs no second matrix.
template <Scalar T>
void invert_factors_in_place(Worker& w, MatrixBatch<T> lu);

}  // namespace lapilli::dense
