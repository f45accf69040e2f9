#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>

#include "lapilli/view.hpp"

namespace lapilli {

/// The least index that kernels have reported for a condition. The host may poll it.
struct StatusFlag {
  static constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();

  alignas(8) mutable std::uint64_t least = kNone;

  [[nodiscard]] std::optional<Index> get() const {
    const std::uint64_t value = std::atomic_ref(least).load(std::memory_order_relaxed);
    if (value == kNone) return {};
    return static_cast<Index>(value);
  }

  void report(Index index) {
    const std::atomic_ref shared(least);
    const auto value = static_cast<std::uint64_t>(index);
    std::uint64_t seen = shared.load(std::memory_order_relaxed);
    while (value < seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
    }
  }
};

/// What one device's kernels report to the host. It is in host memory, so reading it takes no copy.
struct DeviceStatus {
  /// An entry that is NaN or Inf, for each array of a call.
  std::array<StatusFlag, 3> non_finite;
  /// A diagonal entry that stops a factorisation or a solve.
  StatusFlag pivot;
  /// A member of a batch whose iteration did not converge.
  StatusFlag unconverged;
  /// A member of a batch that must be factored again, by a more careful method.
  StatusFlag unstable;
  /// Set by an entry so large or small that its matrix may need scaling.
  StatusFlag extreme;
  /// A member whose SVD or eigenpairs failed their check, and are to be redone by a slower method.
  StatusFlag inaccurate;
  /// A member whose condition estimate is over the limit, together with that estimate.
  StatusFlag ill_conditioned;
  /// Set when the R of a least-squares problem is not certain to have full rank.
  StatusFlag rank_deficient;
  /// An exact zero on U's diagonal, which lu_factor reports as `info` and does not throw for.
  StatusFlag zero_pivot;
  /// An entry of a caller's pivots that is not a row of the matrix.
  StatusFlag invalid_pivot;
  /// The fewest correct bits in any column, after a step of iterative refinement.
  StatusFlag correct_bits;
  /// The first eigenvalue above each end of an interval.
  std::array<StatusFlag, 2> first_above;
  /// The sum of the logarithms of the factor's diagonal.
  double log_diagonal = 0;
  /// A sum of hashes of the entries of vectors, for ranks to compare.
  std::uint64_t checksum = 0;

  /// Merges in the other's `non_finite`, `pivot` and `unconverged`, keeping the least index of
  /// each.
  void take_failures_from(const DeviceStatus& other) {
    const auto merge = [](StatusFlag& into, const StatusFlag& from) {
      if (const auto index = from.get()) into.report(*index);
    };
    for (std::size_t i = 0; i < non_finite.size(); ++i)
      merge(non_finite.at(i), other.non_finite.at(i));
    merge(pivot, other.pivot);
    merge(unconverged, other.unconverged);
  }
};

/// Numbers the entries of a block for a StatusFlag.
struct Numbering {
  Index first = 0;
  Index per_row = 0;
  Index per_col = 0;
};

}  // namespace lapilli
