#pragma once

// The choice between our own kernels and the vendor's routines, and the sizes that our kernels are
// built for. The measured crossovers are in runtime/tuning.hpp.

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Whether team kernels should handle `count` matrices of this order, by the limits of `routine`.
inline bool uses_teams(const Worker& w, TeamLimits Tuning::* routine, Index order, Index count) {
  const TeamLimits& limits = w.tuning().*routine;
  if (w.has_teams())
    return order <= std::min(limits.most, limits.alone + limits.per_member * (count - 1));
  if (count <= 1) return order > 0 && order <= limits.alone_on_cpu;
  return order <= std::min(limits.most_on_cpu, limits.per_core * std::min(count, cpu_threads()));
}

/// Limits on the shorter and the longer side of a matrix for the fused kernels of small_ops.hpp.
inline constexpr Index kMaxFusedOrder = 128;
inline constexpr Index kLongestSmall = 256;

/// One Hermitian matrix gets the QR iteration up to this order.
inline constexpr Index kLargestIterated = 16;

/// Whether a matrix too large for teams goes straight to LAPACK. Logical CPU devices follow the
/// GPU's code path only for small matrices, since that path is slow on a CPU.
inline bool leaves_to_lapack(const Worker& w, Index order) {
  return w.device().place().on_host() && (!w.has_teams() || order > 300);
}

/// Beyond this order a team works on a panel or a diagonal block, and GEMM does the rest.
inline constexpr Index kLargestUnblocked = 64;
inline constexpr Index kPanelWidth = 32;

/// Where to split n in two, so that all blocks but the last are whole multiples of `unit`.
constexpr Index split(Index n, Index unit) { return round_up(ceil_div(n, 2), unit); }

}  // namespace lapilli::dense
