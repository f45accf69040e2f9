#pragma once

#include "lapilli/block_matrix.hpp"

namespace lapilli::blocks {

/// Wraps a real matrix's product, which must take either layout, as an operator on complex vectors.
/// The result serves one solve, since it keeps buffers for the shape and the device of its first
/// vectors.
template <Scalar R>
LinearOperator<std::complex<R>> complexified(const LinearOperator<R>& a);

/// Returns `a` or its adjoint as an operator on vectors of type B, which is T or the complex type
/// of its precision.
template <Scalar B, Scalar T>
LinearOperator<B> as_operator(const BlockMatrix<T>& a, bool adjoint = false) {
  LinearOperator<T> own = a;
  if (adjoint) own.apply = [a](MatrixView<const T> x, MatrixView<T> y) { a.rmatvec(x, y); };
  if constexpr (std::is_same_v<B, T>) {
    return own;
  } else {
    return complexified(own);
  }
}

}  // namespace lapilli::blocks
