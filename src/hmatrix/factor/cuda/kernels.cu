#include "dense/blas/cuda/thread_block.cuh"
#include "hmatrix/factor/kernels.hpp"
#include "runtime/cuda/cuda_queue.hpp"
#include "simt/cuda/entry_launch.cuh"

namespace lapilli::hmatrix {
namespace {

using ops::DoublePair;
using ops::Fragment;

constexpr int kWarps = 4;
/// A tile has this many groups of 8 rows, and of 8 columns.
constexpr int kGroups = GemmTile::kEdge / 8;

/// A lane's entries of the rows of A, or of the columns of B, that meet a tile.
template <class N>
class Lines {
 public:
  /// `first` is the lane's first line, which may lie outside the operand's `count`.
  __device__ Lines(GemmOperand x, bool is_left, int first, int count)
      : data_(static_cast<const N*>(x.data)),
        across_(x.is_row_major == is_left ? x.ld : 1),
        along_(x.is_row_major == is_left ? 1 : x.ld),
        first_(first),
        count_(count),
        is_conjugated_(x.is_conjugated) {}

  /// Entry k of the lane's line in one group, or zero outside the operand.
  [[nodiscard]] __device__ N operator()(int group, int k, int inner) const {
    const int line = first_ + 8 * group;
    const bool is_inside = line >= 0 && line < count_ && k < inner;
    if (data_ == nullptr) return N(is_inside && line == k ? 1 : 0);
    return ops::conj_if(is_conjugated_,
                        is_inside ? data_[Index{line} * across_ + Index{k} * along_] : N{});
  }

 private:
  const N* __restrict__ data_;
  int across_;
  int along_;
  int first_;
  int count_;
  bool is_conjugated_;
};

/// A warp's tile of sums, in the tensor cores' fragments.
template <class N>
class TileSums {
 public:
  __device__ explicit TileSums(GemmTile tile)
      : top_(tile.row * GemmTile::kEdge), left_(tile.col * GemmTile::kEdge) {}

  /// The operands come straight from the cache. The warps of a block need no barrier, and so can
  /// work on targets of any shapes.
  __device__ void add(const GemmTerm& term) {
    const int row = top_ - term.row;
    const int col = left_ - term.col;
    if (row >= term.rows || col >= term.cols || min(row, col) <= -GemmTile::kEdge) return;
    const Lines<N> a(term.a, true, row + block_.lane / 4, term.rows);
    const Lines<N> b(term.b, false, col + block_.lane / 4, term.cols);
    const bool copies = term.b.data == nullptr;
    const int end = copies ? min(term.inner, col + GemmTile::kEdge) : term.inner;
    for (int step = copies ? max(col, 0) : 0; step < end; step += 8) {
      N of_a[kGroups][2];
      N of_b[kGroups][2];
#pragma unroll
      for (int i = 0; i < 2 * kGroups; ++i) {
        const int k = step + block_.lane % 4 + i % 2 * 4;
        of_a[i / 2][i % 2] = a(i / 2, k, end);
        of_b[i / 2][i % 2] = b(i / 2, k, end);
      }
#pragma unroll
      for (int j = 0; j < kGroups; ++j) {
        if (col + 8 * j >= term.cols) break;
#pragma unroll
        for (int i = 0; i < kGroups / 2; ++i)
          multiply(sums_[i][j], of_a[2 * i], of_a[2 * i + 1], of_b[j]);
      }
    }
  }

  __device__ void store(const GemmTarget& target, double alpha, bool adds) const {
#pragma unroll
    for (int item = 0; item < 2 * kGroups * kGroups; ++item) {
      const int i = item % kGroups;
      const int j = item / kGroups;
      const int row = top_ + 8 * i + block_.lane / 4;
      const int col = left_ + 8 * (j / 2) + 2 * (block_.lane % 4) + j % 2;
      if (row >= target.rows || col >= target.cols) continue;
      const auto part = [&](int number) {
        const Fragment& sums = sums_[i / 2][j / 2][number];
        const DoublePair pair = i % 2 == 0 ? sums.upper : sums.lower;
        return alpha * (j % 2 == 0 ? pair.first : pair.second);
      };
      N& entry = static_cast<N*>(target.data)[row + Index{col} * target.ld];
      entry = ops::from_parts<N>(part(0), part(kParts - 1)) + (adds ? entry : N{});
    }
  }

 private:
  static constexpr int kParts = ops::has_imaginary_part<N> ? 2 : 1;

  __device__ void multiply(Fragment (&c)[kParts], const N (&upper)[2], const N (&lower)[2],
                           const N (&b)[2]) const {
    const auto re = [](const N(&x)[2]) { return DoublePair{ops::re(x[0]), ops::re(x[1])}; };
    const auto im = [](const N(&x)[2], double sign = 1) {
      return DoublePair{sign * ops::im(x[0]), sign * ops::im(x[1])};
    };
    block_.multiply(c[0], {re(upper), re(lower)}, re(b));
    if constexpr (kParts == 2) {
      block_.multiply(c[1], {re(upper), re(lower)}, im(b));
      block_.multiply(c[0], {im(upper), im(lower)}, im(b, -1));
      block_.multiply(c[1], {im(upper), im(lower)}, re(b));
    }
  }

  gpu::ThreadBlock block_{};
  int top_;
  int left_;
  Fragment sums_[kGroups / 2][kGroups][kParts]{};
};

template <class N>
__global__ void __launch_bounds__(kWarps* ops::kWarpSize, ops::has_imaginary_part<N> ? 2 : 3)
    grouped_gemm_kernel(const GroupedGemm op) {
  const std::size_t number = std::size_t{blockIdx.x} * kWarps + threadIdx.x / ops::kWarpSize;
  if (number >= op.tiles.size()) return;
  const GemmTile tile = op.tiles.data()[number];
  const GemmTarget target = op.targets.data()[tile.target];
  TileSums<N> sums(tile);
  for (int i = target.first_term; i < target.end_term; ++i) sums.add(op.terms[i]);
  sums.store(target, op.alpha, op.adds);
}

}  // namespace

template <Scalar W>
void run_factor_kernel_on_gpu(Engine& engine, const FactorKernel<W>& kernel) {
  cudaStream_t stream = gpu::stream_of(engine);
  std::visit(
      [&]<class Operation>(const Operation& op) {
        if constexpr (std::is_same_v<Operation, GroupedGemm>) {
          const auto blocks = static_cast<unsigned>(ceil_div(std::ssize(op.tiles), kWarps));
          grouped_gemm_kernel<ops::Number<W>><<<blocks, kWarps * ops::kWarpSize, 0, stream>>>(op);
          gpu::check(cudaGetLastError(), "multiply a group of blocks");
        } else {
          gpu::launch_entries(stream, op);
        }
      },
      kernel);
}

template void run_factor_kernel_on_gpu(Engine&, const FactorKernel<double>&);
template void run_factor_kernel_on_gpu(Engine&, const FactorKernel<Complex128>&);

}  // namespace lapilli::hmatrix
