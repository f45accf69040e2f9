#pragma once

// The built-in kernels, which depend on the distance alone.

#include <array>
#include <cstdint>

#include "simt/number.hpp"

namespace lapilli::hmatrix {

/// A radial kernel. Its points are scaled to about 1, so that squared distances stay in range.
struct Radial {
  enum class Kind : std::uint8_t { laplace, helmholtz, yukawa, gaussian, matern };

  Kind kind;
  /// The constant factor of the singular kernels (Laplace, Helmholtz and Yukawa).
  double strength = 1;
  /// The exponent is r (i frequency − decay), or −(r decay)² for the Gaussian.
  double decay = 0;
  double frequency = 0;
  /// The Matérn kernel's polynomial is 1 + linear t + quadratic t², with t = r decay.
  double linear = 0;
  double quadratic = 0;

  template <class N, Kind kKind>
  [[nodiscard]] LAPILLI_PORTABLE N at(double squared_distance) const {
    if constexpr (kKind == Kind::laplace) {
      return squared_distance > 0 ? strength / std::sqrt(squared_distance) : 0;
    }
    const double r = std::sqrt(squared_distance);
    // Clamping t keeps the polynomial finite, and the exponential is already zero at the limit.
    const double t = ops::min(r * decay, 1e3);
    if constexpr (kKind == Kind::gaussian) return std::exp(-t * t);
    if constexpr (kKind == Kind::matern) return (1 + t * (linear + t * quadratic)) * std::exp(-t);
    const double size = r > 0 ? (decay == 0 ? 1 : std::exp(-t)) * strength / r : 0;
    if constexpr (kKind == Kind::yukawa) return size;
    return ops::from_parts<N>(size * std::cos(r * frequency), size * std::sin(r * frequency));
  }
};

/// Calls `f(std::integral_constant<Radial::Kind, kind>)`.
template <class F>
void with_kind(Radial::Kind kind, const F& f) {
  [&]<int... kNumber>(std::integer_sequence<int, kNumber...>) {
    ((static_cast<int>(kind) == kNumber
          ? f(std::integral_constant<Radial::Kind, static_cast<Radial::Kind>(kNumber)>{})
          : void()),
     ...);
  }(std::make_integer_sequence<int, static_cast<int>(Radial::Kind::matern) + 1>{});
}

/// A kernel with its points, in the caller's order and on the device that evaluates it.
struct RadialEntries {
  Radial radial;
  const std::array<double, 3>* row_points;
  const std::array<double, 3>* col_points;
  /// Beyond three dimensions, the `count` other coordinates of each point.
  const double* row_further;
  const double* col_further;
  Index count;

  [[nodiscard]] LAPILLI_PORTABLE double further_square(Index row, Index col) const {
    double sum = 0;
    for (Index i = 0; i < count; ++i)
      sum += ops::square(row_further[row * count + i] - col_further[col * count + i]);
    return sum;
  }
};

}  // namespace lapilli::hmatrix
