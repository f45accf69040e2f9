#include "dense/blas/cuda/block_launch.cuh"
#include "dense/eigh/cuda/two_stage_launches.hpp"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {
namespace {

template <Scalar T>
__global__ void __launch_bounds__(kMaxThreads) bundles_kernel(const ops::MakeBundles<T> op) {
  const ThreadBlock block;
  op(block, Index{block.index} * block.warps + block.warp);
}

template <Scalar T>
using PanelKernel = BlockKernel<ops::FactorPanel<T>, 1>;
template <Scalar T>
using ChaseKernel = BlockKernel<ops::ResidentChase<T>, sizeof(T) <= 8 ? 2 : 1>;

}  // namespace

template <Scalar T>
int TwoStageLaunches<T>::panel_capacity() {
  return PanelKernel<T>().cooperative_capacity();
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::FactorPanel<T>& op) {
  PanelKernel<T>().launch_cooperatively(stream, op);
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::ChaseBulges<T>& op, int blocks) {
  const BlockKernel<ops::ChaseBulges<T>, sizeof(T) <= 8 ? 4 : 2> kernel;
  const Range sweeps = op.sweeps.numbers();
  // Each sweep stays two steps behind the one before, which limits how many can run at once.
  const Index at_once = ceil_div(op.sweeps.order - sweeps.begin, Index{2} * ops::kBand) + 1;
  kernel.launch(stream, op,
                blocks > 0 ? blocks : std::min({at_once, sweeps.size(), Index{kernel.capacity()}}),
                kMaxWarps);
}

template <Scalar T>
int TwoStageLaunches<T>::chase_capacity() {
  return ChaseKernel<T>().cooperative_capacity();
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::ResidentChase<T>& op) {
  ChaseKernel<T>().launch_cooperatively(stream, op);
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::SmallReduction<T>& op) {
  const auto launch_as = [&]<class Op>(const Op& sized) {
    BlockKernel<Op, 1>().launch(stream, sized, op.a.count, Op::kWarps);
  };
  if (op.a.rows <= ops::kBand) return launch_as(ops::ReduceInRegisters<T, 1>{op});
  if (op.a.rows <= 2 * ops::kBand) return launch_as(ops::ReduceInRegisters<T, 2>{op});
  launch_as(ops::ReduceInRegisters<T, ops::SmallReduction<T>::kLargest / ops::kBand>{op});
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::JacobiEigh<T>& op) {
  BlockKernel<ops::JacobiEigh<T>, 1>().launch(stream, op, op.a.count, op.kWarps);
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::MakeBundles<T>& op) {
  constexpr int kWarps = 2;
  bundles_kernel<<<static_cast<unsigned>(op.bundles.count() / kWarps), kWarps * kWarpLanes, 0,
                   stream>>>(op);
  check(cudaGetLastError(), "gather reflectors");
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::ApplyBundles<T>& op) {
  BlockKernel<ops::ApplyBundles<T>, 1>().launch(stream, op, op.wavefront.blocks(),
                                                op.wavefront.warps);
}

template <Scalar T>
void TwoStageLaunches<T>::launch([[maybe_unused]] cudaStream_t stream,
                                 [[maybe_unused]] const ops::ApplySweeps<T>& op) {
  if constexpr (std::is_same_v<Real<T>, float>)
    BlockKernel<ops::ApplySweeps<T>, 1>().launch(stream, op, op.wavefront.blocks(), op.kWarps);
}

template <Scalar T>
void TwoStageLaunches<T>::launch(cudaStream_t stream, const ops::SymmetricProduct<Real<T>>& op) {
  BlockKernel<ops::SymmetricProduct<Real<T>>, 1>().launch(stream, op, op.blocks(), op.kWarps);
}

template struct TwoStageLaunches<float>;
template struct TwoStageLaunches<double>;
template struct TwoStageLaunches<Complex64>;
template struct TwoStageLaunches<Complex128>;

}  // namespace lapilli::gpu
