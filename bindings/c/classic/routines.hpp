#pragma once

// LAPACK's routines, where they differ from those of <lapilli/in_place.hpp> in their inputs or
// outputs. All views are column-major, and may be in host or GPU memory.

#include <span>

#include "lapilli/linalg.hpp"

namespace lapilli::classic {

/// Cholesky and LU drivers. Pivots count from 1. A zero on a factor's diagonal throws Singular.
template <Scalar T>
struct Systems {
  static void posv(Context& context, Triangle triangle, MatrixView<T> a, MatrixView<T> b);
  /// Inverts from the Cholesky factor in `triangle`, and leaves the other triangle unchanged.
  static void potri(Context& context, Triangle triangle, MatrixView<T> a);
  /// The factors are complete even if it throws Singular.
  static void getrf(Context& context, MatrixView<T> a, std::span<Index> pivots);
  static void gesv(Context& context, MatrixView<T> a, std::span<Index> pivots, MatrixView<T> b);
  /// getrs() and getri() take the 0-based pivots that read_pivots() returns.
  static void getrs(Context& context, Transpose transpose, MatrixView<const T> lu,
                    std::span<const Index> swaps, MatrixView<T> b);
  static void getri(Context& context, MatrixView<T> lu, std::span<const Index> swaps);
};

/// Copies 1-based pivots to the host and makes them 0-based. Empty if one is out of range.
std::optional<std::vector<Index>> read_pivots(Context& context, std::span<const Index> pivots);

template <Scalar T>
struct Householder {
  /// `b` has max(m, n) rows, for an m × n matrix `a`. Throws Singular.
  static void gels(Context& context, bool adjoint, MatrixView<T> a, MatrixView<T> b);
  static void ungqr(Context& context, MatrixView<T> a, std::span<const T> taus);
};

/// The minimum-norm least-squares solution. `b` has max(m, n) rows, and is written only on success.
/// Returns the rank.
template <Scalar T>
Index gelsd(Context& context, MatrixView<const T> a, MatrixView<T> b, std::span<RealOf<T>> values,
            double rcond);

/// Where a result of gesvd goes.
template <Scalar T>
struct SingularVectors {
  /// The output array, which is empty if the vectors are not wanted in one.
  MatrixView<T> to;
  bool replace_matrix = false;
};

template <Scalar T>
struct Spectra {
  /// Without `vectors`, `a` is left unchanged.
  static void heevd(Context& context, bool vectors, Triangle triangle, MatrixView<T> a,
                    std::span<RealOf<T>> values);
  /// Replaces `b` with its Cholesky factor, and with `vectors` replaces `a` with the eigenvectors.
  /// If B is not positive definite, the error's `info` is n plus that of the factorisation.
  static void hegvd(Context& context, Index itype, bool vectors, Triangle triangle, MatrixView<T> a,
                    MatrixView<T> b, std::span<RealOf<T>> values);
  /// The next two leave `a` unchanged, and return the number of eigenvalues. `vectors` has no rows
  /// if they are not wanted.
  static Index heevx(Context& context, MatrixView<const T> a, const EighOptions& options,
                     std::span<RealOf<T>> values, MatrixView<T> vectors);
  static Index hegvx(Context& context, Index itype, MatrixView<const T> a, MatrixView<T> b,
                     const EighOptions& options, std::span<RealOf<T>> values,
                     MatrixView<T> vectors);
  /// `imaginary_parts` is only for a real matrix, whose conjugate pairs of eigenvectors are stored
  /// as a real and an imaginary part. `left` or `right` is not computed if it has no columns.
  static void geev(Context& context, MatrixView<T> a, std::span<T> values,
                   std::span<T> imaginary_parts, MatrixView<T> left, MatrixView<T> right);
  static void gesvd(Context& context, MatrixView<T> a, std::span<RealOf<T>> values,
                    SingularVectors<T> u, SingularVectors<T> vh);
};

}  // namespace lapilli::classic
