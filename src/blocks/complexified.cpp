#include "blocks/complexified.hpp"

#include "runtime/gpu.hpp"
#include "tensor/host_memory.hpp"
#include "tensor/staging.hpp"

namespace lapilli::blocks {

template <Scalar R>
LinearOperator<std::complex<R>> complexified(const LinearOperator<R>& a) {
  using Z = std::complex<R>;
  // A row-major complex matrix is a row-major real one with twice the columns.
  const auto apply = [a, rows = std::shared_ptr<void>()](MatrixView<const Z> x,
                                                         MatrixView<Z> y) mutable {
    const Place place = gpu::locate(x.data);
    const Bytes bytes = 2 * x.rows * x.cols * size_of<Z>;
    if (!rows)
      rows = place.on_host() ? tensor::allocate_on_host(bytes)
                             : gpu::back_end().allocate_result(place.ordinal, bytes);
    const MatrixView<Z> input = row_major(static_cast<Z*>(rows.get()), x.rows, x.cols);
    const MatrixView<Z> output = row_major(input.data + x.rows * x.cols, x.rows, x.cols);
    const auto copy = [&](MatrixView<Z> to, MatrixView<const Z> from) {
      tensor::Staging<Z>::copy(
          {MatrixBatch<Z>::of(to), ops::Source<Z>::of(MatrixBatch<const Z>::of(from))}, place,
          place);
    };
    const auto parts = [](MatrixView<Z> z) {
      return row_major(reinterpret_cast<R*>(z.data), z.rows, 2 * z.cols);
    };
    copy(input, x);
    a.apply(parts(input), parts(output));
    copy(y, output);
  };
  return {apply, true, a.order, a.inverse_norm};
}

template LinearOperator<Complex64> complexified(const LinearOperator<float>&);
template LinearOperator<Complex128> complexified(const LinearOperator<double>&);

}  // namespace lapilli::blocks
