// The back-transformation of stage 1. The reflectors of each block of columns are applied in the
// compact WY form I - V T Vᴴ. All the factors T are found first, by one batched solve a device (see
// block_reflectors.cpp), so that only three products remain for each block.

#include "dense/blas/blas.hpp"
#include "dense/eigh/panel.hpp"
#include "dense/eigh/two_stage.hpp"

namespace lapilli::dense {
namespace {

using ops::kBand;

/// The rows and columns of the matrix that hold one block's V.
struct ReflectorBlock {
  Range rows;
  Range cols;

  ReflectorBlock(const Distribution& distribution, Index index)
      : rows{distribution.block(index).begin + kBand, distribution.cols},
        cols{rows.begin - kBand,
             std::min(distribution.block(index).end, distribution.cols - kBand)} {}
};

/// Makes each V explicit, and returns the factors T, distributed as the columns of `a` are.
template <Scalar T>
Columns<T> form_wy_factors(TaskFlow& flow, const Columns<T>& a, const Replicas<T>& taus,
                           Index blocks) {
  using B = Blas<T>;
  const Index width = a.distribution.width;
  const Distribution padded{blocks * width, width, flow.device_count()};
  const auto t = Columns<T>::take(flow, width, padded);
  const TaskFlow::Frame frame(flow);
  const auto systems = Columns<T>::take(flow, width, padded);
  for (Index index = 0; index < blocks; ++index) {
    const auto [rows, cols] = ReflectorBlock(a.distribution, index);
    const Index k = cols.size();
    const MatrixBatch<T> v = a[cols].take_rows(rows.begin, rows.size());
    const MatrixBatch<T> scalars = taus[a.owner(cols)].take_rows(cols.begin, k);
    const MatrixBatch<T> system = systems[padded.block(index)];
    const MatrixBatch<T> factor = t[padded.block(index)];
    flow.bulk(a.owner(cols))
        .submit(flops_of<T>(v.rows, k, k), {.in = {scalars}, .inout = {v, system, factor}},
                [=](Worker& w) {
                  w.run<T>(ops::Fill<T>{v.take_rows(0, k), Part::upper, 1});
                  if (k < width) B::set_identity(w, system);
                  B::copy(w, system.block(0, 0, k, k), inner_products(w, v, v));
                  B::set_identity(w, factor);
                  for (const MatrixBatch<T>& side : {system, factor})
                    w.run<T>(ops::ScaleRows<T>{side.block(0, 0, k, k), scalars, false});
                });
  }
  for (int d = 0; d < flow.device_count(); ++d) {
    if (t.held[d].empty()) continue;
    const auto squares = [=](MatrixBatch<T> all) {
      return MatrixBatch<T>::of(all.take_cols(0, width)[0], all.cols / width, width * all.ld);
    };
    flow.bulk(d).submit(0, {.in = {systems.held[d]}, .inout = {t.held[d]}},
                        [system = squares(systems.held[d]), factor = squares(t.held[d])](
                            Worker& w) { B::trsm(w, {system, Triangle::upper, true}, factor); });
  }
  return t;
}

/// C = (I - V T Vᴴ) C
template <Scalar T>
void apply_wy(Worker& w, Products<T> products, MatrixBatch<T> v, MatrixBatch<T> t,
              MatrixBatch<T> c) {
  const auto weights = w.workspace.take<T>(v.cols, c.cols, 1);
  MatrixBatch<T> overlaps;
  // A query counts both methods, since an interval may leave fewer columns than it saw.
  const Index few = std::min(c.cols, v.cols / 2);
  if (few == c.cols || w.is_query()) overlaps = inner_products(w, v, c.take_cols(0, few));
  if (few < c.cols) {
    overlaps = w.workspace.take<T>(v.cols, c.cols, 1);
    products.gemm(w, 1, adjoint(v), c, 0, overlaps);
  }
  products.gemm(w, 1, t, overlaps, 0, weights);
  products.gemm(w, -1, v, weights, 1, c);
}

}  // namespace

template <Scalar T>
void apply_band_reflectors(TaskFlow& flow, Products<T> products, const Columns<T>& a,
                           const Replicas<T>& taus, const Columns<T>& z) {
  if (a.rows <= kBand || z.distribution.cols == 0) return;
  const TaskFlow::Frame frame(flow);
  const Index blocks = ceil_div(a.rows - kBand, a.distribution.width);
  const Columns<T> t = form_wy_factors(flow, a, taus, blocks);
  ColumnBroadcast<T> reflectors(flow, a);
  ColumnBroadcast<T> factors(flow, t);
  for (Index index = blocks - 1; index >= 0; --index) {
    const auto [rows, cols] = ReflectorBlock(a.distribution, index);
    const std::vector<MatrixBatch<T>> each_v = reflectors.next(rows, cols);
    const std::vector<MatrixBatch<T>> each_t = factors.next({0, cols.size()}, cols);
    for (int d = 0; d < flow.device_count(); ++d) {
      const MatrixBatch<T> own = z.held[d].take_rows(rows.begin, rows.size());
      if (own.empty()) continue;
      flow.bulk(d).submit(2 * flops_of<T>(own.rows, own.cols, cols.size()),
                          {.in = {each_v[d], each_t[d]}, .inout = {own}},
                          [=, v = each_v[d], factor = each_t[d]](Worker& w) {
                            apply_wy(w, products, v, factor, own);
                          });
    }
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_BAND_REFLECTORS(T)                                               \
  template void apply_band_reflectors(TaskFlow&, Products<T>, const Columns<T>&, \
                                      const Replicas<T>&, const Columns<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_BAND_REFLECTORS)

}  // namespace lapilli::dense
