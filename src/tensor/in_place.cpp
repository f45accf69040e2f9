// Each routine on views calls its primitive, with the caller's memory as the outputs.

#include "lapilli/in_place.hpp"

#include "tensor/common.hpp"
#include "tensor/eigenproblem.hpp"
#include "tensor/views.hpp"

namespace lapilli {

using namespace tensor;

namespace {

/// Where the eigenvectors of a problem on views go.
enum class Vectors : std::uint8_t { nowhere, over_matrix, apart };

template <Scalar T>
Index diagonalize_views(Context& context, MatrixView<T> a, std::optional<MatrixView<T>> b,
                        std::span<RealOf<T>> values, Vectors where, MatrixView<T> vectors,
                        const EighOptions& options) {
  std::vector<CheckedView> arrays{{values, kValues}};
  if (where == Vectors::apart) arrays.emplace_back(vectors, kVectors);
  arrays.emplace_back(a, kMatrix);
  if (b) arrays.emplace_back(*b, kSecondMatrix);
  require_apart(arrays);
  const Eigenproblem<T> problem{where == Vectors::nowhere ? overwritable(a) : tensor_view(a),
                                b ? std::optional(overwritable(*b)) : std::nullopt, options,
                                where != Vectors::nowhere};
  return problem.solve_into(context, values, vectors);
}

}  // namespace

template <Scalar T>
std::optional<Index> lu_factor(Context& context, MatrixView<T> a, std::span<Index> pivots) {
  const Invocation call = into(context, {{a, kMatrix}, {pivots, kPivots}});
  const std::optional<ZeroPivot> zero = lu_factor(call, tensor_view(a)).zero_pivot;
  return zero ? std::optional(zero->info) : std::nullopt;
}

template <Scalar T>
void lu_solve(Context& context, ConstView<T> lu, std::span<const Index> pivots, MatrixView<T> b,
              Transpose transpose) {
  const Invocation call = into(context, {{b, kRightHandSide}}, {{lu, kFactor}, {pivots, kPivots}});
  lu_solve(call, tensor_view(lu), tensor_view(pivots.data(), {std::ssize(pivots)}), tensor_view(b),
           transpose);
}

template <Scalar T>
void solve(Context& context, MatrixView<T> a, MatrixView<T> b, const SolveOptions& options) {
  const Invocation call = into(context, {{b, kRightHandSide}}, {{a, kMatrix}});
  solve(call, overwritable(a), tensor_view(b), options);
}

template <Scalar T>
void solve_triangular(Context& context, ConstView<T> a, MatrixView<T> b,
                      const TriangularOptions& options) {
  const Invocation call = into(context, {{b, kRightHandSide}}, {{a, kMatrix}});
  solve_triangular(call, tensor_view(a), tensor_view(b), options);
}

template <Scalar T>
void inv(Context& context, MatrixView<T> a, const SolveOptions& options) {
  const Invocation call = into(context, {{a, kMatrix}});
  inv(call, tensor_view(a), options);
}

template <Scalar T>
void cholesky_inverse(Context& context, MatrixView<T> factor, Triangle triangle) {
  const Invocation call = into(context, {{factor, kFactor}});
  cholesky_inverse(call, tensor_view(factor), triangle);
}

template <Scalar T>
T det(Context& context, MatrixView<T> a) {
  T value{};
  Invocation call = into(context, {}, {{a, kMatrix}});
  call.outputs.push_back({&value});
  det(call, overwritable(a));
  return value;
}

template <Scalar T>
std::pair<T, RealOf<T>> slogdet(Context& context, MatrixView<T> a) {
  std::pair<T, Real<T>> result;
  Invocation call = into(context, {}, {{a, kMatrix}});
  call.outputs.push_back({&result.first});
  call.outputs.push_back({&result.second});
  slogdet(call, overwritable(a));
  return result;
}

template <Scalar T>
void qr(Context& context, MatrixView<T> a, std::type_identity_t<std::span<T>> tau) {
  const Invocation call = into(context, {{a.transposed(), kMatrix}, {tau, "tau"}});
  qr(call, tensor_view(a), QrMode::raw);
}

template <Scalar T>
void qr(Context& context, MatrixView<T> a, MatrixView<T> q, MatrixView<T> r) {
  const Invocation call = into(context, {{q, "Q"}, {r, "R"}}, {{a, kMatrix}});
  qr(call, overwritable(a), q.cols == a.rows ? QrMode::complete : QrMode::reduced);
}

template <Scalar T>
Index lstsq(Context& context, MatrixView<T> a, ConstView<T> b, MatrixView<T> x,
            std::optional<double> rcond) {
  Index rank = 0;
  std::vector<Real<T>> residuals(std::max<Index>(b.cols, 0));
  Invocation call =
      into(context, {{x, "the solution"}, {std::span(residuals), "the list of residuals"}},
           {{a, kMatrix}, {b, kRightHandSide}});
  call.outputs.push_back({&rank});
  lstsq(call, overwritable(a), tensor_view(b), {rcond});
  return rank;
}

template <Scalar T>
void svd(Context& context, MatrixView<T> a, MatrixView<T> u, std::span<RealOf<T>> s,
         MatrixView<T> vh, const Subset& subset) {
  const Invocation call = into(context, {{u, "U"}, {s, kValues}, {vh, "Vh"}}, {{a, kMatrix}});
  svd(call, overwritable(a),
      {.full_matrices = u.cols == a.rows && vh.rows == a.cols, .subset = subset});
}

template <Scalar T>
void svdvals(Context& context, MatrixView<T> a, std::span<RealOf<T>> s, const Subset& subset) {
  const Invocation call = into(context, {{s, kValues}}, {{a, kMatrix}});
  svdvals(call, overwritable(a), {.subset = subset});
}

template <Scalar T>
void pinv(Context& context, MatrixView<T> a, MatrixView<T> result, const PinvOptions& options) {
  const Invocation call = into(context, {{result, "the result"}}, {{a, kMatrix}});
  pinv(call, overwritable(a), options);
}

template <Scalar T>
void eigh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues, Triangle triangle) {
  diagonalize_views<T>(context, a, {}, eigenvalues, Vectors::over_matrix, a, {triangle});
}

template <Scalar T>
void eigh(Context& context, MatrixView<T> a, MatrixView<T> b, std::span<RealOf<T>> eigenvalues,
          Triangle triangle) {
  diagonalize_views<T>(context, a, b, eigenvalues, Vectors::over_matrix, a, {triangle});
}

template <Scalar T>
void eigh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
          MatrixView<T> eigenvectors, Triangle triangle, const Subset& subset) {
  eigh(context, a, eigenvalues, eigenvectors, EighOptions{triangle, subset});
}

template <Scalar T>
Index eigh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
           MatrixView<T> eigenvectors, const EighOptions& options) {
  return diagonalize_views<T>(context, a, {}, eigenvalues, Vectors::apart, eigenvectors, options);
}

template <Scalar T>
Index eigh(Context& context, MatrixView<T> a, MatrixView<T> b, std::span<RealOf<T>> eigenvalues,
           MatrixView<T> eigenvectors, const EighOptions& options) {
  return diagonalize_views<T>(context, a, b, eigenvalues, Vectors::apart, eigenvectors, options);
}

template <Scalar T>
void eigvalsh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
              Triangle triangle, const Subset& subset) {
  eigvalsh(context, a, eigenvalues, EighOptions{triangle, subset});
}

template <Scalar T>
Index eigvalsh(Context& context, MatrixView<T> a, std::span<RealOf<T>> eigenvalues,
               const EighOptions& options) {
  return diagonalize_views<T>(context, a, {}, eigenvalues, Vectors::nowhere, {}, options);
}

template <Scalar T>
Index eigvalsh(Context& context, MatrixView<T> a, MatrixView<T> b, std::span<RealOf<T>> eigenvalues,
               const EighOptions& options) {
  return diagonalize_views<T>(context, a, b, eigenvalues, Vectors::nowhere, {}, options);
}

template <Scalar T>
void tridiagonalize(Context& context, MatrixView<T> a, std::span<RealOf<T>> d,
                    std::span<RealOf<T>> e, const TridiagonalOptions& options) {
  const Invocation call = into(context, {{d, kDiagonal}, {e, kOffDiagonal}, {a, kMatrix}});
  tridiagonalize(call, overwritable(a), options);
}

template <Scalar T>
void hetrd(Context& context, MatrixView<T> a, std::span<RealOf<T>> d, std::span<RealOf<T>> e,
           std::type_identity_t<std::span<T>> tau, Triangle triangle) {
  const CheckedView matrix(a, kMatrix);
  require_square(a.rows, a.cols, kMatrix);
  const TempMatrix<T> packed(context, matrix, a.rows, a.cols);
  const MatrixView<T> like_a =
      a.layout == Layout::col_major ? packed.view : packed.view.transposed();
  const Invocation call = into(
      context, {{d, kDiagonal}, {e, kOffDiagonal}, {tau, "tau"}, {like_a, "workspace"}}, {matrix});
  hetrd(call, tensor_view(a), triangle);
  copy_matrix(context, a, like_a, part_of(triangle));
}

template <RealScalar R>
void eigh_tridiagonal(Context& context, std::type_identity_t<std::span<const R>> d,
                      std::type_identity_t<std::span<const R>> e,
                      std::type_identity_t<std::span<R>> eigenvalues, MatrixView<R> eigenvectors,
                      const Subset& subset) {
  const Invocation call = into(context, {{eigenvalues, kValues}, {eigenvectors, kVectors}},
                               {{d, kDiagonal}, {e, kOffDiagonal}});
  eigh_tridiagonal(call, tensor_view(d.data(), {std::ssize(d)}),
                   tensor_view(e.data(), {std::ssize(e)}), subset);
}

template <RealScalar R>
void eigvalsh_tridiagonal(Context& context, std::type_identity_t<std::span<const R>> d,
                          std::type_identity_t<std::span<const R>> e, std::span<R> eigenvalues,
                          const Subset& subset) {
  const Invocation call =
      into(context, {{eigenvalues, kValues}}, {{d, kDiagonal}, {e, kOffDiagonal}});
  eigvalsh_tridiagonal(call, tensor_view(d.data(), {std::ssize(d)}),
                       tensor_view(e.data(), {std::ssize(e)}), subset);
}

template <Scalar T>
void eig(Context& context, MatrixView<T> a, std::span<ComplexOf<T>> eigenvalues,
         MatrixView<ComplexOf<T>> eigenvectors) {
  const Invocation call =
      into(context, {{eigenvalues, kValues}, {eigenvectors, kVectors}}, {{a, kMatrix}});
  eig(call, overwritable(a));
}

template <Scalar T>
void eigvals(Context& context, MatrixView<T> a, std::span<ComplexOf<T>> eigenvalues) {
  const Invocation call = into(context, {{eigenvalues, kValues}}, {{a, kMatrix}});
  eigvals(call, overwritable(a));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_IN_PLACE(T)                                                                        \
  template std::optional<Index> lu_factor(Context&, MatrixView<T>, std::span<Index>);              \
  template void lu_solve(Context&, ConstView<T>, std::span<const Index>, MatrixView<T>,            \
                         Transpose);                                                               \
  template void solve(Context&, MatrixView<T>, MatrixView<T>, const SolveOptions&);                \
  template void inv(Context&, MatrixView<T>, const SolveOptions&);                                 \
  template void cholesky_inverse(Context&, MatrixView<T>, Triangle);                               \
  template T det(Context&, MatrixView<T>);                                                         \
  template std::pair<T, RealOf<T>> slogdet(Context&, MatrixView<T>);                               \
  template void qr(Context&, MatrixView<T>, std::span<T>);                                         \
  template void qr(Context&, MatrixView<T>, MatrixView<T>, MatrixView<T>);                         \
  template Index lstsq(Context&, MatrixView<T>, ConstView<T>, MatrixView<T>,                       \
                       std::optional<double>);                                                     \
  template void svd(Context&, MatrixView<T>, MatrixView<T>, std::span<RealOf<T>>, MatrixView<T>,   \
                    const Subset&);                                                                \
  template void svdvals(Context&, MatrixView<T>, std::span<RealOf<T>>, const Subset&);             \
  template void pinv(Context&, MatrixView<T>, MatrixView<T>, const PinvOptions&);                  \
  template void eigh(Context&, MatrixView<T>, std::span<RealOf<T>>, Triangle);                     \
  template void eigh(Context&, MatrixView<T>, std::span<RealOf<T>>, MatrixView<T>, Triangle,       \
                     const Subset&);                                                               \
  template void eigvalsh(Context&, MatrixView<T>, std::span<RealOf<T>>, Triangle, const Subset&);  \
  template void eigh(Context&, MatrixView<T>, MatrixView<T>, std::span<RealOf<T>>, Triangle);      \
  template Index eigh(Context&, MatrixView<T>, std::span<RealOf<T>>, MatrixView<T>,                \
                      const EighOptions&);                                                         \
  template Index eigh(Context&, MatrixView<T>, MatrixView<T>, std::span<RealOf<T>>, MatrixView<T>, \
                      const EighOptions&);                                                         \
  template Index eigvalsh(Context&, MatrixView<T>, std::span<RealOf<T>>, const EighOptions&);      \
  template Index eigvalsh(Context&, MatrixView<T>, MatrixView<T>, std::span<RealOf<T>>,            \
                          const EighOptions&);                                                     \
  template void solve_triangular<T>(Context&, ConstView<T>, MatrixView<T>,                         \
                                    const TriangularOptions&);                                     \
  template void tridiagonalize(Context&, MatrixView<T>, std::span<RealOf<T>>,                      \
                               std::span<RealOf<T>>, const TridiagonalOptions&);                   \
  template void hetrd(Context&, MatrixView<T>, std::span<RealOf<T>>, std::span<RealOf<T>>,         \
                      std::span<T>, Triangle);                                                     \
  template void eig(Context&, MatrixView<T>, std::span<ComplexOf<T>>, MatrixView<ComplexOf<T>>);   \
  template void eigvals(Context&, MatrixView<T>, std::span<ComplexOf<T>>);
#define LAPILLI_REAL_IN_PLACE(R)                                                                 \
  template void eigh_tridiagonal(Context&, std::span<const R>, std::span<const R>, std::span<R>, \
                                 MatrixView<R>, const Subset&);                                  \
  template void eigvalsh_tridiagonal(Context&, std::span<const R>, std::span<const R>,           \
                                     std::span<R>, const Subset&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_IN_PLACE)
LAPILLI_REAL_IN_PLACE(float)
LAPILLI_REAL_IN_PLACE(double)

}  // namespace lapilli
