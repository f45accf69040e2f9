#pragma once

// Eigenvalues of tridiagonal matrices by bisection with Sturm counts, as in LAPACK's stebz. It
// halves the set of floating-point numbers rather than an interval, so it converges to the last
// bit: a diagonal matrix's eigenvalues are exact.

#include <cstdint>
#include <cstring>

#include "simt/team.hpp"

namespace lapilli::ops {

template <class R>
using BitsOf = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;

template <class To, class From>
LAPILLI_PORTABLE To with_bits_of(From x) {
  To result{};
  std::memcpy(&result, &x, sizeof x);
  return result;
}

/// Counts the eigenvalues of a tridiagonal T below x: the negative pivots of T - x I = L D Lᵀ.
template <class R>
class SturmCount {
 public:
  /// The squares of the diagonal `d` and the subdiagonal `e` must not overflow.
  template <class Lanes>
  LAPILLI_PORTABLE SturmCount(const Lanes& lanes, const R* d, const R* e, int order)
      : d_(d), e_(e), order_(order) {
    const auto size = [&](int i) { return max(std::abs(d[i]), i == 0 ? 0 : std::abs(e[i - 1])); };
    bound_ = 4 * lanes.reduce(R{0}, order, size, [](R a, R b) { return max(a, b); });
    scale_ = std::ldexp(R{1}, -exponent_of(max(bound_, std::numeric_limits<R>::min())));
  }

  [[nodiscard]] LAPILLI_PORTABLE int operator()(R x) const {
    if (std::abs(x) > bound_) return x < 0 ? 0 : order_;
    // Adding 0 turns -0 into +0. A zero pivot makes the next one infinite, which counts rightly.
    State state{(d_[0] + 0) - x, 1, 0};
    state.count = state.pivot < 0 ? 1 : 0;
    advance_by_minors(x, state);
    LAPILLI_UNROLL
    for (int i = state.row; i < order_; ++i) {
      const R coupling = e_[i - 1] * e_[i - 1];
      state.pivot = ((d_[i] + 0) - x) - (coupling == 0 ? 0 : coupling / state.pivot);
      state.count += state.pivot < 0 ? 1 : 0;
    }
    return state.count;
  }

 private:
  using Bits = BitsOf<R>;

  /// The minors are rescaled to 2^kTop after every kRows rows. They cannot overflow meanwhile, and
  /// have lost nothing to underflow unless they have shrunk below 2^kBottom.
  static constexpr int kRows = sizeof(R) == 4 ? 4 : 8;
  static constexpr int kTop = sizeof(R) == 4 ? 115 : 1000;
  static constexpr int kBottom = sizeof(R) == 4 ? 15 : 100;
  static constexpr int kFraction = std::numeric_limits<R>::digits - 1;
  static constexpr int kBias = std::numeric_limits<R>::max_exponent - 1;

  /// The last pivot and the count, before `row`.
  struct State {
    R pivot;
    int row;
    int count;
  };

  /// Two successive leading minors, up to a common factor. Their quotient is a pivot.
  struct Minors {
    R previous;
    R current;

    /// Returns false if either is too small to trust.
    LAPILLI_PORTABLE bool rescale() {
      const auto field = [](R x) {
        return static_cast<int>(with_bits_of<Bits>(x) >> kFraction) & (2 * kBias + 1);
      };
      const int least = min(field(previous), field(current));
      const R factor = power_of_two(kTop + kBias - max(field(previous), field(current)));
      previous *= factor;
      current *= factor;
      return least >= kBias + kBottom;
    }
  };

  struct Rows {
    R d[kRows];
    R e[kRows];
  };

  LAPILLI_PORTABLE static R power_of_two(int exponent) {
    return with_bits_of<R>(static_cast<Bits>(kBias + exponent) << kFraction);
  }

  [[nodiscard]] LAPILLI_PORTABLE Rows load(int first) const {
    Rows rows;
    LAPILLI_UNROLL_ALL
    for (int i = 0; i < kRows; ++i) {
      rows.d[i] = d_[first + i];
      rows.e[i] = e_[first + i - 1];
    }
    return rows;
  }

  /// Advances by the three-term recurrence pᵢ = (dᵢ - x) pᵢ₋₁ - eᵢ₋₁² pᵢ₋₂, as far as that is safe.
  /// It has the backward error of the pivots' recurrence, without the latency of its division.
  LAPILLI_PORTABLE void advance_by_minors(R x, State& state) const {
    Minors minors{power_of_two(kTop), state.pivot * scale_ * power_of_two(kTop)};
    if (order_ <= kRows || !minors.rescale()) return;
    const R shift = x * scale_;
    for (Rows coming = load(1); state.row + kRows <= order_; state.row += kRows) {
      const Rows rows = coming;
      coming = load(min(state.row + kRows, order_ - kRows));
      Minors next = minors;
      int changes = 0;
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kRows; ++i) {
        const R coupling = square(rows.e[i] * scale_);
        next = {next.current,
                (rows.d[i] * scale_ - shift) * next.current - coupling * next.previous};
        const Bits differences =
            with_bits_of<Bits>(next.current) ^ with_bits_of<Bits>(next.previous);
        changes += static_cast<int>(differences >> (8 * sizeof(R) - 1));
      }
      if (!next.rescale()) break;
      minors = next;
      state.count += changes;
    }
    state.pivot = minors.current / minors.previous / scale_;
  }

  const R* d_;
  const R* e_;
  int order_;
  /// No eigenvalue is larger than this, and `scale_` is the power of two that brings it under 1.
  R bound_;
  R scale_;
};

template <class R>
struct Bisect {
  /// Receives the eigenvalues from index `first` on.
  MatrixBatch<R> target;
  /// The diagonal and the subdiagonal, as two columns.
  MatrixBatch<const R> diagonals;
  Index first;

  [[nodiscard]] auto operands() const { return std::tie(target, diagonals); }

  /// The eigenvalue is the largest number with no more than `first + index` below it. Its key is
  /// found from the top bit down. 2ᵏ lanes test all the points of the next k steps at once, so the
  /// result does not depend on their number.
  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index member, Index index) const {
    const SturmCount<R> count_below(lanes, &diagonals(member, 0, 0), &diagonals(member, 0, 1),
                                    static_cast<int>(diagonals.rows));
    const int most = popcount(static_cast<unsigned>(max(lanes.size() - 1, 1)));
    Key key = 0;
    for (int unknown = 8 * sizeof(R); unknown > 0;) {
      const int bits = min(most, unknown);
      unknown -= bits;
      const Key point = key + (static_cast<Key>(lanes.rank() + 1) << unknown);
      const unsigned passed = lanes.votes(lanes.rank() + 1 < (1 << bits) &&
                                          count_below(value_of(point)) <= first + index);
      int found = 0;
      for (int step = 1 << (bits - 1); step > 0; step /= 2) {
        if ((passed >> (found + step - 1) & 1U) != 0) found += step;
      }
      key += static_cast<Key>(found) << unknown;
    }
    if (lanes.rank() == 0) target(member, index) = value_of(key);
  }

 private:
  /// Keys are unsigned integers in the order of the floating-point numbers.
  using Key = BitsOf<R>;

  /// The keys at both ends, which would be NaN, give ±∞.
  LAPILLI_PORTABLE static R value_of(Key key) {
    constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
    const bool positive = key >= kSign;
    const R size = with_bits_of<R>(min<Key>((positive ? key : ~key) & ~kSign,
                                            with_bits_of<Key>(std::numeric_limits<R>::infinity())));
    return positive ? size : -size;
  }
};

}  // namespace lapilli::ops
