// Householder reconstruction: the QR factorisation of a unitary Q gives Q = H₁ H₂ ⋯ S, with S a
// diagonal of signs. This turns the two-stage Q into the reflectors that LAPACK's hetrd returns.
// The next block is updated first, and factored beside the rest of the update (look-ahead).

#include "dense/blas/blas.hpp"
#include "dense/eigh/two_stage.hpp"
#include "dense/qr/driver.hpp"

namespace lapilli::dense {
namespace {

/// Applies a block's reflectors to columns that are orthogonal to the block. Their top rows must
/// become zero, which determines the multiple of each reflector to subtract and saves half the
/// work. The rounding errors of those rows then stay in the others. That is harmless while many
/// rows remain, but would triple the residual if it were used to the end.
template <Scalar T>
void eliminate(Worker& w, MatrixBatch<const T> block, MatrixBatch<T> rest) {
  const Index k = block.cols;
  const MatrixBatch<T> top = rest.take_rows(0, k);
  Blas<T>::trsm(w, {block.take_rows(0, k), Triangle::lower, true}, top);
  Blas<T>::gemm(w, -1, block.take_rows(k, block.rows - k), top, 1,
                rest.take_rows(k, rest.rows - k));
}

}  // namespace

template <Scalar T>
void reconstruct_reflectors(TaskFlow& flow, const Columns<T>& q, const Replicas<T>& taus,
                            MatrixBatch<Real<T>> diagonals) {
  const TaskFlow::Frame frame(flow);
  const Index n = q.rows;
  const auto signs = flow.workspace(0).take<T>(n - 1, 1, 1);
  ColumnBroadcast<T> broadcast(flow, q);
  for (Index first = 0; first < n - 1; first += q.distribution.width) {
    const Range cols{first, std::min(n - 1, first + q.distribution.width)};
    const Range rows{first + 1, n};
    const auto taus_on = [&](int d) { return taus[d].take_rows(first, cols.size()); };
    const MatrixBatch<T> own = q[cols].take_rows(rows.begin, rows.size());
    const MatrixBatch<T> found = taus_on(q.owner(cols));
    flow.urgent(q.owner(cols))
        .submit(flops_of<T>(own.rows, own.cols, own.cols), {.inout = {own, found}},
                [=](Worker& w) { Qr<T>::factor(w, own, found); });
    taus.broadcast(q.owner(cols), cols, {0, 1});
    const std::vector<MatrixBatch<T>> blocks = broadcast.next(rows, cols);
    const MatrixBatch<T> diagonal = blocks.front().diagonal();
    const MatrixBatch<T> own_signs = signs.take_rows(first, cols.size());
    flow.urgent(0).submit(0, {.in = {diagonal}, .inout = {own_signs}},
                          [=](Worker& w) { Blas<T>::copy(w, own_signs, diagonal); });

    const bool early = cols.end <= n / 2;
    const auto update = [&](TaskTarget at, MatrixBatch<T> rest) {
      if (rest.empty()) return;
      const MatrixBatch<T> v = blocks[at.device];
      const MatrixBatch<T> scalars = early ? MatrixBatch<T>{} : taus_on(at.device);
      at.submit((early ? 1 : 2) * flops_of<T>(rest.rows, rest.cols, cols.size()),
                {.in = {v, scalars}, .inout = {rest}}, [=](Worker& w) {
                  if (early) return eliminate<T>(w, v, rest);
                  Qr<T>::apply(w, v, scalars, true, rest);
                });
    };
    for (int d = 0; d < flow.device_count(); ++d) {
      const MatrixBatch<T> rest = q.from(d, cols.end).take_rows(rows.begin, rows.size());
      const bool has_next = flow.is_concurrent() && d == q.distribution.owner(cols.end);
      const Index ahead = has_next ? std::min(rest.cols, q.distribution.width) : 0;
      update(flow.urgent(d), rest.take_cols(0, ahead));
      update(flow.bulk(d), rest.take_cols(ahead, rest.cols - ahead));
    }
  }
  const ops::AdoptSigns<T> op{diagonals.block(0, 1, n - 1, 1), signs};
  flow.urgent(0).submit(0, {.in = {signs}, .inout = {op.target}}, [=](Worker& w) { w.run<T>(op); });
}

template void reconstruct_reflectors(TaskFlow&, const Columns<float>&, const Replicas<float>&,
                                     MatrixBatch<float>);
template void reconstruct_reflectors(TaskFlow&, const Columns<double>&, const Replicas<double>&,
                                     MatrixBatch<double>);
template void reconstruct_reflectors(TaskFlow&, const Columns<Complex64>&,
                                     const Replicas<Complex64>&, MatrixBatch<float>);
template void reconstruct_reflectors(TaskFlow&, const Columns<Complex128>&,
                                     const Replicas<Complex128>&, MatrixBatch<double>);

}  // namespace lapilli::dense
