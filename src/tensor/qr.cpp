#include "dense/qr/driver.hpp"
#include "tensor/tall_matrix.hpp"
#include "tensor/wide_qr.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// A QR factorisation on one device.
template <Scalar T>
struct Factorisation {
  TallMatrix<T> matrix;
  /// Null unless the mode has it.
  const Output<T>* q;
  /// With `tau`, it receives NumPy's h: the transpose of geqrf's output.
  const Output<T>& r;
  const Output<T>* tau;

  void operator()(Chunk& chunk) const {
    Worker& w = chunk.w;
    const Index q_cols = q ? q->matrices().cols : 0;
    if (Small<T>::takes_qr(w, matrix.rows, matrix.cols, q_cols, chunk.count)) {
      return in_one_kernel(chunk);
    }
    if (tau || matrix.wide || q_cols > matrix.cols) return by_reflectors(chunk);
    if (!q) {
      const auto store_r = [&](CholeskyQr<T>& qr) { return try_store_r(chunk, qr); };
      if (!matrix.try_cholesky_qr(chunk, store_r)) by_reflectors(chunk);
      return;
    }
    const auto a = matrix.for_cholesky_qr(chunk);
    if (!a) return by_reflectors(chunk);
    if (!try_within_q(chunk, *a) || w.is_query())
      w.with_lazy_workspace([&] { by_reflectors(chunk); });
  }

 private:
  static constexpr Storing kTriangle{{.part = Part::upper, .zero_rest = true}, true};

  void in_one_kernel(Chunk& chunk) const {
    const MatrixBatch<T> upper = r.own_space(chunk);
    const ops::SmallQr<T> op{matrix.input.input_view(chunk),
                             q ? q->own_space(chunk) : MatrixBatch<T>{},
                             tau ? upper.transposed() : upper,
                             tau ? tau->own_space(chunk) : MatrixBatch<T>{}, chunk.failures()};
    chunk.run_in_one_kernel<T>(op);
    if (q) q->store(chunk, op.q);
    r.store(chunk, upper);
    if (tau) tau->store(chunk, op.taus);
  }

  bool try_store_r(Chunk& chunk, CholeskyQr<T>& qr) const {
    if (!qr.try_householder_signs()) return false;
    r.store(chunk, qr.r(), kTriangle);
    return true;
  }

  /// CholeskyQR with Q's own memory for its basis.
  bool try_within_q(Chunk& chunk, MatrixBatch<const T> a) const {
    const Workspace::Frame frame(chunk.w.workspace);
    const MatrixBatch<T> columns = q->own_space(chunk);
    CholeskyQr<T> qr(chunk.w, a, columns);
    if (!qr.try_factor() || !try_store_r(chunk, qr)) return false;
    qr.form_q(columns);
    q->store(chunk, columns);
    return true;
  }

  void by_reflectors(Chunk& chunk) const {
    using S = Scaling<T>;
    Worker& w = chunk.w;
    const Index r_rows = r.matrices().rows;
    MatrixBatch<T> factored;
    const bool is_wide = w.group == nullptr && WideQr<T>::suits(matrix.rows, matrix.cols);
    // Forming Q needs column-major reflectors, unless a group does it.
    const bool takes_any_layout =
        w.group != nullptr ||
        (!q && !is_wide && Qr<T>::takes_any_layout(w, matrix.rows, matrix.cols, chunk.count));
    if (tau || (r_rows == matrix.rows && !matrix.input.expendable())) {
      factored = takes_any_layout ? r.own_space(chunk)
                                  : r.space(chunk, tau ? Layout::row_major : Layout::col_major);
      if (tau) factored = factored.transposed();
      matrix.input.load(chunk, factored);
    } else {
      factored = matrix.input.working_copy(
          chunk, chunk.count, takes_any_layout ? matrix.input.layout() : Layout::col_major);
    }
    const Exponents scale =
        S::remove(w, chunk.inspect_inputs(), factored, Part::all, S::Each::column, S::Rule::to_one);
    const MatrixBatch<T> taus = tau ? tau->space(chunk) : chunk.take<T>(matrix.rank);
    if (is_wide) {
      WideQr<T>::factor(w, factored, taus);
    } else {
      Qr<T>::factor(w, factored, taus);
    }
    S::apply(w, factored, Part::upper, scale);
    if (q) {
      const MatrixBatch<T> columns = w.group != nullptr ? q->own_space(chunk) : q->space(chunk);
      Qr<T>::form(w, factored, taus, columns);
      q->store(chunk, columns);
    }
    if (!tau) return r.store(chunk, factored.take_rows(0, r_rows), kTriangle);
    r.store(chunk, factored.transposed(), kChecked);
    tau->store(chunk, taus);
  }
};

}  // namespace

template <Scalar T>
QrResult<T> tensor::qr(const Invocation& call, const TensorView<T>& a, QrMode mode) {
  Routine routine = routine_on(call, a, Form::matrix);
  const TallMatrix<T> matrix{{routine, 0}};
  const Index m = matrix.rows;
  const Index n = matrix.cols;
  const Index inner = mode == QrMode::complete ? m : matrix.rank;
  const bool raw = mode == QrMode::raw;
  std::optional<Output<T>> q;
  if (!raw && mode != QrMode::r) q.emplace(Output<T>(routine, {m, inner}));
  Output<T> r = raw ? Output<T>(routine, {n, m}) : Output<T>(routine, {inner, n});
  std::optional<Output<T>> tau;
  if (raw) tau.emplace(Output<T>(routine, {matrix.rank}));

  const auto fmas_of = [&](const TallMatrix<T>& part) { return (q ? 2 : 1) * part.qr_fmas(); };
  const auto factor = [&](const TallCall<T>::Problem& problem) {
    const TallMatrix<T> part{{problem.routine, 0}};
    problem.routine.run_at_any_size(
        fmas_of(part), raw ? Factorisation<T>{part, nullptr, *problem.long_result, &*tau}
                           : Factorisation<T>{part, problem.long_result, r, nullptr});
  };
  const TallCall<T> whole{.routine = routine,
                          .fmas = fmas_of(matrix),
                          .solve = factor,
                          .may_reduce = !matrix.wide && mode != QrMode::complete,
                          .long_result = q     ? &*q
                                         : raw ? &r
                                               : nullptr,
                          .is_transposed = raw,
                          .keeps_top_block = true};
  if (routine.batch().count() == 1 && WideQr<T>::suits(m, n)) {
    WideQr<T>::whole_or_streamed(routine, whole.fmas, {q ? &*q : nullptr, r, tau ? &*tau : nullptr},
                                 [&] { whole.run(); });
  } else {
    whole.run();
  }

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
