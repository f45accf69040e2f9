#include "dense/cuda/launches.hpp"
#include "device/cuda/cuda_queue.hpp"
#include "krylov/kernels.hpp"

namespace lapilli::krylov {
namespace {

using gpu::launch_blocks;

constexpr int kThreads = kSumLanes;
constexpr std::string_view kAction = "take a step of a solver";

/// Only the first thread gets the sum.
__device__ Sum sum_over_block(Sum own) {
  __shared__ Sum lanes[kSumLanes];
  const int lane = static_cast<int>(threadIdx.x);
  for (int half = kSumLanes / 2; half > 0; half /= 2) {
    if (lane >= half && lane < 2 * half) lanes[lane] = own;
    __syncthreads();
    if (lane < half) own += lanes[lane + half];
  }
  return own;
}

template <Scalar T>
__global__ void __launch_bounds__(kThreads)
    chunks_kernel(const Memory memory, const Reduce op, Index first_block) {
  const Index item = first_block + blockIdx.x;
  const Index top = item % memory.chunks() * kChunk + threadIdx.x;
  const Index number = item / memory.chunks();
  Sum sum{};
#pragma unroll
  for (Index i = 0; i < kChunk; i += kThreads) {
    if (top + i < memory.rows)
      op.add_term<T>(sum, memory, number % op.count, top + i, number / op.count);
  }
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) memory.partial_sums[item] = sum;
}

__global__ void __launch_bounds__(kThreads)
    totals_kernel(const Memory memory, const Reduce op, Index first_block) {
  const Index item = first_block + blockIdx.x;
  Sum sum{};
  for (Index i = threadIdx.x; i < memory.chunks(); i += kThreads)
    sum += memory.partial_sums[item * memory.chunks() + i];
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) op.finish(sum, memory, item % op.count, item / op.count);
}

template <Scalar T, class Op>
__global__ void __launch_bounds__(kThreads)
    entries_kernel(const Memory memory, const Op op, Index first_block) {
  const Index index = (first_block + blockIdx.x) * kThreads + threadIdx.x;
  const Index column = index / memory.rows;
  const Index row = index % memory.rows;
  if (column >= memory.columns()) return;
  if constexpr (std::is_same_v<Op, Combine>) {
    Number sum = op.template kept<T>(memory, row, column);
#pragma unroll 4
    for (Index j = 0; j < op.count; ++j) {
      sum = sum + times<T>(op.weight(memory, j, column), memory.read<T>(op.first + j, row, column));
    }
    memory.write<T>(op.target, row, column, sum);
  } else {
    memory.write<T>(op.target, row, column, op.entry(memory, row, column));
  }
}

__global__ void __launch_bounds__(kThreads)
    rule_kernel(const Scalars scalars, const Rule rule, Index first_block) {
  const Index column = (first_block + blockIdx.x) * kThreads + threadIdx.x;
  if (column < scalars.columns) RuleFollower(rule, scalars, column).follow();
}

template <Scalar T>
void launch(cudaStream_t stream, const Memory& memory, const Reduce& op) {
  const Index sums = op.count * memory.columns();
  launch_blocks(sums * memory.chunks(), kAction, [&](Index first, unsigned blocks) {
    chunks_kernel<T><<<blocks, kThreads, 0, stream>>>(memory, op, first);
  });
  launch_blocks(sums, kAction, [&](Index first, unsigned blocks) {
    totals_kernel<<<blocks, kThreads, 0, stream>>>(memory, op, first);
  });
}

template <Scalar T>
void launch(cudaStream_t stream, const Memory& memory, const Rule& rule) {
  launch_blocks(ceil_div(memory.columns(), kThreads), kAction, [&](Index first, unsigned blocks) {
    rule_kernel<<<blocks, kThreads, 0, stream>>>(memory.scalars, rule, first);
  });
}

template <Scalar T, class Op>
void launch(cudaStream_t stream, const Memory& memory, const Op& op) {
  launch_blocks(ceil_div(memory.rows * memory.columns(), kThreads), kAction,
                [&](Index first, unsigned blocks) {
                  entries_kernel<T><<<blocks, kThreads, 0, stream>>>(memory, op, first);
                });
}

}  // namespace

void run_on_gpu(Engine& engine, Dtype dtype, const Memory& memory, const Kernel& kernel) {
  cudaStream_t stream = static_cast<gpu::CudaEngine&>(engine).workbench().stream();
  with_scalar(dtype, [&]<Scalar T>(T) {
    std::visit([&](const auto& op) { launch<T>(stream, memory, op); }, kernel);
  });
}

}  // namespace lapilli::krylov
