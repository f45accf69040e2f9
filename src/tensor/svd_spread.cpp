#include "tensor/svd_spread.hpp"

#include "dense/svd/two_stage.hpp"
#include "tensor/spread.hpp"

namespace lapilli::tensor {

/// A wide matrix is solved as its transpose, whose U is the transpose of its Vᴴ, and whose V is the
/// conjugate of its U.
template <Scalar T>
void spread_svd(Routine& routine, const SvdResults<T>& results) {
  using dense::Columns;
  const Input<T> input(routine, 0);
  const bool wide = input.rows() < input.cols();
  const Index m = std::max(input.rows(), input.cols());
  const Index n = std::min(input.rows(), input.cols());
  const Range wanted{results.first, results.first + results.s.matrices().rows};
  const bool vectors = results.u != nullptr;
  const Index long_count = !vectors ? 0
                           : wide   ? results.vh->matrices().rows
                                    : results.u->matrices().cols;

  Spread spread(routine);
  dense::TaskFlow& flow = spread.flow();
  const auto take = [&](Index rows, Index cols) {
    return Columns<T>::take(flow, rows, dense::distribution_for(cols, flow.device_count()));
  };
  const auto store = [&](const Columns<T>& from, bool to_u, bool conjugate) {
    spread.on_blocks(from, [=](Chunk& chunk, Range cols, MatrixBatch<T> block) {
      const Storing storing{{.conjugate = conjugate}, true};
      if (to_u) return results.u->store_block(chunk, 0, cols.begin, block, storing);
      results.vh->store_block(chunk, cols.begin, 0, block.transposed(), storing);
    });
  };
  spread.run([&] {
    const Columns<T> a = take(m, n);
    const Columns<T> u = take(m, long_count);
    const Columns<T> v = take(n, vectors ? wanted.size() : 0);
    spread.on_blocks(a, [&](Chunk& chunk, Range cols, MatrixBatch<T> to) {
      if (results.hermitian) return load_hermitian_columns(chunk, input, Triangle::lower, cols, to);
      if (wide) return input.load_block(chunk, cols.begin, 0, to.transposed(), {});
      input.load_block(chunk, 0, cols.begin, to, {});
    });
    spread.check();
    const auto values = dense::TwoStageSvd<T>::solve(flow, a, wanted, u, v);
    spread.on(0, {.inout = {values}},
              [&results, values](Chunk& chunk) { results.s.store(chunk, values, kChecked); });
    store(u, !wide, false);
    store(v, wide, true);
  });
}

template void spread_svd(Routine&, const SvdResults<float>&);
template void spread_svd(Routine&, const SvdResults<double>&);
template void spread_svd(Routine&, const SvdResults<Complex64>&);
template void spread_svd(Routine&, const SvdResults<Complex128>&);

}  // namespace lapilli::tensor
