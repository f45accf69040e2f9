#pragma once

#include "lapilli/linalg.hpp"

namespace lapilli::dense {

/// Replaces `b` with the solution of op(A) X = B, streaming a triangular A as cholesky_solve
/// streams its factor. Throws Singular or NonFinite.
template <Scalar T>
void solve_triangular_by_tiles(Context& context, ConstView<T> a, MatrixView<T> b,
                               const TriangularOptions& options, bool may_be_subnormal);

}  // namespace lapilli::dense
