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

/// The tasks that one launch of recompression takes, by their ranks, and its threads for each.
struct RankClass {
  int above;
  int up_to;
  int threads;
};

constexpr std::array<RankClass, 4> kRankClasses{
    {{-1, 32, ops::kWarpSize}, {32, 64, 128}, {64, 104, 256}, {104, kMaxRank, ops::kLargestTeam}}};

/// Runs one phase, with a thread block for each task. Recompression keeps its core matrix in the
/// dynamic shared memory, which has `fast_entries`.
template <class N, Phase kPhase>
__global__ void __launch_bounds__(ops::kLargestTeam, 1)
    phase_kernel(const __grid_constant__ Batch batch, RankClass ranks, int fast_entries) {
  extern __shared__ double2 fast[];
  __shared__ ArgMax of_warps[ops::kMaxWarps];
  if constexpr (kPhase == Phase::recompress) {
    const int rank = batch.tasks[blockIdx.x].rank;
    if (rank <= ranks.above || rank > ranks.up_to) return;
  }
  const gpu::TeamThreads threads{static_cast<int>(threadIdx.x), static_cast<int>(blockDim.x)};
  run_phase<N, kPhase>(AcaTeam(threads, of_warps), batch, blockIdx.x, reinterpret_cast<N*>(fast),
                       fast_entries);
}

template <class N>
void launch_recompression(cudaStream_t stream, const Batch& batch) {
  constexpr auto kKernel = phase_kernel<N, Phase::recompress>;
  const int most =
      gpu::current_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_cast<int>(kKiB);
  gpu::check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
             "compress blocks");
  for (const RankClass ranks : kRankClasses) {
    const int entries = std::min<int>(ranks.up_to * (ranks.up_to + 1), most / sizeof(N));
    kKernel<<<static_cast<unsigned>(batch.count), ranks.threads, entries * sizeof(N), stream>>>(
        batch, ranks, entries);
  }
}

template <class N, Radial::Kind kKind>
struct RadialFunctor {
  RadialEntries entries;

  __device__ N operator()(Index row, Index col) const {
    const auto* const x = reinterpret_cast<const double*>(entries.row_points + row);
    const auto* const y = reinterpret_cast<const double*>(entries.col_points + col);
    double squared_distance = entries.further_square(row, col);
    for (int axis = 0; axis < 3; ++axis)
      squared_distance += ops::square(__ldg(x + axis) - __ldg(y + axis));
    return entries.radial.at<N, kKind>(squared_distance);
  }
};

void run_on_gpu(Engine& engine, bool complex, Phase phase, const Batch& batch, Index length) {
  cudaStream_t stream = gpu::stream_of(engine);
  with_phase(complex, phase, [&]<class N, class Constant>(N, Constant) {
    if constexpr (Constant::value == Phase::recompress) {
      launch_recompression<N>(stream, batch);
    } else {
      phase_kernel<N, Constant::value>
          <<<static_cast<unsigned>(batch.count), threads_for(length), 0, stream>>>(batch, {}, 0);
    }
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

const GpuFunctions kCudaFunctions{run_on_gpu, fill_on_gpu, run_factor_kernel_on_gpu<double>,
                                  run_factor_kernel_on_gpu<Complex128>};

}  // namespace lapilli::hmatrix
