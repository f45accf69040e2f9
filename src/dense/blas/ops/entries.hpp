#pragma once

// Operations that are called once for each entry of their `target`.

#include "core/part.hpp"
#include "core/random.hpp"
#include "simt/number.hpp"

namespace lapilli::ops {

/// Sets `part` to `diagonal` times the identity.
template <class T>
struct Fill {
  MatrixBatch<T> target;
  Part part;
  int diagonal;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (!contains(part, row, col)) return;
    at(target, member, row, col) = Number<T>(static_cast<RealPart<T>>(row == col ? diagonal : 0));
  }
};

/// Fills the target with random numbers that are uniform in [-1, 1), and the same on every run.
template <Scalar T>
struct FillWithProbes {
  MatrixBatch<T> target;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) = Number<T>(static_cast<Real<T>>(RandomTable(0, col)(row)));
  }
};

/// Multiplies each row by its factor, or by the conjugate.
template <Scalar T>
struct ScaleRows {
  MatrixBatch<T> target;
  MatrixBatch<const T> factors;
  bool conjugated;

  [[nodiscard]] auto operands() const { return std::tie(target, factors); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) *= conj_if(conjugated, at(factors, member, row));
  }
};

template <Scalar T>
struct ScaleRowsByReals {
  MatrixBatch<T> target;
  MatrixBatch<const Real<T>> factors;

  [[nodiscard]] auto operands() const { return std::tie(target, factors); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) *= factors(member, row);
  }
};

/// Transposes square matrices in place.
template <Scalar T>
struct SwapAcrossDiagonal {
  MatrixBatch<T> target;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (row > col) interchange(at(target, member, row, col), at(target, member, col, row));
  }
};

template <Scalar T>
struct MultiplyBy {
  MatrixBatch<T> target;
  Real<T> factor;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) *= factor;
  }
};

/// C = α A B + β C for matrices too small for BLAS to be of use.
template <Scalar T>
struct SmallProduct {
  MatrixBatch<T> target;
  MatrixBatch<const T> a;
  MatrixBatch<const T> b;
  bool conjugate_a;
  bool conjugate_b;
  Real<T> alpha;
  Real<T> beta;

  [[nodiscard]] auto operands() const { return std::tie(target, a, b); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    Number<T> sum{};
    for (Index k = 0; k < a.cols; ++k) {
      sum +=
          conj_if(conjugate_a, at(a, member, row, k)) * conj_if(conjugate_b, at(b, member, k, col));
    }
    auto& entry = at(target, member, row, col);
    entry = beta == 0 ? alpha * sum : alpha * sum + beta * entry;
  }
};

/// Row i of the target is row `order[i]` of the source.
template <Scalar T>
struct GatherRows {
  MatrixBatch<T> target;
  MatrixBatch<const T> source;
  MatrixBatch<const int> order;

  [[nodiscard]] auto operands() const { return std::tie(target, source, order); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    at(target, member, row, col) = at(source, member, order(member, row), col);
  }
};

/// Converts LAPACK-style pivots (swap row k with row `pivots[k]`) to a permutation, or to its
/// inverse. A pivot outside the matrix swaps nothing.
struct OrderOfPivots {
  MatrixBatch<int> target;
  MatrixBatch<const Index> pivots;
  bool inverse;

  [[nodiscard]] auto operands() const { return std::tie(target, pivots); }

  /// Follows one row through all the swaps, so that the rows need not wait for each other.
  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    constexpr int kAtOnce = 16;
    const int step = inverse ? 1 : -1;
    int left = static_cast<int>(pivots.rows);
    int k = inverse ? 0 : left - 1;
    auto position = static_cast<int>(row);
    const auto follow = [&](int other) {
      position = position == k ? other : position == other ? k : position;
      k += step;
    };
    for (; left >= kAtOnce; left -= kAtOnce) {
      int others[kAtOnce];
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kAtOnce; ++i) others[i] = partner(member, k + i * step);
      LAPILLI_UNROLL_ALL
      for (const int other : others) follow(other);
    }
    for (; left > 0; --left) follow(partner(member, k));
    target(member, row) = position;
  }

  /// Computes a member's whole permutation on one thread, in linear time.
  LAPILLI_PORTABLE void all_rows(Index member) const {
    const auto swaps = static_cast<int>(pivots.rows);
    for (int row = 0; row < target.rows; ++row) target(member, row) = row;
    for (int step = 0; step < swaps; ++step) {
      const int k = inverse ? swaps - 1 - step : step;
      interchange(target(member, k), target(member, partner(member, k)));
    }
  }

  [[nodiscard]] LAPILLI_PORTABLE int partner(Index member, int k) const {
    const auto row = static_cast<unsigned>(pivots(member, k));
    return row < static_cast<unsigned>(target.rows) ? static_cast<int>(row) : k;
  }
};

/// Reports a pivot that is out of range, as member × rows + its position.
struct CheckPivots {
  MatrixBatch<const Index> target;
  StatusFlag* invalid;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const Index pivot = target(member, row);
    if (pivot < 0 || pivot >= target.rows) report(invalid, member * target.rows + row);
  }
};

/// Reports a zero as `first` + member × rows + its row, and a NaN or Inf as its member. A flag may
/// be null.
template <Scalar T>
struct CheckDiagonal {
  MatrixBatch<const T> target;
  StatusFlag* zero;
  StatusFlag* overflow;
  Index first = 0;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const Number<T> entry = at(target, member, row);
    if (zero != nullptr && is_zero(entry)) report(zero, first + member * target.rows + row);
    if (overflow != nullptr && !isfinite(entry)) report(overflow, member);
  }
};

/// Reports `first_member` + each member whose LAPACK-style `info` is not zero.
struct CheckInfo {
  MatrixBatch<const int> target;
  Index first_member;
  StatusFlag* failed;

  [[nodiscard]] auto operands() const { return std::tie(target); }

  LAPILLI_PORTABLE void operator()(Index member, Index /*row*/, Index /*col*/) const {
    if (target(member, 0) != 0) report(failed, first_member + member);
  }
};

}  // namespace lapilli::ops
