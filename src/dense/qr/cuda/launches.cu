#include "dense/qr/cuda/launches.hpp"

#include "dense/blas/cuda/block_launch.cuh"
#include "dense/qr/ops/solve_rows.hpp"
#include "simt/cuda/entry_launch.cuh"

namespace lapilli::gpu {

bool try_launch_solve_rows(cudaStream_t stream, dense::Workspace& workspace, ConstView<double> l,
                           ConstView<double> a, MatrixView<double> x) {
  using Pack = ops::PackTriangle;
  if (a.cols > ops::SolveRows::kWidest) return false;
  const dense::Workspace::Frame frame(workspace);
  const auto tiles =
      workspace.take<ops::DoublePair>(Pack::kPairs, Pack::kTile, Pack::tiles_for(l.rows));
  if (workspace.is_query()) return true;
  launch_entries(stream, Pack{tiles, l});
  const ops::SolveRows op{tiles.data, a, x};
  BlockKernel<ops::SolveRows, 2>().launch(stream, op, op.blocks(), ops::SolveRows::kWarps);
  return true;
}

}  // namespace lapilli::gpu
