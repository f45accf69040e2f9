#pragma once

// Tiled Cholesky for tensors whose members are worth streaming or spreading over devices. The
// members go one at a time to the routines on views.

#include <functional>

#include "tensor/operands.hpp"
#include "tensor/regularity.hpp"

namespace lapilli::tensor {

/// Calls `in_chunks()`, or `by_tiles(member)` for each member if they are large, do not fit, or
/// are the only one for a context that has several devices or a cap.
void in_chunks_or_by_tiles(Routine& routine, const std::function<void()>& in_chunks,
                           const std::function<void(Index)>& by_tiles);

/// Calls `work(member)` for each member, and names the member in a LinAlgError.
void member_by_member(const Routine& routine, const std::function<void(Index)>& work);

template <Scalar T>
struct Tiled {
  /// A member as the routines on views take it, with the memory of its copy if it needed one.
  struct Member {
    MatrixView<T> view;
    std::shared_ptr<void> memory{};
  };

  /// Copies a member of `input` to `output`, unless they are the same memory.
  static void copy(const Input<T>& input, Index member, Part part, const Output<T>& output);
  /// A member that may be overwritten: the input itself if it is expendable, or else a copy.
  static Member working_copy(const Routine& routine, const Input<T>& input, Index member,
                             Part part);
  /// A member that must not be written: the input itself if its strides suit BLAS, or else a copy.
  static Member borrow(const Routine& routine, const Input<T>& input, Index member, Part part);

  /// Solves for one member by `substitute(b, is_retry)`, which works in place. If that overflows
  /// and `rhs` is kept, it is tried again scaled.
  static void solve(const std::function<void(MatrixView<T>, bool)>& substitute, const Input<T>& rhs,
                    Index member, const Output<T>& x);
  /// Calls solve() with cholesky_solve.
  static void solve(Context& context, MatrixView<const T> factor, Triangle triangle,
                    const Input<T>& rhs, Index member, const Output<T>& x);
  /// Like solve() with a lower factor, but throws Singular if the check of `condition` fails.
  static void solve_checked(Context& context, MatrixView<const T> factor,
                            const PositiveCondition<T>& condition, const Input<T>& rhs,
                            Index member, const Output<T>& x);
};

}  // namespace lapilli::tensor
