#include <stdexcept>

#include "dense/blas/cuda/launches.hpp"
#include "simt/cuda/team_launch.cuh"

namespace lapilli::gpu {
namespace {

/// The blocks that a multiprocessor must be able to hold, or 0 to let the compiler choose. Left to
/// itself it gives this kernel half as many registers again, which slows batches of tiny matrices.
template <class Op>
constexpr int kMinResident = std::is_same_v<Op, ops::SmallEigh<Complex64>> ? 2 : 0;

/// Without __grid_constant__, each thread would copy the op's BatchMap in order to index it.
template <class Op>
__global__ void __launch_bounds__(ops::kLargestTeam, kMinResident<Op>)
    small_kernel(const __grid_constant__ Op op, const ops::TeamPlan plan, Index first_item,
                 Index items) {
  work_in_teams<true>(op, plan, first_item, items);
}

}  // namespace

template <Scalar T>
void launch_small(cudaStream_t stream, const ops::SmallOp<T>& op) {
  std::visit(
      [stream]<class Op>(const Op& chosen) {
        launch_teams(stream, chosen, [](bool staged) {
          if (!staged) throw std::logic_error("a small matrix does not fit in shared memory");
          return &small_kernel<Op>;
        });
      },
      op);
}

template void launch_small<float>(cudaStream_t, const ops::SmallOp<float>&);
template void launch_small<double>(cudaStream_t, const ops::SmallOp<double>&);
template void launch_small<Complex64>(cudaStream_t, const ops::SmallOp<Complex64>&);
template void launch_small<Complex128>(cudaStream_t, const ops::SmallOp<Complex128>&);

}  // namespace lapilli::gpu
