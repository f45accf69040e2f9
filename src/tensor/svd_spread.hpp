#pragma once

#include "tensor/operands.hpp"

namespace lapilli::tensor {

/// What an SVD is asked for, and where it goes. The shapes of U and Vᴴ say how many vectors.
template <Scalar T>
struct SvdResults {
  bool hermitian;
  /// The index of the first wanted triplet.
  Index first;
  const Output<Real<T>>& s;
  /// Both are null for the values alone.
  const Output<T>* u = nullptr;
  const Output<T>* vh = nullptr;
};

/// The two-stage SVD over all the devices, for a matrix with at least two rows and columns.
template <Scalar T>
void spread_svd(Routine& routine, const SvdResults<T>& results);

}  // namespace lapilli::tensor
