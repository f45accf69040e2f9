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

  [[nodiscard]] LAPILLI_PORTABLE Number<To> value(Index member, Index row, Index col) const {
    const auto scaled = ldexp(at(source, member, row, col),
                              first.at(member, row, col) + second.at(member, row, col));
    const auto x = from_parts<Number<To>>(static_cast<Real<To>>(re(scaled)),
                                          static_cast<Real<To>>(im(scaled)));
    return adds ? at(target, member, row, col) + x : x;
  }

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (contains(part, row, col)) at(target, member, row, col) = value(member, row, col);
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

/// A tensor core truncates its sums, which would bias their errors. So every high part of a vector
/// is an integer multiple of `step`, with the vector's norm under 2¹² steps. The sums of their
/// products are then integers under 2²⁴ in those units, and exact.
class Splitter {
 public:
  LAPILLI_PORTABLE explicit Splitter(float norm) {
    const int exponent = max(exponent_of(norm) - 12, int{Half::kMinExponent});
    step_ = std::ldexp(1.0F, exponent);
    per_step_ = std::ldexp(1.0F, -exponent);
  }

  [[nodiscard]] LAPILLI_PORTABLE Half high(float value) const {
    return Half::nearest(std::rint(value * per_step_) * step_);
  }

 private:
  float step_;
  float per_step_;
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
  template <class Lanes, class Entry>
  LAPILLI_PORTABLE void split(const Lanes& lanes, StridedVector<Entry> x, Index row) const {
    constexpr int kParts = Planes<T>::kParts;
    const float scale = std::ldexp(1.0F, exponents[row]);
    const bool conjugate = l.layout == Layout::row_major;
    const auto scaled = [&](int i) { return i < x.size ? conj_if(conjugate, x[i] * scale) : N{}; };
    const float length =
        std::sqrt(lanes.sum(0.0F, x.size, [&](int i) { return square(scaled(i)); }));
    const Splitter splitter(length);

    const int depth = static_cast<int>(planes.rows / 4);
    const auto store = [&](Index column, int place, float value) {
      const Half high = splitter.high(value);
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

/// With this exponent, entries up to 8000 are in float16's range, and have errors under 2⁻²⁸.
inline constexpr int kCommonExponent = 3;

/// Makes Planes::as_left or Planes::as_right of each column of `a`, times `sign` and a power of two
/// that brings the column into float16's range. The powers go to `exponents`. If that is empty,
/// all are 2^kCommonExponent.
template <Scalar T>
struct SplitColumns {
  MatrixBatch<const T> a;
  bool conjugate;
  bool is_left;
  float sign;
  MatrixBatch<Half> planes;
  MatrixBatch<int> exponents;

  [[nodiscard]] auto operands() const { return std::tie(a, planes, exponents); }

  static constexpr Spread kSpread = Spread::vector;

  [[nodiscard]] TeamNeeds needs() const {
    return {a.cols, kSpread, size_of<T>, {{{a.rows, 0}}}, kLargestTeam * size_of<float>};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index col) const {
    using N = Number<T>;
    constexpr int kParts = Planes<T>::kParts;
    const auto lanes = team.template all_lanes<float>();
    const N* const x = &at(a, 0, 0, col);
    const auto size = static_cast<int>(a.rows);
    const float largest = lanes.reduce(
        0x1p-100F, size, [&](int i) { return magnitude(x[i]); },
        [](float p, float q) { return max(p, q); });
    const float to_one = std::ldexp(1.0F, -exponent_of(largest));
    const float norm =
        std::sqrt(lanes.sum(0.0F, size, [&](int i) { return square(x[i] * to_one); }));
    const int rest =
        exponents.empty() ? kCommonExponent + exponent_of(largest) : 15 - max(exponent_of(norm), 0);
    if (lanes.rank() == 0 && !exponents.empty()) exponents(0, col) = rest - exponent_of(largest);
    const float scale = sign * std::ldexp(to_one, rest);
    const Splitter splitter(std::ldexp(norm, rest));

    // Two neighbouring places are stored at once: two entries, or the parts of a complex one.
    const Index depth = planes.rows / 3;
    const auto store = [&](Index column, int place, float first, float second) {
      const HalfPair high{splitter.high(first), splitter.high(second)};
      const HalfPair low{Half::nearest(first - high.first.value()),
                         Half::nearest(second - high.second.value())};
      auto* const to = reinterpret_cast<HalfPair*>(planes.data + column * planes.ld + place);
      to[0] = is_left ? HalfPair{Half::nearest(first), Half::nearest(second)} : low;
      to[depth / 2] = is_left ? low : high;
      to[depth] = high;
    };
    const auto scaled = [&](int i) { return i < size ? conj_if(conjugate, x[i] * scale) : N{}; };
    LAPILLI_UNROLL
    for (int place = 2 * lanes.rank(); place < depth; place += 2 * lanes.size()) {
      const N entry = scaled(place / kParts);
      store(is_left ? col * kParts : col, place, re(entry),
            is_complex<T> ? im(entry) : re(scaled(place + 1)));
      if (is_complex<T> && is_left) store(col * kParts + 1, place, im(entry), -re(entry));
    }
  }

 private:
  struct alignas(2 * sizeof(Half)) HalfPair {
    Half first;
    Half second;
  };
};

/// C = β C - 2^`exponent` leftᵀ right, on the tensor cores. All three are column-major.
struct MultiplyPlanes {
  MatrixView<const Half> left;
  MatrixView<const Half> right;
  float beta;
  MatrixView<float> c;
  int exponent = 0;

  [[nodiscard]] auto operands() const { return std::tie(left, right, c); }
};

/// Sets C to a product of planes or, with `adds`, adds that to it, with the exponents of
/// SplitColumns removed. It is bound by memory, so each thread has several loads in flight.
template <Scalar T>
struct UnscaleProduct {
  static constexpr Index kColumns = 4;

  MatrixBatch<T> c;
  MatrixBatch<const T> product;
  bool adds;
  const int* row_exponents;
  const int* col_exponents;
  MatrixBatch<T> target = c.take_cols(0, ceil_div(c.cols, kColumns));

  [[nodiscard]] auto operands() const { return std::tie(c, product, row_exponents, col_exponents); }

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index group) const {
    Number<T>* const to = as_number(c.data) + row;
    Number<T> sums[kColumns];
    LAPILLI_UNROLL_ALL
    for (Index q = 0; q < kColumns; ++q) {
      const Index col = min(group * kColumns + q, c.cols - 1);
      sums[q] = ldexp(as_number(product.data)[row + col * product.ld],
                      -row_exponents[row] - col_exponents[col]);
      if (adds) sums[q] += to[col * c.ld];
    }
    LAPILLI_UNROLL_ALL
    for (Index q = 0; q < kColumns; ++q) {
      if (group * kColumns + q < c.cols) to[(group * kColumns + q) * c.ld] = sums[q];
    }
  }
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
using SplitOp =
    std::variant<ExponentsFromDiagonal<T>, ExponentsFromDiagonal<Wide<T>>, ScaleInto<T, T>,
                 ScaleInto<T, Wide<T>>, ScaleInto<Wide<T>, T>, SplitRows<T>, SplitColumns<T>,
                 MultiplyPlanes, UnscaleProduct<T>, CountCorrectBits>;

}  // namespace lapilli::ops
