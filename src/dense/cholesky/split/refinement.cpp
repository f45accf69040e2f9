// Mixed-precision iterative refinement for positive definite systems (compare LAPACK's dsposv): X
// += (L Lᴴ)⁻¹ (B - A X), with L in single precision and the residual in double.

#include "dense/cholesky/split/refinement.hpp"

#include <algorithm>

#include "dense/blas/blas.hpp"
#include "dense/blas/refinement.hpp"
#include "dense/cholesky/driver.hpp"

namespace lapilli::split {
namespace {

using dense::adjoint;
using dense::Blas;
using dense::Cholesky;
using dense::Exponents;
using dense::Worker;
using dense::Workspace;

template <Scalar T>
void run(Worker& w, const std::type_identity_t<ops::SplitOp<T>>& op) {
  if (!w.is_query()) w.kernels<T>().run_split(op);
}

/// R -= A X, for the Hermitian A in the lower triangle.
template <Scalar T>
void subtract_hermitian_product(Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> x,
                                MatrixBatch<T> r) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const Index n = a.rows;
  const Index step = std::min(n, w.device().tuning().efficient_tile);
  const auto square = w.workspace.take<T>(step, step, 1, a.layout);
  for (Index first = 0; first < n; first += step) {
    const Index width = std::min(step, n - first);
    const Index end = first + width;
    const MatrixBatch<T> corner = square.block(0, 0, width, width);
    B::copy(w, corner, a.block(first, first, width, width), {.part = Part::lower});
    B::mirror(w, corner);
    B::gemm(w, -1, corner, x.take_rows(first, width), 1, r.take_rows(first, width));
    if (end == n) break;
    const MatrixBatch<const T> below = a.block(end, first, n - end, width);
    B::gemm(w, -1, below, x.take_rows(first, width), 1, r.take_rows(end, n - end));
    B::gemm(w, -1, adjoint(below), x.take_rows(end, n - end), 1, r.take_rows(first, width));
  }
}

}  // namespace

template <Scalar T>
void Refinement<T>::narrow(Worker& w) const {
  const Exponents d{exponents.data, 0, 1, 0};
  run<T>(w, ops::ExponentsFromDiagonal<Wide<T>>{exponents, a, 0});
  run<T>(w, ops::ScaleInto<T, Wide<T>>{factor, a, false, Part::lower, d, d.transposed()});
}

template <Scalar T>
bool Refinement<T>::solve(Worker& w, MatrixBatch<Wide<T>> b, MatrixBatch<Wide<T>> x) const {
  const Exponents d{exponents.data, 0, 1, 0};
  return dense::Refinement<T>{
      d, d, [&](MatrixBatch<T> r) { Cholesky<T>::solve(w, factor, Triangle::lower, r); },
      [&](MatrixBatch<const Wide<T>> y, MatrixBatch<Wide<T>> r) {
        subtract_hermitian_product<Wide<T>>(w, a, y, r);
      }}
      .run(w, b, x);
}

template struct Refinement<float>;
template struct Refinement<Complex64>;

}  // namespace lapilli::split
