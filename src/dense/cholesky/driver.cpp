// Cholesky factorisation A = L Lᴴ of batches, with its solve and inverse (LAPACK's potrf, potrs and
// potri). Small matrices are factored by teams, and larger ones by the back end's potrf.

#include "dense/cholesky/driver.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"

namespace lapilli::dense {
namespace {

/// Recursive Cholesky. It also changes the upper triangle, as batched GEMM has no triangular form.
template <Scalar T>
void factor_recursively(Worker& w, MatrixBatch<T> a, Index order, Index first_pivot) {
  const Index n = a.rows;
  if (n <= kLargestUnblocked) {
    return w.run<T>(ops::FactorCholesky<T>{a, order, first_pivot, &w.status().pivot});
  }
  const Index head = split(n, kLargestUnblocked);
  const MatrixBatch<T> corner = a.block(0, 0, head, head);
  const MatrixBatch<T> panel = a.block(head, 0, n - head, head);
  const MatrixBatch<T> rest = a.block(head, head, n - head, n - head);
  factor_recursively(w, corner, order, first_pivot);
  Blas<T>::trsm(w, {{corner, true}, Triangle::lower}, panel.transposed());
  Blas<T>::gemm(w, -1, panel, adjoint(panel), 1, rest);
  factor_recursively(w, rest, order, first_pivot + head);
}

}  // namespace

template <Scalar T>
bool Cholesky<T>::takes_any_layout(const Worker& w, Index order, Index count) {
  return uses_teams(w, &Tuning::team_cholesky, order, count);
}

template <Scalar T>
void Cholesky<T>::factor(Worker& w, MatrixBatch<T> a) {
  if (a.empty()) return;
  if (uses_teams(w, &Tuning::team_cholesky, a.rows, a.count)) {
    factor_recursively(w, a, a.rows, 0);
    if (a.rows > kLargestUnblocked) w.run<T>(ops::Fill<T>{a, Part::strictly_upper, 0});
  } else if (w.is_query()) {
    w.expect({.scratch = w.device().scratch_needed(dtype_of<T>, a.rows)});
  } else {
    for (Index member = 0; member < a.count; ++member) {
      w.kernels<T>().potrf(Triangle::lower, a[member], member * a.rows, Concurrency::alone);
    }
  }
}

template <Scalar T>
void Cholesky<T>::solve(Worker& w, MatrixBatch<const T> factor, Triangle triangle,
                        MatrixBatch<T> b) {
  const Triangular<T> given{factor.repeated(b.count), triangle};
  const Triangular<T> l = triangle == Triangle::lower ? given : given.adjoint();
  Blas<T>::trsm(w, l, b);
  Blas<T>::trsm(w, l.adjoint(), b);
}

/// A⁻¹ = Yᴴ Y with Y = L⁻¹. The product is formed by block rows, so that GEMM skips Y's zeros.
template <Scalar T>
void Cholesky<T>::invert(Worker& w, MatrixBatch<const T> l, MatrixBatch<T> inverse) {
  const Workspace::Frame frame(w.workspace);
  const Index n = l.rows;
  const auto y = w.workspace.take<T>(n, n, l.count, inverse.layout);
  Blas<T>::invert_lower(w, {l, Triangle::lower}, y);
  const Index step = n > 1024 ? 512 : 256;
  for (Index k = 0; k < n; k += step) {
    const Index end = std::min(n, k + step);
    Blas<T>::gemm(w, 1, adjoint(y.block(k, k, n - k, end - k)), y.block(k, 0, n - k, end), 0,
                  inverse.block(k, 0, end - k, end));
  }
  Blas<T>::mirror(w, inverse);
}

template struct Cholesky<float>;
template struct Cholesky<double>;
template struct Cholesky<Complex64>;
template struct Cholesky<Complex128>;

}  // namespace lapilli::dense
