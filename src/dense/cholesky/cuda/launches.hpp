#pragma once

// Launches Cholesky's own kernels on a stream of the current GPU.

#include <cuda_runtime_api.h>

#include "dense/cholesky/split/ops.hpp"

namespace lapilli::gpu {

class StreamHandles;

/// The largest triangle that substitute() takes: a block of B this wide fills the registers.
template <Scalar T>
inline constexpr int kSubstitutionWidth = sizeof(T) <= 8 ? 256 : 128;

/// B = B L⁻ᴴ, for a lower triangular L with a real diagonal. The views may be of either layout.
/// With `is_unit`, the diagonal is taken as ones and it is B L⁻ᵀ, which is LU's solve transposed.
template <Scalar T>
void substitute(cudaStream_t stream, MatrixView<const T> l, MatrixView<T> b, bool is_unit);

template <Scalar T>
void launch_split(StreamHandles& handles, const ops::SplitOp<T>& op);

}  // namespace lapilli::gpu
