#include "dense/blas/cuda/block_launch.cuh"
#include "dense/lu/cuda/launches.hpp"

namespace lapilli::gpu {
namespace {

/// Returns false if that takes more than `most` blocks, or than the GPU can run at once.
template <Scalar T, int kRowsEach>
bool try_launch_by(cudaStream_t stream, bool launches, const ops::FactorLuPanel<T>& panel,
                   int most) {
  using Op = ops::FactorLuPanelBy<T, kRowsEach>;
  Op op{panel};
  if (op.blocks() > most) return false;
  const BlockKernel<Op, 1> kernel;
  if (op.blocks() > 1) {
    op.is_cluster = op.blocks() <= std::min(kernel.largest_cluster(), +Op::Search::kLargestCluster);
    if (!op.is_cluster && op.blocks() > kernel.cooperative_capacity()) return false;
  }
  if (launches && op.is_cluster) kernel.launch_as_cluster(stream, op);
  if (launches && !op.is_cluster) kernel.launch_cooperatively(stream, op);
  return true;
}

}  // namespace

/// Blocks with fewer rows are faster, but a cluster's exchange gains more, and fewer blocks leave
/// more of the GPU to the updates.
template <Scalar T>
bool LuLaunches<T>::try_launch(cudaStream_t stream, dense::Workspace& workspace,
                               ops::FactorLuPanel<T> op) {
  using Search = ops::PivotSearch<T>;
  // In complex128, the kernel's own updates of a wider panel cost more than the launches they save.
  if (sizeof(T) == 16 && op.panel.cols > ops::kWidestLuPanel / 2) return false;
  const dense::Workspace::Frame frame(workspace);
  op.u = workspace.take<T>(op.panel.cols, op.panel.cols, 1);
  const bool launches = !workspace.is_query();
  if (try_launch_by<T, 1>(stream, launches, op, Search::kLargestCluster) ||
      try_launch_by<T, 2>(stream, launches, op, Search::kMaxBlocks / 4)) {
    return true;
  }
  return try_launch_by<T, sizeof(T) == 16 ? 2 : 4>(stream, launches, op, Search::kMaxBlocks);
}

#define LAPILLI_LU_PANEL(T) \
  template bool LuLaunches<T>::try_launch(cudaStream_t, dense::Workspace&, ops::FactorLuPanel<T>);
LAPILLI_FOR_EACH_SCALAR(LAPILLI_LU_PANEL)

}  // namespace lapilli::gpu
