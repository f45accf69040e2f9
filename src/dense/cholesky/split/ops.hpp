#pragma once

// The kernels of `math = "fast"`, for float32 and complex64.

#include <variant>

#include "dense/blas/ops/exponents.hpp"
#include "simt/half.hpp"
#include "simt/team.hpp"

namespace lapilli::ops {

/// Finds the exponent that scales each √aᵢᵢ, which is the norm of row i of the Cholesky factor, to
/// just under 2^`goal`.
template <Scalar T>
struct ExponentsFromDiagonal {
  MatrixBatch<int> target;
  MatrixBatch<const T> a;
  int goal;

  [[nodiscard]] auto operands() const { return std::tie(target, a); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index /*col*/) const {
    const Real<T> entry = re(at(a, member, row, row));
    const bool sound = entry > 0 && isfinite(entry);
    target(member, row) = sound ? goal - ((exponent_of(entry) + 1) >> 1) : 0;
  }
};

/// Sets `part` of the target to source · 2^(`first` + `second`) or, with `adds`, adds that to it.
template <Scalar To, Scalar From>
struct ScaleInto {
  MatrixBatch<To> target;
  MatrixBatch<const From> source;
  bool adds = false;
  Part part = Part::all;
  Exponents first{};
  Exponents second{};

  [[nodiscard]] auto operands() const { return std::tie(target, source, first, second); }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (!contains(part, row, col)) return;
    const auto scaled = ldexp(at(source, member, row, col),
                              first.at(member, row, col) + second.at(member, row, col));
    const auto x = from_parts<Number<To>>(static_cast<Real<To>>(re(scaled)),
                                          static_cast<Real<To>>(im(scaled)));
    auto& entry = at(target, member, row, col);
    entry = adds ? entry + x : x;
  }
};

/// A tile of L split into float16, with a column for each of its rows x. With x = high + low, the
/// column holds four planes: x rounded, low, high and high again. So the first three planes of one
/// row times the last three of another give x·low + low·high + high·high, in one GEMM and with the
/// small terms first.
///
/// A complex row is two columns, of pairs (re, im) and (im, -re), whose products with the first
/// column of another row are the real and imaginary parts of the product with its conjugate.
template <Scalar T>
struct Planes {
  static constexpr Index kParts = is_complex<T> ? 2 : 1;

  /// The length of a plane, which is padded with zeros so that the next plane is aligned.
  static constexpr Index depth_for(Index cols) { return round_up(kParts * cols, 32); }
  static constexpr Extent extent_for(Index rows, Index cols) {
    return {4 * depth_for(cols), kParts * rows};
  }

  static MatrixView<const Half> as_left(MatrixView<const Half> all) {
    return all.block(0, 0, all.rows / 4 * 3, all.cols);
  }
  static MatrixView<const Half> as_right(MatrixView<const Half> all) {
    return {all.data + all.rows / 4, all.rows / 4 * 3, all.cols / kParts, all.ld * kParts};
  }
};

/// Makes the Planes of `l`, with its rows scaled by 2^`exponents`. A row-major `l` is conjugated,
/// because BLAS then forms the transpose of each product.
template <Scalar T>
struct SplitRows {
  using N = Number<T>;

  MatrixView<const T> l;
  const int* exponents;
  MatrixView<Half> planes;

  [[nodiscard]] auto operands() const { return std::tie(l, exponents, planes); }

  static constexpr Spread kSpread = Spread::columns;
  /// A team takes as many rows as share a 32-byte memory sector.
  static constexpr Index kRowsPerTeam = 32 / size_of<T>;

  [[nodiscard]] TeamNeeds needs() const {
    return {ceil_div(l.rows, kRowsPerTeam), kSpread, size_of<T>, {{{l.cols, kRowsPerTeam}}}};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index first = item * kRowsPerTeam;
    const Index count = min(Index{kRowsPerTeam}, l.rows - first);
    const auto rows = team.stage(strided_matrix(l.block(first, 0, count, l.cols).transposed()));
    team.sync();
    team.each_column(0, rows.cols,
                     [&](int j, const auto& lanes) { split(lanes, rows.column(j), first + j); });
  }

 private:
  /// A tensor core truncates its sums, which would bias their errors. So every high part is an
  /// integer multiple of `step`, with the row's norm under 2¹² steps. The sums of their products
  /// are then integers under 2²⁴ in those units, and exact.
  template <class Lanes, class Entry>
  LAPILLI_PORTABLE void split(const Lanes& lanes, StridedVector<Entry> x, Index row) const {
    constexpr int kParts = Planes<T>::kParts;
    const float scale = std::ldexp(1.0F, exponents[row]);
    const bool conjugate = l.layout == Layout::row_major;
    const auto scaled = [&](int i) { return i < x.size ? conj_if(conjugate, x[i] * scale) : N{}; };
    const float length =
        std::sqrt(lanes.sum(0.0F, x.size, [&](int i) { return square(scaled(i)); }));
    const int exponent = max(exponent_of(length) - 12, int{Half::kMinExponent});
    const float step = std::ldexp(1.0F, exponent);
    const float per_step = std::ldexp(1.0F, -exponent);

    const int depth = static_cast<int>(planes.rows / 4);
    const auto store = [&](Index column, int place, float value) {
      const Half high = Half::nearest(std::rint(value * per_step) * step);
      Half* const to = planes.data + column * planes.ld + place;
      to[0] = Half::nearest(value);
      to[depth] = Half::nearest(value - high.value());
      to[Index{2} * depth] = high;
      to[Index{3} * depth] = high;
    };
    LAPILLI_UNROLL
    for (int place = lanes.rank(); place < depth; place += lanes.size()) {
      const N entry = scaled(place / kParts);
      const bool leading = place % kParts == 0;
      store(row * kParts, place, leading ? re(entry) : im(entry));
      if (is_complex<T>) store(row * kParts + 1, place, leading ? im(entry) : -re(entry));
    }
  }
};

/// C = β C - leftᵀ right, on the tensor cores. All three are column-major.
struct MultiplyPlanes {
  MatrixView<const Half> left;
  MatrixView<const Half> right;
  float beta;
  MatrixView<float> c;

  [[nodiscard]] auto operands() const { return std::tie(left, right, c); }
};

/// Reports by how many bits the worst column's residual norm is below √n ‖x‖ + ‖b‖. The batches
/// hold the squared norms of the columns. A NaN or 0 / 0 counts as no bits.
struct CountCorrectBits {
  static constexpr int kAll = 100;

  /// The squared norms of the residuals.
  MatrixBatch<const double> target;
  MatrixBatch<const double> x;
  MatrixBatch<const double> b;
  double root_of_order;
  StatusFlag* bits;

  [[nodiscard]] auto operands() const { return std::tie(target, x, b); }

  LAPILLI_PORTABLE void operator()(Index member, Index column, Index /*unused*/) const {
    const double size = root_of_order * std::sqrt(x(member, column)) + std::sqrt(b(member, column));
    const double share = std::sqrt(target(member, column)) / size;
    const bool sound = share < 1 && isfinite(size);
    report(bits, !sound ? 0 : share == 0 ? kAll : -exponent_of(share));
  }
};

template <Scalar T>
using SplitOp = std::variant<ExponentsFromDiagonal<T>, ExponentsFromDiagonal<Wide<T>>,
                             ScaleInto<T, T>, ScaleInto<T, Wide<T>>, ScaleInto<Wide<T>, T>,
                             SplitRows<T>, MultiplyPlanes, CountCorrectBits>;

}  // namespace lapilli::ops
