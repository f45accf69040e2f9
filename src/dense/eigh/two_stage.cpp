#include "dense/eigh/two_stage.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/eigh/tridiagonal_solver.hpp"

namespace lapilli::dense {
namespace {

using ops::kBand;

/// Calls `produce(to)` to fill a block on device `maker`, which then goes to its home on `owner`.
template <class X, class Produce>
void make_for(TaskFlow& flow, int owner, MatrixBatch<X> home, int maker, const Produce& produce) {
  if (maker == owner) return produce(home);
  const Workspace::Frame frame(flow.workspace(maker));
  const auto made = flow.workspace(maker).take<X>(home.rows, home.cols, 1);
  produce(made);
  flow.send(owner, home, maker, made);
}

/// Splits the columns into ascending ranges that each have one owner. On a single device they are
/// `alone` wide, and placed so that the sweeps stored in them start on multiples of `alone`.
std::vector<Range> spans_of(const Distribution& distribution, Index alone) {
  std::vector<Range> spans;
  const Index width = distribution.devices == 1 ? alone : distribution.width;
  const Index start = distribution.devices == 1 ? (distribution.cols + 1) % width - width : 0;
  for (Index col = start; col < distribution.cols; col += width) {
    if (col + width > 0)
      spans.push_back({std::max<Index>(col, 0), std::min(distribution.cols, col + width)});
  }
  return spans;
}

}  // namespace

Distribution distribution_for(Index cols, int devices) {
  // Wide blocks make the updates fast, and narrow ones keep their memory small and the work even.
  const Index blocks = devices == 1 ? 16 : Index{8} * devices;
  return {cols, std::clamp<Index>(cols / blocks / kBand * kBand, kBand, 512), devices};
}

template <Scalar T>
TwoStage<T>::TwoStage(TaskFlow& flow, Columns<T> a, bool keep_q, bool fast_math)
    : flow_(flow),
      a_(std::move(a)),
      n_(a_.rows),
      keep_q_(keep_q),
      products_{fast_math},
      exponent_(flow, 1, 1),
      taus_(flow, n_, 1),
      diagonals_(flow.workspace(0).take<R>(n_, 2, 1)) {}

template <Scalar T>
void TwoStage<T>::scale() {
  const TaskFlow::Frame frame(flow_);
  const auto ranges = flow_.workspace(0).take<ops::ExponentRange>(n_, 1, 1);
  for (int d = 0, done = 0; d < flow_.device_count(); done += static_cast<int>(a_.held[d++].cols)) {
    const MatrixBatch<T> held = a_.held[d];
    if (held.empty()) continue;
    make_for(flow_, 0, ranges.take_rows(done, held.cols), d,
             [&](MatrixBatch<ops::ExponentRange> to) {
               flow_.urgent(d).submit(0, {.in = {held}, .inout = {to}}, [=](Worker& w) {
                 w.run<T>(ops::MeasureColumns<T>{held, Part::all, to});
               });
             });
  }
  const MatrixBatch<int> chosen = exponent_[0];
  flow_.urgent(0).submit(0, {.in = {ranges}, .inout = {chosen}}, [=](Worker& w) {
    w.run<T>(ops::ChooseExponents{chosen, ranges, {ops::kScale, ops::kScale}});
  });
  exponent_.broadcast(0, {0, 1}, {0, 1});
  for (int d = 0; d < flow_.device_count(); ++d) {
    if (a_.held[d].empty()) continue;
    flow_.urgent(d).submit(0, {.in = {exponent_[d]}, .inout = {a_.held[d]}},
                           [held = a_.held[d], scale = Exponents{exponent_[d].data}](Worker& w) {
                             Scaling<T>::apply(w, held, Part::all, -scale);
                           });
  }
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
    const Range rows{0, cols->end};
    const ops::Sweeps<T> sweeps{n_, *cols,
                                keep_q_ ? a_.fetch(flow_, 0, rows, *cols) : MatrixBatch<T>{}};
    flow_.urgent(0).submit(flops_of<T>(cols->size(), cols->begin + cols->end, Index{3} * kBand),
                           {.inout = {band, sweeps.stored}},
                           [=](Worker& w) { w.kernels<T>().chase_bulges(band, sweeps); });
    if (keep_q_ && a_.owner(*cols) != 0) {
      flow_.send(a_.owner(*cols), a_[*cols].take_rows(0, rows.end), 0, sweeps.stored);
    }
  }
  flow_.urgent(0).submit(
      0, {.in = {band}, .inout = {diagonals_}},
      [band, to = diagonals_](Worker& w) { w.run<T>(ops::ExtractDiagonals<T>{to, band}); });
}

template <Scalar T>
MatrixBatch<Real<T>> TwoStage<T>::unscaled(MatrixBatch<const R> a) const {
  const auto copy = flow_.workspace(0).take<R>(a.rows, a.cols, 1);
  flow_.urgent(0).submit(0, {.in = {a, exponent_[0]}, .inout = {copy}},
                         [a, copy, scale = Exponents{exponent_[0].data}](Worker& w) {
                           Blas<R>::copy(w, copy, a);
                           Scaling<R>::apply(w, copy, Part::all, scale);
                         });
  return copy;
}

template <Scalar T>
MatrixBatch<Real<T>> TwoStage<T>::diagonals() const {
  return unscaled(diagonals_);
}

template <Scalar T>
MatrixBatch<Real<T>> TwoStage<T>::eigenvalues(Range wanted) const {
  const auto values = flow_.workspace(0).take<R>(wanted.size(), 1, 1);
  flow_.urgent(0).submit(
      0, {.in = {diagonals_}, .inout = {values}}, [=, diagonals = diagonals_](Worker& w) {
        const Index n = diagonals.rows;
        if (sizeof(R) == 4 || n < w.tuning().merges_for_values_from || 2 * wanted.size() < n)
          return w.kernels<R>().bisect({values, diagonals, wanted.begin});
        const DivideAndConquer<R> solver(w.workspace, diagonals, 0);
        solver.solve(w);
        Blas<R>::copy(w, values, solver.values().take_rows(wanted.begin, wanted.size()));
      });
  return unscaled(values);
}

template <Scalar T>
Range TwoStage<T>::select(const HermitianTask& task, MatrixBatch<R> values) const {
  if (!task.interval) return task.wanted;
  const auto selected = std::make_shared<Range>();
  flow_.urgent(0).submit(0, {.in = {values, exponent_[0]}},
                         [=, scale = Exponents{exponent_[0].data}](Worker& w) {
                           *selected = task.select(w, values, scale);
                         });
  flow_.finish();
  return *selected;
}

/// One device forms all the vectors, because different kinds of GPU would round differently and so
/// disagree on the basis for a cluster of eigenvalues.
template <Scalar T>
typename TwoStage<T>::Eigenpairs TwoStage<T>::eigenpairs(const HermitianTask& task) const {
  const Range wanted = task.wanted;
  auto z = Columns<T>::take(flow_, n_, distribution_for(wanted.size(), flow_.device_count()));
  Range selected;
  const auto values = flow_.workspace(0).take<R>(wanted.size(), 1, 1);
  {
    const TaskFlow::Frame frame(flow_);
    DivideAndConquer<R> solver(flow_.workspace(0), diagonals_, wanted.size());
    solver.products = {products_.fast_math};
    flow_.urgent(0).submit(
        flops_of<R>(n_, n_, n_) / 6, {.in = {diagonals_}, .inout = {solver.memory(), values}},
        [=](Worker& w) {
          solver.solve(w);
          Blas<R>::copy(w, values, solver.values().take_rows(wanted.begin, wanted.size()));
        });
    selected = select(task, values);
    z.truncate(selected.size());
    const Index width =
        flow_.device_count() == 1 ? 4 * a_.distribution.width : z.distribution.width;
    for (Index col = 0; col < selected.size(); col += width) {
      const Range cols{col, std::min(selected.size(), col + width)};
      make_for(flow_, z.owner(cols), z[cols], 0, [&](MatrixBatch<T> to) {
        flow_.urgent(0).submit(
            flops_of<R>(n_, n_, to.cols) / 2, {.in = {diagonals_}, .inout = {solver.memory(), to}},
            [=](Worker& w) { solver.template form_vectors_in<T>(w, selected.begin + col, to); });
      });
    }
  }
  return {unscaled(values), z, selected.begin - wanted.begin};
}

template <Scalar T>
void TwoStage<T>::back_transform_stage2(const Columns<T>& z, std::optional<Index> shift) const {
  const Index sweeps_at_once = shift ? 512 : 2048;
  const TaskFlow::Frame frame(flow_);
  ColumnBroadcast<T> broadcast(flow_, a_);
  for (const Range cols : spans_of(a_.distribution, sweeps_at_once)) {
    const std::vector<MatrixBatch<T>> stored = broadcast.next({0, cols.end}, cols);
    for (int d = 0; d < flow_.device_count(); ++d) {
      const ops::Sweeps<const T> sweeps{n_, cols, stored[d]};
      const MatrixBatch<T> own = z.from(d, shift ? sweeps.numbers().begin - *shift : 0);
      if (own.empty()) continue;
      flow_.bulk(d).submit(flops_of<T>(cols.size(), cols.begin + cols.end, own.cols),
                           {.in = {stored[d]}, .inout = {own}},
                           [=](Worker& w) { w.kernels<T>().apply_sweeps(sweeps, own); });
    }
  }
}

template <Scalar T>
void TwoStage<T>::back_transform_stage1(const Columns<T>& z) const {
  apply_band_reflectors(flow_, products_, a_, taus_, z);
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
