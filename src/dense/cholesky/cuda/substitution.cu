// The triangular solve B = B L⁻ᴴ (BLAS's trsm) by forward substitution. Multiplying by an inverted
// block would be as fast, but its error grows with the block's condition number, which is large for
// the covariances that users factor.
//
// A warp keeps eight rows of B in registers, as 8 × 8 squares in the tensor cores' layout: four
// lanes share a row, and each holds two neighbouring entries of every square. A step solves the
// first square and updates the others with it. L is pipelined through shared memory in stages of
// eight columns, the next stages arriving while one is used.

#include <cuda_pipeline_primitives.h>

#include "dense/cholesky/cuda/launches.hpp"
#include "runtime/cuda/runtime.hpp"
#include "simt/cuda/numbers.cuh"

namespace lapilli::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kSquare = 8;
/// A step is shorter than a read from global memory, so two stages are in flight at a time.
constexpr int kStages = 3;
constexpr int kLanesPerRow = kWarpSize / kSquare;
constexpr int kRowsPerBlock = kThreads / kLanesPerRow;

/// A lane's fragment of an 8 × 8 square.
template <class N>
struct Fragment {
  N entries[2];
};

/// Eight columns of L, from the diagonal down. The padding puts the entries that a warp reads
/// together in different banks.
template <class N, int kWidth>
struct alignas(16) Stage {
  N columns[kSquare][kWidth + 16 / sizeof(N)];
};

__device__ int row_in_block() { return static_cast<int>(threadIdx.x) / kLanesPerRow; }
__device__ int first_col_in_square() { return static_cast<int>(threadIdx.x) % kLanesPerRow * 2; }

/// sum - x conj(y), with every operation fused.
template <class N>
__device__ N minus_product(N sum, N x, N y) {
  using ops::im;
  using ops::re;
  if constexpr (ops::has_imaginary_part<N>) {
    return {fma(-im(x), im(y), fma(-re(x), re(y), re(sum))),
            fma(re(x), im(y), fma(-im(x), re(y), im(sum)))};
  } else {
    return fma(-x, y, sum);
  }
}

/// The `x` of lane number `lane` among those that share this lane's row.
template <class N>
__device__ N from_lane(N x, int lane) {
  return by_words(x,
                  [&](unsigned word) { return __shfl_sync(kWholeWarp, word, lane, kLanesPerRow); });
}

/// Starts to copy the stage that begins at column `first`. The diagonal, the entries above it and
/// the rows that pad the last square are stored as zeros.
template <class N, int kWidth>
__device__ void fetch(Stage<N, kWidth>& stage, MatrixView<const N> l, int first) {
  // Neighbouring lanes read neighbouring entries, whichever the layout.
  constexpr int kRowStep = kThreads / kSquare;
  const int thread = static_cast<int>(threadIdx.x);
  const bool by_column = l.layout == Layout::col_major;
  const int col = by_column ? thread / kRowStep : thread % kSquare;
  int row = by_column ? thread % kRowStep : thread / kSquare;
  const int rows = static_cast<int>(l.rows) - first;
  const int filled_rows = (rows + kSquare - 1) / kSquare * kSquare;
  const N* entry = &l(first + row, first + col);
#pragma unroll 1
  for (; row < filled_rows; row += kRowStep, entry += kRowStep * l.row_stride()) {
    if (row > col && row < rows) {
      __pipeline_memcpy_async(&stage.columns[col][row], entry, sizeof(N));
    } else {
      stage.columns[col][row] = N{};
    }
  }
  __pipeline_commit();
}

/// A solved square of X = B L⁻ᴴ: the lane's fragment for tensor cores, and its whole row for FMA.
template <class N>
struct SolvedSquare {
  Fragment<N> share;
  N row[kSquare];
};

template <class N, class R, int kWidth>
__device__ SolvedSquare<N> solve_square(Fragment<N> b, const Stage<N, kWidth>& l,
                                        const R* reciprocals) {
  const int own = first_col_in_square();
  SolvedSquare<N> x;
#pragma unroll
  for (int col = 0; col < kSquare; ++col) {
    x.row[col] = from_lane(b.entries[col % 2], col / 2) * reciprocals[col];
    for (int e = 0; e < 2; ++e) {
      b.entries[e] = minus_product(b.entries[e], x.row[col], l.columns[col][own + e]);
    }
  }
  for (int e = 0; e < 2; ++e) x.share.entries[e] = b.entries[e] * reciprocals[own + e];
  return x;
}

/// B - X Lᴴ for one square of each. L's square starts at row `top` of the stage.
template <class N, int kWidth>
__device__ Fragment<N> subtract(Fragment<N> b, const SolvedSquare<N>& x, const Stage<N, kWidth>& l,
                                int top) {
  const int own = first_col_in_square();
#pragma unroll
  for (int col = 0; col < kSquare; ++col) {
    for (int e = 0; e < 2; ++e) {
      b.entries[e] = minus_product(b.entries[e], x.row[col], l.columns[col][top + own + e]);
    }
  }
  return b;
}

#if __CUDA_ARCH__ >= 800

using Complex = ops::Complex<double>;

/// Adds an 8 × 4 by 4 × 8 product in full double precision. The order of the inner index is free,
/// so a lane's fragment of X serves as its fragment of the left operand with no shuffle.
__device__ void add_product(double& sum0, double& sum1, double left, double right) {
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(sum0), "+d"(sum1)
      : "d"(left), "d"(right));
}

template <int kWidth>
__device__ Fragment<double> subtract(Fragment<double> b, const SolvedSquare<double>& x,
                                     const Stage<double, kWidth>& l, int top) {
  for (int e = 0; e < 2; ++e) {
    const double right = l.columns[first_col_in_square() + e][top + row_in_block() % kSquare];
    add_product(b.entries[0], b.entries[1], -x.share.entries[e], right);
  }
  return b;
}

template <int kWidth>
__device__ Fragment<Complex> subtract(Fragment<Complex> b, const SolvedSquare<Complex>& x,
                                      const Stage<Complex, kWidth>& l, int top) {
  double reals[2] = {b.entries[0].real(), b.entries[1].real()};
  double imags[2] = {b.entries[0].imag(), b.entries[1].imag()};
  for (int e = 0; e < 2; ++e) {
    const Complex left = x.share.entries[e];
    const Complex right = l.columns[first_col_in_square() + e][top + row_in_block() % kSquare];
    add_product(reals[0], reals[1], -left.real(), right.real());
    add_product(imags[0], imags[1], -left.imag(), right.real());
    add_product(reals[0], reals[1], -left.imag(), right.imag());
    add_product(imags[0], imags[1], left.real(), right.imag());
  }
  return {{{reals[0], imags[0]}, {reals[1], imags[1]}}};
}

#endif

template <class N, class R, int kWidth>
__global__ void __launch_bounds__(kThreads)
    substitute_kernel(MatrixView<const N> l, MatrixView<N> b, bool is_unit) {
  constexpr int kSquares = kWidth / kSquare;
  // Squares are updated in groups with no branch between them, so that their latencies overlap.
  constexpr int kGroup = 4;
  constexpr int kLead = (kStages - 1) * kSquare;
  extern __shared__ __align__(16) std::byte stage_memory[];
  const auto stage_for = [](int first) -> Stage<N, kWidth>& {
    return reinterpret_cast<Stage<N, kWidth>*>(stage_memory)[first / kSquare % kStages];
  };
  __shared__ R reciprocals[kWidth];

  const int thread = static_cast<int>(threadIdx.x);
  const int width = static_cast<int>(l.rows);
  const Index row = Index{blockIdx.x} * kRowsPerBlock + row_in_block();
  const int own = first_col_in_square();
  const int cols = row < b.rows ? width : 0;

  for (int first = 0; first < kLead; first += kSquare) fetch(stage_for(first), l, first);
  if (thread < kWidth)
    reciprocals[thread] = thread >= width ? 0 : is_unit ? 1 : 1 / ops::re(l(thread, thread));

  Fragment<N> squares[kSquares];
#pragma unroll
  for (int s = 0; s < kSquares; ++s) {
    for (int e = 0; e < 2; ++e) {
      const int col = s * kSquare + own + e;
      squares[s].entries[e] = col < cols ? ops::conj_if(is_unit, b(row, col)) : N{};
    }
  }

#pragma unroll 1
  for (int first = 0; first < width; first += kSquare) {
    const Stage<N, kWidth>& stage = stage_for(first);
    __pipeline_wait_prior(kStages - 2);
    __syncthreads();
    fetch(stage_for(first + kLead), l, first + kLead);

    const SolvedSquare<N> x = solve_square(squares[0], stage, reciprocals + first);
    for (int e = 0; e < 2; ++e) {
      if (first + own + e < cols)
        b(row, first + own + e) = ops::conj_if(is_unit, x.share.entries[e]);
    }
    // Each square moves up one place as it is updated, so that register indices stay constant. A
    // group may run past the last square, on stale rows of L; nothing reads those results.
#pragma unroll
    for (int s = 1; s < kSquares; ++s) {
      if (s % kGroup == 1 && first + s * kSquare >= width) break;
      squares[s - 1] = subtract(squares[s], x, stage, s * kSquare);
    }
  }
}

}  // namespace

template <Scalar T>
void substitute(cudaStream_t stream, MatrixView<const T> l, MatrixView<T> b, bool is_unit) {
  const auto blocks = static_cast<unsigned>(ceil_div(b.rows, kRowsPerBlock));
  constexpr auto kKernel = substitute_kernel<ops::Number<T>, Real<T>, kSubstitutionWidth<T>>;
  constexpr int kShared = kStages * sizeof(Stage<ops::Number<T>, kSubstitutionWidth<T>>);
  check(cudaFuncSetAttribute(kKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared),
        "reserve shared memory");
  kKernel<<<blocks, kThreads, kShared, stream>>>(as_numbers(l), as_numbers(b), is_unit);
  check(cudaGetLastError(), "solve against a diagonal block");
}

template void substitute(cudaStream_t, MatrixView<const float>, MatrixView<float>, bool);
template void substitute(cudaStream_t, MatrixView<const double>, MatrixView<double>, bool);
template void substitute(cudaStream_t, MatrixView<const Complex64>, MatrixView<Complex64>, bool);
template void substitute(cudaStream_t, MatrixView<const Complex128>, MatrixView<Complex128>, bool);

}  // namespace lapilli::gpu
