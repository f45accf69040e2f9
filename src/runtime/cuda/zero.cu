#include <cstdint>
#include <limits>

#include "runtime/cuda/runtime.hpp"
#include "runtime/cuda/zero.hpp"

namespace lapilli::gpu {
namespace {

constexpr int kWarpLanes = 32;
constexpr int kColumnsPerBlock = 8;

/// A warp zeroes each column. `words` is the number of 32-bit words in an entry.
__global__ void zero_kernel(MatrixView<std::uint32_t> a, int words, Part part) {
  const Index col = Index{blockIdx.x} * kColumnsPerBlock + threadIdx.y;
  if (col >= a.cols) return;
  const Range rows = rows_in(part, a.rows / words, col);
  for (Index row = rows.begin * words + threadIdx.x; row < rows.end * words; row += kWarpLanes) {
    a.data[row + col * a.ld] = 0;
  }
}

}  // namespace

cudaError_t try_loading_kernels() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, zero_kernel);
  discard_status(status);
  return status;
}

void zero_part(cudaStream_t stream, const Region& region, Part part) {
  if (part == Part::all && region.pitch <= std::numeric_limits<int>::max()) {
    return check(
        cudaMemset2DAsync(region.data, region.pitch, 0, region.column_bytes(), region.cols, stream),
        "zero a block");
  }
  const auto words = static_cast<int>(region.element / size_of<std::uint32_t>);
  const auto a = col_major(reinterpret_cast<std::uint32_t*>(region.data), region.rows * words,
                           region.cols, region.pitch / size_of<std::uint32_t>);
  const auto blocks = static_cast<unsigned>(ceil_div(a.cols, kColumnsPerBlock));
  zero_kernel<<<blocks, dim3(kWarpLanes, kColumnsPerBlock), 0, stream>>>(a, words, part);
  check(cudaGetLastError(), "zero a block");
}

}  // namespace lapilli::gpu
