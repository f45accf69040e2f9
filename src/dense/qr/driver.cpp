// Blocked Householder QR, A = Q R with Q = H₁ H₂ ..., and products with Q (LAPACK's geqrf, unmqr
// and ungqr). A tall panel is factored by CholeskyQR, and its reflectors are recovered from Q.

#include "dense/qr/driver.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/qr/cholesky_qr.hpp"
#include "dense/qr/split_k.hpp"
#include "dense/qr/tiled.hpp"

namespace lapilli::dense {
namespace {

/// C = Vᴴ B, by split-K if V is one tall matrix and C is small.
template <Scalar T>
void multiply_by_adjoint(Worker& w, MatrixBatch<const T> v, MatrixBatch<const T> b,
                         MatrixBatch<T> c) {
  constexpr Index kLeastHeight = 2048;
  constexpr Index kMostColumns = 512;
  const bool is_thin = v.cols <= kLargestUnblocked || CholeskyQr<T>::suits(w, v.rows, v.cols);
  if (c.count == 1 && v.rows >= kLeastHeight && is_thin && b.cols <= kMostColumns)
    return SplitK<T>::multiply(w, v, b, c);
  Blas<T>::gemm(w, 1, adjoint(v), b, 0, c);
}

/// C = H₁ H₂ ... C, or with the adjoint of that product, in three GEMMs. This is the compact WY
/// form I - V T Vᴴ (LAPACK's larfb), with a triangular solve in place of forming T.
///
/// In the adjoint, reflector k subtracts vₖ wₖ with wₖ = conj(τₖ) vₖᴴ (C - Σ vⱼ wⱼ), summed over j
/// < k. That is a unit triangular system for the w, which stays nonsingular where a τ is zero.
template <Scalar T>
void apply_block(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus,
                 bool adjoint_of_q, MatrixBatch<T> c) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const Index k = factored.cols;
  const auto v = w.workspace.take<T>(c.rows, k, c.count);
  const auto both = w.workspace.take<T>(k, k + c.cols, c.count);
  const MatrixBatch<T> gram = both.take_cols(0, k);
  const MatrixBatch<T> weights = both.take_cols(k, c.cols);
  B::copy(w, v, factored, {.part = Part::strictly_lower});
  w.run<T>(ops::Fill<T>{v.take_rows(0, k), Part::upper, 1});
  multiply_by_adjoint<T>(w, v, v, gram);
  multiply_by_adjoint<T>(w, v, c, weights);
  w.run<T>(ops::ScaleRows<T>{both, taus, adjoint_of_q});
  B::trsm(w, {gram, adjoint_of_q ? Triangle::lower : Triangle::upper, true}, weights);
  B::gemm(w, -1, v, weights, 1, c);
}

/// The most rows that teams handle without GEMM. On the plain CPU a batch avoids GEMM altogether if
/// it suits teams, because BLAS's idle threads would spin on the cores that the teams need.
Index most_unblocked(const Worker& w, Index rows, Index count) {
  if (w.has_teams()) return count == 1 ? w.tuning().team_qr.alone : kLargestUnblocked;
  return uses_teams(w, &Tuning::team_qr, rows, count) ? rows : 16;
}

template <Scalar T>
bool factors_in_teams(const Worker& w, Index order, Index count) {
  const bool is_one_complex128 = std::is_same_v<T, Complex128> && count == 1;
  return uses_teams(w, is_one_complex128 ? &Tuning::team_qr_complex128 : &Tuning::team_qr, order,
                    count);
}

/// C = Q C or Qᴴ C. With `to_identity`, C starts as the identity, and its zeros are skipped.
template <Scalar T>
void apply_q(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus, bool adjoint_of_q,
             MatrixBatch<T> c, bool to_identity) {
  const Index k = taus.rows;
  if (c.empty() || k == 0) return;
  if (w.group != nullptr) return TiledQr<T>::apply(w, factored, taus, adjoint_of_q, c, to_identity);
  if (c.rows <= most_unblocked(w, c.rows, c.count)) {
    return w.run<T>(ops::ApplyQ<T>{factored.take_cols(0, k), taus, c, adjoint_of_q});
  }
  const Index step = c.count > 1 || !w.has_teams() ? kLargestUnblocked : k > 4096 ? 512 : 256;
  const Index blocks = ceil_div(k, step);
  for (Index turn = 0; turn < blocks; ++turn) {
    const Index first = (adjoint_of_q ? turn : blocks - 1 - turn) * step;
    const Index width = std::min(step, k - first);
    const Index skipped = to_identity ? first : 0;
    apply_block(w, factored.block(first, first, c.rows - first, width),
                taus.take_rows(first, width), adjoint_of_q,
                c.block(first, skipped, c.rows - first, c.cols - skipped));
  }
}

/// Calls `factor_panel(panel, its taus)` for `width` columns at a time, and updates the rest.
template <Scalar T, class FactorPanel>
void factor_blocked(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus, Index width,
                    const FactorPanel& factor_panel) {
  for (Index first = 0; first < taus.rows; first += width) {
    const Index height = a.rows - first;
    const MatrixBatch<T> panel = a.block(first, first, height, std::min(width, a.cols - first));
    const MatrixBatch<T> own = taus.take_rows(first, std::min(height, panel.cols));
    factor_panel(panel, own);
    const Index done = first + panel.cols;
    apply_q<T>(w, panel, own, true, a.block(first, done, height, a.cols - done), false);
  }
}

template <Scalar T>
void factor_in_teams(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus) {
  const Index order = std::max(a.rows, a.cols);
  const Index width = order > most_unblocked(w, order, a.count) ? kPanelWidth : a.cols;
  factor_blocked(w, a, taus, width, [&](MatrixBatch<T> panel, MatrixBatch<T> own) {
    w.run<T>(ops::FactorQr<T>{panel, own});
  });
}

/// Returns false, and leaves the panel as it was, if CholeskyQR fails on it.
template <Scalar T>
bool try_cholesky_qr(Worker& w, MatrixBatch<T> panel, MatrixBatch<T> taus) {
  const Workspace::Frame frame(w.workspace);
  CholeskyQr<T> qr(w, panel, w.workspace.take<T>(panel.rows, panel.cols, 1));
  return qr.try_factor() && qr.try_store_reflectors(panel, taus);
}

template <Scalar T>
void factor_tall(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus) {
  constexpr Index kWidest = 512;
  // Each panel is copied, so above 64 MiB it is limited to about a quarter of the matrix.
  const Index free_columns = 64 * kMiB / (a.rows * a.count * size_of<T>);
  const Index width =
      std::min(round_up(std::max(free_columns, ceil_div(a.cols, 4)), kPanelWidth), kWidest);
  factor_blocked(w, a, taus, width, [&](MatrixBatch<T> panel, MatrixBatch<T> own) {
    for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i) {
      if (!try_cholesky_qr(w, panel.members(i, 1), own.members(i, 1)) || w.is_query())
        TiledQr<T>::factor(w, panel.members(i, 1), own.members(i, 1));
    }
  });
}

}  // namespace

template <Scalar T>
bool Qr<T>::takes_any_layout(const Worker& w, Index rows, Index cols, Index count) {
  const Index order = std::max(rows, cols);
  return w.group != nullptr ||
         (!factors_in_teams<T>(w, order, count) && !leaves_to_lapack(w, order) &&
          !CholeskyQr<T>::suits(w, rows, cols));
}

template <Scalar T>
void Qr<T>::factor(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus) {
  if (a.empty()) return;
  if (takes_any_layout(w, a.rows, a.cols, a.count)) {
    for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i)
      TiledQr<T>::factor(w, a.members(i, 1), taus.members(i, 1));
    return;
  }
  if (factors_in_teams<T>(w, std::max(a.rows, a.cols), a.count)) return factor_in_teams(w, a, taus);
  // On the plain CPU, recovering the reflectors would cost all that CholeskyQR saves.
  if (w.has_teams() && CholeskyQr<T>::suits(w, a.rows, a.cols)) return factor_tall(w, a, taus);
  w.kernels<T>().geqrf(a, taus);
}

template <Scalar T>
void Qr<T>::apply(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus, bool adjoint,
                  MatrixBatch<T> c) {
  apply_q(w, factored, taus, adjoint, c, false);
}

template <Scalar T>
void Qr<T>::form(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus,
                 MatrixBatch<T> q) {
  Blas<T>::set_identity(w, q);
  apply_q(w, factored, taus, false, q, true);
}

template struct Qr<float>;
template struct Qr<double>;
template struct Qr<Complex64>;
template struct Qr<Complex128>;

}  // namespace lapilli::dense
