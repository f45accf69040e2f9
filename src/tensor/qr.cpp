#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/blas/small_matrices.hpp"
#include "dense/qr/driver.hpp"
#include "tensor/common.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// QR in one kernel. With `tau`, `r` receives NumPy's h: the transpose of geqrf's output.
template <Scalar T>
void factor_small(Chunk& chunk, const Input<T>& matrix, const std::optional<Output<T>>& q,
                  const Output<T>& r, const std::optional<Output<T>>& tau) {
  const MatrixBatch<T> upper = r.own_space(chunk);
  const ops::SmallQr<T> op{matrix.input_view(chunk), q ? q->own_space(chunk) : MatrixBatch<T>{},
                           tau ? upper.transposed() : upper,
                           tau ? tau->own_space(chunk) : MatrixBatch<T>{}, chunk.failures()};
  chunk.run_in_one_kernel<T>(op);
  if (q) q->store(chunk, op.q);
  r.store(chunk, upper);
  if (tau) tau->store(chunk, op.taus);
}

}  // namespace

template <Scalar T>
QrResult<T> tensor::qr(const Invocation& call, const TensorView<T>& a, QrMode mode) {
  Routine routine = routine_on(call, a, Form::matrix);
  const Input<T> matrix(routine, 0);
  const Index m = matrix.rows();
  const Index n = matrix.cols();
  const Index k = std::min(m, n);
  const Index inner = mode == QrMode::complete ? m : k;
  const bool raw = mode == QrMode::raw;
  std::optional<Output<T>> q;
  if (!raw && mode != QrMode::r) q.emplace(Output<T>(routine, {m, inner}));
  Output<T> r = raw ? Output<T>(routine, {n, m}) : Output<T>(routine, {inner, n});
  std::optional<Output<T>> tau;
  if (raw) tau.emplace(Output<T>(routine, {k}));

  routine.run((q ? 2 : 1) * (volume(m, n, k) - cube(k) / 3), [&](Chunk& chunk) {
    using S = Scaling<T>;
    Worker& w = chunk.w;
    if (Small<T>::takes_qr(w, m, n, q ? inner : 0, chunk.count)) {
      return factor_small(chunk, matrix, q, r, tau);
    }
    MatrixBatch<T> factored;
    if (raw || (inner == m && !matrix.expendable())) {
      factored = raw ? r.space(chunk, Layout::row_major).transposed() : r.space(chunk);
      matrix.load(chunk, factored);
    } else {
      factored = matrix.working_copy(chunk, chunk.count, Layout::col_major);
    }
    const Exponents scale =
        S::remove(w, chunk.inspect_inputs(), factored, Part::all, S::Each::column, S::Rule::to_one);
    const MatrixBatch<T> taus = tau ? tau->space(chunk) : chunk.take<T>(k);
    Qr<T>::factor(w, factored, taus);
    S::apply(w, factored, Part::upper, scale);
    if (q) {
      const MatrixBatch<T> columns = q->space(chunk);
      Qr<T>::form(w, factored, taus, columns);
      q->store(chunk, columns);
    }
    if (tau) {
      r.store(chunk, factored.transposed(), kChecked);
      tau->store(chunk, taus);
    } else {
      r.store(chunk, factored.take_rows(0, inner),
              {{.part = Part::upper, .zero_rest = true}, true});
    }
  });

  if (tau) return {.h = r.release(), .tau = tau->release()};
  return {q ? q->release() : Tensor<T>{}, r.release()};
}

template <Scalar T>
QrResult<T> qr(Context& context, const TensorView<T>& a, QrMode mode) {
  return tensor::qr(Invocation{context}, a, mode);
}

#define LAPILLI_QR_ENTRY(T) LAPILLI_BOTH_FORMS(QrResult<T>, qr, const TensorView<T>&, QrMode)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_QR_ENTRY)

}  // namespace lapilli
