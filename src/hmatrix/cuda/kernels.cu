#include "hmatrix/ops/phases.hpp"
#include "lapilli/kernel.cuh"
#include "runtime/cuda/cuda_queue.hpp"
#include "simt/cuda/team_threads.cuh"

namespace lapilli::hmatrix {
namespace {

/// A batch of long lines has few tasks, so each needs more threads to keep the GPU busy.
int threads_for(Index length) {
  return length <= 400    ? ops::kWarpSize
         : length <= 1500 ? 128
         : length <= 5000 ? 256
                          : ops::kLargestTeam;
}

/// Runs one phase, with a thread block for each task.
template <class N, Phase kPhase>
__global__ void __launch_bounds__(ops::kLargestTeam, 1)
    phase_kernel(const __grid_constant__ Batch batch) {
  // Shared memory for the core matrix of recompression, up to rank 32.
  constexpr int kFastEntries = kPhase == Phase::recompress ? 32 * 33 : 1;
  __shared__ alignas(N) std::byte fast[kFastEntries * sizeof(N)];
  __shared__ ArgMax of_warps[ops::kMaxWarps];
  const gpu::TeamThreads threads{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)};
  run_phase<N, kPhase>(AcaTeam(threads, of_warps), batch, blockIdx.x, reinterpret_cast<N*>(fast),
                       kFastEntries);
}

template <class N, Radial::Kind kKind>
struct RadialFunctor {
  RadialEntries entries;

  __device__ N operator()(Index row, Index col) const {
    const auto* const x = reinterpret_cast<const double*>(entries.row_points + row);
    const auto* const y = reinterpret_cast<const double*>(entries.col_points + col);
    double squared_distance = 0;
    for (int axis = 0; axis < 3; ++axis)
      squared_distance += ops::square(__ldg(x + axis) - __ldg(y + axis));
    return entries.radial.at<N, kKind>(squared_distance);
  }
};

void run_on_gpu(Engine& engine, bool complex, Phase phase, const Batch& batch, Index length) {
  const int threads = phase == Phase::recompress ? ops::kWarpSize : threads_for(length);
  with_phase(complex, phase, [&]<class N, class Constant>(N, Constant) {
    phase_kernel<N, Constant::value>
        <<<static_cast<unsigned>(batch.count), threads, 0, gpu::stream_of(engine)>>>(batch);
  });
  gpu::check(cudaGetLastError(), "compress blocks");
}

void fill_on_gpu(bool complex, const RadialEntries& entries, const EntryRequests& requests) {
  with_kind(entries.radial.kind, [&]<class Constant>(Constant) {
    if (complex) {
      device_entries<Complex128>(RadialFunctor<ops::Complex<double>, Constant::value>{entries})
          .fill(requests);
    } else {
      device_entries<double>(RadialFunctor<double, Constant::value>{entries}).fill(requests);
    }
  });
}

}  // namespace

const GpuFunctions kCudaFunctions{run_on_gpu, fill_on_gpu};

}  // namespace lapilli::hmatrix
