#pragma once

#include "dense/blas/blas.hpp"
#include "dense/qr/driver.hpp"

namespace lapilli::dense {

/// Returns Aᴴ B for tall, thin matrices, in the workspace. So small a result would leave most of a
/// GPU idle, so the rows are split into a batch of products, which are then summed.
template <Scalar T>
MatrixBatch<T> inner_products(Worker& w, MatrixBatch<T> a, MatrixBatch<T> b) {
  constexpr Index kPieces = ops::SumProducts<T>::kTerms;
  const auto sum = w.workspace.take<T>(a.cols, b.cols, 1);
  const Index length = a.rows / kPieces;
  if (length < 16) {
    Blas<T>::gemm(w, 1, adjoint(a), b, 0, sum);
    return sum;
  }
  const Workspace::Frame frame(w.workspace);
  const auto terms = w.workspace.take<T>(a.cols, b.cols, kPieces);
  const auto pieces = [&](MatrixBatch<T> x) {
    return MatrixBatch<T>::of(x.take_rows(0, length)[0], kPieces, length);
  };
  const auto rest = [&](MatrixBatch<T> x) {
    return x.take_rows(kPieces * length, a.rows % kPieces);
  };
  Blas<T>::gemm(w, 1, adjoint(pieces(a)), pieces(b), 0, terms);
  w.run<T>(ops::SumProducts<T>{sum, terms, rest(a), rest(b)});
  return sum;
}

/// Householder QR of a panel of ops::kBand columns. Its outputs are those of ops::PanelOperands.
template <Scalar T>
void factor_panel(Worker& w, MatrixBatch<T> panel, MatrixBatch<T> taus, MatrixBatch<T> v,
                  MatrixBatch<T> vt) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  if (w.kernels<T>().try_factor_panel(panel, taus, v, vt)) return;
  const Index reflectors = std::min(panel.rows, panel.cols);
  B::set_identity(w, taus, 0);
  Qr<T>::factor(w, panel, taus.take_rows(0, reflectors));
  B::copy(w, v, panel, {.part = Part::strictly_lower});
  w.run<T>(ops::Fill<T>{v.take_rows(0, reflectors), Part::upper, 1});
  // The compact WY factor solves (I + diag(τ) N) T = diag(τ), where N is Vᴴ V above the diagonal.
  const auto t = w.workspace.take<T>(v.cols, v.cols, 1);
  const auto gram = w.workspace.take<T>(t.rows, t.cols, 1);
  B::gemm(w, 1, adjoint(v), v, 0, gram);
  B::set_identity(w, t);
  for (const MatrixBatch<T>& side : {gram, t}) w.run<T>(ops::ScaleRows<T>{side, taus, false});
  B::trsm(w, {gram, Triangle::upper, true}, t);
  B::gemm(w, 1, v, t, 0, vt);
}

}  // namespace lapilli::dense
