#include "dense/blas/cuda/launches.hpp"
#include "krylov/kernels.hpp"
#include "runtime/cuda/cuda_queue.hpp"

namespace lapilli::krylov {
namespace {

using gpu::launch_blocks;

constexpr int kThreads = kChunkLanes;
constexpr std::string_view kAction = "take a step of a solver";

/// Sums over a warp. Only lane 0 gets the result.
__device__ Sum sum_over_warp(Sum own) {
  for (int half = kTotalLanes / 2; half > 0; half /= 2) {
    for (double& part : own.parts) part += __shfl_down_sync(~0U, part, half);
  }
  return own;
}

template <Scalar T>
__device__ void apply(const Memory& memory, const Round& round, Index row, Index column) {
  for (int i = 0; i < round.combine_count; ++i) {
    const Combine& op = round.combines[i];
    Number sum = op.kept<T>(memory, row, column);
#pragma unroll 4
    for (Index j = 0; j < op.count; ++j) {
      sum = sum + times<T>(op.weight(memory, j, column), memory.read<T>(op.first + j, row, column));
    }
    memory.write<T>(op.target, row, column, sum);
  }
}

template <Scalar T>
__device__ void apply(const Memory& memory, const Randomize& op, Index row, Index column) {
  memory.write<T>(op.target, row, column, op.entry(memory, row, column));
}

template <Scalar T, class Op>
__global__ void __launch_bounds__(kThreads)
    entries_kernel(const Memory memory, const __grid_constant__ Op op, Index first_block) {
  const Index index = (first_block + blockIdx.x) * kThreads + threadIdx.x;
  if (index < memory.rows * memory.columns())
    apply<T>(memory, op, index % memory.rows, index / memory.rows);
}

template <Scalar T>
__global__ void __launch_bounds__(kThreads)
    chunks_kernel(const Memory memory, const __grid_constant__ Round round, Index first_block) {
  __shared__ Sum lanes[kThreads];
  const int lane = static_cast<int>(threadIdx.x);
  const Index item = first_block + blockIdx.x;
  const Index top = item % memory.chunks() * kChunk + lane;
  const auto [op, j] = round.sum(item / memory.chunks() % round.sums());
  const Index column = item / memory.chunks() / round.sums();
  Sum sum{};
#pragma unroll
  for (Index i = 0; i < kChunk; i += kThreads) {
    if (top + i < memory.rows) op.add_term<T>(sum, memory, j, top + i, column);
  }
  for (int half = kThreads / 2; half >= kTotalLanes; half /= 2) {
    if (lane >= half && lane < 2 * half) lanes[lane] = sum;
    __syncthreads();
    if (lane < half) sum += lanes[lane + half];
  }
  if (lane < kTotalLanes) sum = sum_over_warp(sum);
  if (lane == 0) memory.partial_sums[item] = sum;
}

/// Adds up the chunks' sums and applies the rule, with a thread block for each right-hand side and
/// a warp for each of its sums.
__global__ void __launch_bounds__(kThreads)
    conclusion_kernel(const Memory memory, const __grid_constant__ Round round, Index first_block) {
  const Index column = first_block + blockIdx.x;
  const int lane = static_cast<int>(threadIdx.x) % kTotalLanes;
  for (Index number = threadIdx.x / kTotalLanes; number < round.sums();
       number += kThreads / kTotalLanes) {
    const Sum* const parts =
        memory.partial_sums + (column * round.sums() + number) * memory.chunks();
    Sum sum{};
#pragma unroll 4
    for (Index i = lane; i < memory.chunks(); i += kTotalLanes) sum += parts[i];
    sum = sum_over_warp(sum);
    const auto [op, j] = round.sum(number);
    if (lane == 0) op.finish(sum, memory, j, column);
  }
  __syncthreads();
  if (threadIdx.x == 0) round.conclude(memory.scalars, column);
}

template <Scalar T, class Op>
void launch_on_entries(cudaStream_t stream, const Memory& memory, const Op& op) {
  launch_blocks(ceil_div(memory.rows * memory.columns(), kThreads), kAction,
                [&](Index first, unsigned blocks) {
                  entries_kernel<T><<<blocks, kThreads, 0, stream>>>(memory, op, first);
                });
}

template <Scalar T>
void launch(cudaStream_t stream, const Memory& memory, const Round& round) {
  if (round.combine_count > 0) launch_on_entries<T>(stream, memory, round);
  launch_blocks(round.sums() * memory.columns() * memory.chunks(), kAction,
                [&](Index first, unsigned blocks) {
                  chunks_kernel<T><<<blocks, kThreads, 0, stream>>>(memory, round, first);
                });
  if (round.reduce_count == 0 && !round.has_rule && round.report == nullptr) return;
  launch_blocks(memory.columns(), kAction, [&](Index first, unsigned blocks) {
    conclusion_kernel<<<blocks, kThreads, 0, stream>>>(memory, round, first);
  });
}

void run_on_gpu(Engine& engine, Dtype dtype, const Memory& memory, const Kernel& kernel) {
  cudaStream_t stream = gpu::stream_of(engine);
  with_scalar(dtype, [&]<Scalar T>(T) {
    if (const auto* const round = std::get_if<Round>(&kernel))
      return launch<T>(stream, memory, *round);
    launch_on_entries<T>(stream, memory, std::get<Randomize>(kernel));
  });
}

}  // namespace

const GpuFunctions kCudaFunctions{run_on_gpu};

}  // namespace lapilli::krylov
