#include "dense/blas/cuda/block_launch.cuh"
#include "dense/eigh/cuda/resident_launch.cuh"
#include "dense/svd/cuda/launches.hpp"
#include "dense/svd/ops/resident_reduction.hpp"

namespace lapilli::gpu {
namespace {

template <Scalar T>
using ChaseKernel = BlockKernel<ops::ResidentBidiagonalChase<T>, sizeof(T) <= 8 ? 2 : 1>;

}  // namespace

template <Scalar T>
int BidiagonalLaunches<T>::chase_capacity() {
  return ChaseKernel<T>().cooperative_capacity();
}

template <Scalar T>
void BidiagonalLaunches<T>::launch(cudaStream_t stream, const ops::ResidentBidiagonalChase<T>& op) {
  ChaseKernel<T>().launch_cooperatively(stream, op);
}

template <Scalar T>
void BidiagonalLaunches<T>::launch(cudaStream_t stream, const ops::TicketedBidiagonalChase<T>& op) {
  BlockKernel<ops::TicketedBidiagonalChase<T>, 1>().launch(stream, op, op.blocks(), op.kWarps);
}

template struct BidiagonalLaunches<float>;
template struct BidiagonalLaunches<double>;
template struct BidiagonalLaunches<Complex64>;
template struct BidiagonalLaunches<Complex128>;

template void launch_resident(cudaStream_t, const ops::ResidentBidiagonalization<float>&);
template void launch_resident(cudaStream_t, const ops::ResidentBidiagonalization<double>&);
template void launch_resident(cudaStream_t, const ops::ResidentBidiagonalization<Complex64>&);
template void launch_resident(cudaStream_t, const ops::ResidentBidiagonalization<Complex128>&);

}  // namespace lapilli::gpu
