// Each pass of CholeskyQR factors the Gram matrix, Xᴴ X = L Lᴴ, and replaces X with X L⁻ᴴ. That is
// found by substitution, so A = X R holds to rounding errors of each column, whatever L is. A shift
// of the Gram matrix's diagonal lets the factorisation succeed at any condition number, and the
// pass then divides that number by about 1 / √shift. The last pass has no shift, and is taken only
// once X is proved to be so well-conditioned that it leaves Q orthonormal to rounding errors.

#include "dense/qr/cholesky_qr.hpp"

#include <cmath>

#include "core/temporarily.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/cholesky/driver.hpp"
#include "dense/qr/split_k.hpp"

namespace lapilli::dense {
namespace {

/// Rounding errors keep the condition number near 1 / ε or below, which takes four or five passes.
constexpr int kMostPasses = 6;
/// The first shift, in units of √n roundoffs of the diagonal. It grows by the same factor after
/// each breakdown.
constexpr int kShift = 8;
constexpr int kMostShifts = 4;
/// The columns of X L⁻ᴴ are no longer than 1 if the shift covers the Gram matrix's errors. Much
/// longer ones would spoil A = X R.
constexpr int kLargestBasisSquare = 4;
/// If the cosines between the columns have a 2-norm below this, the columns, each scaled to length
/// 1, have a condition number below 2.
constexpr double kLargestCosines = 0.6;
/// A sample has so many rows for each column. A narrow matrix is bound by memory, and gains too
/// little from one.
constexpr Index kSampleAspect = 64;
constexpr Index kLeastSampledColumns = 64;

template <class R>
R first_shift(Index order) {
  return kShift * std::sqrt(static_cast<R>(order)) * ops::Limits<R>::kRoundoff;
}

enum class Basis : std::uint8_t { out_of_range, ill_conditioned, well_conditioned };

/// Judges a basis by its Gram matrix. The matrix E of cosines has ‖E‖₂ ≤ ‖E⁴‖_F^(1/4).
template <Scalar T>
Basis judge_basis(Worker& w, MatrixBatch<const T> gram, Real<T> largest_square) {
  const Workspace::Frame frame(w.workspace);
  DeviceStatus& status = w.status();
  const auto cosines = w.workspace.take<T>(gram.rows, gram.cols, 1);
  const auto squared = w.workspace.take<T>(gram.rows, gram.cols, 1);
  w.run<T>(ops::FindCosines<T>{cosines, gram, largest_square, &status.unstable});
  Blas<T>::gemm(w, 1, cosines, cosines, 0, squared);
  Blas<T>::gemm(w, 1, squared, squared, 0, cosines);
  const MatrixBatch<double> sums = Blas<T>::sum_squares(w, cosines);
  w.run<T>(ops::CheckNorms{
      sums.take_rows(0, 1), sums, 0.125, {}, 0, kLargestCosines, &status.ill_conditioned});
  const bool is_ill_conditioned = w.take_flag(status.ill_conditioned).has_value();
  if (w.take_flag(status.unstable)) return Basis::out_of_range;
  return is_ill_conditioned ? Basis::ill_conditioned : Basis::well_conditioned;
}

/// X = A L⁻ᴴ for an L with a real diagonal. X may be A.
template <Scalar T>
void solve_rows(Worker& w, MatrixBatch<const T> l, MatrixBatch<const T> a, MatrixBatch<T> x) {
  Kernels<T>& kernels = w.kernels<T>();
  if (x.empty() || kernels.try_solve_rows(l, a, x)) return;
  const Workspace::Frame frame(w.workspace);
  const auto triangle = w.workspace.take<T>(l.rows, l.cols, 1, x.layout);
  if (w.is_query()) return;
  Blas<T>::copy(w, triangle, l);
  if (x.data != a.data) Blas<T>::copy(w, x, a);
  kernels.potrf_panel(stored_triangle(x.layout, Triangle::lower), triangle.storage()[0],
                      x.storage()[0]);
}

/// ops::FactorSignedLu of any order, by recursion.
template <Scalar T>
void factor_signed_lu(Worker& w, const ops::FactorSignedLu<T>& lu) {
  const Index n = lu.a.rows;
  if (n <= kLargestUnblocked) return w.run<T>(lu);
  const auto part = [&](Index first, Index order) {
    return ops::FactorSignedLu<T>{lu.a.block(first, first, order, order),
                                  lu.signs.take_rows(first, order), lu.taus.take_rows(first, order),
                                  lu.reciprocals.take_rows(first, order), lu.ambiguous};
  };
  const Index head = split(n, kLargestUnblocked);
  const MatrixBatch<T> a00 = lu.a.block(0, 0, head, head);
  const MatrixBatch<T> a01 = lu.a.block(0, head, head, n - head);
  const MatrixBatch<T> a10 = lu.a.block(head, 0, n - head, head);
  factor_signed_lu(w, part(0, head));
  Blas<T>::trsm(w, {a00, Triangle::lower, true}, a01);
  Blas<T>::trsm(w, {a00.transposed(), Triangle::lower}, a10.transposed());
  Blas<T>::gemm(w, -1, a10, a01, 1, lu.a.block(head, head, n - head, n - head));
  factor_signed_lu(w, part(head, n - head));
}

}  // namespace

template <Scalar T>
struct CholeskyQr<T>::TopBlock : ops::FactorSignedLu<T> {};

/// A scheduler's task must not wait for the flags that each pass reads.
template <Scalar T>
bool CholeskyQr<T>::suits(const Worker& w, Index rows, Index cols) {
  const Tuning& tuning = w.tuning();
  const bool is_large = w.has_teams() || (cols >= tuning.cholesky_qr_cols_on_cpu &&
                                          rows * cols >= tuning.cholesky_qr_entries_on_cpu);
  return cols > 0 && is_large && !w.is_in_task && w.group == nullptr &&
         rows >= std::max(tuning.cholesky_qr_rows, tuning.cholesky_qr_aspect * cols);
}

template <Scalar T>
CholeskyQr<T>::CholeskyQr(Worker& w, MatrixBatch<const T> a, MatrixBatch<T> spare)
    : w_(w),
      basis_(a),
      spare_(spare),
      r_(w.workspace.take<T>(a.cols, a.cols, 1)),
      l_(w.workspace.take<T>(a.cols, a.cols, 1)) {}

template <Scalar T>
bool CholeskyQr<T>::try_factor() {
  const Workspace::Frame frame(w_.workspace);
  const auto gram = w_.workspace.take<T>(l_.rows, l_.cols, 1);
  for (int pass = 0; pass < kMostPasses; ++pass) {
    SplitK<T>::gram(w_, basis_, gram);
    const Basis basis = judge_basis<T>(
        w_, gram, pass == 0 ? ops::Limits<Real<T>>::kMaxSquare : kLargestBasisSquare);
    const bool is_preconditioned = pass == 0 &&
                                   (basis == Basis::ill_conditioned || w_.is_query()) &&
                                   try_preconditioning(gram);
    const bool is_last = basis == Basis::well_conditioned || is_preconditioned;
    if (basis == Basis::out_of_range || !try_cholesky(gram, is_last)) return false;
    add_to_r(pass == 0 && !is_preconditioned);
    if (is_last && !w_.is_query()) return true;
    solve_rows<T>(w_, l_, basis_, spare_);
    basis_ = spare_;
    // A query measures a pass in each of the two layouts.
    if (w_.is_query() && pass > 0) return true;
  }
  return false;
}

/// The device is idle on entry, so the status's pivot can be set aside for an enclosing routine.
template <Scalar T>
bool CholeskyQr<T>::try_shifted(MatrixBatch<const T> gram, MatrixBatch<const double> squares,
                                Real<T> shift) const {
  const Temporarily own_flag(w_.status().pivot, {});
  w_.run<T>(ops::ShiftGram<T>{l_, gram, squares, shift});
  Cholesky<T>::factor(w_, l_);
  return !w_.take_flag(w_.status().pivot);
}

template <Scalar T>
bool CholeskyQr<T>::try_cholesky(MatrixBatch<const T> gram, bool is_last) const {
  const Workspace::Frame frame(w_.workspace);
  if (is_last) return try_shifted(gram, SplitK<T>::sum_squares(w_, basis_), 0);
  auto shift = first_shift<Real<T>>(gram.rows);
  for (int attempt = 0; attempt < kMostShifts; ++attempt, shift *= kShift) {
    if (try_shifted(gram, {}, shift)) return true;
  }
  return false;
}

/// If the Gram matrix has eigenvalues below the shift, two more passes would be needed. The R of a
/// sample of the rows saves one, unless a few rows dominate. On success X is well-conditioned, and
/// `gram` is its Gram matrix.
template <Scalar T>
bool CholeskyQr<T>::try_preconditioning(MatrixBatch<T> gram) {
  const Index n = gram.rows;
  const Index step = basis_.rows / (kSampleAspect * n);
  if (n < kLeastSampledColumns || step < 4) return false;
  if (try_shifted(gram, {}, -first_shift<Real<T>>(n)) && !w_.is_query()) return false;

  const Workspace::Frame frame(w_.workspace);
  const MatrixBatch<T> sample = spare_.take_rows(0, kSampleAspect * n);
  auto spaced = ops::Source<T>::of(basis_);
  spaced.row_stride *= step;
  w_.run<T>(ops::Transfer<T>{sample, spaced});
  CholeskyQr of_sample(w_, sample, sample);
  if (!of_sample.try_factor()) return false;
  Blas<T>::copy(w_, l_, of_sample.r_.transposed(), {.conjugate = true});
  solve_rows<T>(w_, l_, basis_, spare_);

  const MatrixBatch<T> next_gram = of_sample.l_;
  SplitK<T>::gram(w_, spare_, next_gram);
  const Basis basis = judge_basis<T>(w_, next_gram, ops::Limits<Real<T>>::kMaxSquare);
  if (basis != Basis::well_conditioned || w_.is_query()) return false;
  Blas<T>::copy(w_, gram, next_gram);
  add_to_r(true);
  basis_ = spare_;
  return true;
}

/// R = Lᴴ R
template <Scalar T>
void CholeskyQr<T>::add_to_r(bool is_first) const {
  const Workspace::Frame frame(w_.workspace);
  const auto product = w_.workspace.take<T>(r_.rows, r_.cols, 1);
  if (is_first) return Blas<T>::copy(w_, r_, l_.transposed(), {.conjugate = true});
  Blas<T>::gemm(w_, 1, adjoint(l_), r_, 0, product);
  Blas<T>::copy(w_, r_, product);
}

/// The result is allocated in the workspace.
template <Scalar T>
auto CholeskyQr<T>::factor_top_block() const -> std::optional<TopBlock> {
  const Index n = l_.rows;
  Workspace& workspace = w_.workspace;
  const TopBlock top{{workspace.take<T>(n, n, 1), workspace.take<Real<T>>(n, 1, 1),
                      workspace.take<T>(n, 1, 1), workspace.take<T>(n, 1, 1),
                      &w_.status().unstable}};
  solve_rows<T>(w_, l_, basis_.take_rows(0, n), top.a);
  factor_signed_lu<T>(w_, top);
  if (w_.take_flag(w_.status().unstable)) return {};
  w_.run<T>(ops::ScaleRowsByReals<T>{r_, top.signs});
  return top;
}

template <Scalar T>
bool CholeskyQr<T>::try_householder_signs() {
  const Workspace::Frame frame(w_.workspace);
  const std::optional<TopBlock> top = factor_top_block();
  if (top) w_.run<T>(ops::ScaleRowsByReals<T>{l_.transposed(), top->signs});
  return top.has_value();
}

/// Below the top block the reflectors are V = Q U⁻¹ (Householder reconstruction). With U = D Û for
/// a unit triangular Û, that is X (L Ûᴴ)⁻ᴴ D⁻¹, whose triangle has a real diagonal.
template <Scalar T>
bool CholeskyQr<T>::try_store_reflectors(MatrixBatch<T> packed, MatrixBatch<T> taus) {
  using B = Blas<T>;
  const Workspace::Frame frame(w_.workspace);
  const std::optional<TopBlock> top = factor_top_block();
  if (!top) return false;
  const Index n = l_.rows;
  const MatrixBatch<T> head = packed.take_rows(0, n);
  const MatrixBatch<T> tail = packed.take_rows(n, packed.rows - n);
  B::copy(w_, head, top->a, {.part = Part::strictly_lower});
  B::copy(w_, head, r_, {.part = Part::upper});
  B::copy(w_, taus, top->taus);

  w_.run<T>(ops::ScaleRows<T>{top->a, top->reciprocals, false});
  w_.run<T>(ops::Fill<T>{top->a, Part::lower, 1});
  const MatrixBatch<T> triangle = r_;
  B::gemm(w_, 1, l_, adjoint(top->a), 0, triangle);
  solve_rows<T>(w_, triangle, basis_.take_rows(n, tail.rows), tail);
  w_.run<T>(ops::ScaleRows<T>{tail.transposed(), top->reciprocals, false});
  return true;
}

template <Scalar T>
void CholeskyQr<T>::form_q(MatrixBatch<T> q) const {
  solve_rows<T>(w_, l_, basis_, q);
}

template <Scalar T>
void CholeskyQr<T>::multiply(MatrixBatch<T> c, MatrixBatch<T> product) const {
  Blas<T>::trsm(w_, {adjoint(l_), Triangle::upper}, c);
  Blas<T>::gemm(w_, 1, basis_, c, 0, product);
}

template <Scalar T>
void CholeskyQr<T>::project(MatrixBatch<T> b, MatrixBatch<T> c) const {
  const Workspace::Frame frame(w_.workspace);
  SplitK<T>::multiply(w_, basis_, b, c);
  Blas<T>::trsm(w_, {l_, Triangle::lower}, c);
  const auto weights = w_.workspace.take<T>(c.rows, c.cols, 1);
  Blas<T>::copy(w_, weights, c);
  Blas<T>::trsm(w_, {adjoint(l_), Triangle::upper}, weights);
  Blas<T>::gemm(w_, -1, basis_, weights, 1, b);
}

template class CholeskyQr<float>;
template class CholeskyQr<double>;
template class CholeskyQr<Complex64>;
template class CholeskyQr<Complex128>;

}  // namespace lapilli::dense
