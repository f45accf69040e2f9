// Applies a factorisation's inverse: up the tree by the formulas in level.hpp, and down again.

#include "dense/lu/driver.hpp"
#include "hmatrix/factor/levels.hpp"

namespace lapilli::hmatrix {

template <Scalar W>
Bytes Sweep<W>::bytes_for_each(const Levels<W>& levels) {
  Index rows = levels.root.factors.rows;
  for (const Level<W>& level : levels.levels) rows += 2 * level.nodes.unknowns();
  return rows * size_of<W>;
}

template <Scalar W>
Sweep<W>::Sweep(Executor& executor, const Levels<W>& levels, Inverse inverse, Index columns)
    : levels_(levels),
      inverse_(inverse),
      memory_(executor.allocate<W>(bytes_for_each(levels) / size_of<W>, columns)),
      input_(take(levels.order)) {
  output_ = plan(executor, 0, input_);
}

template <Scalar W>
MatrixBatch<W> Sweep<W>::take(Index rows) {
  W* const first = memory_.data + std::exchange(taken_, taken_ + rows * memory_.cols);
  return MatrixBatch<W>::of(col_major(first, rows, memory_.cols, std::max<Index>(rows, 1)));
}

template <Scalar W>
// NOLINTNEXTLINE(misc-no-recursion)
MatrixBatch<W> Sweep<W>::plan(Executor& executor, std::size_t number, MatrixBatch<W> b) {
  if (number == levels_.levels.size()) {
    before_root_ = kernels_.size();
    return at_root_ = b;
  }
  const Level<W>& level = levels_.levels[number];
  const Nodes reduced = level.reduced();
  MatrixBatch<W> other = take(b.rows);
  const MatrixBatch<W> next = take(reduced.unknowns());
  // Sets Y = ± A X, where A is block diagonal. A sign of 0 assigns the product, and others add it.
  const auto multiply = [&](MatrixBatch<W> y, int sign, const NodeViews<W>& a, bool adjoint,
                            MatrixBatch<W> x) {
    GemmList<W>& list = lists_.emplace_back();
    Index row = 0;
    Index col = 0;
    for (const MatrixView<W>& block : a) {
      const GemmView<W> op = adjoint ? GemmView<W>(block).transposed(true) : block;
      list.add(y.take_rows(row, op.view.rows)[0], op, x.take_rows(col, op.view.cols)[0]);
      row += op.view.rows;
      col += op.view.cols;
    }
    kernels_.push_back(list.finish(executor, sign < 0 ? -1 : 1, sign != 0));
  };

  if (!levels_.is_cholesky) {
    const bool adjoint = inverse_ == Inverse::adjoint;
    multiply(other, 0, level.diagonal, adjoint, b);
    multiply(next, 0, adjoint ? level.prolongation : level.restriction, adjoint, b);
    const MatrixBatch<W> solved = plan(executor, number + 1, next);
    multiply(other, 1, adjoint ? level.restriction : level.prolongation, adjoint, solved);
    return other;
  }
  const auto scale = [&](bool adjoint) {
    multiply(other, 0, level.diagonal, adjoint, b);
    std::swap(b, other);
  };
  if (inverse_ != Inverse::of_adjoint_factor) scale(false);
  multiply(next, 0, level.prolongation, true, b);
  multiply(b, -1, level.prolongation, false, next);
  multiply(b, 1, level.prolongation, false, plan(executor, number + 1, next));
  if (inverse_ != Inverse::of_factor) scale(true);
  return b;
}

template <Scalar W>
void Sweep<W>::solve_root(dense::Worker& w) const {
  const FactoredBlocks<W>& root = levels_.root;
  if (root.factors.empty()) return;
  if (!levels_.is_cholesky)
    return dense::Lu<W>::solve(w, root.factors, root.pivots,
                               inverse_ == Inverse::adjoint ? Op::adjoint : Op::none, at_root_);
  const dense::Triangular<W> l{root.factors, Triangle::lower};
  if (inverse_ != Inverse::of_adjoint_factor) dense::Blas<W>::trsm(w, l, at_root_);
  if (inverse_ != Inverse::of_factor) dense::Blas<W>::trsm(w, l.adjoint(), at_root_);
}

template <Scalar W>
void Sweep<W>::run(Executor& executor) const {
  for (const GroupedGemm& kernel : std::span(kernels_).first(before_root_))
    GemmList<W>::run(executor, kernel);
  executor.dense([&] { solve_root(executor.w); });
  for (const GroupedGemm& kernel : std::span(kernels_).subspan(before_root_))
    GemmList<W>::run(executor, kernel);
}

template class Sweep<double>;
template class Sweep<Complex128>;

}  // namespace lapilli::hmatrix
