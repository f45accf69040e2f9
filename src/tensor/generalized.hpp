#pragma once

// A generalized eigenproblem as a sequence of whole calls: cholesky, solve_triangular twice, eigh
// and solve_triangular. Each of them streams its matrices or spreads over the devices by itself.

#include "tensor/eigh_call.hpp"

namespace lapilli::tensor {

/// Fills the results of `call` for the routine's two arguments, which are not overwritten before
/// the standard problem is solved. Temporary matrices go in `place`.
template <Scalar T>
void solve_pencil_in_steps(Routine& routine, Triangle triangle, const dense::HermitianTask& task,
                           bool b_is_factor, Place place, const HermitianCall<T>& call);

/// The message for a B that is singular to working precision, although it has a Cholesky factor.
std::string nearly_singular_message(double condition, Dtype dtype);

}  // namespace lapilli::tensor
