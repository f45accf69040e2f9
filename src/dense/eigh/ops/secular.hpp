#pragma once

// The secular equation 1 / ρ + Σ zᵢ² / (dᵢ - λ) = 0, whose roots are the eigenvalues of D + ρ z zᵀ.
// It is solved by rational interpolation within a bracket, as in LAPACK's laed4. For singular
// values, as in lasd4, it is `squared`: dᵢ² takes the place of dᵢ, and λ is σ².

#include "simt/team.hpp"

namespace lapilli::ops {

/// A pole dᵢ and its weight zᵢ.
template <class R>
struct alignas(2 * sizeof(R)) Pole {
  R value;
  R weight;
};

/// a - b or a² - b², without cancellation between rounded squares.
template <class R>
LAPILLI_PORTABLE R pole_distance(R a, R b, bool squared) {
  return (a - b) * (squared ? a + b : 1);
}

/// A root, stored as an offset from its nearest pole so that its distance to any pole is accurate.
template <class R>
struct alignas(2 * sizeof(R)) Root {
  R origin;
  R offset;

  /// λ, or σ if the equation is squared.
  [[nodiscard]] LAPILLI_PORTABLE R value(bool squared) const {
    return squared ? std::sqrt(origin * origin + offset) : origin + offset;
  }
  [[nodiscard]] LAPILLI_PORTABLE R distance_to(R pole, bool squared) const {
    return pole_distance(pole, origin, squared) - offset;
  }
};

/// The problem must be deflated: distinct poles in ascending order, no negligible weight, ρ > 0 and
/// ‖z‖ ≤ 1, or √2 if it is squared. It must be scaled so that ρ or a pole is about 1.
template <class R>
struct SecularEquation {
  const Pole<R>* poles;
  int count;
  R rho;
  bool squared;

  /// The root just above pole j. The lanes share the sums, and all get the same result.
  template <class Lanes>
  [[nodiscard]] LAPILLI_PORTABLE Root<R> root(const Lanes& lanes, int j) const {
    const bool last = j + 1 == count;
    const R gap = last ? 0 : pole_distance(poles[j + 1].value, poles[j].value, squared);
    Root<R> x{poles[j].value, last ? rho * (squared ? 2 : 1) * (1 + R{0x1p-10}) : gap / 2};
    Sums sums = evaluate(lanes, j, x);
    // From here on, distances count from the nearer pole towards the other.
    const R side = last || value(sums) >= 0 ? 1 : -1;
    if (side < 0) x = {poles[j + 1].value, -gap / 2};
    R distance = std::abs(x.offset);
    R high = distance;
    R low = high * kNearest;

    for (int turn = 0; turn < kMaxIterations; ++turn) {
      const R f = side * value(sums);
      const R near = side > 0 ? sums.below.slope : sums.above.slope;
      const R far = side > 0 ? sums.above.slope : sums.below.slope;
      const R fraction = last ? 0 : distance / gap;
      const R noise = 2 * (sums.above.sum - sums.below.sum + 1 / rho) + near + fraction * far;
      if (std::abs(f) <= kRoundoff * noise) break;
      (f > 0 ? high : low) = distance;
      R next = last ? distance * (near / (f + near)) : gap * interpolate(f, fraction, near, far);
      if (std::abs(next - distance) <= 4 * kRoundoff * distance) break;
      const bool bracketed = next > low && next < high;  // and so not NaN
      if (!bracketed || (turn >= kUnguardedIterations && turn % 2 == 0)) {
        next = high > 4 * low ? std::sqrt(low) * std::sqrt(high) : (low + high) / 2;
        if (next <= low || next >= high) break;
      }
      distance = next;
      x.offset = side * distance;
      sums = evaluate(lanes, j, x);
    }
    return x;
  }

 private:
  static constexpr R kRoundoff = Limits<R>::kRoundoff;
  /// A root is farther from a pole than the square of a weight times the gap, and so than this
  /// fraction of the gap. No term overflows that close.
  static constexpr R kNearest = kRoundoff * kRoundoff * R{0x1p-22};
  /// After this many iterations, every second one bisects the bracket. 64 bisections suffice.
  static constexpr int kUnguardedIterations = 12;
  static constexpr int kMaxIterations = kUnguardedIterations + 2 * 70;

  struct Terms {
    R sum = 0;
    /// The derivative of `sum`, times the distance to the nearest of its poles. That keeps it
    /// within the range of single precision.
    R slope = 0;

    LAPILLI_PORTABLE void add(R weight, R distance, R nearest) {
      const R ratio = weight / distance;
      sum += weight * ratio;
      slope += ratio * (ratio * nearest);
    }

    LAPILLI_PORTABLE Terms operator+(Terms other) const {
      return {sum + other.sum, slope + other.slope};
    }
  };

  struct Sums {
    Terms below;
    Terms above;
  };

  [[nodiscard]] LAPILLI_PORTABLE R value(const Sums& sums) const {
    return 1 / rho + sums.below.sum + sums.above.sum;
  }

  /// Sums the terms on each side of x. The nearest poles, usually the largest terms, come last.
  template <class Lanes>
  [[nodiscard]] LAPILLI_PORTABLE Sums evaluate(const Lanes& lanes, int j, Root<R> x) const {
    const auto distance = [&](int i) { return x.distance_to(poles[i].value, squared); };
    const R to_lower = -distance(j);
    const R to_upper = distance(min(j + 1, count - 1));
    Sums sums;
    LAPILLI_UNROLL
    for (int i = lanes.rank(); i <= j; i += lanes.size())
      sums.below.add(poles[i].weight, distance(i), to_lower);
    LAPILLI_UNROLL
    for (int i = count - 1 - lanes.rank(); i > j; i -= lanes.size())
      sums.above.add(poles[i].weight, distance(i), to_upper);
    return lanes.combine(sums,
                         [](Sums a, Sums b) { return Sums{a.below + b.below, a.above + b.above}; });
  }

  /// Li's "middle way", in units of the gap: returns the root of c - p / t + q / (1 - t), fitted at
  /// t = `fraction` to the value f and to Terms::slope on each side.
  LAPILLI_PORTABLE static R interpolate(R f, R fraction, R near, R far) {
    const R c = f + near - far;
    const R p = fraction * near;
    const R a = c + p + (1 - fraction) * far;
    const R root = std::sqrt(std::abs(a * a - 4 * c * p));
    return a > 0 ? 2 * p / (a + root) : (a - root) / (2 * c);
  }
};

}  // namespace lapilli::ops
