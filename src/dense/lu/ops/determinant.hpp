#pragma once

#include "dense/blas/ops/reductions.hpp"

namespace lapilli::ops {

/// Computes the determinant from the diagonal of LU or QR factors or, if `logarithms` is not empty,
/// its sign and the logarithm of its modulus.
template <Scalar T>
struct Determinant {
  using Mantissa = Number<Wide<T>>;

  MatrixBatch<const T> factors;
  /// LU factors come with `pivots`, and QR factors with `taus`. The other is empty.
  MatrixBatch<const Index> pivots;
  MatrixBatch<const T> taus;
  /// The rows and the columns were divided by 2 to these powers before they were factored.
  Exponents row_scale;
  Exponents column_scale;
  MatrixBatch<T> values;
  MatrixBatch<Real<T>> logarithms;

  [[nodiscard]] auto operands() const {
    return std::tie(factors, pivots, taus, row_scale, column_scale, values, logarithms);
  }

  /// The exponent is kept apart, so that no partial product overflows.
  struct Product {
    Mantissa mantissa;
    Index exponent;

    LAPILLI_PORTABLE static Product of(Mantissa x, Index exponent) {
      const int excess = exponent_of(magnitude(x));
      return {ldexp(x, -excess), exponent + excess};
    }
  };

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return reduction_needs<Product>(factors.count, factors.rows);
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto multiply = [](Product p, Product q) {
      return Product::of(p.mantissa * q.mantissa, p.exponent + q.exponent);
    };
    Product product{1, 0};
    team.each(0, static_cast<int>(factors.rows), [&](int i) {
      const Index exponent = row_scale.at(member, i, i) + column_scale.at(member, i, i);
      product = multiply(product, Product::of(widened(at(factors, member, i, i)), exponent));
      product.mantissa *= sign_of_step(member, i);
    });
    product = team.combine(product, multiply);
    if (!team.is_leader()) return;

    Mantissa value{};
    const double size = length(re(product.mantissa), im(product.mantissa));
    if (!logarithms.empty()) {
      // With the mantissa near 1, a determinant near 1 keeps the digits of its logarithm.
      const int spare = size < 0.75 ? 1 : 0;
      logarithms(member, 0) =
          static_cast<Real<T>>(std::log(std::ldexp(size, spare)) +
                               static_cast<double>(product.exponent - spare) * std::log(2.0));
      if (size > 0) value = product.mantissa / size;
    } else if (size > 0) {
      constexpr Index kBeyondRange = 4096;
      const Index exponent = max(-kBeyondRange, min(product.exponent, Index{kBeyondRange}));
      value = ldexp(product.mantissa, static_cast<int>(exponent));
    }
    at(values, member, 0) =
        from_parts<Number<T>>(static_cast<Real<T>>(re(value)), static_cast<Real<T>>(im(value)));
  }

 private:
  LAPILLI_PORTABLE static Mantissa widened(Number<T> x) {
    return from_parts<Mantissa>(re(x), im(x));
  }

  /// The determinant of swap or reflector number i. That of I - τ v vᴴ is -τ / conj(τ).
  [[nodiscard]] LAPILLI_PORTABLE Mantissa sign_of_step(Index member, int i) const {
    if (taus.empty()) return pivots(member, i) == i ? 1 : -1;
    const Mantissa tau = widened(at(taus, member, i));
    return is_zero(tau) ? 1 : -quotient(tau, conj(tau));
  }
};

}  // namespace lapilli::ops
