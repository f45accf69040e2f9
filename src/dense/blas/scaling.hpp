#pragma once

// Scaling by powers of two, which keeps a routine clear of overflow and underflow and rounds
// nothing.

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

using ops::Exponents;

template <Scalar T>
struct Scaling {
  enum class Rule : std::uint8_t {
    /// Brings the largest entry to about 1.
    always_to_one,
    /// Brings the largest entry to about 1, but only if it is far from 1.
    to_one,
    /// Brings the largest entry towards 1, but never at the cost of the smallest entry's digits.
    towards_one,
    /// Brings the largest entry just into the range that needs no scaling, which leaves small
    /// entries more digits.
    to_ordinary,
    /// Brings the largest entry just into the range in which squares are safe.
    to_safe_squares,
    /// Scales down only enough to allow for growth in elimination, whose results may be far smaller
    /// than any entry, and never at the cost of the smallest entry's digits.
    for_elimination,
    /// Brings the largest entry to the square root of the overflow threshold, which allows for both
    /// growth and cancellation, but never at the cost of the smallest entry's digits.
    with_headroom,
    /// Brings the largest entry to 2 to the power of ops::kScale.
    for_reduction,
  };
  enum class Each : std::uint8_t { member, column };

  /// Chooses the exponents that scale `part` of `a`, as if its entries were multiplied by
  /// 2^`offsets`. They are allocated in the workspace.
  static Exponents choose(Worker& w, MatrixBatch<const T> a, Part part, Each each, Rule rule,
                          Exponents offsets = {});
  /// Like choose(), but writes to `chosen`, which has a row for each column or one for the member.
  static void choose_into(Worker& w, MatrixBatch<int> chosen, MatrixBatch<const T> a, Part part,
                          Rule rule, Exponents offsets);
  /// Divides `part` by powers of two, if `needed`, and returns their exponents.
  static Exponents remove(Worker& w, bool needed, MatrixBatch<T> a, Part part, Each each,
                          Rule rule);
  /// Multiplies `part` by 2^(`first` + `second`).
  static void apply(Worker& w, MatrixBatch<T> a, Part part, Exponents first, Exponents second = {});

  /// Calls `solve()`, which replaces `b` with A⁻¹ B, with each column scaled so that no
  /// intermediate sum overflows. If A has been divided by 2^`matrix_scale`, so is B, and X is then
  /// scaled only if that would put B out of range.
  static void solve_without_overflow(Worker& w, MatrixBatch<T> b,
                                     const std::function<void()>& solve,
                                     Exponents matrix_scale = {});
};

}  // namespace lapilli::dense
