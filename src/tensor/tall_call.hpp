#pragma once

// Runs QR, least squares or an SVD. A tall matrix that does not fit on its device, or that several
// devices share, is first factored as Q R by blocks of rows. The routine then runs on R, and Q
// multiplies its result. A wide matrix is treated as its transpose.

#include <functional>

#include "tensor/operands.hpp"

namespace lapilli::tensor {

/// A matrix with fewer rows than this for each column takes no more memory whole than in blocks.
inline constexpr Index kLeastBlockedAspect = 4;

template <Scalar T>
struct TallCall {
  /// The whole problem, or the one that R poses.
  struct Problem {
    Routine& routine;
    /// Null if the call has none.
    const Output<T>* long_result;
    /// What R's problem has been multiplied by to keep it from overflowing: nearly always 1.
    Real<T> scale = 1;
  };

  Routine& routine;
  /// The multiply-adds of one member.
  double fmas;
  /// Runs the routine with each matrix on one device.
  std::function<void(const Problem&)> solve;
  /// False if the call has no form by blocks of rows.
  bool may_reduce = true;

  /// The result that has a row for each row of the tall matrix, or with `is_transposed` a column.
  const Output<T>* long_result = nullptr;
  bool is_transposed = false;
  /// Whether the routine applies the pseudo-inverse. Its long result is then multiplied by conj(Q),
  /// and it may succeed even though R overflows.
  bool inverts = false;
  /// Whether the second argument is factored with the matrix, as further columns.
  bool joins_right_hand_side = false;
  /// Whether the first n rows are left out of Q R, and stacked on R. Householder QR of that has the
  /// signs, and the first n rows of the reflectors, that the whole matrix would give.
  bool keeps_top_block = false;

  void run() const;
};

}  // namespace lapilli::tensor
