#include "dense/cholesky/cuda/launches.hpp"
#include "runtime/cuda/stream_handles.hpp"
#include "simt/cuda/entry_launch.cuh"
#include "simt/cuda/team_launch.cuh"

namespace lapilli::gpu {
namespace {

void perform(StreamHandles& handles, const ops::MultiplyPlanes& op) {
  const float alpha = -std::ldexp(1.0F, op.exponent);
  check(cublasGemmEx(handles.blas(), CUBLAS_OP_T, CUBLAS_OP_N, narrow(op.c.rows), narrow(op.c.cols),
                     narrow(op.left.rows), &alpha, op.left.data, CUDA_R_16F, narrow(op.left.ld),
                     op.right.data, CUDA_R_16F, narrow(op.right.ld), &op.beta, op.c.data,
                     CUDA_R_32F, narrow(op.c.ld), CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
        "run gemm in float16");
}

template <class TeamOp>
  requires requires { TeamOp::kSpread; }
void perform(StreamHandles& handles, const TeamOp& op) {
  launch_teams(handles.stream(), op);
}

template <class EntryOp>
void perform(StreamHandles& handles, const EntryOp& op) {
  launch_entries(handles.stream(), op);
}

constexpr int kThreads = 256;
constexpr int kLines = 8;

/// A thread takes one entry from each of kLines lines of a matrix, and loads all before it stores.
template <Layout kLayout, class Op>
__global__ void __launch_bounds__(kThreads) scale_kernel(const Op op) {
  const auto position = [](int k) {
    const Index along = Index{blockIdx.y} * kThreads + threadIdx.x;
    const Index line = Index{blockIdx.x} * kLines + k;
    return kLayout == Layout::col_major ? Position{0, along, line} : Position{0, line, along};
  };
  const auto is_set = [&](Position at) {
    return at.row < op.target.rows && at.col < op.target.cols && contains(op.part, at.row, at.col);
  };
  decltype(op.value(0, 0, 0)) values[kLines];
#pragma unroll
  for (int k = 0; k < kLines; ++k) {
    if (const Position at = position(k); is_set(at)) values[k] = op.value(0, at.row, at.col);
  }
#pragma unroll
  for (int k = 0; k < kLines; ++k) {
    if (const Position at = position(k); is_set(at))
      ops::at(op.target, 0, at.row, at.col) = values[k];
  }
}

template <Scalar To, Scalar From>
void perform(StreamHandles& handles, const ops::ScaleInto<To, From>& op) {
  const MatrixBatch<To> stored = op.target.storage();
  if (stored.count != 1 || stored.rows < kThreads || stored.cols < kLines)
    return launch_entries(handles.stream(), op);
  const dim3 blocks(ceil_div(stored.cols, kLines), ceil_div(stored.rows, kThreads));
  using Op = ops::ScaleInto<To, From>;
  const auto kernel = op.target.layout == Layout::col_major ? scale_kernel<Layout::col_major, Op>
                                                            : scale_kernel<Layout::row_major, Op>;
  kernel<<<blocks, kThreads, 0, handles.stream()>>>(op);
  check(cudaGetLastError(), "scale a matrix");
}

}  // namespace

template <Scalar T>
void launch_split(StreamHandles& handles, const ops::SplitOp<T>& op) {
  std::visit([&handles](const auto& chosen) { perform(handles, chosen); }, op);
}

template void launch_split<float>(StreamHandles&, const ops::SplitOp<float>&);
template void launch_split<Complex64>(StreamHandles&, const ops::SplitOp<Complex64>&);

}  // namespace lapilli::gpu
