#pragma once

#include <memory>

#include "tensor/operands.hpp"

namespace lapilli::tensor {

/// A member's Cholesky factor in single precision, from which `math = "fast"` refines solutions in
/// double.
template <Scalar T>
class SinglePrecisionFactor {
 public:
  /// Factors a member without changing it. Returns null if that would not pay, fit or succeed.
  static std::unique_ptr<SinglePrecisionFactor> attempt(const Routine& routine,
                                                        const Input<T>& matrix, Index member);

  virtual ~SinglePrecisionFactor() = default;
  /// Returns false, and leaves `x` alone, unless it reaches the accuracy of double precision.
  [[nodiscard]] virtual bool try_solve(const Input<T>& rhs, Index member,
                                       const Output<T>& x) const = 0;
};

/// Solves a routine's single general system in double precision by LU in single precision, if fast
/// math is on and that can save time. Returns false, with the inputs as they were, if it did not.
template <Scalar T>
bool try_refined_lu(Routine& routine, const Output<T>& x);

}  // namespace lapilli::tensor
