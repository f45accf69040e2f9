#pragma once

// The routines of lapilli/linalg.hpp, with explicit outputs and a stream-ordered form. The public
// routines on tensors and on views are wrappers of these. A comment gives the order of the outputs.
// Those of eigh and eigvalsh are in eigenproblem.hpp.

#include "lapilli/linalg.hpp"
#include "tensor/invocation.hpp"

namespace lapilli::tensor {

template <Scalar T>
Tensor<T> cholesky(const Invocation& call, const TensorView<T>& a,
                   Triangle triangle = Triangle::lower);
template <Scalar T>
Tensor<T> cholesky_solve(const Invocation& call, const TensorView<T>& factor,
                         const TensorView<T>& b, Triangle triangle = Triangle::lower);
template <Scalar T>
Tensor<T> cholesky_inverse(const Invocation& call, const TensorView<T>& factor,
                           Triangle triangle = Triangle::lower);
/// LU, pivots
template <Scalar T>
LuResult<T> lu_factor(const Invocation& call, const TensorView<T>& a);
template <Scalar T>
Tensor<T> lu_solve(const Invocation& call, const TensorView<T>& lu, const TensorView<Index>& pivots,
                   const TensorView<T>& b, Transpose transpose = Transpose::none);
template <Scalar T>
Tensor<T> solve_triangular(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b,
                           const TriangularOptions& options = {});
template <Scalar T>
Tensor<T> solve(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b,
                const SolveOptions& options = {});
template <Scalar T>
Tensor<T> inv(const Invocation& call, const TensorView<T>& a, const SolveOptions& options = {});
template <Scalar T>
Tensor<T> det(const Invocation& call, const TensorView<T>& a);
/// sign, logarithm
template <Scalar T>
SlogdetResult<T> slogdet(const Invocation& call, const TensorView<T>& a);
/// Q, R; or R; or h, τ
template <Scalar T>
QrResult<T> qr(const Invocation& call, const TensorView<T>& a, QrMode mode = QrMode::reduced);
/// x, residuals, rank, singular values
template <Scalar T>
LstsqResult<T> lstsq(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b,
                     const LstsqOptions& options = {});
/// U, s, Vh
template <Scalar T>
SvdResult<T> svd(const Invocation& call, const TensorView<T>& a, const SvdOptions& options = {});
template <Scalar T>
Tensor<RealOf<T>> svdvals(const Invocation& call, const TensorView<T>& a,
                          const SvdOptions& options = {});
template <Scalar T>
Tensor<T> pinv(const Invocation& call, const TensorView<T>& a, const PinvOptions& options = {});
template <Scalar T>
Tensor<RealOf<T>> cond(const Invocation& call, const TensorView<T>& a, Norm norm = Norm::two);
template <Scalar T>
Tensor<Index> matrix_rank(const Invocation& call, const TensorView<T>& a,
                          const MatrixRankOptions& options = {});
/// d, e, Q
template <Scalar T>
TridiagonalResult<T> tridiagonalize(const Invocation& call, const TensorView<T>& a,
                                    const TridiagonalOptions& options = {});
/// d, e, τ, the packed matrix
template <Scalar T>
HetrdResult<T> hetrd(const Invocation& call, const TensorView<T>& a,
                     Triangle triangle = Triangle::lower);
/// values, vectors
template <RealScalar R>
EighResult<R> eigh_tridiagonal(const Invocation& call, const TensorView<R>& d,
                               const TensorView<R>& e, const Subset& subset = {});
template <RealScalar R>
Tensor<R> eigvalsh_tridiagonal(const Invocation& call, const TensorView<R>& d,
                               const TensorView<R>& e, const Subset& subset = {});
/// values, vectors
template <Scalar T>
EigResult<T> eig(const Invocation& call, const TensorView<T>& a);
template <Scalar T>
Tensor<ComplexOf<T>> eigvals(const Invocation& call, const TensorView<T>& a);

/// solve() and inv() with SolveOptions::positive.
template <Scalar T>
Tensor<T> solve_positive(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b);
template <Scalar T>
Tensor<T> invert_positive(const Invocation& call, const TensorView<T>& a);

}  // namespace lapilli::tensor
