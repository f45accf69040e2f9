#pragma once

// The kernels of a block matrix, which cpu/ and cuda/ implement.
//
// A product interleaves its vectors in a workspace: each row has `width` entries, one per vector.

#include <cstring>
#include <span>
#include <variant>

#include "blocks/format.hpp"
#include "core/random.hpp"
#include "runtime/device.hpp"
#include "runtime/strided.hpp"
#include "simt/number.hpp"

namespace lapilli::blocks {

inline constexpr int kWidest = 8;

/// Returns the smallest width that has kernels and holds that many vectors.
constexpr int width_for(Index vectors) { return vectors <= 1 ? 1 : vectors <= 4 ? 4 : kWidest; }

/// Calls `f(std::integral_constant<int, width>)`.
template <class F>
void with_width(int width, const F& f) {
  if (width == 1) return f(std::integral_constant<int, 1>{});
  if (width == 4) return f(std::integral_constant<int, 4>{});
  f(std::integral_constant<int, kWidest>{});
}

/// Takes the steps of each run in order, and then adds up the carries. Runs are independent.
struct Walk {
  const Window* windows;
  const Step* steps;
  /// The index of each run's first step, followed by the end of the last run.
  std::span<const Index> starts;
  std::span<const Carry> carries;
  /// The lists of workspace rows for the targets that scatter.
  const std::uint32_t* scattered_rows;
  std::byte* workspace;
  int width;
  bool conjugate;

  [[nodiscard]] constexpr Index runs() const { return std::ssize(starts) - 1; }
  [[nodiscard]] constexpr Index row_of(Target target, int i) const {
    return target.scatters ? scattered_rows[target.first + i] : target.first + i;
  }

  /// Adds a carry's later parts to its target, for output `i` of vector `v`.
  template <class N>
  LAPILLI_PORTABLE void add_up(Carry carry, int i, int v) const {
    N* const rows = reinterpret_cast<N*>(workspace) + v;
    N sum{};
    LAPILLI_UNROLL
    for (Index part = 0; part < carry.parts; ++part) {
      sum += rows[(carry.first_row + part * kPanelWidth + i) * width];
    }
    rows[row_of(carry.target, i) * width] += sum;
  }
};

/// A range of workspace rows, which hold `width` interleaved vectors.
struct Interleaved {
  std::byte* data;
  Index rows;
  int width;
  /// The caller's index of each row, or null for the identity permutation.
  const std::int32_t* order = nullptr;

  [[nodiscard]] constexpr Index callers(Index row) const { return order ? order[row] : row; }

  template <class N>
  [[nodiscard]] constexpr N& at(Index row, int v) const {
    return reinterpret_cast<N*>(data)[row * width + v];
  }
};

// Load, Store and Add are elementwise: a back end calls `apply<N>(row, v)` for each entry.

/// Copies the caller's vectors into the workspace, and pads them to its width with zero vectors.
struct Load {
  Interleaved vectors;
  /// If its data is null, the source is columns of the identity.
  Strided source;
  /// The index of the source's first column among all the vectors of the call.
  Index first_col;
  StatusFlag* non_finite;
  /// If this is not null, hash() of every entry is added to it.
  std::uint64_t* checksum;

  template <class N>
  LAPILLI_PORTABLE void apply(Index row, int v) const {
    const Index from = vectors.callers(row);
    N x{};
    if (v < source.cols) x = source.data ? source.at<N>(from, v) : N(from == first_col + v ? 1 : 0);
    if (!ops::isfinite(x)) ops::report(non_finite, from + (first_col + v) * vectors.rows);
    vectors.at<N>(row, v) = x;
  }

  /// Hashes an entry that apply() has loaded, together with its position.
  template <class N>
  [[nodiscard]] LAPILLI_PORTABLE std::uint64_t hash(Index row, int v) const {
    const N x = vectors.at<N>(row, v);
    const double parts[] = {ops::re(x), ops::im(x)};
    std::uint64_t bits[2];
    std::memcpy(bits, parts, sizeof bits);
    return RandomTable::mix(RandomTable::mix(RandomTable::mix(row * kWidest + v) + bits[0]) +
                            bits[1]);
  }
};

struct Store {
  Interleaved vectors;
  Strided target;
  bool conjugate;
  StatusFlag* non_finite;

  template <class N>
  LAPILLI_PORTABLE void apply(Index row, int v) const {
    if (v >= target.cols) return;
    const N x = vectors.at<N>(row, v);
    if (!ops::isfinite(x)) ops::report(non_finite, vectors.callers(row));
    target.at<N>(vectors.callers(row), v) = ops::conj_if(conjugate, x);
  }
};

struct Add {
  Interleaved vectors;
  Interleaved terms;

  template <class N>
  LAPILLI_PORTABLE void apply(Index row, int v) const {
    vectors.at<N>(row, v) += terms.at<N>(row, v);
  }
};

using Kernel = std::variant<Walk, Load, Store, Add>;

/// The widest SIMD register to use, in bytes. Tests lower it to reach the code for older CPUs.
extern int widest_cpu_register;

void run_on_cpu(Dtype dtype, const Kernel& kernel);
void walk_on_cpu(Dtype dtype, const Walk& walk);

/// Part of a factor in GPU memory that one thread block packs: its rows in up to kStrips strips.
struct Piece {
  static constexpr int kStrips = 8;

  Strided source;
  /// The piece's range of rows, numbered as in Panel::rows.
  Range rows;
  /// The packed offset of the piece's first entry in each strip.
  Index offsets[kStrips];
  /// The leaf index to report if the piece has a NaN or Inf.
  Index number;
};

/// This layer's part of gpu::BackEnd.
struct GpuFunctions {
  void (*run)(Engine& engine, Dtype dtype, const Kernel& kernel);
  /// Packs factors that are already on the GPU. `pieces` must be in pinned memory.
  void (*pack)(Engine& engine, Dtype dtype, Precision precision, std::span<const Piece> pieces,
               std::byte* entries, StatusFlag& non_finite);
};

extern const GpuFunctions kCudaFunctions;

}  // namespace lapilli::blocks
