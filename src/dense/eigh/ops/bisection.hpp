#pragma once

#include <cstdint>
#include <cstring>

#include "simt/team.hpp"

namespace lapilli::ops {

/// Eigenvalues of tridiagonal matrices by bisection with Sturm counts, as in LAPACK's stebz. It
/// halves the set of floating-point numbers rather than an interval, so it converges to the last
/// bit: a diagonal matrix's eigenvalues are exact.
template <class R>
struct Bisect {
  using Key = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;

  /// The diagonal and the subdiagonal, as two columns. Their squares must not overflow.
  MatrixBatch<const R> diagonals;
  /// Receives the eigenvalues from index `first` on.
  MatrixBatch<R> values;
  Index first;

  [[nodiscard]] auto operands() const { return std::tie(diagonals, values); }

  /// Each lane tests one point per iteration. The result does not depend on the number of lanes.
  template <class Lanes>
  LAPILLI_PORTABLE void operator()(const Lanes& lanes, Index item) const {
    const Index member = item / values.rows;
    const Index index = item % values.rows;
    const auto points = static_cast<Key>(lanes.size());
    // The eigenvalue is the largest number with no more than `first + index` below it.
    Key low = key_of(-std::numeric_limits<R>::max());
    Key span = key_of(std::numeric_limits<R>::max()) - low;
    while (span > 1) {
      const Key step = max<Key>(span / (points + 1), 1);
      const Key distance = step * (lanes.rank() + 1);
      const bool passes =
          distance < span && count_below(member, value_of(low + distance)) <= first + index;
      const Key passed =
          lanes.combine(passes ? 1U : 0U, [](unsigned a, unsigned b) { return a + b; });
      low += passed * step;
      span = passed == points ? span - passed * step : step;
    }
    if (lanes.rank() == 0) values(member, index) = value_of(low);
  }

 private:
  static constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);

  /// Maps floating-point numbers to unsigned integers in the same order.
  LAPILLI_PORTABLE static Key key_of(R x) {
    Key bits = 0;
    std::memcpy(&bits, &x, sizeof x);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  }

  LAPILLI_PORTABLE static R value_of(Key key) {
    const Key bits = (key & kSign) != 0 ? key ^ kSign : ~key;
    R x = 0;
    std::memcpy(&x, &bits, sizeof x);
    return x;
  }

  /// The Sturm count: how many pivots of T - x I = L D Lᵀ are negative. A zero pivot makes the next
  /// one infinite, which gives the right count. Adding 0 to the diagonal turns -0 into +0.
  [[nodiscard]] LAPILLI_PORTABLE int count_below(Index member, R x) const {
    const R* const d = &diagonals(member, 0, 0);
    const R* const e = &diagonals(member, 0, 1);
    R pivot = (d[0] + 0) - x;
    int count = pivot < 0 ? 1 : 0;
    LAPILLI_UNROLL
    for (int i = 1; i < static_cast<int>(diagonals.rows); ++i) {
      const R coupling = e[i - 1] * e[i - 1];
      pivot = ((d[i] + 0) - x) - (coupling == 0 ? 0 : coupling / pivot);
      count += pivot < 0 ? 1 : 0;
    }
    return count;
  }
};

}  // namespace lapilli::ops
