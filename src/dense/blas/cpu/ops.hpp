#pragma once

// Runs the operations of dense/blas/ops on the host.

#include "dense/blas/ops/ops.hpp"
#include "dense/blas/ops/small_ops.hpp"

namespace lapilli::cpu {

template <Scalar T>
struct Ops {
  static void run(const ops::EntryOp<T>& op);
  static void run(const ops::TeamOp<T>& op);
  static void run(const ops::SmallOp<T>& op);
  static void transpose(MatrixBatch<T> a);
  static void find_non_finite(Part part, ConstView<T> a, Numbering numbering, StatusFlag& flag);
};

}  // namespace lapilli::cpu
