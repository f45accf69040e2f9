#include "blocks/cuda/tile_fetcher.cuh"
#include "blocks/kernels.hpp"
#include "runtime/cuda/cuda_queue.hpp"

namespace lapilli::blocks {
namespace {

using gpu::check;

constexpr int kThreads = 256;
/// Warps per block. With two, an SM runs out of shared memory before it hits its limit on blocks.
constexpr int kWarpsPerBlock = 2;

/// With programmatic dependent launch a kernel may start before the previous one has ended, so it
/// must call this before it touches any vector.
__device__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}

template <class N>
__device__ void add_product(N& sum, N a, N x) {
  if constexpr (ops::has_imaginary_part<N>) {
    sum = {fma(a.real(), x.real(), fma(-a.imag(), x.imag(), sum.real())),
           fma(a.real(), x.imag(), fma(a.imag(), x.real(), sum.imag()))};
  } else {
    sum = fma(a, x, sum);
  }
}

template <class N, int kWidth>
struct alignas(std::min<int>(kGrain, sizeof(N) * kWidth)) Row {
  N of[kWidth];
};

/// Each warp takes one run of steps, with a lane for each output. Tiles are not double-buffered, as
/// there are enough warps to keep the memory busy while one waits.
template <class N, int kWidth>
__global__ void __launch_bounds__(kWarpsPerBlock* kLanes) walk_kernel(const Walk walk) {
  using Vectors = Row<N, kWidth>;
  constexpr int kTileBytes = kStrip * kPanelWidth * sizeof(N) + kGrain;
  __shared__ alignas(kGrain) std::byte all_tiles[kWarpsPerBlock][kTileBytes];
  __shared__ alignas(kGrain) std::byte all_inputs[kWarpsPerBlock][kPanelWidth * sizeof(Vectors)];
  __shared__ std::uint64_t barriers[kWarpsPerBlock];
  const int lane = static_cast<int>(threadIdx.x) % kLanes;
  const int warp = static_cast<int>(threadIdx.x) / kLanes;
  const Index run = Index{blockIdx.x} * kWarpsPerBlock + warp;
  if (run >= walk.runs()) return;
  std::byte* const tile = all_tiles[warp];
  std::byte* const inputs = all_inputs[warp];
  auto* const workspace = reinterpret_cast<Vectors*>(walk.workspace);

  const Step* next = walk.steps + walk.starts[run];
  const Step* const end = walk.steps + walk.starts[run + 1];
  TileFetcher fetcher(tile, barriers + warp, lane);
  Step coming = *next;
  Window window = walk.windows[coming.window()];
  await_earlier_kernels();
  Vectors sum{};
  while (next != end) {
    const Step step = coming;
    const Precision precision = window.precision;
    const int element = bytes_of(precision, ops::has_imaginary_part<N>);
    const Index first_byte = step.first_entry() * element;
    const int skew = static_cast<int>(first_byte % kGrain);
    const int bytes = skew + std::max(step.entries(), 1) * element;
    fetcher.start(window.entries + first_byte - skew, (bytes + kGrain - 1) & -kGrain);
    const auto* const source = reinterpret_cast<const std::byte*>(workspace + step.first_input);
    constexpr int kPart = alignof(Vectors);
    const int count = step.inputs();
    for (int at = lane * kPart; at < count * static_cast<int>(sizeof(Vectors));
         at += kLanes * kPart) {
      __pipeline_memcpy_async(inputs + at, source + at, kPart);
    }
    if (++next != end) coming = *next;
    const bool stores = step.ends && lane < step.target_count;
    const Index target = stores ? walk.row_of(step.target(), lane) : 0;
    fetcher.await();
    window = walk.windows[coming.window()];

    const int output = lane - static_cast<int>(step.first_output);
    if (output >= 0 && output < step.outputs()) {
      const int height = static_cast<int>(step.height);
      const int stride = step.transposed ? 1 : height;
      // Summing each tile separately keeps the rounding error of a long run small.
      Vectors part{};
      with_stored<N>(precision, [&]<class S>(S) {
        const S* const a =
            reinterpret_cast<const S*>(tile + skew) + output * (step.transposed ? height : 1);
#pragma unroll 4
        for (int k = 0; k < count; ++k) {
          const S stored = a[k * stride];
          const N entry = ops::conj_if(walk.conjugate, stored.get());
          const Vectors x = reinterpret_cast<const Vectors*>(inputs)[k];
#pragma unroll
          for (int v = 0; v < kWidth; ++v) add_product(part.of[v], entry, x.of[v]);
        }
      });
#pragma unroll
      for (int v = 0; v < kWidth; ++v) sum.of[v] += part.of[v];
    }
    if (stores) workspace[target] = sum;
    if (step.ends) sum = {};
    __syncwarp();
  }
}

template <class N>
__global__ void __launch_bounds__(kPanelWidth* kWidest) carry_kernel(const Walk walk) {
  const Carry carry = walk.carries[blockIdx.x];
  await_earlier_kernels();
  const int thread = static_cast<int>(threadIdx.x);
  if (thread / walk.width < carry.target.count) {
    walk.add_up<N>(carry, thread / walk.width, thread % walk.width);
  }
}

template <class N, class Op>
__global__ void __launch_bounds__(kThreads) entries_kernel(const Op op) {
  const int width = op.vectors.width;
  const int v = static_cast<int>(threadIdx.x) % width;
  const int rows_each = kThreads / width;
  [[maybe_unused]] unsigned long long hashes = 0;
  await_earlier_kernels();
  for (Index row = Index{blockIdx.x} * rows_each + threadIdx.x / width; row < op.vectors.rows;
       row += Index{gridDim.x} * rows_each) {
    op.template apply<N>(row, v);
    if constexpr (std::is_same_v<Op, Load>) {
      if (op.checksum != nullptr) hashes += op.template hash<N>(row, v);
    }
  }
  if constexpr (std::is_same_v<Op, Load>) {
    if (op.checksum == nullptr) return;
    __shared__ unsigned long long of_block;
    if (threadIdx.x == 0) of_block = 0;
    __syncthreads();
    atomicAdd(&of_block, hashes);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(reinterpret_cast<unsigned long long*>(op.checksum), of_block);
  }
}

template <class S>
__global__ void __launch_bounds__(kThreads)
    pack_kernel(const Piece* pieces, S* entries, StatusFlag* non_finite) {
  __shared__ alignas(Piece) std::byte copy[sizeof(Piece)];
  // The list is in pinned host memory, so the block reads its piece once, into shared memory.
  if (threadIdx.x < sizeof(Piece) / sizeof(Index)) {
    reinterpret_cast<Index*>(copy)[threadIdx.x] =
        reinterpret_cast<const Index*>(pieces + blockIdx.x)[threadIdx.x];
  }
  __syncthreads();
  const Piece& piece = *reinterpret_cast<const Piece*>(copy);
  const int rows = static_cast<int>(piece.source.rows);
  bool bounded = true;
  for (int index = static_cast<int>(threadIdx.x); index < piece.source.entries();
       index += kThreads) {
    const S x = piece.source.at<S>(index % rows, index / rows);
    const Index row = piece.rows.begin + index % rows;
    const Range tile = part_in_strip(piece.rows, row / kStrip);
    entries[piece.offsets[row / kStrip - strips_of(piece.rows).begin] + index / rows * tile.size() +
            row - tile.begin] = x;
    bounded = bounded && ops::isfinite(x.get());
  }
  if (__syncthreads_and(static_cast<int>(bounded)) == 0 && threadIdx.x == 0) {
    ops::report(non_finite, piece.number);
  }
}

/// Launches with programmatic dependent launch, so the kernel must call await_earlier_kernels().
/// Only code compiled for compute capability 9.0 or later has that wait, and may start early.
template <class... Arguments>
void launch_early(cudaStream_t stream, void (*kernel)(Arguments...), Index blocks, int threads,
                  std::type_identity_t<Arguments>... arguments) {
  if (blocks == 0) return;
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, kernel), "describe a kernel");
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      static_cast<unsigned>(blocks),      static_cast<unsigned>(threads), 0, stream, &early,
      compiled.ptxVersion >= 90 ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "multiply by blocks");
}

template <class N>
void launch(cudaStream_t stream, const Walk& walk) {
  with_width(walk.width, [&](auto width) {
    launch_early(stream, walk_kernel<N, decltype(width)::value>,
                 ceil_div(walk.runs(), kWarpsPerBlock), kWarpsPerBlock * kLanes, walk);
  });
  launch_early(stream, carry_kernel<N>, std::ssize(walk.carries), kPanelWidth * walk.width, walk);
}

template <class N, class Op>
void launch(cudaStream_t stream, const Op& op) {
  Index most_blocks = 4096;
  // A checksum costs each block an atomic add to host memory, so it gets fewer blocks.
  if constexpr (std::is_same_v<Op, Load>) most_blocks = op.checksum ? 64 : most_blocks;
  const Index blocks = ceil_div(op.vectors.rows * op.vectors.width, kThreads);
  launch_early(stream, entries_kernel<N, Op>, std::min(blocks, most_blocks), kThreads, op);
}

void run_on_gpu(Engine& engine, Dtype dtype, const Kernel& kernel) {
  with_scalar(dtype, [&]<Scalar T>(T) {
    std::visit([&](const auto& op) { launch<ops::Number<T>>(gpu::stream_of(engine), op); }, kernel);
  });
}

void pack_on_gpu(Engine& engine, Dtype dtype, Precision precision, std::span<const Piece> pieces,
                 std::byte* entries, StatusFlag& non_finite) {
  with_scalar(dtype, [&]<Scalar T>(T) {
    with_stored<ops::Number<T>>(precision, [&]<class S>(S) {
      pack_kernel<<<static_cast<unsigned>(pieces.size()), kThreads, 0, gpu::stream_of(engine)>>>(
          pieces.data(), reinterpret_cast<S*>(entries), &non_finite);
    });
  });
  check(cudaGetLastError(), "pack blocks");
}

}  // namespace

const GpuFunctions kCudaFunctions{run_on_gpu, pack_on_gpu};

}  // namespace lapilli::blocks
