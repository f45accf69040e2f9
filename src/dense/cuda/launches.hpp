#pragma once

// Queues the operations of dense/ops on a stream of the current card.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <string_view>

#include "dense/ops/ops.hpp"
#include "dense/small/ops.hpp"
#include "device/cuda/runtime.hpp"

namespace lapilli::gpu {

template <Scalar T>
void launch_on_entries(cudaStream_t stream, const ops::EntryOp<T>& op);
template <Scalar T>
void launch_in_teams(cudaStream_t stream, const ops::TeamOp<T>& op);
template <Scalar T>
void launch_small(cudaStream_t stream, const ops::SmallOp<T>& op);
template <Scalar T>
void launch_transfer(cudaStream_t stream, const ops::Transfer<T>& transfer);

/// Calls `launch(first block, blocks)` as often as the limit on a grid makes necessary.
template <class Launch>
void launch_blocks(Index blocks, std::string_view action, const Launch& launch) {
  constexpr Index kLargestGrid = Index{1} << 30;
  for (Index first = 0; first < blocks; first += kLargestGrid) {
    launch(first, static_cast<unsigned>(std::min(kLargestGrid, blocks - first)));
    check(cudaGetLastError(), action);
  }
}

}  // namespace lapilli::gpu
