#pragma once

// The error for a matrix that is singular to working precision.

#include <functional>
#include <vector>

#include "dense/lu/condition.hpp"
#include "tensor/routine.hpp"

namespace lapilli::tensor {

/// If there is a `verdict`, throws any error in the device status, and otherwise Singular. The
/// device must be idle.
void require_regular(const Chunk& chunk, const std::optional<ops::ConditionReport>& verdict);

/// The condition check for a positive definite matrix that is factored by tiles. Its probe vectors
/// are on the host.
template <Scalar T>
class PositiveCondition {
 public:
  /// Copies what the check needs from the first member of `a`, in `place`, before it is factored.
  PositiveCondition(const ops::Source<T>& a, Index order, Place place);

  /// `solve(b)` must replace columns on the host with A⁻¹ B.
  [[nodiscard]] std::optional<ops::ConditionReport> estimate(
      const std::function<void(MatrixView<T>)>& solve) const;
  /// Throws Singular if estimate() has a verdict.
  void require_regular(const std::function<void(MatrixView<T>)>& solve) const;

 private:
  Index order_;
  /// The diagonal, and then the first column.
  std::vector<T> entries_;
};

}  // namespace lapilli::tensor
