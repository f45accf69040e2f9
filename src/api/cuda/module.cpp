// The CUDA module's only exported function. See runtime/gpu.hpp.

#include "bem/kernels.hpp"
#include "blocks/kernels.hpp"
#include "dense/blas/kernels.hpp"
#include "hmatrix/kernels.hpp"
#include "krylov/kernels.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::bench {

/// Only a build with the command defines it.
[[gnu::weak]] extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::bench

extern "C" LAPILLI_API const lapilli::gpu::BackEnd* lapilli_gpu_back_end() {
  using namespace lapilli;
  static const gpu::BackEnd table = [] {
    gpu::BackEnd all = gpu::cuda_runtime_functions();
    all.dense = &dense::kCudaFunctions;
    all.krylov = &krylov::kCudaFunctions;
    all.blocks = &blocks::kCudaFunctions;
    all.hmatrix = &hmatrix::kCudaFunctions;
    all.bem = &bem::kCudaFunctions;
    all.bench = &bench::kCudaFunctions;
    return all;
  }();
  return &table;
}
