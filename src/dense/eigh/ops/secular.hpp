#pragma once

// The secular equation 1 / ρ + Σ zᵢ² / (dᵢ - λ) = 0, whose roots are the eigenvalues of D + ρ z zᵀ.
// It is solved by rational interpolation within a bracket, as in LAPACK's laed4.

#include "simt/team.hpp"

namespace lapilli::ops {

/// A pole dᵢ and its weight zᵢ.
struct alignas(16) Pole {
  double value;
  double weight;
};

/// A root, stored as an offset from its nearest pole so that its distance to any pole is accurate.
struct alignas(16) Root {
  double origin;
  double offset;

  [[nodiscard]] LAPILLI_PORTABLE double value() const { return origin + offset; }
  [[nodiscard]] LAPILLI_PORTABLE double distance_to(double pole) const {
    return (pole - origin) - offset;
  }
};

/// The problem must be deflated: distinct poles in ascending order, no negligible weight, ‖z‖ ≤ 1
/// and ρ > 0. It must be scaled so that ρ or a pole is about 1.
struct SecularEquation {
  const Pole* poles;
  int count;
  double rho;

  /// The root just above pole j. The lanes share the sums, and all get the same result.
  template <class Lanes>
  [[nodiscard]] LAPILLI_PORTABLE Root root(const Lanes& lanes, int j) const {
    const bool last = j + 1 == count;
    const double gap = last ? 0 : poles[j + 1].value - poles[j].value;
    Root x{poles[j].value, last ? rho * (1 + 0x1p-10) : gap / 2};
    Sums sums = evaluate(lanes, j, x);
    // From here on, distances count from the nearer pole towards the other.
    const double side = last || value(sums) >= 0 ? 1 : -1;
    if (side < 0) x = {poles[j + 1].value, -gap / 2};
    double distance = std::abs(x.offset);
    double high = distance;
    double low = high * 1e-100;

    for (int turn = 0; turn < kMaxIterations; ++turn) {
      const double f = side * value(sums);
      const double noise = 2 * (sums.above.sum - sums.below.sum + 1 / rho) +
                           distance * (sums.below.slope + sums.above.slope);
      if (std::abs(f) <= kRoundoff * noise) break;
      (f > 0 ? high : low) = distance;
      double next = side > 0 ? interpolate(f, distance, gap, sums.below.slope, sums.above.slope)
                             : interpolate(f, distance, gap, sums.above.slope, sums.below.slope);
      if (std::abs(next - distance) <= 4 * kRoundoff * distance) break;
      const bool bracketed = next > low && next < high;  // and so not NaN
      if (!bracketed || (turn >= kUnguardedIterations && turn % 2 == 0)) {
        next = high > 4 * low ? std::sqrt(low * high) : (low + high) / 2;
        if (next <= low || next >= high) break;
      }
      distance = next;
      x.offset = side * distance;
      sums = evaluate(lanes, j, x);
    }
    return x;
  }

 private:
  static constexpr double kRoundoff = Limits<double>::kRoundoff;
  /// After this many iterations, every second one bisects the bracket. 64 bisections suffice.
  static constexpr int kUnguardedIterations = 12;
  static constexpr int kMaxIterations = kUnguardedIterations + 2 * 70;

  struct Terms {
    double sum = 0;
    double slope = 0;

    LAPILLI_PORTABLE void add(Pole pole, Root x) {
      const double ratio = pole.weight / x.distance_to(pole.value);
      sum += pole.weight * ratio;
      slope += ratio * ratio;
    }

    LAPILLI_PORTABLE Terms operator+(Terms other) const {
      return {sum + other.sum, slope + other.slope};
    }
  };

  struct Sums {
    Terms below;
    Terms above;
  };

  [[nodiscard]] LAPILLI_PORTABLE double value(const Sums& sums) const {
    return 1 / rho + sums.below.sum + sums.above.sum;
  }

  /// Sums the terms on each side of x. The nearest poles, usually the largest terms, come last.
  template <class Lanes>
  [[nodiscard]] LAPILLI_PORTABLE Sums evaluate(const Lanes& lanes, int j, Root x) const {
    Sums sums;
    LAPILLI_UNROLL
    for (int i = lanes.rank(); i <= j; i += lanes.size()) sums.below.add(poles[i], x);
    LAPILLI_UNROLL
    for (int i = count - 1 - lanes.rank(); i > j; i -= lanes.size()) sums.above.add(poles[i], x);
    return lanes.combine(sums,
                         [](Sums a, Sums b) { return Sums{a.below + b.below, a.above + b.above}; });
  }

  /// Li's "middle way": returns the root of c - near / t + far / (gap - t), fitted at `distance` to
  /// the value f and to the slopes from the poles on each side. For the last root, `gap` is 0.
  LAPILLI_PORTABLE static double interpolate(double f, double distance, double gap,
                                             double near_slope, double far_slope) {
    const double c = f + distance * near_slope - (gap - distance) * far_slope;
    const double near = distance * distance * near_slope;
    if (gap == 0) return near / c;
    const double a = c * gap + near + (gap - distance) * (gap - distance) * far_slope;
    const double root = std::sqrt(std::abs(a * a - 4 * c * near * gap));
    return a > 0 ? 2 * near * gap / (a + root) : (a - root) / (2 * c);
  }
};

}  // namespace lapilli::ops
