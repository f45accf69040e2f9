#include "dense/blas/cuda/launches.hpp"
#include "dense/lu/ops/warp_lu.hpp"
#include "simt/cuda/team_launch.cuh"

namespace lapilli::gpu {

template <Scalar T>
void launch_in_teams(cudaStream_t stream, const ops::TeamOp<T>& op) {
  // The rows of a complex128 matrix would not fit in the registers.
  if constexpr (sizeof(T) <= 8) {
    if (const auto* lu = std::get_if<ops::FactorLu<T>>(&op)) {
      const ops::FactorLuInRegisters<T> quick{*lu};
      if (quick.applies()) return launch_teams(stream, quick);
    }
  }
  std::visit([stream](const auto& chosen) { launch_teams(stream, chosen); }, op);
}

template void launch_in_teams<float>(cudaStream_t, const ops::TeamOp<float>&);
template void launch_in_teams<double>(cudaStream_t, const ops::TeamOp<double>&);
template void launch_in_teams<Complex64>(cudaStream_t, const ops::TeamOp<Complex64>&);
template void launch_in_teams<Complex128>(cudaStream_t, const ops::TeamOp<Complex128>&);

}  // namespace lapilli::gpu
