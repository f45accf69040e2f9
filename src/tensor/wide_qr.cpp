#include "tensor/wide_qr.hpp"

#include "core/temporarily.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/qr/driver.hpp"
#include "runtime/device_choice.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/attempts.hpp"
#include "tensor/row_stream.hpp"
#include "tensor/tall_call.hpp"

namespace lapilli::tensor {
namespace {

using namespace dense;

/// A block's turn in the stream, whose rows are the matrix's columns. The first block starts with
/// A₁. Its turn leaves Q in the extra rows, and each turn passes that on to the next.
template <Scalar T>
void multiply_block(const Routine& routine, const QrResults<T>& results, Range cols,
                    const typename RowStream<T>::Turn& turn) {
  using S = Scaling<T>;
  Worker& w = turn.w;
  Chunk chunk{routine, w, turn.traffic, 0, 1};
  const Index m = turn.buffer.cols;
  const MatrixBatch<T> a = turn.buffer.take_rows(0, cols.size()).transposed();
  const MatrixBatch<T> q = turn.buffer.take_rows(cols.size(), m).transposed();
  const MatrixBatch<T> r = chunk.take<T>(m, a.cols, Layout::row_major);
  const Exponents scale =
      S::remove(w, turn.is_extreme, a, Part::all, S::Each::column, S::Rule::to_one);

  const Index leading = cols.begin == 0 ? m : 0;
  if (leading > 0) {
    const MatrixBatch<T> factored = chunk.take<T>(m, m);
    const MatrixBatch<T> taus = chunk.take<T>(m);
    Blas<T>::copy(w, factored, a.take_cols(0, m));
    Qr<T>::factor(w, factored, taus);
    Blas<T>::copy(w, r.take_cols(0, m), factored);
    const MatrixBatch<T> columns = chunk.take<T>(m, m);
    Qr<T>::form(w, factored, taus, columns);
    Blas<T>::copy(w, q, columns);
    if (results.q) results.q->store(chunk, columns);
    if (results.tau) results.tau->store(chunk, taus);
  }
  Blas<T>::copy(w, turn.next_extra, q.transposed());
  Blas<T>::gemm(w, 1, adjoint(q), a.take_cols(leading, a.cols - leading), 0,
                r.take_cols(leading, a.cols - leading));

  const Part part = leading > 0 ? Part::upper : Part::all;
  S::apply(w, r, part, scale);
  if (results.tau) return results.r.store_block(chunk, cols.begin, 0, r.transposed(), kChecked);
  results.r.store_block(chunk, 0, cols.begin, r, {{.part = part, .zero_rest = true}, true});
}

/// Throws OutOfMemory before it touches the matrix.
template <Scalar T>
void stream_columns(Routine& routine, double fmas, const QrResults<T>& results) {
  using Turn = RowStream<T>::Turn;
  const Input<T> input(routine, 0);
  const Index m = input.rows();
  const Index n = input.cols();
  const double flops = fmas * flops_per_fma<T>;
  const Call call = routine.start_call(gpus_for_batch(flops, m * n * size_of<T>, 1));
  Device& device = *call.devices().front();
  device.release_workspace();
  device.release_scratch();

  RowStream<T> pass{{{0, n}, 1, 1}, m, m, {}, {}};
  pass.load = [&](const Turn& turn) {
    const Range cols = pass.blocks.rows_of(turn.block);
    Chunk chunk{routine, turn.w, turn.traffic, 0, 1};
    input.load_block(chunk, 0, cols.begin, turn.buffer.take_rows(0, cols.size()).transposed(), {});
  };
  pass.work = [&](const Turn& turn) {
    multiply_block<T>(routine, results, pass.blocks.rows_of(turn.block), turn);
  };
  // The widest blocks that fit. The first must hold A₁.
  for (Index width = std::clamp(kRowBlockTuning.block_bytes / (m * size_of<T>), m, n);;
       width = std::max(m, width * 3 / 4)) {
    pass.blocks.per_device = std::min(ceil_div(n, width), n / m);
    const Bytes needed = pass.query(device).total();
    if (needed <= device.available()) break;
    if (width == m) device.refuse(device.held() + needed);
  }
  routine.note_start();

  if (results.r.replaces(input)) {
    // A NaN must be found while the matrix is still intact.
    RowStream<T> scan = pass;
    scan.work = [](const Turn&) {};
    const ProgressPart resting(call.state(), 0, 0);
    scan.run(routine, call.devices());
  }
  pass.run(routine, call.devices());
  call.state().count_flops(device, flops);
}

}  // namespace

template <Scalar T>
bool WideQr<T>::suits(Index rows, Index cols) {
  return rows > 0 && cols > kLongestSmall && cols >= kLeastBlockedAspect * rows;
}

template <Scalar T>
void WideQr<T>::factor(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus) {
  const Workspace::Frame frame(w.workspace);
  const Index m = a.rows;
  const MatrixBatch<T> leading = a.take_cols(0, m);
  Qr<T>::factor(w, leading, taus);
  const auto q = w.workspace.take<T>(m, m, a.count);
  Qr<T>::form(w, leading, taus, q);
  // GEMM cannot work in place, so it reads a copy of a part of A₂ at a time.
  constexpr Index kParts = 8;
  const auto buffer = w.workspace.take<T>(m, ceil_div(a.cols - m, kParts), a.count);
  for (Index col = m; col < a.cols; col += buffer.cols) {
    const MatrixBatch<T> part = a.take_cols(col, std::min(buffer.cols, a.cols - col));
    const MatrixBatch<T> copy = buffer.take_cols(0, part.cols);
    Blas<T>::copy(w, copy, part);
    Blas<T>::gemm(w, 1, adjoint(q), copy, 0, part);
  }
}

template <Scalar T>
void WideQr<T>::whole_or_streamed(Routine& routine, double fmas, const QrResults<T>& results,
                                  const std::function<void()>& whole) {
  Attempts attempts(routine);
  {
    const Temporarily on_gpu(routine.may_use_cpu, false);
    if (attempts.fits(whole) || attempts.fits([&] { stream_columns(routine, fmas, results); }))
      return;
  }
  attempts.finish_with(whole);
}

template struct WideQr<float>;
template struct WideQr<double>;
template struct WideQr<Complex64>;
template struct WideQr<Complex128>;

}  // namespace lapilli::tensor
