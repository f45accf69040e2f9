#include "dense/drivers.hpp"
#include "dense/methods.hpp"

namespace lapilli::stacks {
namespace {

/// C = H₁ H₂ ... C, or with the adjoint of that product, in three GEMMs.
///
/// In the adjoint, reflector k subtracts vₖ wₖ with wₖ = conj(τₖ) vₖᴴ (C - Σ vⱼ wⱼ), over the j
/// before it. That is a unit triangular system for the w, which stays regular where a τ is zero.
template <Scalar T>
void apply_block(Worker& w, Stack<const T> factored, Stack<const T> taus, bool adjoint_of_q,
                 Stack<T> c) {
  using B = Basics<T>;
  const Workspace::Frame frame(w.workspace);
  const Index k = factored.cols;
  const auto v = w.workspace.take<T>(c.rows, k, c.count);
  const auto both = w.workspace.take<T>(k, k + c.cols, c.count);
  const Stack<T> gram = both.take_cols(0, k);
  const Stack<T> weights = both.take_cols(k, c.cols);
  B::copy(w, v, factored, {.part = Part::strictly_lower});
  w.each_entry<T>(ops::Fill<T>{v.take_rows(0, k), Part::upper, 1});
  B::multiply(w, 1, adjoint(v), v, 0, gram);
  B::multiply(w, 1, adjoint(v), c, 0, weights);
  w.each_entry<T>(ops::ScaleRows<T>{both, taus, adjoint_of_q});
  B::solve(w, {gram, adjoint_of_q ? Triangle::lower : Triangle::upper, true}, weights);
  B::multiply(w, -1, v, weights, 1, c);
}

/// The most rows that teams take without GEMM. On the plain CPU, BLAS's idle threads would spin on
/// the cores that the teams need.
Index most_unblocked(const Worker& w, Index rows, Index count) {
  if (w.has_teams()) return count == 1 ? kTeamQr.alone : kLargestUnblocked;
  return kTeamQr.admit(w, rows, count) ? rows : 16;
}

/// With `to_identity`, C is known to start as the identity, and its zeros are skipped.
template <Scalar T>
void apply_q(Worker& w, Stack<const T> factored, Stack<const T> taus, bool adjoint_of_q, Stack<T> c,
             bool to_identity) {
  const Index k = taus.rows;
  if (c.empty() || k == 0) return;
  if (c.rows <= most_unblocked(w, c.rows, c.count)) {
    return w.in_teams<T>(ops::ApplyQ<T>{factored.take_cols(0, k), taus, c, adjoint_of_q});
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

}  // namespace

template <Scalar T>
void Qr<T>::factor(Worker& w, Stack<T> a, Stack<T> taus) {
  if (a.empty()) return;
  const Index order = std::max(a.rows, a.cols);
  const bool by_teams = kTeamQr.admit(w, order, a.count);
  Index width = a.cols;
  if (by_teams && order > most_unblocked(w, order, a.count)) width = kPanelWidth;
  if (!by_teams && w.has_teams()) width = std::max<Index>(1, kVendorEntries / a.ld);

  for (Index first = 0; first < taus.rows; first += width) {
    const Index height = a.rows - first;
    const Stack<T> panel = a.block(first, first, height, std::min(width, a.cols - first));
    const Stack<T> own = taus.take_rows(first, std::min(height, panel.cols));
    if (by_teams) {
      w.in_teams<T>(ops::FactorQr<T>{panel, own});
    } else {
      w.kernels<T>().geqrf(panel, own);
    }
    const Index done = first + panel.cols;
    apply(w, panel, own, true, a.block(first, done, height, a.cols - done));
  }
}

template <Scalar T>
void Qr<T>::apply(Worker& w, Stack<const T> factored, Stack<const T> taus, bool adjoint,
                  Stack<T> c) {
  apply_q(w, factored, taus, adjoint, c, false);
}

template <Scalar T>
void Qr<T>::form(Worker& w, Stack<const T> factored, Stack<const T> taus, Stack<T> q) {
  Basics<T>::set_identity(w, q);
  apply_q(w, factored, taus, false, q, true);
}

template struct Qr<float>;
template struct Qr<double>;
template struct Qr<Complex64>;
template struct Qr<Complex128>;

}  // namespace lapilli::stacks
