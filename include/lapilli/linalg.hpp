#pragma once

// The routines of numpy.linalg on tensors. Batch axes broadcast, and a right-hand side with one
// axis is a vector. Results are placed on the GPU of the first argument that is on one, or else on
// the host. No input is changed unless it is overwritable().
//
// NaN or Inf in the part of an input that is read throws NonFinite, and so does a result that
// overflows. A LinAlgError's batch_index() counts the members of the batch in C order.

#include <optional>
#include <utility>
#include <vector>

#include "lapilli/context.hpp"
#include "lapilli/export.hpp"
#include "lapilli/tensor.hpp"

namespace lapilli {

/// The factor of A = L Lᴴ or Uᴴ U, with zeros in the other triangle. Only `triangle` is read. A
/// matrix may be larger than the devices. Throws NotPositiveDefinite.
template <Scalar T>
LAPILLI_API Tensor<T> cholesky(Context& context, const TensorView<T>& a,
                               Triangle triangle = Triangle::lower);

/// The solution of A X = B, from A's Cholesky factor. Throws Singular.
template <Scalar T>
LAPILLI_API Tensor<T> cholesky_solve(Context& context, const TensorView<T>& factor,
                                     const TensorView<T>& b, Triangle triangle = Triangle::lower);

/// The whole inverse of A, from its Cholesky factor. Throws Singular.
template <Scalar T>
LAPILLI_API Tensor<T> cholesky_inverse(Context& context, const TensorView<T>& factor,
                                       Triangle triangle = Triangle::lower);

/// The first zero on the diagonal of U.
struct ZeroPivot {
  /// Counting from 1, as LAPACK does.
  Index info = 0;
  std::optional<Index> batch_index{};
};

template <Scalar T>
struct LuResult {
  /// U, and below it L without its unit diagonal.
  Tensor<T> lu;
  /// Row i was swapped with row pivots[i], counting from 0.
  Tensor<Index> pivots;
  /// Set for a singular matrix, which is factored all the same.
  std::optional<ZeroPivot> zero_pivot{};
};

/// P A = L U with partial pivoting. A need not be square.
template <Scalar T>
LAPILLI_API LuResult<T> lu_factor(Context& context, const TensorView<T>& a);

/// Which form of A a system is in: A X = B, Aᵀ X = B or Aᴴ X = B.
enum class Transpose : std::uint8_t { none, transpose, adjoint };

/// The solution from lu_factor()'s result. Throws Singular.
template <Scalar T>
LAPILLI_API Tensor<T> lu_solve(Context& context, const TensorView<T>& lu,
                               const TensorView<Index>& pivots, const TensorView<T>& b,
                               Transpose transpose = Transpose::none);

struct TriangularOptions {
  /// The triangle that is read.
  Triangle triangle = Triangle::upper;
  Transpose transpose = Transpose::none;
  /// The diagonal is taken as ones, and is not read.
  bool unit_diagonal = false;
};

/// X with A X = B for a triangular A. Throws Singular if its diagonal has a zero.
template <Scalar T>
LAPILLI_API Tensor<T> solve_triangular(Context& context, const TensorView<T>& a,
                                       const TensorView<T>& b,
                                       const TriangularOptions& options = {});

struct SolveOptions {
  /// A is Hermitian positive definite: read its lower triangle, and use Cholesky in place of LU.
  bool positive = false;
};

/// The solution of A X = B. Throws NotPositiveDefinite, or Singular if A is singular to working
/// precision once its rows and columns are scaled.
template <Scalar T>
LAPILLI_API Tensor<T> solve(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                            const SolveOptions& options = {});

/// Throws as solve() does.
template <Scalar T>
LAPILLI_API Tensor<T> inv(Context& context, const TensorView<T>& a,
                          const SolveOptions& options = {});

/// Zero for a singular matrix. A determinant outside the type's range rounds to zero or infinity.
template <Scalar T>
LAPILLI_API Tensor<T> det(Context& context, const TensorView<T>& a);

template <Scalar T>
struct SlogdetResult {
  Tensor<T> sign;
  Tensor<RealOf<T>> logabsdet;
};

/// det = sign × exp(logabsdet). A singular matrix gives 0 and -∞.
template <Scalar T>
LAPILLI_API SlogdetResult<T> slogdet(Context& context, const TensorView<T>& a);

/// What qr() returns for an m × n matrix, with k = min(m, n).
enum class QrMode : std::uint8_t {
  /// `q` (m × k) and `r` (k × n).
  reduced,
  /// `q` (m × m) and `r` (m × n).
  complete,
  /// `r` (k × n).
  r,
  /// `h` (n × m), the transpose of what LAPACK's geqrf leaves, and its `tau` (k).
  raw,
};

template <Scalar T>
struct QrResult {
  Tensor<T> q{};
  Tensor<T> r{};
  Tensor<T> h{};
  Tensor<T> tau{};
};

template <Scalar T>
LAPILLI_API QrResult<T> qr(Context& context, const TensorView<T>& a, QrMode mode = QrMode::reduced);

struct LstsqOptions {
  /// Singular values up to rcond times the largest count as zero. The default is ε max(m, n); in
  /// single precision, ε min(max(m, n), 4 √max(m, n)). A negative value means ε / 2.
  std::optional<double> rcond{};
  bool singular_values = false;
};

template <Scalar T>
struct LstsqResult {
  /// The minimum-norm X that minimises ‖B - A X‖.
  Tensor<T> x;
  /// The squared norm of each column of B - A X.
  Tensor<RealOf<T>> residuals;
  Tensor<Index> rank;
  /// In descending order, if they were asked for.
  Tensor<RealOf<T>> singular_values{};
};

template <Scalar T>
LAPILLI_API LstsqResult<T> lstsq(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                                 const LstsqOptions& options = {});

/// Only values `first` to `second` - 1, counting from 0: eigenvalues from the smallest, and
/// singular values from the largest.
using Subset = std::optional<std::pair<Index, Index>>;

struct SvdOptions {
  /// Square `u` and `vh`. Otherwise they have only min(m, n) columns and rows.
  bool full_matrices = true;
  /// Read only the lower triangle.
  bool hermitian = false;
  /// With a subset, `u` and `vh` have only its vectors, whatever `full_matrices` is.
  Subset subset{};
};

template <Scalar T>
struct SvdResult {
  Tensor<T> u;
  /// In descending order.
  Tensor<RealOf<T>> s;
  Tensor<T> vh;
};

/// A = U diag(s) Vᴴ
template <Scalar T>
LAPILLI_API SvdResult<T> svd(Context& context, const TensorView<T>& a,
                             const SvdOptions& options = {});

template <Scalar T>
LAPILLI_API Tensor<RealOf<T>> svdvals(Context& context, const TensorView<T>& a,
                                      const SvdOptions& options = {});

struct PinvOptions {
  /// Singular values up to rcond times the largest count as zero. Give one value, or one for each
  /// member of the batch. The default is 1e-15; in single precision, that of lstsq().
  std::vector<double> rcond{};
  /// Read only the lower triangle.
  bool hermitian = false;
};

template <Scalar T>
LAPILLI_API Tensor<T> pinv(Context& context, const TensorView<T>& a,
                           const PinvOptions& options = {});

/// The norms of numpy.linalg.norm. `one` is the largest absolute sum of a column, `infinity` that
/// of a row, and `two` the largest singular value. Their `minus_` forms are the smallest.
enum class Norm : std::uint8_t {
  two,
  minus_two,
  one,
  minus_one,
  infinity,
  minus_infinity,
  frobenius,
  nuclear,
};

/// ‖A‖ ‖A⁻¹‖, which is huge or infinite for a singular matrix. A must be square, except in the
/// norms ±2, and not empty.
template <Scalar T>
LAPILLI_API Tensor<RealOf<T>> cond(Context& context, const TensorView<T>& a, Norm norm = Norm::two);

struct MatrixRankOptions {
  /// Singular values up to tol count as zero. Give one value, or one for each member of the batch.
  std::vector<double> tol{};
  /// In place of `tol`, and relative to the largest singular value. The default is ε max(m, n).
  std::vector<double> rtol{};
  /// Read only the lower triangle.
  bool hermitian = false;
};

/// A tensor with fewer than two axes has rank 1 unless it is zero, whatever the options.
template <Scalar T>
LAPILLI_API Tensor<Index> matrix_rank(Context& context, const TensorView<T>& a,
                                      const MatrixRankOptions& options = {});

/// Only the eigenvalues w with `first` < w ≤ `second`.
using Interval = std::optional<std::pair<double, double>>;

struct EighOptions {
  /// The triangle that is read. The imaginary parts of the diagonal are taken as zero.
  Triangle triangle = Triangle::lower;
  Subset subset{};
  /// In place of `subset`, and only for one matrix.
  Interval interval{};
};

template <Scalar T>
struct EighResult {
  /// In ascending order.
  Tensor<RealOf<T>> eigenvalues;
  /// Orthonormal columns.
  Tensor<T> eigenvectors;
};

template <Scalar T>
LAPILLI_API EighResult<T> eigh(Context& context, const TensorView<T>& a,
                               const EighOptions& options = {});

template <Scalar T>
LAPILLI_API Tensor<RealOf<T>> eigvalsh(Context& context, const TensorView<T>& a,
                                       const EighOptions& options = {});

/// The generalized problem A v = w B v for a positive definite B, whose same triangle is read. The
/// vectors satisfy Vᴴ B V = I. Throws NotPositiveDefinite, also if B is singular to working
/// precision. The second template parameter only keeps `{}` from being taken for `b`.
template <Scalar T, std::same_as<T> B>
LAPILLI_API EighResult<T> eigh(Context& context, const TensorView<T>& a, const TensorView<B>& b,
                               const EighOptions& options = {});

template <Scalar T, std::same_as<T> B>
LAPILLI_API Tensor<RealOf<T>> eigvalsh(Context& context, const TensorView<T>& a,
                                       const TensorView<B>& b, const EighOptions& options = {});

struct TridiagonalOptions {
  /// The triangle that is read. The imaginary parts of the diagonal are taken as zero.
  Triangle triangle = Triangle::lower;
  bool calc_q = false;
};

template <Scalar T>
struct TridiagonalResult {
  /// The diagonal of T, and the n - 1 entries beside it.
  Tensor<RealOf<T>> d;
  Tensor<RealOf<T>> e;
  /// Q, if `calc_q` was set.
  Tensor<T> q{};
};

/// A = Q T Qᴴ for a Hermitian A, with T real and tridiagonal.
template <Scalar T>
LAPILLI_API TridiagonalResult<T> tridiagonalize(Context& context, const TensorView<T>& a,
                                                const TridiagonalOptions& options = {});

template <Scalar T>
struct HetrdResult {
  /// T and the reflectors in the triangle that was read, and zeros in the other.
  Tensor<T> packed;
  Tensor<RealOf<T>> d;
  Tensor<RealOf<T>> e;
  Tensor<T> tau;
};

/// Like tridiagonalize(), but with Q as LAPACK's hetrd gives it, so that ungtr and unmtr accept it.
template <Scalar T>
LAPILLI_API HetrdResult<T> hetrd(Context& context, const TensorView<T>& a,
                                 Triangle triangle = Triangle::lower);

template <class R>
concept RealScalar = Scalar<R> && std::is_floating_point_v<R>;

/// eigh() for symmetric tridiagonal matrices. The last axis of `d` is the diagonal, and that of `e`
/// the n - 1 entries beside it.
template <RealScalar R>
LAPILLI_API EighResult<R> eigh_tridiagonal(Context& context, const TensorView<R>& d,
                                           const TensorView<R>& e, const Subset& subset = {});

template <RealScalar R>
LAPILLI_API Tensor<R> eigvalsh_tridiagonal(Context& context, const TensorView<R>& d,
                                           const TensorView<R>& e, const Subset& subset = {});

template <Scalar T>
struct EigResult {
  /// In no order, but a real matrix's conjugate pairs are adjacent, the upper one first.
  Tensor<ComplexOf<T>> eigenvalues;
  /// Right eigenvectors, as columns of length 1.
  Tensor<ComplexOf<T>> eigenvectors;
};

template <Scalar T>
LAPILLI_API EigResult<T> eig(Context& context, const TensorView<T>& a);

template <Scalar T>
LAPILLI_API Tensor<ComplexOf<T>> eigvals(Context& context, const TensorView<T>& a);

}  // namespace lapilli
