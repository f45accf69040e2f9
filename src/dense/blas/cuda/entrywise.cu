#include "dense/blas/cuda/entrywise.hpp"
#include "runtime/cuda/runtime.hpp"
#include "simt/cuda/numbers.cuh"

namespace lapilli::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kDiagonalThreads = 1024;

unsigned blocks_for(Index items, Index per_block) {
  return static_cast<unsigned>(ceil_div(items, per_block));
}

__device__ Index thread_index() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Kernels over whole blocks give each column to a warp.
__device__ Index warp_column() { return thread_index() / kWarpSize; }
__device__ int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

template <class N>
__global__ void non_finite_kernel(MatrixView<const N> a, Part part, Numbering numbering,
                                  StatusFlag* flag) {
  const Index col = warp_column();
  if (col >= a.cols) return;
  const Range rows = rows_in(part, a.rows, col);
  const N* const column = a.data + col * a.ld;
  const auto end = static_cast<int>(rows.end);
  int found = end;
  // Loading a batch before looking at any of it keeps enough reads in flight to fill the bus.
  constexpr int kBatch = 128 / sizeof(N);
  for (int first = static_cast<int>(rows.begin) + lane(); first < end;
       first += kBatch * kWarpSize) {
    N batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      batch[i] = first + i * kWarpSize < end ? column[first + i * kWarpSize] : N{};
#pragma unroll
    for (int i = 0; i < kBatch; ++i)
      found = ops::isfinite(batch[i]) ? found : min(found, first + i * kWarpSize);
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    found = min(found, __shfl_xor_sync(kWholeWarp, found, distance));
  }
  if (lane() == 0 && found < rows.end) {
    report(flag, numbering.first + found * numbering.per_row + col * numbering.per_col);
  }
}

/// Finds the first bad pivot, or sums the logarithms of the diagonal. It runs as one block, so the
/// order of the sum is fixed.
template <class N>
__global__ void __launch_bounds__(kDiagonalThreads)
    inspect_kernel(MatrixView<const N> a, const int* info, Index first_pivot,
                   DeviceStatus* status) {
  __shared__ double sums[kDiagonalThreads / kWarpSize];
  __shared__ unsigned first_bad;
  const auto n = static_cast<unsigned>(a.rows);
  // A read of host memory has a long latency, so this one starts first.
  const double earlier = threadIdx.x == 0 ? status->log_diagonal : 0;
  if (threadIdx.x == 0) first_bad = *info > 0 ? *info - 1 : n;
  __syncthreads();

  double sum = 0;
  for (unsigned i = threadIdx.x; i < n; i += kDiagonalThreads) {
    const double pivot = ops::re(a(i, i));
    if (!isfinite(pivot) || pivot <= 0) atomicMin(&first_bad, i);
    sum += log(pivot);
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(kWholeWarp, sum, distance);
  }
  if (lane() == 0) sums[threadIdx.x / kWarpSize] = sum;
  __syncthreads();

  if (threadIdx.x != 0) return;
  if (first_bad < n) return report(&status->pivot, first_pivot + first_bad);
  sum = 0;
  for (const double of_warp : sums) sum += of_warp;
  status->log_diagonal = earlier + sum;
}

template <class R>
__global__ void real_diagonal_kernel(MatrixView<ops::Complex<R>> a) {
  const Index i = thread_index();
  if (i < a.rows) a(i, i).imag(0);
}

/// Transposes in place. Each block on or below the diagonal swaps a tile with its mirror image.
template <class N>
__global__ void transpose_kernel(MatrixView<N> a, Index stride) {
  __shared__ N squares[2][kWarpSize][kWarpSize + 1];
  if (blockIdx.x < blockIdx.y) return;
  a.data += blockIdx.z * stride;
  const Index corner[2] = {Index{blockIdx.x} * kWarpSize, Index{blockIdx.y} * kWarpSize};
  const int sides = blockIdx.x == blockIdx.y ? 1 : 2;
  const auto for_each_entry = [&](auto visit) {
    for (int side = 0; side < sides; ++side) {
      for (int j = static_cast<int>(threadIdx.x / kWarpSize); j < kWarpSize; j += kWarps) {
        const Index row = corner[side] + lane();
        const Index col = corner[1 - side] + j;
        if (row < a.rows && col < a.cols) visit(side, j, a.data[row + col * a.ld]);
      }
    }
  };
  for_each_entry([&](int side, int j, N& entry) { squares[side][j][lane()] = entry; });
  __syncthreads();
  for_each_entry([&](int side, int j, N& entry) { entry = squares[sides - 1 - side][lane()][j]; });
}

}  // namespace

template <Scalar T>
void Entrywise<T>::find_non_finite(cudaStream_t stream, Part part, MatrixView<const T> a,
                                   Numbering numbering, StatusFlag& flag) {
  non_finite_kernel<<<blocks_for(a.cols, kWarps), kThreads, 0, stream>>>(as_numbers(a), part,
                                                                         numbering, &flag);
  check(cudaGetLastError(), "look for NaN and Inf");
}

template <Scalar T>
void Entrywise<T>::inspect_factor(cudaStream_t stream, MatrixView<const T> factor, const int* info,
                                  Index first_pivot, DeviceStatus& status) {
  inspect_kernel<<<1, kDiagonalThreads, 0, stream>>>(as_numbers(factor), info, first_pivot,
                                                     &status);
  check(cudaGetLastError(), "inspect a factor");
}

template <Scalar T>
void Entrywise<T>::make_diagonal_real([[maybe_unused]] cudaStream_t stream,
                                      [[maybe_unused]] MatrixView<T> a) {
  if constexpr (is_complex<T>) {
    real_diagonal_kernel<<<blocks_for(a.rows, kThreads), kThreads, 0, stream>>>(as_numbers(a));
    check(cudaGetLastError(), "make a diagonal real");
  }
}

template <Scalar T>
void Entrywise<T>::transpose(cudaStream_t stream, MatrixBatch<T> a) {
  constexpr Index kDeepestGrid = 65535;
  const unsigned squares = blocks_for(a.rows, kWarpSize);
  for (Index i = 0; i < a.count; i += kDeepestGrid) {
    const dim3 grid(squares, squares, static_cast<unsigned>(std::min(kDeepestGrid, a.count - i)));
    transpose_kernel<<<grid, kThreads, 0, stream>>>(as_numbers(a[i]), a.stride);
    check(cudaGetLastError(), "transpose a block");
  }
}

template struct Entrywise<float>;
template struct Entrywise<double>;
template struct Entrywise<Complex64>;
template struct Entrywise<Complex128>;

}  // namespace lapilli::gpu
