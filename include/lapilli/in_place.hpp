#pragma once

// The routines of linalg.hpp for one matrix, with results in memory that the caller provides. Every
// view and span may be in host or GPU memory, and no two may overlap. A matrix `a` that does not
// receive a result is used as workspace. After a LinAlgError, all that is not const is unspecified.

#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "lapilli/linalg.hpp"

namespace lapilli {

/// Replaces `a` with its factors. Returns the `info` of the first zero pivot, if there is one.
template <Scalar T>
LAPILLI_API std::optional<Index> lu_factor(Context& context, MatrixView<T> a,
                                           std::span<Index> pivots);

/// Replaces `b` with the solution.
template <Scalar T>
LAPILLI_API void lu_solve(Context& context, ConstView<T> lu, std::span<const Index> pivots,
                          MatrixView<T> b, Transpose transpose = Transpose::none);

/// Replaces `b` with the solution.
template <Scalar T>
LAPILLI_API void solve(Context& context, MatrixView<T> a, MatrixView<T> b,
                       const SolveOptions& options = {});

/// Replaces `b` with the solution.
template <Scalar T>
LAPILLI_API void solve_triangular(Context& context, ConstView<T> a, MatrixView<T> b,
                                  const TriangularOptions& options = {});

/// Replaces `a` with its inverse.
template <Scalar T>
LAPILLI_API void inv(Context& context, MatrixView<T> a, const SolveOptions& options = {});

/// Replaces a Cholesky factor with the whole inverse of its matrix.
template <Scalar T>
LAPILLI_API void cholesky_inverse(Context& context, MatrixView<T> factor,
                                  Triangle triangle = Triangle::lower);

template <Scalar T>
LAPILLI_API T det(Context& context, MatrixView<T> a);

/// The determinant's sign, and the logarithm of its absolute value.
template <Scalar T>
LAPILLI_API std::pair<T, RealOf<T>> slogdet(Context& context, MatrixView<T> a);

/// Replaces `a` with R and the reflectors, as LAPACK's geqrf does.
template <Scalar T>
LAPILLI_API void qr(Context& context, MatrixView<T> a, std::type_identity_t<std::span<T>> tau);

/// Writes the reduced or the complete factors, according to the shapes of `q` and `r`.
template <Scalar T>
LAPILLI_API void qr(Context& context, MatrixView<T> a, MatrixView<T> q, MatrixView<T> r);

/// Returns the rank.
template <Scalar T>
LAPILLI_API Index lstsq(Context& context, MatrixView<T> a, ConstView<T> b, MatrixView<T> x,
                        std::optional<double> rcond = {});

/// Writes the reduced or the full factors, according to the shapes of `u` and `vh`. With a subset,
/// the results must have its size.
template <Scalar T>
LAPILLI_API void svd(Context& context, MatrixView<T> a, MatrixView<T> u, std::span<RealOf<T>> s,
                     MatrixView<T> vh, const Subset& subset = {});

template <Scalar T>
LAPILLI_API void svdvals(Context& context, MatrixView<T> a, std::span<RealOf<T>> s,
                         const Subset& subset = {});

template <Scalar T>
LAPILLI_API void pinv(Context& context, MatrixView<T> a, MatrixView<T> result,
                      const PinvOptions& options = {});

/// Replaces `a` with its eigenvectors.
template <Scalar T>
LAPILLI_API void eigh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
                      Triangle triangle = Triangle::lower);

/// Computes a subset of the eigenpairs. The results must have the subset's size.
template <Scalar T>
LAPILLI_API void eigh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
                      MatrixView<T> eigenvectors, Triangle triangle = Triangle::lower,
                      const Subset& subset = {});

template <Scalar T>
LAPILLI_API void eigvalsh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
                          Triangle triangle = Triangle::lower, const Subset& subset = {});

/// Solves A v = w B v, and replaces `a` with the eigenvectors. `b` is used as workspace.
template <Scalar T>
LAPILLI_API void eigh(Context& context, MatrixView<T> a, MatrixView<T> b,
                      std::span<RealOf<T>> eigenvalues, Triangle triangle = Triangle::lower);

// The next four return the number of eigenvalues. The results must have a subset's size, or for an
// interval at least as many entries and columns as it has eigenvalues.

template <Scalar T>
LAPILLI_API Index eigh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
                       MatrixView<T> eigenvectors, const EighOptions& options);

template <Scalar T>
LAPILLI_API Index eigh(Context& context, MatrixView<T> a, MatrixView<T> b,
                       std::span<RealOf<T>> eigenvalues, MatrixView<T> eigenvectors,
                       const EighOptions& options = {});

template <Scalar T>
LAPILLI_API Index eigvalsh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
                           const EighOptions& options);

template <Scalar T>
LAPILLI_API Index eigvalsh(Context& context, MatrixView<T> a, MatrixView<T> b,
                           std::span<RealOf<T>> eigenvalues, const EighOptions& options = {});

/// With `calc_q`, replaces `a` with Q.
template <Scalar T>
LAPILLI_API void tridiagonalize(Context& context, MatrixView<T> a, std::span<RealOf<T>> d,
                                std::span<RealOf<T>> e, const TridiagonalOptions& options = {});

/// Replaces `triangle` as LAPACK's hetrd does, and leaves the other alone. To do so it holds a
/// second matrix on the host or GPU that holds `a`.
template <Scalar T>
LAPILLI_API void hetrd(Context& context, MatrixView<T> a, std::span<RealOf<T>> d,
                       std::span<RealOf<T>> e, std::type_identity_t<std::span<T>> tau,
                       Triangle triangle = Triangle::lower);

template <RealScalar R>
LAPILLI_API void eigh_tridiagonal(Context& context, std::type_identity_t<std::span<const R>> d,
                                  std::type_identity_t<std::span<const R>> e,
                                  std::type_identity_t<std::span<R>> eigenvalues,
                                  MatrixView<R> eigenvectors, const Subset& subset = {});

template <RealScalar R>
LAPILLI_API void eigvalsh_tridiagonal(Context& context, std::type_identity_t<std::span<const R>> d,
                                      std::type_identity_t<std::span<const R>> e,
                                      std::span<R> eigenvalues, const Subset& subset = {});

template <Scalar T>
LAPILLI_API void eig(Context& context, MatrixView<T> a, std::span<ComplexOf<T>> eigenvalues,
                     MatrixView<ComplexOf<T>> eigenvectors);

template <Scalar T>
LAPILLI_API void eigvals(Context& context, MatrixView<T> a, std::span<ComplexOf<T>> eigenvalues);

}  // namespace lapilli
