#include "dense/cholesky/cuda/launches.hpp"
#include "runtime/cuda/stream_handles.hpp"
#include "simt/cuda/entry_launch.cuh"
#include "simt/cuda/team_launch.cuh"

namespace lapilli::gpu {
namespace {

void perform(StreamHandles& handles, const ops::MultiplyPlanes& op) {
  const float alpha = -1;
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

}  // namespace

template <Scalar T>
void launch_split(StreamHandles& handles, const ops::SplitOp<T>& op) {
  std::visit([&handles](const auto& chosen) { perform(handles, chosen); }, op);
}

template void launch_split<float>(StreamHandles&, const ops::SplitOp<float>&);
template void launch_split<Complex64>(StreamHandles&, const ops::SplitOp<Complex64>&);

}  // namespace lapilli::gpu
