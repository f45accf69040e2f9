#pragma once

#include <limits>
#include <optional>

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// What a reduction of Hermitian matrices is for.
struct HermitianTask {
  enum class Goal : std::uint8_t { eigenvalues, eigenpairs, diagonals, diagonals_and_q, packed };

  Goal goal;
  /// The indices of the wanted eigenvalues, or all columns if the goal is only the reduction.
  Range wanted;
  /// Only for one matrix, all of whose eigenvalues are wanted. A driver may skip the eigenvectors
  /// outside this interval, which applies to the eigenvalues times 2^`scale`.
  std::optional<std::pair<double, double>> interval{};
  ops::Exponents scale{};
  /// See Products::fast_math. It applies in two stages.
  bool fast_math = false;

  [[nodiscard]] bool spectral() const { return goal <= Goal::eigenpairs; }
  [[nodiscard]] bool gives_matrix() const {
    return goal != Goal::eigenvalues && goal != Goal::diagonals;
  }

  /// The indices of the wanted eigenvectors, given the wanted eigenvalues divided by a further
  /// 2^`own_scale`. With an interval this waits for the device, and a workspace query gets them
  /// all.
  template <class R>
  [[nodiscard]] Range select(Worker& w, MatrixBatch<R> values,
                             ops::Exponents own_scale = {}) const {
    if (!interval) return wanted;
    auto& flags = w.status().first_above;
    w.run<R>(
        ops::LocateInterval<R>{values,
                               {static_cast<R>(interval->first), static_cast<R>(interval->second)},
                               own_scale,
                               scale,
                               flags.data()});
    if (w.is_query()) return wanted;
    const auto first_above = [&](StatusFlag& flag, double end) {
      const Index found = w.take_flag(flag).value_or(wanted.end);
      // An eigenvalue that has overflowed to -∞ is still above that.
      return end == -std::numeric_limits<double>::infinity() ? 0 : found;
    };
    return {first_above(flags[0], interval->first), first_above(flags[1], interval->second)};
  }
};

}  // namespace lapilli::dense
