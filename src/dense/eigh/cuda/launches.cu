#include "dense/eigh/cuda/launches.hpp"
#include "simt/cuda/entry_launch.cuh"
#include "simt/cuda/team_launch.cuh"

namespace lapilli::gpu {
namespace {

/// Small blocks spread a few long-running threads over all the multiprocessors.
constexpr int kFewThreads = 64;

/// More lanes per item shorten its time but add work, so they only fill an idle GPU, to
/// `threads_each` on a multiprocessor.
int lanes_to_fill(Index threads_each, Index items, int most) {
  const Index threads = threads_each * current_attribute(cudaDevAttrMultiProcessorCount);
  int width = 1;
  while (width < most && items * width * 2 <= threads) width *= 2;
  return width;
}

template <class Op>
__global__ void __launch_bounds__(kFewThreads)
    lanes_kernel(const Op op, int width, Index first_block) {
  const Index item = ((first_block + blockIdx.x) * kFewThreads + threadIdx.x) / width;
  if (item >= op.target.entries()) return;
  op(ops::Lanes<TeamThreads>{{static_cast<int>(threadIdx.x), width}, width}, item / op.target.rows,
     item % op.target.rows);
}

template <class Op>
void launch_in_lanes(cudaStream_t stream, const Op& op, int width) {
  launch_blocks(ceil_div(op.target.entries() * width, kFewThreads), "solve a tridiagonal matrix",
                [&](Index first, unsigned blocks) {
                  lanes_kernel<<<blocks, kFewThreads, 0, stream>>>(op, width, first);
                });
}

template <ops::RunsInLanes Op>
void launch_merge(cudaStream_t stream, const Op& op) {
  launch_in_lanes(stream, op, lanes_to_fill(1024, op.target.entries(), op.lane_count()));
}

template <class Op>
void launch_merge(cudaStream_t stream, const Op& op) {
  launch_entries<128>(stream, op);
}

}  // namespace

template <Scalar T>
void launch(cudaStream_t stream, const ops::ArrangeOp<T>& op) {
  std::visit(
      [stream](const auto& chosen) {
        if constexpr (requires { chosen.needs(); }) {
          launch_teams(stream, chosen);
        } else {
          launch_entries(stream, chosen);
        }
      },
      op);
}

template <Scalar T>
void launch(cudaStream_t stream, const ops::OneStageOp<T>& op) {
  std::visit([stream](const auto& chosen) { launch_teams(stream, chosen); }, op);
}

template <class R>
void launch(cudaStream_t stream, const ops::MergeOp<R>& op) {
  std::visit([stream](const auto& chosen) { launch_merge(stream, chosen); }, op);
}

template <class R>
void launch(cudaStream_t stream, const ops::Bisect<R>& op) {
  // Two lanes test no more points than one.
  const int width = lanes_to_fill(512, op.target.entries(), ops::kWarpSize);
  launch_in_lanes(stream, op, width == 2 ? 1 : width);
}

template void launch<float>(cudaStream_t, const ops::ArrangeOp<float>&);
template void launch<double>(cudaStream_t, const ops::ArrangeOp<double>&);
template void launch<Complex64>(cudaStream_t, const ops::ArrangeOp<Complex64>&);
template void launch<Complex128>(cudaStream_t, const ops::ArrangeOp<Complex128>&);
template void launch<float>(cudaStream_t, const ops::OneStageOp<float>&);
template void launch<double>(cudaStream_t, const ops::OneStageOp<double>&);
template void launch<Complex64>(cudaStream_t, const ops::OneStageOp<Complex64>&);
template void launch<Complex128>(cudaStream_t, const ops::OneStageOp<Complex128>&);
template void launch<float>(cudaStream_t, const ops::MergeOp<float>&);
template void launch<double>(cudaStream_t, const ops::MergeOp<double>&);
template void launch<float>(cudaStream_t, const ops::Bisect<float>&);
template void launch<double>(cudaStream_t, const ops::Bisect<double>&);

}  // namespace lapilli::gpu
