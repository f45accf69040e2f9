#pragma once

#include "dense/blas/products.hpp"

namespace lapilli::dense {

/// P A = L U for one matrix in either layout, in place, on the worker's device or group.
template <Scalar T>
void factor_lu_by_tiles(Worker& w, MatrixBatch<T> a, MatrixBatch<Index> pivots,
                        Products<T> products);

}  // namespace lapilli::dense
