// B = B L⁻ᴴ by plain substitution. Multiplying by an inverted block would be as fast, but its error
// grows with the block's condition number, which is large for the covariances that users factor.
//
// A warp keeps a few rows of B in registers, with the columns dealt round its lanes. L passes
// through shared memory a few columns at a time, the next stage arriving while one is used.

#include <cuda_pipeline_primitives.h>

#include "device/cuda/launches.hpp"
#include "device/cuda/number.cuh"
#include "device/cuda/runtime.hpp"

namespace lapilli::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kRowsPerWarp = 8;
constexpr int kRowsPerBlock = kRowsPerWarp * kThreads / kWarp;
constexpr int kStageCols = 8;

/// The padding spreads the writes of a row-major L over the banks.
template <class N, int kWidth>
using Stage = N[kStageCols][kWidth + 4];

/// Starts to copy the columns from `first_col` on. Zeros stand for the diagonal and what is above.
template <class N, int kWidth>
__device__ void fetch_stage(Stage<N, kWidth>& stage, MatrixView<const N> l, int first_col) {
  // Neighbouring threads read neighbouring entries, and each keeps to one row or column.
  const int thread = static_cast<int>(threadIdx.x);
  const bool by_column = l.layout == Layout::col_major;
  const int row_step = by_column ? 0 : kThreads / kStageCols;
  const int col_step = by_column ? kThreads / kWidth : 0;
  int row = by_column ? thread % kWidth : thread / kStageCols;
  int col = by_column ? thread / kWidth : thread % kStageCols;
  const N* entry = &l(row, first_col + col);
#pragma unroll 1
  for (int done = 0; done < kStageCols * kWidth; done += kThreads) {
    if (row > first_col + col && row < l.rows) {
      __pipeline_memcpy_async(&stage[col][row], entry, sizeof(N));
    } else {
      stage[col][row] = N{};
    }
    row += row_step;
    col += col_step;
    entry += (row_step + col_step) * l.ld;
  }
  __pipeline_commit();
}

/// Hides a value's origin. Otherwise the compiler keeps every address from the loads for the
/// stores, in the registers that B needs.
template <class N>
__device__ MatrixView<N> afresh(MatrixView<N> a) {
  asm volatile("" : "+l"(a.data), "+l"(a.ld), "+l"(a.rows));
  return a;
}

template <class N, class R, int kWidth>
__global__ void __launch_bounds__(kThreads) substitute_kernel(MatrixView<const N> l,
                                                              MatrixView<N> b) {
  constexpr int kGroups = kWidth / kWarp;
  __shared__ Stage<N, kWidth> stages[2];
  __shared__ R reciprocal[kWidth];

  const int thread = static_cast<int>(threadIdx.x);
  const int lane = thread % kWarp;
  const int width = static_cast<int>(l.rows);
  const Index first_row = Index{blockIdx.x} * kRowsPerBlock + Index{thread / kWarp} * kRowsPerWarp;

  fetch_stage<N, kWidth>(stages[0], l, 0);
  if (thread < kWidth) reciprocal[thread] = thread < width ? 1 / real_part(l(thread, thread)) : 0;

  // Column j holds x_j L_jj once the columns before it are eliminated.
  N values[kGroups][kRowsPerWarp];
#pragma unroll
  for (int group = 0; group < kGroups; ++group) {
#pragma unroll
    for (int r = 0; r < kRowsPerWarp; ++r) {
      const int col = group * kWarp + lane;
      values[group][r] = col < width && first_row + r < b.rows ? b(first_row + r, col) : N{};
    }
  }

#pragma unroll
  for (int group = 0; group < kGroups; ++group) {
    const int end = min(width, (group + 1) * kWarp);
#pragma unroll 1
    for (int first_col = group * kWarp; first_col < end; first_col += kStageCols) {
      const int current = first_col / kStageCols % 2;
      __pipeline_wait_prior(0);
      __syncthreads();
      if (first_col + kStageCols < width) {
        fetch_stage<N, kWidth>(stages[1 - current], l, first_col + kStageCols);
      }
#pragma unroll 2
      for (int step = 0; step < kStageCols; ++step) {
        const int col = first_col + step;
        N x[kRowsPerWarp];
#pragma unroll
        for (int r = 0; r < kRowsPerWarp; ++r) {
          x[r] = scaled(from_lane(values[group][r], col % kWarp), reciprocal[col]);
        }
#pragma unroll
        for (int later = group; later < kGroups; ++later) {
          const N entry = stages[current][step][later * kWarp + lane];
#pragma unroll
          for (int r = 0; r < kRowsPerWarp; ++r) {
            values[later][r] = minus_product(values[later][r], x[r], entry);
          }
        }
      }
    }

    const int col = group * kWarp + lane;
    const MatrixView<N> out = afresh(b);
#pragma unroll
    for (int r = 0; r < kRowsPerWarp; ++r) {
      if (col < width && first_row + r < out.rows) {
        out(first_row + r, col) = scaled(values[group][r], reciprocal[col]);
      }
    }
  }
}

}  // namespace

template <Scalar T>
void substitute(cudaStream_t stream, MatrixView<const T> l, MatrixView<T> b) {
  const auto blocks = static_cast<unsigned>(ceil_div(b.rows, kRowsPerBlock));
  substitute_kernel<Number<T>, Real<T>, kSubstitutionWidth<T>>
      <<<blocks, kThreads, 0, stream>>>(as_numbers(l), as_numbers(b));
  check(cudaGetLastError(), "solve against a diagonal block");
}

template void substitute(cudaStream_t, MatrixView<const float>, MatrixView<float>);
template void substitute(cudaStream_t, MatrixView<const double>, MatrixView<double>);
template void substitute(cudaStream_t, MatrixView<const Complex64>, MatrixView<Complex64>);
template void substitute(cudaStream_t, MatrixView<const Complex128>, MatrixView<Complex128>);

}  // namespace lapilli::gpu
