#pragma once

// The steps on distributed columns that the two-stage reductions to tridiagonal and bidiagonal form
// share. Their lists, band and small problem are on the first device.

#include "dense/blas/columns.hpp"
#include "dense/eigh/divide_and_conquer.hpp"

namespace lapilli::dense {

/// The reflected block-cyclic distribution of `cols` columns that these routines require.
Distribution distribution_for(Index cols, int devices);

/// Splits the columns into ascending ranges that each have one owner. On a single device they are
/// `alone` wide, and placed so that the sweeps stored in them start on multiples of `alone`.
std::vector<Range> spans_of(const Distribution& distribution, Index alone);

/// Calls `produce(to)` to fill a block on device `maker`, which then goes to its home on `owner`.
template <class X, class Produce>
void make_for(TaskFlow& flow, int owner, MatrixBatch<X> home, int maker, const Produce& produce) {
  if (maker == owner) return produce(home);
  const Workspace::Frame frame(flow.workspace(maker));
  const auto made = flow.workspace(maker).take<X>(home.rows, home.cols, 1);
  produce(made);
  flow.send(owner, home, maker, made);
}

/// Fills X on `owner`, whose rows belong to the columns of `a` from `first` on. Each device that
/// has some of those columns makes its rows by `produce(device, to)`.
template <Scalar T, class Produce>
void collect_rows(TaskFlow& flow, const Columns<T>& a, Index first, int owner, MatrixBatch<T> x,
                  const Produce& produce) {
  const int devices = flow.device_count();
  if (devices == 1) return produce(0, x);
  const TaskFlow::Frame frame(flow);
  const Distribution distribution = a.distribution;
  const auto all = flow.workspace(owner).take<T>(distribution.most_held(), x.cols * devices, 1);
  const auto parts = MatrixBatch<T>::of(all.take_cols(0, x.cols)[0], devices, x.cols * all.ld);
  const auto part_of = [&](int d) {
    return parts.members(d, 1).take_rows(distribution.before(d, first), a.from(d, first).cols);
  };
  std::vector<MatrixBatch<T>> made;
  for (int d = 0; d < devices; ++d) {
    made.push_back(d == owner ? part_of(d) : flow.workspace(d).take<T>(part_of(d).rows, x.cols, 1));
    if (!made.back().empty()) produce(d, made.back());
  }
  for (int d = 0; d < devices; ++d) {
    if (d != owner) flow.send(owner, part_of(d), d, made[d]);
  }
  flow.urgent(owner).submit(0, {.in = {all}, .inout = {x}}, [=](Worker& w) {
    w.run<T>(ops::CollectRows<T>{x, parts, distribution, first});
  });
}

/// The power of two that brings a matrix to the size that ops::kScale says.
template <Scalar T>
class ReductionScale {
 public:
  explicit ReductionScale(TaskFlow& flow) : flow_(flow), exponent_(flow, 1, 1) {}

  void remove(const Columns<T>& a) const;
  /// The matrix was divided by 2 to this power.
  [[nodiscard]] MatrixBatch<int> exponent() const { return exponent_[0]; }
  /// Returns a copy of a result with the scaling undone, in the workspace.
  [[nodiscard]] MatrixBatch<Real<T>> undone(MatrixBatch<const Real<T>> list) const;

 private:
  TaskFlow& flow_;
  Replicas<int> exponent_;
};

/// Where the chase should write the sweeps that belong in the columns `cols` of `a`.
template <Scalar T>
MatrixBatch<T> space_for_sweeps(TaskFlow& flow, const Columns<T>& a, Range cols) {
  return a.fetch(flow, 0, {0, cols.end}, cols);
}

/// Moves sweeps from there into `a`.
template <Scalar T>
void keep_sweeps(TaskFlow& flow, const Columns<T>& a, const ops::Sweeps<T>& sweeps) {
  const int owner = a.owner(sweeps.cols);
  if (owner != 0 && !sweeps.stored.empty())
    flow.send(owner, a[sweeps.cols].take_rows(0, sweeps.cols.end), 0, sweeps.stored);
}

/// Fills Z with a solver's vectors from index `first` on. One device forms them all, because
/// different kinds of GPU would round differently and so disagree on the basis for a cluster.
template <Scalar T>
void form_vectors(TaskFlow& flow, const DivideAndConquer<Real<T>>& solver, ops::VectorSide side,
                  Index first, const Columns<T>& z) {
  const Index count = z.distribution.cols;
  // Split products split the halves' vectors again for each block of columns.
  const Index width = flow.device_count() == 1 ? (solver.products.may_split() ? 8 : 4) *
                                                     distribution_for(z.rows, 1).width
                                               : z.distribution.width;
  for (Index col = 0; col < count; col += width) {
    const Range cols{col, std::min(count, col + width)};
    make_for(flow, z.owner(cols), z[cols], 0, [&](MatrixBatch<T> to) {
      flow.urgent(0).submit(
          flops_of<Real<T>>(z.rows, z.rows, to.cols) / 2, {.inout = {solver.memory(), to}},
          [=](Worker& w) { solver.template form_vectors_in<T>(w, first + col, to, side); });
    });
  }
}

}  // namespace lapilli::dense
