// Mixed-precision iterative refinement for general systems, as in LAPACK's dsgesv.

#include "dense/lu/refinement.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/refinement.hpp"
#include "dense/lu/condition.hpp"
#include "dense/lu/driver.hpp"

namespace lapilli::dense {
namespace {

/// A triangular matrix with the inverses of its diagonal blocks. A solve is then only products,
/// which run at the speed of memory. It is less accurate than substitution, and refinement makes up
/// for that.
template <Scalar T>
class InvertedBlocks {
 public:
  /// The inverses are allocated in the workspace.
  InvertedBlocks(Worker& w, const Triangular<T>& a)
      : w_(w),
        a_(a),
        order_(a.matrix.matrices.rows),
        width_(std::min(round_up(ceil_div(order_, 32), 32), w.tuning().inverted_block)),
        inverses_(w.workspace.take<T>(width_, width_, ceil_div(order_, width_))) {
    const auto invert = [&](Index first, Index count, Index size) {
      if (count == 0 || size == 0) return;
      Triangular<T> blocks = a.diagonal_block(first * width_, size);
      MatrixBatch<const T>& all = blocks.matrix.matrices;
      all = MatrixBatch<const T>::of(all[0], count, width_ * (all.ld + 1));
      Blas<T>::trsm(w, blocks, inverses_.members(first, count).block(0, 0, size, size));
    };
    Blas<T>::set_identity(w, inverses_);
    invert(0, order_ / width_, width_);
    invert(order_ / width_, 1, order_ % width_);
  }

  /// X = A⁻¹ B. B is destroyed.
  void solve(MatrixBatch<T> b, MatrixBatch<T> x) const { solve({0, order_}, b, x); }

 private:
  // NOLINTNEXTLINE(misc-no-recursion)
  void solve(Range rows, MatrixBatch<T> b, MatrixBatch<T> x) const {
    const auto part = [](MatrixBatch<T> of, Range r) { return of.take_rows(r.begin, r.size()); };
    if (rows.size() <= width_) {
      const MatrixBatch<T> inverse = inverses_.members(rows.begin / width_, 1);
      return Blas<T>::gemm(w_, 1, inverse.block(0, 0, rows.size(), rows.size()), part(b, rows), 0,
                           part(x, rows));
    }
    Range first{rows.begin, rows.begin + ceil_div(rows.size(), 2 * width_) * width_};
    Range second{first.end, rows.end};
    if (a_.triangle == Triangle::upper) std::swap(first, second);
    solve(first, b, x);
    Blas<T>::gemm(w_, -1, a_.matrix.block(second.begin, first.begin, second.size(), first.size()),
                  part(x, first), 1, part(b, second));
    solve(second, b, x);
  }

  Worker& w_;
  Triangular<T> a_;
  Index order_;
  Index width_;
  MatrixBatch<T> inverses_;
};

}  // namespace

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
  // Refinement can converge on a singular matrix, if B is in its range.
  if (Condition<T>::estimate(w, weights, Factors<T>{Factors<T>::Method::lu, lu, pivots}))
    return false;

  const auto order = w.workspace.take<int>(a.rows, 1, 1);
  w.run<T>(ops::OrderOfPivots{order, pivots, false});
  const InvertedBlocks<T> l(w, {lu, Triangle::lower, true});
  const InvertedBlocks<T> u(w, {lu, Triangle::upper});
  const auto spare = w.workspace.take<T>(b.rows, b.cols, 1, b.layout);
  const auto solve = [&](MatrixBatch<T> r) {
    w.run<T>(ops::GatherRows<T>{spare, r, order});
    l.solve(spare, r);
    u.solve(r, spare);
    Blas<T>::copy(w, r, spare);
  };
  return Refinement<T>{by_column ? rows : cols.transposed(), by_column ? cols.transposed() : rows,
                       solve,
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
