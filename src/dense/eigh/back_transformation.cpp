// In stage 1, the reflectors of each block of columns are applied in the compact WY form
// I - V T Vᴴ. All the factors T are found first, by one batched solve a device, so that only three
// products remain for each block.

#include "dense/eigh/back_transformation.hpp"

#include "dense/qr/split_k.hpp"

namespace lapilli::dense {
namespace {

/// The blocks of columns whose reflectors are applied together.
struct ReflectorBlocks {
  Distribution distribution;
  Index rows;
  Index depth;

  /// The rows and columns of the matrix that hold one block's V.
  [[nodiscard]] std::pair<Range, Range> operator[](Index index) const {
    const Range cols = distribution.block(index);
    return {{cols.begin + depth, rows}, cols};
  }
};

/// Makes each V explicit, and returns the factors T, distributed as the columns of `a` are.
template <Scalar T>
Columns<T> form_wy_factors(TaskFlow& flow, const Columns<T>& a, const Replicas<T>& taus,
                           const ReflectorBlocks& blocks) {
  using B = Blas<T>;
  const Index width = blocks.distribution.width;
  const Distribution padded{blocks.distribution.blocks() * width, width, flow.device_count()};
  const auto t = Columns<T>::take(flow, width, padded);
  const TaskFlow::Frame frame(flow);
  const auto systems = Columns<T>::take(flow, width, padded);
  for (Index index = 0; index < padded.blocks(); ++index) {
    const auto [rows, cols] = blocks[index];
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
  if (v.ld * size_of<T> % 16 != 0) {
    // The fastest GEMM kernels need aligned columns, which a caller's matrix of odd order lacks.
    const auto aligned = w.workspace.take<T>(round_up(v.rows, 4), v.cols, 1).take_rows(0, v.rows);
    Blas<T>::copy(w, aligned, v);
    v = aligned;
  }
  const auto weights = w.workspace.take<T>(v.cols, c.cols, 1);
  MatrixBatch<T> overlaps;
  // A query counts both methods, since an interval may leave fewer columns than it saw.
  const Index few = std::min(c.cols, v.cols / 2);
  if (few == c.cols || w.is_query()) overlaps = inner_products(w, v, c.take_cols(0, few));
  if (few < c.cols) {
    overlaps = w.workspace.take<T>(v.cols, c.cols, 1);
    if (w.device().place().on_host() && !products.may_split()) {
      // The CPU's GEMM sums hundreds of terms in a row. For a matrix of low rank they can be equal,
      // and their rounding errors then add up to a loss of orthogonality.
      const Index step = std::max<Index>(few, 1);
      for (Index col = 0; col < c.cols; col += step) {
        const Workspace::Frame frame(w.workspace);
        const Index count = std::min(step, c.cols - col);
        Blas<T>::copy(w, overlaps.take_cols(col, count),
                      inner_products(w, v, c.take_cols(col, count)));
      }
    } else {
      products.gemm(w, 1, adjoint(v), c, 0, overlaps);
    }
  }
  products.gemm(w, 1, t, overlaps, 0, weights);
  products.gemm(w, -1, v, weights, 1, c);
}

}  // namespace

template <Scalar T>
void apply_sweep_reflectors(TaskFlow& flow, const Columns<T>& a, const Columns<T>& z,
                            std::optional<Index> shift) {
  const Index sweeps_at_once = shift ? 512 : 2048;
  const TaskFlow::Frame frame(flow);
  ColumnBroadcast<T> broadcast(flow, a);
  for (const Range cols : spans_of(a.distribution, sweeps_at_once)) {
    const std::vector<MatrixBatch<T>> stored = broadcast.next({0, cols.end}, cols);
    for (int d = 0; d < flow.device_count(); ++d) {
      const ops::Sweeps<const T> sweeps{z.rows, cols, stored[d]};
      const MatrixBatch<T> own = z.from(d, shift ? sweeps.numbers().begin - *shift : 0);
      if (own.empty()) continue;
      flow.bulk(d).submit(flops_of<T>(cols.size(), cols.begin + cols.end, own.cols),
                          {.in = {stored[d]}, .inout = {own}},
                          [=](Worker& w) { w.kernels<T>().apply_sweeps(sweeps, own); });
    }
  }
}

template <Scalar T>
void apply_band_reflectors(TaskFlow& flow, Products<T> products, const Columns<T>& a, Index depth,
                           const Replicas<T>& taus, const Columns<T>& z) {
  if (a.distribution.cols <= depth || z.distribution.cols == 0) return;
  const TaskFlow::Frame frame(flow);
  // Split products make several passes over Z for each block, and so gain from fewer blocks.
  const Index widening = products.may_split() && flow.device_count() == 1 ? 2 : 1;
  const ReflectorBlocks blocks{
      {a.distribution.cols - depth, widening * a.distribution.width, flow.device_count()},
      a.rows,
      depth};
  const Columns<T> t = form_wy_factors(flow, a, taus, blocks);
  ColumnBroadcast<T> reflectors(flow, a);
  ColumnBroadcast<T> factors(flow, t);
  for (Index index = blocks.distribution.blocks() - 1; index >= 0; --index) {
    const auto [rows, cols] = blocks[index];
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
#define LAPILLI_BACK_TRANSFORMATION(T)                                                  \
  template void apply_band_reflectors(TaskFlow&, Products<T>, const Columns<T>&, Index, \
                                      const Replicas<T>&, const Columns<T>&);           \
  template void apply_sweep_reflectors(TaskFlow&, const Columns<T>&, const Columns<T>&, \
                                       std::optional<Index>);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_BACK_TRANSFORMATION)

}  // namespace lapilli::dense
