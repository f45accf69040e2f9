#pragma once

// Every form of the Hermitian eigenproblem, for the public routines and the C interface to share.

#include <span>

#include "lapilli/linalg.hpp"
#include "tensor/eigh_call.hpp"

namespace lapilli::tensor {

template <Scalar T>
struct Eigenproblem {
  TensorView<T> a;
  std::optional<TensorView<T>> b;
  EighOptions options;
  bool with_vectors;
  SecondMatrix second{};

  /// The outputs are the values and the vectors, which an interval does not let the caller give.
  [[nodiscard]] EighResult<T> solve(const Invocation& call) const;
  /// Solves for one matrix into the caller's memory, and returns the number of eigenvalues. With an
  /// interval they may be fewer than the outputs have room for.
  Index solve_into(Context& context, std::span<Real<T>> values, MatrixView<T> vectors) const;
};

}  // namespace lapilli::tensor
