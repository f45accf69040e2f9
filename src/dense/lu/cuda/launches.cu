#include "dense/blas/cuda/block_launch.cuh"
#include "dense/lu/cuda/launches.hpp"
#include "simt/cuda/entry_launch.cuh"
#include "simt/cuda/team_launch.cuh"

namespace lapilli::gpu {

template <Scalar T>
void LuLaunches<T>::launch(cudaStream_t stream, const ops::SystemOp<T>& op) {
  std::visit(
      [stream](const auto& chosen) {
        if constexpr (requires { chosen.needs(); }) {
          launch_teams(stream, chosen);
        } else {
          launch_entries<64>(stream, chosen);
        }
      },
      op);
}

template <Scalar T>
void LuLaunches<T>::launch(cudaStream_t stream, const ops::SolveFewColumns<T>& op) {
  const Index blocks =
      std::min<Index>(op.tiles(), 2 * current_attribute(cudaDevAttrMultiProcessorCount));
  BlockKernel<ops::SolveFewColumns<T>, sizeof(T) <= 8 ? 2 : 1>().launch(stream, op, blocks,
                                                                        op.kWarps);
}

template struct LuLaunches<float>;
template struct LuLaunches<double>;
template struct LuLaunches<Complex64>;
template struct LuLaunches<Complex128>;

}  // namespace lapilli::gpu
