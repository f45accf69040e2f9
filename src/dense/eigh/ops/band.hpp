#pragma once

// What the reductions to tridiagonal and bidiagonal form share.
//
// The kernels in this folder that take a `Block` of threads get it from a GPU, or from the tests.
// Every Block provides:
//
//   warp, lane                     this thread's position
//   sync(), sync_warp()            barriers
//   from(lane, x)                  the x of another lane of the warp
//   shuffle_xor(distance, x)       the x of lane `lane ^ distance`
//
// A kernel that needs more says so in its own comment.

#include "core/part.hpp"
#include "core/sizes.hpp"
#include "simt/number.hpp"

namespace lapilli::ops {

/// The number of subdiagonals that the first stage leaves. A warp has a lane for each.
inline constexpr int kBand = 32;
/// Band storage has entry (i, j) in row i - j of column j. The extra rows hold the bulge.
inline constexpr int kBandRows = 2 * kBand;
/// The columns of zeros after a stored band, so that a sweep's last steps need no special case.
inline constexpr int kBandPadding = kBand;

/// The matrix is scaled so that its largest entry is about 2 to this power. That is as high as its
/// norm can safely be squared, so that as few entries as possible underflow when squared.
inline constexpr int kScale = 30;

/// The Householder reflector H = I - τ v vᴴ with Hᴴ (α, x) = (β, 0), v = (1, scale x) and β real.
template <class N>
struct Reflector {
  using R = RealPart<N>;

  N tau;
  N scale;
  R beta;

  /// A column counts as zero if it is too small to square, or is only the rounding error of the
  /// part already eliminated. A matrix of low rank would otherwise give a reflector for each column
  /// of nearly equal entries, whose rounding errors are biased and add up.
  LAPILLI_PORTABLE static Reflector of(N alpha, R tail_squared, R eliminated_squared = 0) {
    constexpr R kNoise = Limits<R>::kRoundoff * Limits<R>::kRoundoff;
    const R total = square(alpha) + tail_squared;
    if ((tail_squared == 0 && im(alpha) == 0) ||
        total < Limits<R>::kMinSquare + kNoise * eliminated_squared) {
      return {N{}, N{}, re(alpha)};
    }
    const R beta = -std::copysign(std::sqrt(total), re(alpha));
    const N head = alpha - beta;
    if constexpr (has_imaginary_part<N>) {
      return {-head / beta, conj(head) / square(head), beta};
    } else {
      return {-head / beta, 1 / head, beta};
    }
  }

  /// Like of(), in a one-stage reduction. Its updates leave each entry an error of some roundings
  /// of its original size, and a column that has cancelled down to those needs no reflector.
  LAPILLI_PORTABLE static Reflector after_updates(N alpha, R tail_squared, R original_squared) {
    constexpr R kRoundings = 8;
    return of(alpha, tail_squared, kRoundings * kRoundings * original_squared);
  }
};

/// The reflectors of the second stage. Sweep r, from 1 to n - 1, clears column r - 1 of the band
/// with one reflector for each kBand rows from r on. Their n - r entries, each with τ in place of
/// its leading 1, just fill column n - r of the matrix above the diagonal.
template <class T>
struct Sweeps {
  Index order;
  /// The columns of the matrix that store these sweeps.
  Range cols;
  /// The entries of `cols`, or empty if the reflectors are not kept.
  MatrixBatch<T> stored;

  [[nodiscard]] auto operands() const { return std::tie(stored); }

  [[nodiscard]] constexpr Range numbers() const {
    return {order - cols.end + 1, order - (cols.begin > 0 ? cols.begin - 1 : 0)};
  }

  /// The sweeps that are stored in some of `cols`.
  [[nodiscard]] constexpr Sweeps part(Range some) const {
    return {order, some,
            stored.empty() ? stored : stored.take_cols(some.begin - cols.begin, some.size())};
  }

  /// The stored reflectors of `sweep`. Entry 0 belongs to row `sweep` of the matrix.
  [[nodiscard]] LAPILLI_PORTABLE auto* of(Index sweep) const {
    return &at(stored, 0, 0, order - sweep - cols.begin);
  }
};

/// Reads any entry of a Hermitian matrix from its lower triangle, or zero outside the matrix.
template <Scalar T>
LAPILLI_PORTABLE Number<T> hermitian_entry(const MatrixBatch<T>& a, Index member, int row,
                                           int col) {
  using N = Number<T>;
  const int low = max(row, col);
  const N x = low < a.rows ? at(a, member, low, min(row, col)) : N{};
  return row == col ? N(re(x)) : conj_if(row < col, x);
}

template <class Block, class X>
LAPILLI_PORTABLE X sum_over_warp(const Block& block, X x) {
  LAPILLI_UNROLL_ALL
  for (int distance = kBand / 2; distance > 0; distance /= 2) x += block.shuffle_xor(distance, x);
  return x;
}

template <class N>
LAPILLI_PORTABLE N sum_of_warps(const N (&parts)[8][kBand], int lane) {
  const auto pair = [&](int warp) { return parts[warp][lane] + parts[warp + 1][lane]; };
  return (pair(0) + pair(2)) + (pair(4) + pair(6));
}

}  // namespace lapilli::ops
