// Stage 1 of the tridiagonal reduction: dense to band by Householder panels, as in LAPACK's
// hetrd_he2hb. Each panel updates the trailing matrix by A ← A - V Wᴴ - W Vᴴ. The updates are
// delayed for a block of columns, and meanwhile applied only to the thin products that need them.
// A block's update is bulk work. The next block's first panel is factored beside it (look-ahead).

#include "dense/blas/blas.hpp"
#include "dense/eigh/two_stage.hpp"
#include "dense/qr/split_k.hpp"

namespace lapilli::dense {
namespace {

using ops::kBand;

/// Returns a copy of [V₀ W₀ V₁ W₁ ...] as [W₀ V₀ W₁ V₁ ...], in the workspace.
template <Scalar T>
MatrixBatch<T> with_pairs_swapped(Worker& w, MatrixBatch<T> pairs) {
  const auto swapped = w.workspace.take<T>(pairs.rows, pairs.cols, 1, pairs.layout);
  w.run<T>(ops::SwapPairs<T>{swapped, pairs});
  return swapped;
}

/// Applies the delayed updates to `columns`, whose first diagonal entry is in row `top`.
template <Scalar T>
void update(Worker& w, MatrixBatch<T> columns, MatrixBatch<T> pairs, Index top = 0) {
  const Workspace::Frame frame(w.workspace);
  const MatrixBatch<T> right = with_pairs_swapped(w, pairs.take_rows(top, columns.cols));
  Blas<T>::gemm(w, -1, pairs, adjoint(right), 1, columns);
}

/// Like update(), in fast math and for blocks of `width` columns from their diagonal down. A split
/// product is accurate only relative to whole rows, and W is far larger than V, so it takes two.
template <Scalar T>
void update_split(Worker& w, Products<T> products, MatrixBatch<T> columns, MatrixBatch<T> pairs,
                  Index top, Index width) {
  const Index count = pairs.cols / kBand / 2;
  const auto gathered = [&](Index side) {
    const auto all = w.workspace.take<T>(pairs.rows, pairs.cols / 2, 1);
    Blas<T>::copy(w, MatrixBatch<T>::of(all.take_cols(0, kBand)[0], count, kBand * all.ld),
                  MatrixBatch<T>::of(pairs.take_cols(side * kBand, kBand)[0], count,
                                     Index{2} * kBand * pairs.ld));
    return all;
  };
  const MatrixBatch<T> sides[] = {gathered(0), gathered(1)};
  for (const int side : {0, 1})
    products.subtract_split(w, sides[side], sides[1 - side].take_rows(top, columns.cols), columns,
                            width);
}

template <Scalar T>
class BandReduction {
  using B = Blas<T>;

 public:
  BandReduction(TaskFlow& flow, Products<T> products, const Columns<T>& a, const Replicas<T>& taus)
      : flow_(flow),
        products_(products),
        a_(a),
        taus_(taus),
        n_(a.rows),
        pairs_(flow, n_, 2 * a.distribution.width),
        u_(flow, n_, kBand),
        early_v_(flow, n_, flow.is_concurrent() ? kBand : 0) {
    if (is_complex<T> && products.may_split() && flow.device_count() == 1)
      planes_ = SplitOperand<T>::take(flow.workspace(0), n_, n_);
  }

  void run() const {
    for (Index index = 0; index < a_.distribution.blocks(); ++index) {
      const Range block = a_.distribution.block(index);
      for (Index col = block.begin; col < block.end; col += kBand) {
        reduce_panel({col, std::min(n_, col + kBand)}, 2 * (col - block.begin));
      }
      if (block.end < n_) update_after(index);
    }
  }

 private:
  /// `gathered` is the number of columns of `pairs_` that the block's earlier panels have filled.
  void reduce_panel(Range cols, Index gathered) const {
    const int owner = a_.owner(cols);
    const Index below = n_ - cols.end;
    const MatrixBatch<T> panel = a_[cols].take_rows(cols.begin, n_ - cols.begin);
    const MatrixBatch<T> earlier = pairs_[owner].block(cols.begin, 0, panel.rows, gathered);
    const TaskTarget at = flow_.urgent(owner);
    if (gathered > 0) {
      at.submit(flops_of<T>(panel.rows, panel.cols, gathered), {.in = {earlier}, .inout = {panel}},
                [=](Worker& w) { update(w, panel, earlier); });
    }
    if (below == 0) return;

    // With U = V T and X = A U, W is X - V (Uᴴ X) / 2.
    const MatrixBatch<T> v = pairs_[owner].block(cols.end, gathered, below, kBand);
    const MatrixBatch<T> x = pairs_[owner].block(cols.end, gathered + kBand, below, kBand);
    const MatrixBatch<T> u = u_[owner].take_rows(cols.end, below);
    const MatrixBatch<T> taus = taus_[owner].take_rows(cols.begin, kBand);
    const MatrixBatch<T> tail = panel.take_rows(kBand, below);
    const bool is_early = gathered == 0 && flow_.is_concurrent();
    const MatrixBatch<T> found = is_early ? early_v_[owner].take_rows(0, below) : v;
    at.submit(2 * flops_of<T>(below, kBand, kBand), {.inout = {tail, taus, found, u}},
              [=](Worker& w) { w.kernels<T>().factor_panel({tail, taus, found, u}); });
    multiply_rest(owner, cols.end, x);
    const MatrixBatch<T> all = pairs_[owner].block(cols.end, 0, below, gathered + Index{2} * kBand);
    at.submit(2 * flops_of<T>(below, kBand, gathered + kBand),
              {.in = {all.take_cols(0, gathered), found, u}, .inout = {v, x}}, [=](Worker& w) {
                if (is_early) B::copy(w, v, found);
                const auto factor = w.workspace.take<T>(gathered + kBand, kBand, 1);
                w.run<T>(ops::FindCorrection<T>{factor, inner_products(w, all, u)});
                B::gemm(w, -1, all.take_cols(0, factor.rows), factor, 1, x);
              });
  }

  /// X = A U for the trailing matrix from row and column `first` on. A is Hermitian, so each
  /// device's columns give its rows of X.
  void multiply_rest(int owner, Index first, MatrixBatch<T> x) const {
    const Index m = n_ - first;
    const auto multiply_on = [&](int d, MatrixBatch<T> product) {
      const MatrixBatch<T> columns = a_.from(d, first).take_rows(first, m);
      const MatrixBatch<T> u = u_[d].take_rows(first, m);
      flow_.urgent(d).submit(flops_of<T>(m, columns.cols, kBand),
                             {.in = {columns, u}, .inout = {product}},
                             [=, alone = flow_.device_count() == 1](Worker& w) {
                               if (alone && w.kernels<T>().has_symm())
                                 return w.kernels<T>().symm(columns, u, product);
                               // A single device holds all of A = Aᴴ, and GEMM is faster without
                               // the adjoint.
                               B::gemm(w, 1, alone ? columns : adjoint(columns), u, 0, product);
                             });
    };
    if (!planes_.planes.empty()) return multiply_by_planes(first, x);
    u_.broadcast(owner, {first, n_}, {0, kBand});
    collect_rows(flow_, a_, first, owner, x, multiply_on);
  }

  /// X = A U in fast math, as the adjoint of Uᴴ A. A is split once for each block, since its
  /// updates are delayed. The rows that the block has left behind since then meet zeros in U.
  void multiply_by_planes(Index first, MatrixBatch<T> x) const {
    const Index top = (first - 1) / a_.distribution.width * a_.distribution.width + kBand;
    const Index m = n_ - top;
    const SplitOperand<T> right = planes_.part(m, {first, n_});
    if (first == top) {
      const MatrixBatch<T> rest = a_.from(0, top).take_rows(top, m);
      flow_.urgent(0).submit(0, {.in = {rest}, .inout = {right.planes, right.exponents}},
                             [=](Worker& w) { right.assign(w, rest); });
    }
    const MatrixBatch<T> u = u_[0].take_rows(top, m);
    flow_.urgent(0).submit(flops_of<T>(x.rows, x.rows, kBand),
                           {.in = {right.planes, right.exponents}, .inout = {u, x}},
                           [=](Worker& w) {
                             if (first > top)
                               B::set_identity(w, u.take_rows(first - top - kBand, kBand), 0);
                             const auto product = w.workspace.take<T>(kBand, x.rows, 1);
                             right.multiply(w, 1, adjoint(u), 0, product);
                             B::copy(w, x, product.transposed(), {.conjugate = is_complex<T>});
                           });
  }

  /// Updates the trailing matrix after block `index`. A single device updates the lower triangle
  /// and mirrors it if GEMM is to read it. Several would have to exchange half the matrix, so they
  /// update whole columns.
  void update_after(Index index) const {
    const bool alone = flow_.device_count() == 1;
    const Range block = a_.distribution.block(index);
    pairs_.broadcast(a_.owner(block), {block.end, n_}, {0, 2 * block.size()});
    const Index width = a_.distribution.width * (alone ? 2 : 1);
    // Split products share their operands' planes if they are one task.
    const Index step = alone && products_.may_split() ? n_ : width;
    for (Index col = block.end; col < n_; col += step) {
      const Range cols{col, std::min(n_, col + step)};
      const Index top = alone ? col : block.end;
      const MatrixBatch<T> columns = a_[cols].take_rows(top, n_ - top);
      const MatrixBatch<T> pairs = pairs_[a_.owner(cols)].take_rows(top, n_ - top);
      const int owner = a_.owner(cols);
      (col == block.end ? flow_.urgent(owner) : flow_.bulk(owner))
          .submit(flops_of<T>(columns.rows, columns.cols, pairs.cols),
                  {.in = {pairs}, .inout = {columns}}, [=, products = products_](Worker& w) {
                    if (products.splits(w, std::min(columns.cols, block.size())))
                      return update_split(w, products, columns, pairs, col - top, width);
                    for (Index j = 0; j < columns.cols; j += width) {
                      update(
                          w,
                          columns.block(j, j, columns.rows - j, std::min(width, columns.cols - j)),
                          pairs.take_rows(j, pairs.rows - j), col - top);
                    }
                  });
    }
    // The next panel's rows are never read above the diagonal.
    const Index first = block.end + kBand;
    if (!alone || first >= n_) return;
    const MatrixBatch<T> rest = a_.from(0, first).take_rows(first, n_ - first);
    flow_.bulk(0).submit(0, {.inout = {rest}}, [=](Worker& w) {
      if (!w.kernels<T>().has_symm()) B::mirror(w, rest);
    });
  }

  TaskFlow& flow_;
  Products<T> products_;
  const Columns<T>& a_;
  const Replicas<T>& taus_;
  Index n_;
  /// [V₀ W₀ V₁ W₁ ...] for the panels of a block, with rows indexed as the matrix's are.
  Replicas<T> pairs_;
  Replicas<T> u_;
  /// Holds the V of a block's first panel while the last block's update still reads `pairs_`.
  Replicas<T> early_v_;
  /// The trailing matrix, if its products are split. Those of a real one are bound by memory.
  SplitOperand<T> planes_;
};

}  // namespace

template <Scalar T>
void reduce_to_band(TaskFlow& flow, Products<T> products, const Columns<T>& a,
                    const Replicas<T>& taus) {
  const TaskFlow::Frame frame(flow);
  BandReduction<T>(flow, products, a, taus).run();
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_TO_BAND(T) \
  template void reduce_to_band(TaskFlow&, Products<T>, const Columns<T>&, const Replicas<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_TO_BAND)

}  // namespace lapilli::dense
