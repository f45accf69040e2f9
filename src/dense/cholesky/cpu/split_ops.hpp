#pragma once

#include "dense/cholesky/split/ops.hpp"

namespace lapilli::cpu {

/// This is only for tests: it rounds as the tensor cores do, and is very slow.
template <Scalar T>
void run_split_op(const ops::SplitOp<T>& op);

}  // namespace lapilli::cpu
