#pragma once

// The pseudo-inverse A⁺ = V Σ⁺ Uᴴ of a matrix that is distributed over all the devices: formed, or
// applied to right-hand sides. A is the routine's first argument, as for DistributedSvd.

#include "tensor/operands.hpp"

namespace lapilli::tensor {

template <Scalar T>
struct LstsqResults {
  const Output<T>& x;
  const Output<Real<T>>& residuals;
  const Output<Index>& rank;
  /// Null if the singular values are not wanted.
  const Output<Real<T>>* values;
};

template <Scalar T>
struct SpreadPseudoInverse {
  /// A second argument gives each member its own `rcond`.
  static void form(Routine& routine, bool hermitian, double rcond, const Output<T>& result);

  /// Finds A⁺ B for a single A, where B is the second argument. If the rank turns out to be full,
  /// which `is_deficient` rules out, this stores only the singular values and returns false.
  static bool solve_if_deficient(Routine& routine, double rcond, bool is_deficient,
                                 const LstsqResults<T>& results);
};

}  // namespace lapilli::tensor
