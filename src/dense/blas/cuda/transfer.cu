#include "dense/blas/cuda/launches.hpp"
#include "simt/cuda/position.cuh"

namespace lapilli::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kSquare = 32;
constexpr int kTurns = kSquare * kSquare / kThreads;

/// Records the extreme and non-finite entries that one thread has read.
template <Scalar T>
class Inspector {
 public:
  explicit __device__ Inspector(const ops::Transfer<T>& transfer) : transfer_(transfer) {}

  __device__ void see(ops::Number<T> x, Index member, Index row, Index col) {
    if (transfer_.is_ordinary(x)) return;
    extreme_ = true;
    if (!ops::isfinite(x))
      first_bad_ = min(first_bad_, Word(transfer_.number_of(member, row, col)));
  }

  /// This is a block barrier. The status flags are in host memory, so each block reports only once.
  __device__ void report_for_block() const {
    __shared__ Word least;
    const ops::Inspection& inspection = transfer_.inspection;
    if (threadIdx.x == 0) least = StatusFlag::kNone;
    if (__syncthreads_or(static_cast<int>(extreme_)) == 0) return;
    if (first_bad_ != StatusFlag::kNone) atomicMin(&least, first_bad_);
    __syncthreads();
    if (threadIdx.x != 0) return;
    if (inspection.extreme != nullptr) inspection.extreme->least = 0;
    if (inspection.non_finite != nullptr && least != StatusFlag::kNone) {
      report(inspection.non_finite, static_cast<Index>(least));
    }
  }

 private:
  using Word = unsigned long long;

  const ops::Transfer<T>& transfer_;
  bool extreme_ = false;
  Word first_bad_ = StatusFlag::kNone;
};

/// Copies with one thread for each entry, which suits vectors and tiny matrices.
template <Scalar T>
__global__ void __launch_bounds__(kThreads)
    flat_kernel(const __grid_constant__ ops::Transfer<T> t, Index first_block) {
  const Index index = (first_block + blockIdx.x) * kThreads + threadIdx.x;
  Inspector<T> inspector(t);
  if (index < t.target.entries()) {
    const auto [member, row, col] =
        position_of(index, t.target.rows, t.target.cols, t.target.layout);
    const bool read = t.reads(row, col);
    ops::Number<T> x{};
    if (read) {
      x = t.read(t.source.member(member), row, col);
      inspector.see(x, member, row, col);
    }
    if (t.target.data != nullptr && (read || t.reading.zero_rest)) {
      ops::at(t.target, member, row, col) = read ? t.adjusted(x) : x;
    }
  }
  inspector.report_for_block();
}

/// Copies one square tile, reading in the source's layout and writing in the target's. With
/// `kIsPlain` it is whole, off the diagonal and all read, which saves most of the instructions.
template <bool kIsPlain, Scalar T>
__device__ void copy_square(const ops::Transfer<T>& t, Layout source_layout, Position corner,
                            ops::Number<T> (&square)[kSquare][kSquare + 1]) {
  using N = ops::Number<T>;
  const auto for_each_entry = [&](Layout layout, auto visit) {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      const int along = static_cast<int>(threadIdx.x) % kSquare;
      const int line = static_cast<int>(threadIdx.x) / kSquare + turn * (kThreads / kSquare);
      const int i = layout == Layout::col_major ? along : line;
      const int j = layout == Layout::col_major ? line : along;
      const Index row = corner.row + i;
      const Index col = corner.col + j;
      if (kIsPlain || (row < t.target.rows && col < t.target.cols))
        visit(turn, square[j][i], row, col);
    }
  };
  // The thread's first entry in a matrix with these strides, and the step to its next.
  const auto walk = [&](Layout layout, Index row_stride, Index col_stride) {
    const auto [along, across] = layout == Layout::col_major ? std::pair(row_stride, col_stride)
                                                             : std::pair(col_stride, row_stride);
    return std::pair(corner.row * row_stride + corner.col * col_stride +
                         threadIdx.x % kSquare * along + threadIdx.x / kSquare * across,
                     kThreads / kSquare * across);
  };

  // A thread issues all its loads before it inspects any, so that their latencies overlap.
  const T* const from = t.source.member(corner.member);
  const auto reading = walk(source_layout, t.source.row_stride, t.source.col_stride);
  N values[kTurns];
  for_each_entry(source_layout, [&](int turn, N& /*kept*/, Index row, Index col) {
    values[turn] = kIsPlain            ? ops::as_number(from)[reading.first + turn * reading.second]
                   : t.reads(row, col) ? t.read(from, row, col)
                                       : N{};
  });
  Inspector<T> inspector(t);
  for_each_entry(source_layout, [&](int turn, N& kept, Index row, Index col) {
    inspector.see(values[turn], corner.member, row, col);
    kept = values[turn];
  });
  inspector.report_for_block();
  if (t.target.data == nullptr) return;
  const MatrixView<T> to = t.target[corner.member];
  const auto writing = walk(to.layout, to.row_stride(), to.col_stride());
  for_each_entry(to.layout, [&](int turn, const N& kept, Index row, Index col) {
    N& entry = ops::as_number(to.data)[writing.first + turn * writing.second];
    if (kIsPlain || t.reads(row, col)) {
      entry = t.adjusted(kept);
    } else if (t.reading.zero_rest) {
      entry = N{};
    }
  });
}

template <Scalar T>
__global__ void __launch_bounds__(kThreads)
    square_kernel(const __grid_constant__ ops::Transfer<T> t, Layout source_layout,
                  Index first_block) {
  __shared__ ops::Number<T> square[kSquare][kSquare + 1];
  const auto [member, i, j] =
      position_of(first_block + blockIdx.x, ceil_div(t.target.rows, kSquare),
                  ceil_div(t.target.cols, kSquare), source_layout);
  const Position corner{member, i * kSquare, j * kSquare};
  const Index depth = corner.row + t.skew - corner.col;
  if (depth >= kSquare || depth <= -kSquare) {
    const bool reads = t.reads(corner.row, corner.col);
    if (!reads && !t.reading.zero_rest) return;
    if (reads && corner.row + kSquare <= t.target.rows && corner.col + kSquare <= t.target.cols)
      return copy_square<true>(t, source_layout, corner, square);
  }
  copy_square<false>(t, source_layout, corner, square);
}

}  // namespace

template <Scalar T>
void launch_transfer(cudaStream_t stream, const ops::Transfer<T>& transfer) {
  constexpr std::string_view kAction = "copy a batch";
  const MatrixBatch<T> to = transfer.target;
  if (std::min(to.rows, to.cols) < kSquare / 2) {
    return launch_blocks(ceil_div(to.entries(), kThreads), kAction,
                         [&](Index first, unsigned blocks) {
                           flat_kernel<<<blocks, kThreads, 0, stream>>>(transfer, first);
                         });
  }
  const Layout layout = transfer.source.nearest_layout(to.rows, to.cols);
  launch_blocks(to.count * ceil_div(to.rows, kSquare) * ceil_div(to.cols, kSquare), kAction,
                [&](Index first, unsigned blocks) {
                  square_kernel<<<blocks, kThreads, 0, stream>>>(transfer, layout, first);
                });
}

template void launch_transfer(cudaStream_t, const ops::Transfer<float>&);
template void launch_transfer(cudaStream_t, const ops::Transfer<double>&);
template void launch_transfer(cudaStream_t, const ops::Transfer<Complex64>&);
template void launch_transfer(cudaStream_t, const ops::Transfer<Complex128>&);

}  // namespace lapilli::gpu
