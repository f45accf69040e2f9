#include "tensor/svd_spread.hpp"

#include "dense/svd/two_stage.hpp"

namespace lapilli::tensor {

/// A wide matrix is solved as its adjoint, so U and V change places.
template <Scalar T>
DistributedSvd<T>::DistributedSvd(Spread& spread, const Input<T>& input, const Request& request)
    : wide(input.rows() < input.cols()), scale(spread.flow()) {
  dense::TaskFlow& flow = spread.flow();
  const auto take = [&](Index rows, Index cols) {
    return dense::Columns<T>::take(flow, rows, dense::distribution_for(cols, flow.device_count()));
  };
  tall = wide ? take(input.cols(), input.rows()) : take(input.rows(), input.cols());
  u = take(input.rows(), request.u_cols);
  v = take(input.cols(), request.v_cols);
  spread.on_blocks(tall, [&](Chunk& chunk, Range cols, MatrixBatch<T> to) {
    if (request.hermitian) return load_hermitian_columns(chunk, input, Triangle::lower, cols, to);
    if (wide) return input.load_block(chunk, cols.begin, 0, to.transposed(), {.conjugate = true});
    input.load_block(chunk, 0, cols.begin, to, {});
  });
  spread.check();
  values =
      dense::TwoStageSvd<T>::solve(flow, scale, tall, request.triplets, wide ? v : u, wide ? u : v);
}

template <Scalar T>
void DistributedSvd<T>::store_values(Spread& spread, const Output<Real<T>>& to) const {
  const MatrixBatch<Real<T>> unscaled = scale.undone(values);
  spread.on(0, {.inout = {unscaled}},
            [&to, unscaled](Chunk& chunk) { to.store(chunk, unscaled, kChecked); });
}

template <Scalar T>
void spread_svd(Routine& routine, const SvdResults<T>& results) {
  const Input<T> input(routine, 0);
  const bool vectors = results.u != nullptr;
  Spread spread(routine);
  spread.run([&] {
    const DistributedSvd<T> svd(spread, input,
                                {results.hermitian,
                                 {results.first, results.first + results.s.matrices().rows},
                                 vectors ? results.u->matrices().cols : 0,
                                 vectors ? results.vh->matrices().rows : 0});
    svd.store_values(spread, results.s);
    spread.on_blocks(svd.u, [&results](Chunk& chunk, Range cols, MatrixBatch<T> block) {
      results.u->store_block(chunk, 0, cols.begin, block, kChecked);
    });
    spread.on_blocks(svd.v, [&results](Chunk& chunk, Range cols, MatrixBatch<T> block) {
      results.vh->store_block(chunk, cols.begin, 0, block.transposed(),
                              {{.conjugate = true}, true});
    });
  });
}

template struct DistributedSvd<float>;
template struct DistributedSvd<double>;
template struct DistributedSvd<Complex64>;
template struct DistributedSvd<Complex128>;
template void spread_svd(Routine&, const SvdResults<float>&);
template void spread_svd(Routine&, const SvdResults<double>&);
template void spread_svd(Routine&, const SvdResults<Complex64>&);
template void spread_svd(Routine&, const SvdResults<Complex128>&);

}  // namespace lapilli::tensor
