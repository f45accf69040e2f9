#include "dense/svd/driver.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/qr/driver.hpp"
#include "dense/svd/square.hpp"

namespace lapilli::dense {

/// A tall matrix is first reduced to the square R of its QR factorisation.
template <Scalar T>
void Svd<T>::solve(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                   MatrixBatch<T> v, Index first) {
  const Index n = a.cols;
  if (n == 0) return Blas<T>::set_identity(w, u);
  if (a.rows == n) return SquareSvd<T>::solve(w, a, values, u, v, first);

  const Workspace::Frame frame(w.workspace);
  const auto taus = w.workspace.take<T>(n, 1, a.count);
  const auto r = w.workspace.take<T>(n, n, a.count);
  Qr<T>::factor(w, a, taus);
  Blas<T>::copy(w, r, a, {.part = Part::upper, .zero_rest = true});
  Blas<T>::set_identity(w, u);
  SquareSvd<T>::solve(w, r, values, u.block(0, 0, n, v.cols), v, first);
  Qr<T>::apply(w, a, taus, false, u);
}

template <Scalar T>
void Svd<T>::solve(Worker& w, const CholeskyQr<T>& qr, MatrixBatch<Real<T>> values,
                   MatrixBatch<T> u, MatrixBatch<T> v, Index first) {
  using S = Scaling<T>;
  const Workspace::Frame frame(w.workspace);
  const MatrixBatch<T> r = qr.r();
  const Exponents scale = S::remove(w, true, r, Part::upper, S::Each::member, S::Rule::to_one);
  const auto left = w.workspace.take<T>(r.rows, u.cols, 1);
  SquareSvd<T>::solve(w, r, values, left, v, first);
  Scaling<Real<T>>::apply(w, values, Part::all, scale);
  qr.multiply(left, u);
}

template struct Svd<float>;
template struct Svd<double>;
template struct Svd<Complex64>;
template struct Svd<Complex128>;

}  // namespace lapilli::dense
