#include "dense/eigh/two_stage.hpp"

#include "dense/blas/blas.hpp"
#include "dense/eigh/back_transformation.hpp"

namespace lapilli::dense {

using ops::kBand;

template <Scalar T>
TwoStage<T>::TwoStage(TaskFlow& flow, Columns<T> a, bool keep_q, bool fast_math)
    : flow_(flow),
      a_(std::move(a)),
      n_(a_.rows),
      keep_q_(keep_q),
      products_{fast_math},
      scale_(flow),
      taus_(flow, n_, 1),
      diagonals_(flow.workspace(0).take<R>(n_, 2, 1)) {}

template <Scalar T>
void TwoStage<T>::scale() {
  scale_.remove(a_);
}

template <Scalar T>
void TwoStage<T>::reduce_to_band() {
  dense::reduce_to_band(flow_, products_, a_, taus_);
}

template <Scalar T>
void TwoStage<T>::chase_bulges() {
  const TaskFlow::Frame frame(flow_);
  const auto band = flow_.workspace(0).take<T>(ops::kBandRows, n_ + ops::kBandPadding, 1);
  const MatrixBatch<T> padding = band.take_cols(n_, ops::kBandPadding);
  flow_.urgent(0).submit(0, {.inout = {padding}},
                         [=](Worker& w) { Blas<T>::set_identity(w, padding, 0); });
  std::vector<Range> spans = spans_of(a_.distribution, n_ + 1);
  for (const Range cols : spans) {
    const MatrixBatch<T> columns = a_[cols].take_rows(cols.begin, n_ - cols.begin);
    make_for(
        flow_, 0, band.take_cols(cols.begin, cols.size()), a_.owner(cols), [&](MatrixBatch<T> to) {
          flow_.urgent(a_.owner(cols)).submit(0, {.in = {columns}, .inout = {to}}, [=](Worker& w) {
            w.run<T>(ops::ExtractBand<T>{to, columns});
          });
        });
  }

  if (!keep_q_) spans = {{0, n_}};
  for (auto cols = spans.rbegin(); cols != spans.rend(); ++cols) {
    const TaskFlow::Frame for_copy(flow_);
    const ops::Sweeps<T> sweeps{n_, *cols,
                                keep_q_ ? space_for_sweeps(flow_, a_, *cols) : MatrixBatch<T>{}};
    flow_.urgent(0).submit(flops_of<T>(cols->size(), cols->begin + cols->end, Index{3} * kBand),
                           {.inout = {band, sweeps.stored}},
                           [=](Worker& w) { w.kernels<T>().chase_bulges(band, sweeps); });
    keep_sweeps(flow_, a_, sweeps);
  }
  flow_.urgent(0).submit(
      0, {.in = {band}, .inout = {diagonals_}},
      [band, to = diagonals_](Worker& w) { w.run<T>(ops::ExtractDiagonals<T>{to, band}); });
}

template <Scalar T>
MatrixBatch<Real<T>> TwoStage<T>::diagonals() const {
  return scale_.undone(diagonals_);
}

template <Scalar T>
MatrixBatch<Real<T>> TwoStage<T>::eigenvalues(Range wanted) const {
  const auto values = flow_.workspace(0).take<R>(wanted.size(), 1, 1);
  flow_.urgent(0).submit(
      0, {.in = {diagonals_}, .inout = {values}}, [=, diagonals = diagonals_](Worker& w) {
        const Index n = diagonals.rows;
        if (sizeof(R) == 4 || n < w.tuning().merges_for_values_from || 2 * wanted.size() < n)
          return w.kernels<R>().bisect({values, diagonals, wanted.begin});
        const DivideAndConquer<R> solver(w.workspace, Condensed::tridiagonal, diagonals, 0);
        solver.solve(w);
        Blas<R>::copy(w, values, solver.values().take_rows(wanted.begin, wanted.size()));
      });
  return scale_.undone(values);
}

template <Scalar T>
Range TwoStage<T>::select(const HermitianTask& task, MatrixBatch<R> values) const {
  if (!task.interval) return task.wanted;
  const auto selected = std::make_shared<Range>();
  flow_.urgent(0).submit(0, {.in = {values, scale_.exponent()}},
                         [=, scale = Exponents{scale_.exponent().data}](Worker& w) {
                           *selected = task.select(w, values, scale);
                         });
  flow_.finish();
  return *selected;
}

template <Scalar T>
typename TwoStage<T>::Eigenpairs TwoStage<T>::eigenpairs(const HermitianTask& task) const {
  const Range wanted = task.wanted;
  auto z = Columns<T>::take(flow_, n_, distribution_for(wanted.size(), flow_.device_count()));
  Range selected;
  const auto values = flow_.workspace(0).take<R>(wanted.size(), 1, 1);
  {
    const TaskFlow::Frame frame(flow_);
    DivideAndConquer<R> solver(flow_.workspace(0), Condensed::tridiagonal, diagonals_,
                               wanted.size());
    solver.products = {products_.fast_math};
    flow_.urgent(0).submit(
        flops_of<R>(n_, n_, n_) / 6, {.in = {diagonals_}, .inout = {solver.memory(), values}},
        [=](Worker& w) {
          solver.solve(w);
          Blas<R>::copy(w, values, solver.values().take_rows(wanted.begin, wanted.size()));
        });
    selected = select(task, values);
    z.truncate(selected.size());
    form_vectors(flow_, solver, ops::VectorSide::right, selected.begin, z);
  }
  return {scale_.undone(values), z, selected.begin - wanted.begin};
}

template <Scalar T>
void TwoStage<T>::back_transform_stage2(const Columns<T>& z, std::optional<Index> shift) const {
  apply_sweep_reflectors(flow_, a_, z, shift);
}

template <Scalar T>
void TwoStage<T>::back_transform_stage1(const Columns<T>& z) const {
  apply_band_reflectors(flow_, products_, a_, kBand, taus_, z);
}

template <Scalar T>
Columns<T> TwoStage<T>::form_q(Index shift) const {
  const auto q = Columns<T>::take(flow_, n_, a_.distribution);
  for (const Range cols : spans_of(q.distribution, n_ + 1)) {
    flow_.bulk(q.owner(cols))
        .submit(0, {.inout = {q[cols]}}, [own = q[cols], top = cols.begin + shift](Worker& w) {
          Blas<T>::set_identity(w, own.take_rows(0, top), 0);
          Blas<T>::set_identity(w, own.take_rows(top, own.rows - top));
        });
  }
  back_transform_stage2(q, shift);
  back_transform_stage1(q);
  return q;
}

/// Q leaves the first row and column unchanged, as hetrd's does. So the QR factorisation of its
/// other columns gives hetrd's reflectors.
template <Scalar T>
typename TwoStage<T>::Packed TwoStage<T>::pack() {
  const Packed packed{form_q(1), diagonals(), taus_[0].take_rows(0, n_ - 1)};
  reconstruct_reflectors(flow_, packed.matrix, taus_, packed.diagonals);
  for (const Range cols : spans_of(a_.distribution, n_ + 1)) {
    const TaskFlow::Frame frame(flow_);
    const int owner = a_.owner(cols);
    MatrixBatch<R> diagonals = packed.diagonals;
    if (owner != 0) {
      diagonals = flow_.workspace(owner).take<R>(n_, 2, 1);
      flow_.send(owner, diagonals, 0, packed.diagonals);
    }
    flow_.urgent(owner).submit(
        0, {.in = {diagonals}, .inout = {packed.matrix[cols]}},
        [op = ops::InsertDiagonals<T>{packed.matrix[cols], diagonals, cols.begin}](Worker& w) {
          w.run<T>(op);
        });
  }
  return packed;
}

template class TwoStage<float>;
template class TwoStage<double>;
template class TwoStage<Complex64>;
template class TwoStage<Complex128>;

}  // namespace lapilli::dense
