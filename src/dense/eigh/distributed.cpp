#include "dense/eigh/distributed.hpp"

#include "dense/blas/scaling.hpp"

namespace lapilli::dense {

Distribution distribution_for(Index cols, int devices) {
  // Wide blocks make the updates fast, and narrow ones keep their memory small and the work even.
  const Index blocks = devices == 1 ? 16 : Index{8} * devices;
  return {cols, std::clamp<Index>(cols / blocks / ops::kBand * ops::kBand, ops::kBand, 512),
          devices};
}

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

template <Scalar T>
void ReductionScale<T>::remove(const Columns<T>& a) const {
  const TaskFlow::Frame frame(flow_);
  const auto ranges = flow_.workspace(0).take<ops::ExponentRange>(a.distribution.cols, 1, 1);
  for (int d = 0, done = 0; d < flow_.device_count(); done += static_cast<int>(a.held[d++].cols)) {
    const MatrixBatch<T> held = a.held[d];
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
    if (a.held[d].empty()) continue;
    flow_.urgent(d).submit(0, {.in = {exponent_[d]}, .inout = {a.held[d]}},
                           [held = a.held[d], scale = Exponents{exponent_[d].data}](Worker& w) {
                             Scaling<T>::apply(w, held, Part::all, -scale);
                           });
  }
}

template <Scalar T>
MatrixBatch<Real<T>> ReductionScale<T>::undone(MatrixBatch<const Real<T>> list) const {
  using R = Real<T>;
  const auto copy = flow_.workspace(0).take<R>(list.rows, list.cols, 1);
  flow_.urgent(0).submit(0, {.in = {list, exponent()}, .inout = {copy}},
                         [list, copy, scale = Exponents{exponent().data}](Worker& w) {
                           Blas<R>::copy(w, copy, list);
                           Scaling<R>::apply(w, copy, Part::all, scale);
                         });
  return copy;
}

template class ReductionScale<float>;
template class ReductionScale<double>;
template class ReductionScale<Complex64>;
template class ReductionScale<Complex128>;

}  // namespace lapilli::dense
