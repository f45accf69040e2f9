#include "dense/cholesky/cuda/kernels.hpp"

namespace lapilli::dense {
namespace {

void transfer_blocking(int ordinal, const AnyTransfer& transfer) {
  const gpu::CurrentDevice current(ordinal);
  std::visit([](const auto& typed) { gpu::launch_transfer(cudaStreamPerThread, typed); }, transfer);
  gpu::check(cudaStreamSynchronize(cudaStreamPerThread), "copy a matrix");
}

}  // namespace

const GpuFunctions kCudaFunctions{make_kernel_set<gpu::CholeskyKernels>, transfer_blocking};

}  // namespace lapilli::dense
