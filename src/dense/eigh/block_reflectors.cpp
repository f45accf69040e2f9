// A block of reflectors is H₁ H₂ ... = I - V T Vᴴ, the compact WY form of Schreiber and Van Loan.
// With D = diag(τ) and G the strictly upper triangle of Vᴴ V, T solves (I + D G) T = D. The blocks
// are padded to one shape, so that one batched solve finds every T and only GEMM remains for each
// block.

#include "dense/eigh/block_reflectors.hpp"

#include "dense/blas/blas.hpp"

namespace lapilli::dense {
namespace {

/// Wider blocks make faster products, but the work of forming T grows with their width.
Index width_for(Index order, Index count) {
  if (order < 400) return 64;
  return order < 1500 || count > 1 ? 128 : 256;
}

}  // namespace

template <Scalar T>
BlockReflectors<T>::BlockReflectors(Worker& w, MatrixBatch<const T> packed,
                                    MatrixBatch<const T> taus, Index depth)
    : width_(width_for(packed.rows, packed.count)), blocks_(ceil_div(packed.rows - depth, width_)) {
  const Index n = packed.rows;
  const Index k = n - depth;
  const Index count = packed.count;
  // V's columns are aligned as the fastest GEMM kernels require.
  const Index ld = round_up(n, 4);
  const Index cols = blocks_ * width_;
  const MatrixBatch<T> memory = w.workspace.take<T>(cols * count, ld + 1, 1);
  T* const all_taus = memory.data + ld * cols * count;
  v_ = MatrixBatch<T>::of(col_major(memory.data, n, width_, ld), blocks_ * count, ld * width_);
  taus_ = MatrixBatch<T>::of(col_major(all_taus, width_, 1), blocks_ * count, width_);

  const auto v = MatrixBatch<T>::of(col_major(memory.data + depth, k, k, ld), count, ld * cols);
  Blas<T>::set_identity(w, memory, 0);
  Blas<T>::copy(w, v, packed.block(depth, 0, k, k), {.part = Part::strictly_lower});
  w.run<T>(ops::Fill<T>{v, Part::upper, 1});
  Blas<T>::copy(w, MatrixBatch<T>::of(col_major(all_taus, k, 1), count, cols), taus);
}

template <Scalar T>
void BlockReflectors<T>::apply(Worker& w, MatrixBatch<T> c) const {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const auto both = w.workspace.take<T>(width_, 2 * width_, v_.count);
  const MatrixBatch<T> gram = both.take_cols(0, width_);
  const MatrixBatch<T> t = both.take_cols(width_, width_);
  B::gemm(w, 1, adjoint(v_), v_, 0, gram);
  B::set_identity(w, t);
  w.run<T>(ops::ScaleRows<T>{both, taus_, false});
  B::trsm(w, {gram, Triangle::upper, true}, t);

  const auto overlaps = w.workspace.take<T>(width_, c.cols, c.count);
  const auto weights = w.workspace.take<T>(width_, c.cols, c.count);
  for (Index block = blocks_ - 1; block >= 0; --block) {
    const Index first = block * width_;
    const MatrixBatch<T> v = block_of(v_, block).take_rows(first, c.rows - first);
    const MatrixBatch<T> rows = c.take_rows(first, v.rows);
    B::gemm(w, 1, adjoint(v), rows, 0, overlaps);
    B::gemm(w, 1, block_of(t, block), overlaps, 0, weights);
    B::gemm(w, -1, v, weights, 1, rows);
  }
}

template class BlockReflectors<float>;
template class BlockReflectors<double>;
template class BlockReflectors<Complex64>;
template class BlockReflectors<Complex128>;

}  // namespace lapilli::dense
