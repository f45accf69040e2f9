#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Solves A X = B in double precision by LU in the single-precision type T, under fast math.
/// Returns false if A is too ill-conditioned for that. B is destroyed.
template <Scalar T>
[[nodiscard]] bool try_solve_by_refined_lu(Worker& w, MatrixBatch<const Wide<T>> a,
                                           MatrixBatch<Wide<T>> b, MatrixBatch<Wide<T>> x);

}  // namespace lapilli::dense
