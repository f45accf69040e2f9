#include "dense/cholesky/cpu/kernels.hpp"

namespace lapilli::dense {

std::unique_ptr<KernelSet> make_cpu_kernels(const KernelResources& resources) {
  return make_kernel_set<cpu::CholeskyKernels>(resources);
}

}  // namespace lapilli::dense
