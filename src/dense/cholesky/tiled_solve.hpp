#pragma once

#include "dense/blas/blas.hpp"
#include "lapilli/linalg.hpp"
#include "runtime/call.hpp"

namespace lapilli::dense {

/// Replaces `b` with the solution of op(A) X = B, streaming a triangular A as cholesky_solve
/// streams its factor. Throws Singular or NonFinite.
template <Scalar T>
void solve_triangular_by_tiles(Context& context, ConstView<T> a, MatrixView<T> b,
                               const TriangularOptions& options, bool may_be_subnormal);

/// Blas::trsm on a call's devices, for arrays in `place`. Like BLAS, it reports no failure.
template <Scalar T>
void solve_triangular_by_tiles(const Call& call, Place place, const Triangular<T>& a,
                               MatrixView<T> b);

}  // namespace lapilli::dense
