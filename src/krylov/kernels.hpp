#pragma once

// The vector kernels of the Krylov methods. cpu/ and cuda/ implement them with the same order of
// summation, so that they give the same bits. All arithmetic is in double precision.

#include <array>
#include <utility>
#include <variant>

#include "core/random.hpp"
#include "krylov/rules.hpp"
#include "runtime/engine.hpp"

namespace lapilli::krylov {

/// A reduction is cut into chunks. Lane i of a chunk adds terms i, i + kChunkLanes and so on; then
/// the upper half of the lanes is added to the lower until one is left. The chunks' sums are added
/// in the same manner, in kTotalLanes lanes.
inline constexpr int kChunkLanes = 256;
inline constexpr int kTotalLanes = 32;
inline constexpr Index kChunk = Index{4} * kChunkLanes;

/// An accumulator. For a dot product it holds the real and imaginary parts. For a norm it holds
/// three sums of squares: of moderate entries, of large ones scaled down, and of small ones scaled
/// up.
struct Sum {
  double parts[3];

  constexpr void operator+=(const Sum& other) {
    for (int i = 0; i < 3; ++i) parts[i] += other.parts[i];
  }
};

/// A solve's device memory. A slot is a column-major matrix with a column per right-hand side.
struct Memory {
  std::byte* slots;
  Index rows;
  Scalars scalars;
  /// One partial sum for each chunk of each reduction in a Round.
  Sum* partial_sums;

  [[nodiscard]] constexpr Index columns() const { return scalars.columns; }
  [[nodiscard]] constexpr Index chunks() const { return ceil_div(rows, kChunk); }

  template <class T>
  [[nodiscard]] LAPILLI_PORTABLE ops::Number<T>& at(Index slot, Index row, Index column) const {
    return reinterpret_cast<ops::Number<T>*>(slots)[(slot * columns() + column) * rows + row];
  }
  template <class T>
  [[nodiscard]] LAPILLI_PORTABLE Number read(Index slot, Index row, Index column) const {
    const ops::Number<T> x = at<T>(slot, row, column);
    return {ops::re(x), ops::im(x)};
  }
  template <class T>
  LAPILLI_PORTABLE void write(Index slot, Index row, Index column, Number x) const {
    at<T>(slot, row, column) =
        ops::from_parts<ops::Number<T>>(static_cast<Real<T>>(x.re), static_cast<Real<T>>(x.im));
  }
};

/// Returns a b, and skips the imaginary parts if T is real.
template <class T>
constexpr Number times(Number a, Number b) {
  return is_complex<T> ? a * b : Number{a.re * b.re};
}

/// Sets scalar `result` + j to (slot `first` + j)ᴴ (slot `other`), for each j below `count`. If
/// `other` is kNone it takes the slot's 2-norm instead, without intermediate overflow or underflow.
struct Reduce {
  static constexpr Index kNone = -1;
  static constexpr double kShift = 0x1p600;

  Index first;
  Index count;
  Index other;
  Index result;

  template <class T>
  LAPILLI_PORTABLE void add_term(Sum& sum, const Memory& memory, Index j, Index row,
                                 Index column) const {
    const Number x = memory.read<T>(first + j, row, column);
    if (other != kNone) {
      const Number term = times<T>(x.conj(), memory.read<T>(other, row, column));
      sum.parts[0] += term.re;
      if (is_complex<T>) sum.parts[1] += term.im;
    } else {
      add_square(sum, x.re);
      if (is_complex<T>) add_square(sum, x.im);
    }
  }

  LAPILLI_PORTABLE void finish(const Sum& sum, const Memory& memory, Index j, Index column) const {
    const auto [moderate, large, small] = sum.parts;
    Number value{moderate, large};
    if (other == kNone && large == 0) {
      value = {Number{std::sqrt(moderate), std::sqrt(small) / kShift}.modulus()};
    } else if (other == kNone) {
      // The norm is clamped, so that it is finite whenever the entries are.
      const double root = std::sqrt(large + moderate / kShift / kShift);
      constexpr double kMost = std::numeric_limits<double>::max() / kShift;
      value = {(std::isfinite(root) ? ops::min(root, double{kMost}) : root) * kShift};
    }
    memory.scalars(result + j, column) = value;
  }

 private:
  LAPILLI_PORTABLE static void add_square(Sum& sum, double x) {
    if (std::abs(x) > 0x1p480) {
      sum.parts[1] += (x / kShift) * (x / kShift);
    } else if (std::abs(x) < 0x1p-480) {
      sum.parts[2] += (x * kShift) * (x * kShift);
    } else {
      sum.parts[0] += x * x;
    }
  }
};

/// The linear combination target = keep · target + sign Σⱼ (scalar `weights` + j) (slot `first` +
/// j), for j below `count`. `keep` names a scalar; if it is kZero, the target is not read.
struct Combine {
  Index target;
  Index keep;
  Index first = 0;
  Index count = 0;
  Index weights = kOne;
  double sign = 1;

  template <class T>
  [[nodiscard]] LAPILLI_PORTABLE Number kept(const Memory& memory, Index row, Index column) const {
    return keep == kZero
               ? Number{}
               : times<T>(memory.scalars(keep, column), memory.read<T>(target, row, column));
  }
  [[nodiscard]] LAPILLI_PORTABLE Number weight(const Memory& memory, Index j, Index column) const {
    return memory.scalars(weights + j, column) * sign;
  }
};

/// Fills a slot with pseudorandom reals between -1 and 1 that depend only on slot and position.
struct Randomize {
  Index target;

  [[nodiscard]] constexpr Number entry(const Memory& memory, Index row, Index column) const {
    return {RandomTable(0, target)(column * memory.rows + row)};
  }
};

/// Fused operations: linear combinations, then reductions, then a scalar rule. A GPU runs each of
/// the three groups in one launch, since launches are most of their cost.
struct Round {
  static constexpr int kMost = 2;

  std::array<Combine, kMost> combines{};
  int combine_count = 0;
  std::array<Reduce, kMost> reduces{};
  int reduce_count = 0;
  Rule rule{};
  bool has_rule = false;
  /// Optional host memory that receives scalar `reported` of each right-hand side.
  Number* report = nullptr;
  Index reported = 0;

  /// The number of reductions for each right-hand side.
  [[nodiscard]] constexpr Index sums() const {
    return (reduce_count > 0 ? reduces[0].count : 0) + (reduce_count > 1 ? reduces[1].count : 0);
  }
  /// Returns the Reduce that computes reduction `number`, and the index j within that Reduce.
  [[nodiscard]] constexpr std::pair<Reduce, Index> sum(Index number) const {
    if (number < reduces[0].count) return {reduces[0], number};
    return {reduces[1], number - reduces[0].count};
  }

  LAPILLI_PORTABLE void conclude(Scalars scalars, Index column) const {
    if (has_rule) ScalarRecurrence(rule, scalars, column).follow();
    if (report != nullptr) report[column] = scalars(reported, column);
  }
};

using Kernel = std::variant<Round, Randomize>;

void run_on_cpu(Dtype dtype, const Memory& memory, const Kernel& kernel);

/// This layer's part of gpu::BackEnd.
struct GpuFunctions {
  void (*run)(Engine& engine, Dtype dtype, const Memory& memory, const Kernel& kernel);
};

extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::krylov
