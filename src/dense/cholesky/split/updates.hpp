#pragma once

// Cholesky's updates as products of float16 on the tensor cores, for float32 and complex64.

#include <functional>
#include <optional>
#include <span>

#include "dense/blas/task_flow.hpp"

namespace lapilli {

/// Submits A(i, j) -= L(i, k) L(j, k)ᴴ. Each tile must get its updates in the order of k, from 0 to
/// j - 1, and on one device.
using Update = std::function<void(dense::TaskTarget at, Index i, Index j, Index k)>;

namespace split {

/// The memory that one device sets aside for split-precision updates.
struct Budget {
  /// How many tiles of L the device caches in float16.
  Index tiles;
  Bytes bytes;
};

/// Returns nothing if the device has too little memory. `for_matrix` is the memory that all the
/// tiles of A would take there, which has priority, or zero if the device works in place.
std::optional<Budget> choose_budget(Bytes available, Bytes for_matrix, Tiling tiling, Dtype dtype);

/// Allocates `split_budgets[d]` on each device d. Throws OutOfMemory.
template <Scalar T>
Update make_update(Scheduler& scheduler, const TiledMatrix<T>& a,
                   std::span<const Budget> split_budgets);

}  // namespace split
}  // namespace lapilli
