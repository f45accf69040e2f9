#include "dense/qr/cuda/launches.hpp"

#include "dense/blas/cuda/block_launch.cuh"
#include "dense/qr/ops/solve_rows.hpp"

namespace lapilli::gpu {

bool try_launch_solve_rows(cudaStream_t stream, ConstView<double> l, ConstView<double> a,
                           MatrixView<double> x) {
  if (a.cols > ops::SolveRows::kWidest) return false;
  const ops::SolveRows op{l, a, x};
  BlockKernel<ops::SolveRows, 2>().launch(stream, op, op.blocks(), ops::SolveRows::kWarps);
  return true;
}

}  // namespace lapilli::gpu
