// LU factorisation with partial pivoting, P A = L U, with its solve and inverse (LAPACK's getrf,
// getrs and getri).

#include "dense/lu/driver.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/lu/tiled.hpp"
#include "dense/lu/tiled_inverse.hpp"

namespace lapilli::dense {
namespace {

/// The width of the next block, when `left` columns are still to be factored.
Index lu_block_width(const Tuning& tuning, Index left) {
  if (left <= tuning.lu_unblocked_columns) return left;
  return left <= tuning.lu_wide_from ? tuning.lu_block : tuning.lu_wide_block;
}

/// Converts the pivots to a permutation in the workspace, which gives each row's source row.
template <Scalar T>
MatrixBatch<int> order_of(Worker& w, MatrixBatch<const Index> pivots, Index rows, bool inverse) {
  const auto order = w.workspace.take<int>(rows, 1, pivots.count);
  w.run<T>(ops::OrderOfPivots{order, pivots, inverse});
  return order;
}

template <Scalar T>
void swap_rows(Worker& w, MatrixBatch<T> a, MatrixBatch<const Index> pivots, bool undo = false) {
  if (a.empty()) return;
  const Workspace::Frame frame(w.workspace);
  const MatrixBatch<const int> order = order_of<T>(w, pivots, a.rows, undo).repeated(a.count);
  constexpr Bytes kSlab = 32 * kMiB;
  const Index width = std::clamp<Index>(kSlab / (a.rows * size_of<T>), 1, a.cols);
  const auto spare = w.workspace.take<T>(a.rows, width, a.count, a.layout);
  for (Index col = 0; col < a.cols; col += width) {
    const MatrixBatch<T> slab = a.take_cols(col, std::min(width, a.cols - col));
    const MatrixBatch<T> gathered = spare.take_cols(0, slab.cols);
    w.run<T>(ops::GatherRows<T>{gathered, slab, order});
    Blas<T>::copy(w, slab, gathered);
  }
}

/// Right-looking LU of a batch, with two levels of blocking. A panel updates only the rest of its
/// block of columns, and the block then updates the rest of the matrix in one large GEMM.
template <Scalar T>
void factor_blocked(Worker& w, MatrixBatch<T> a, MatrixBatch<Index> pivots) {
  using B = Blas<T>;
  const Index steps = pivots.rows;
  // A₂₂ -= L₂₁ U₁₂, for the columns up to `last`.
  const auto update = [&](Index first, Index end, Index last) {
    B::gemm(w, -1, a.block(end, first, a.rows - end, end - first),
            a.block(first, end, end - first, last - end), 1,
            a.block(end, end, a.rows - end, last - end));
  };
  for (Index begin = 0, end = 0; begin < steps; begin = end) {
    end = std::min(steps, begin + lu_block_width(w.tuning(), steps - begin));
    const Index last = end == steps ? a.cols : end;
    for (Index k = begin; k < end; k += kPanelWidth) {
      const Index width = std::min<Index>(kPanelWidth, end - k);
      const MatrixBatch<T> rows = a.take_rows(k, a.rows - k);
      const MatrixBatch<T> panel = rows.take_cols(k, width);
      const MatrixBatch<Index> own = pivots.take_rows(k, width);
      w.run<T>(ops::FactorLu<T>{panel, own, k});
      w.run<T>(ops::SwapAndSolve<T>{rows, own, k, last});
      update(k, k + width, last);
    }
    if (last == a.cols) continue;
    B::trsm(w, {a.block(begin, begin, end - begin, end - begin), Triangle::lower, true},
            a.block(begin, end, end - begin, a.cols - end));
    update(begin, end, a.cols);
  }
}

/// On a GPU, swapping the rows of a large column-major matrix takes longer than transposing it.
template <Scalar T>
void factor_large(Worker& w, MatrixBatch<T> a, MatrixBatch<Index> pivots, Products<T> products) {
  const bool transposes = a.layout == Layout::col_major && a.rows == a.cols &&
                          a.rows >= w.tuning().lu_by_rows_from && !w.device().place().on_host();
  if (transposes && !w.is_query()) w.kernels<T>().transpose(a);
  TiledLu<T> lu(w, transposes ? a.transposed() : a, pivots, products);
  lu.eliminate();
  lu.order_l();
  if (transposes && !w.is_query()) w.kernels<T>().transpose(a);
}

}  // namespace

template <Scalar T>
bool Lu<T>::takes_any_layout(const Worker& w, Index rows, Index cols, Index count) {
  const Index order = std::max(rows, cols);
  if (uses_teams(w, &Tuning::team_lu, order, count)) return order <= kLargestUnblocked;
  return w.has_teams() || w.group != nullptr;
}

template <Scalar T>
void Lu<T>::factor(Worker& w, MatrixBatch<T> a, MatrixBatch<Index> pivots, Products<T> products) {
  if (a.empty()) return;
  const Index order = std::max(a.rows, a.cols);
  if (uses_teams(w, &Tuning::team_lu, order, a.count)) {
    if (order > kLargestUnblocked) return factor_blocked(w, a, pivots);
    return w.run<T>(ops::FactorLu<T>{a, pivots, 0});
  }
  for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i) {
    const MatrixBatch<T> own = a.members(i, 1);
    if (w.has_teams() || w.group != nullptr) {
      factor_large(w, own, pivots.members(i, 1), products);
    } else {
      w.kernels<T>().getrf(own, pivots.members(i, 1));
    }
  }
}

template <Scalar T>
void Lu<T>::solve(Worker& w, MatrixBatch<const T> lu, MatrixBatch<const Index> pivots, Op op,
                  MatrixBatch<T> b, bool may_be_subnormal) {
  if (is_complex<T> && op == Op::adjoint && lu.layout != b.layout) {
    // BLAS cannot conjugate the factors without transposing them, so B is conjugated instead.
    Blas<T>::copy(w, b, b, {.conjugate = true});
    solve(w, lu, pivots, Op::transpose, b, may_be_subnormal);
    return Blas<T>::copy(w, b, b, {.conjugate = true});
  }
  const Operand<T> factors(lu.repeated(b.count), op == Op::adjoint);
  const Triangular<T> l{factors, Triangle::lower, true};
  const Triangular<T> u{factors, Triangle::upper, false, may_be_subnormal};
  if (op == Op::none) {
    swap_rows(w, b, pivots);
    Blas<T>::trsm(w, l, b);
    Blas<T>::trsm(w, u, b);
  } else {
    Blas<T>::trsm(w, u.transposed(), b);
    Blas<T>::trsm(w, l.transposed(), b);
    swap_rows(w, b, pivots, true);
  }
}

/// A⁻¹ = U⁻¹ L⁻¹ P. Permuting last keeps L⁻¹ triangular, for 2 n³ flops and not 8 n³ / 3.
template <Scalar T>
void Lu<T>::invert(Worker& w, MatrixBatch<const T> lu, MatrixBatch<const Index> pivots,
                   MatrixBatch<T> inverse) {
  if (w.group != nullptr) {
    if (inverse.data != lu.data) Blas<T>::copy(w, inverse, lu);
    invert_factors_in_place(w, inverse);
    return swap_rows(w, inverse.transposed(), pivots, true);
  }
  const Workspace::Frame frame(w.workspace);
  const auto product = w.workspace.take<T>(lu.rows, lu.cols, lu.count, inverse.layout);
  Blas<T>::invert_lower(w, {lu, Triangle::lower, true}, product);
  Blas<T>::trsm(w, {lu, Triangle::upper}, product);
  w.run<T>(ops::GatherRows<T>{inverse.transposed(), product.transposed(),
                              order_of<T>(w, pivots, lu.rows, true)});
}

template struct Lu<float>;
template struct Lu<double>;
template struct Lu<Complex64>;
template struct Lu<Complex128>;

}  // namespace lapilli::dense
