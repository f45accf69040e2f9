// Mixed-precision iterative refinement for general systems, as in LAPACK's dsgesv.

#include "dense/lu/refinement.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/refinement.hpp"
#include "dense/lu/condition.hpp"
#include "dense/lu/driver.hpp"

namespace lapilli::dense {

template <Scalar T>
bool try_solve_by_refined_lu(Worker& w, MatrixBatch<const Wide<T>> a, MatrixBatch<Wide<T>> b,
                             MatrixBatch<Wide<T>> x) {
  using S = Scaling<Wide<T>>;
  const Workspace::Frame frame(w.workspace);
  const auto lu = w.workspace.take<T>(a.rows, a.cols, 1, a.layout);
  const auto pivots = w.workspace.take<Index>(a.rows, 1, 1);
  // Scaling and weighing work on the storage, whose columns are quick to read. Its rows are scaled
  // too only if they need it.
  const MatrixBatch<const Wide<T>> stored = a.storage();
  Exponents rows;
  const Exponents cols = -S::choose(w, stored, Part::all, S::Each::column, S::Rule::always_to_one);
  const auto narrow = [&](StatusFlag* imbalanced) {
    if (!w.is_query())
      w.kernels<T>().run_split(
          ops::ScaleInto<T, Wide<T>>{lu.storage(), stored, false, Part::all, rows, cols});
    return Condition<T>::weigh(w, lu.storage(), imbalanced);
  };
  auto weights = narrow(&w.status().extreme);
  if (w.found(w.status().extreme)) {
    rows = -S::choose(w, stored.transposed(), Part::all, S::Each::column, S::Rule::always_to_one,
                      cols.transposed())
                .transposed();
    weights = narrow(nullptr);
  }
  const bool by_column = a.layout == Layout::col_major;
  if (!by_column) std::swap(weights.rows, weights.cols);

  Lu<T>::factor(w, lu, pivots, {.fast_math = true, .is_equilibrated = true});
  // The pivots are converted once, since that takes a fifth as long as a solve.
  const auto order = w.workspace.take<int>(a.rows, 1, 1);
  w.run<T>(ops::OrderOfPivots{order, pivots, false});
  const auto solve = [&](Op op, MatrixBatch<T> sides) {
    const Workspace::Frame for_copy(w.workspace);
    const auto copy = w.workspace.take<T>(sides.rows, sides.cols, 1,
                                          op == Op::none ? Layout::col_major : lu.layout);
    if (op == Op::none) {
      w.run<T>(ops::GatherRows<T>{copy, sides, order});
      Blas<T>::trsm(w, {lu, Triangle::lower, true}, copy);
      Blas<T>::trsm(w, {lu, Triangle::upper}, copy);
    } else {
      Blas<T>::copy(w, copy, sides);
      Lu<T>::solve(w, lu, pivots, op, copy);
    }
    Blas<T>::copy(w, sides, copy);
  };
  // Refinement can converge on a singular matrix, if B is in its range.
  if (Condition<T>::estimate(w, weights, solve)) return false;
  return Refinement<T>{by_column ? rows : cols.transposed(), by_column ? cols.transposed() : rows,
                       [&](MatrixBatch<T> r) { solve(Op::none, r); },
                       [&](MatrixBatch<const Wide<T>> y, MatrixBatch<Wide<T>> r) {
                         Blas<Wide<T>>::gemm(w, -1, a, y, 1, r);
                       }}
      .run(w, b, x);
}

template bool try_solve_by_refined_lu<float>(Worker&, MatrixBatch<const double>,
                                             MatrixBatch<double>, MatrixBatch<double>);
template bool try_solve_by_refined_lu<Complex64>(Worker&, MatrixBatch<const Complex128>,
                                                 MatrixBatch<Complex128>, MatrixBatch<Complex128>);

}  // namespace lapilli::dense
