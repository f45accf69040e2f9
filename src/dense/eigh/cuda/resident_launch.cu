#include "dense/blas/cuda/thread_block.cuh"
#include "dense/eigh/cuda/resident_launch.hpp"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {
namespace {

template <Scalar T, int kWarps>
__global__ void __launch_bounds__(kWarps* kWarpLanes, 1)
    resident_kernel(const __grid_constant__ ops::ResidentReduction<T> op) {
  extern __shared__ __align__(16) std::byte fast_memory[];
  op.template run<kWarps>(ThreadBlock{}, fast_memory);
}

template <Scalar T, int kWarps>
void launch_with(cudaStream_t stream, ops::ResidentReduction<T> op) {
  constexpr auto kKernel = resident_kernel<T, kWarps>;
  check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             current_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
        "reserve shared memory");
  // Blocks that wait for each other must all be resident, which a cooperative launch ensures.
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative, {}, {}};
  cooperative.val.cooperative = op.group > 1 ? 1 : 0;
  const cudaLaunchConfig_t config{static_cast<unsigned>(op.a.count * op.group),
                                  kWarps * kWarpLanes,
                                  static_cast<std::size_t>(op.shared_bytes()),
                                  stream,
                                  &cooperative,
                                  1};
  check(cudaLaunchKernelEx(&config, kKernel, op), "reduce to tridiagonal form");
}

}  // namespace

/// Where a block has few entries, a step's time is that of its barriers, which fewer warps shorten.
template <Scalar T>
void launch(cudaStream_t stream, const ops::ResidentReduction<T>& op) {
  constexpr int kMaxWarps = ops::ResidentReduction<T>::kMaxWarps;
  if (op.most_columns() * op.a.rows <= 8192) return launch_with<T, kMaxWarps / 2>(stream, op);
  launch_with<T, kMaxWarps>(stream, op);
}

template void launch(cudaStream_t, const ops::ResidentReduction<float>&);
template void launch(cudaStream_t, const ops::ResidentReduction<double>&);
template void launch(cudaStream_t, const ops::ResidentReduction<Complex64>&);
template void launch(cudaStream_t, const ops::ResidentReduction<Complex128>&);

}  // namespace lapilli::gpu
