#pragma once

// The kernels of a factorisation, which cpu/ and cuda/ implement. W is double or Complex128,
// whatever the matrix's type.

#include <span>
#include <variant>

#include "blocks/precision.hpp"
#include "core/random.hpp"
#include "runtime/engine.hpp"
#include "runtime/strided.hpp"

namespace lapilli::hmatrix {

/// One operand of a term of a GroupedGemm.
struct GemmOperand {
  /// Null for an identity matrix. If the left operand is one, the right must be too.
  const void* data;
  std::int32_t ld;
  bool is_row_major;
  /// Only a row-major operand may be conjugated, as in BLAS.
  bool is_conjugated;
};

/// A product A B, which is added to its target from entry (row, col) on.
struct GemmTerm {
  GemmOperand a;
  GemmOperand b;
  std::int32_t row;
  std::int32_t col;
  std::int32_t rows;
  std::int32_t cols;
  std::int32_t inner;
};

/// A column-major matrix, and its range of terms.
struct GemmTarget {
  void* data;
  std::int32_t rows;
  std::int32_t cols;
  std::int32_t ld;
  std::int32_t first_term;
  std::int32_t end_term;
};

/// The part of a target that one warp computes. Its position counts tiles.
struct GemmTile {
  static constexpr int kEdge = 32;

  std::int32_t target;
  std::uint16_t row;
  std::uint16_t col;
};

/// C = α Σ A B + β C for many targets C of any shapes, which must not overlap. Each target's terms
/// are summed in their order, so every run gives the same bits.
struct GroupedGemm {
  std::span<const GemmTarget> targets;
  const GemmTerm* terms;
  /// Only a GPU needs these.
  std::span<const GemmTile> tiles;
  double alpha;
  /// Whether β is 1, and not 0.
  bool adds;
};

/// A tile of the packed format, and its place in a column-major matrix. Offsets count entries.
struct PackedTile {
  Index from;
  Index to;
  std::int32_t ld;
  /// A bit for each column.
  std::uint32_t conjugated;
  /// What the entries are multiplied by.
  float weight;
  std::int16_t height;
  std::int16_t width;
};

// The operations below are called once for each entry of their `target`.

/// Widens packed tiles. The target only gives the shape of the loop: a column for each tile.
template <Scalar W>
struct UnpackTiles {
  MatrixBatch<W> target;
  const PackedTile* tiles;
  const std::byte* packed;
  blocks::Precision precision;

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index number) const {
    const PackedTile tile = tiles[number];
    if (row >= tile.height) return;
    blocks::with_stored<ops::Number<W>>(precision, [&]<class Stored>(Stored) {
      const Stored* const from = reinterpret_cast<const Stored*>(packed) + tile.from + row;
      auto* const to = ops::as_number(target.data) + tile.to + row;
      for (int col = 0; col < tile.width; ++col) {
        to[Index{col} * tile.ld] =
            double{tile.weight} *
            ops::conj_if((tile.conjugated >> col & 1) != 0, from[Index{col} * tile.height].get());
      }
    });
  }
};

/// Fills the target with reals that are uniform in [-amplitude, amplitude).
template <Scalar W>
struct FillRandom {
  MatrixBatch<W> target;
  RandomTable table;
  double amplitude = 1;
  /// The number of the target's first column, if it is part of a wider matrix.
  Index first_col = 0;

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    const Index position = ((first_col + col) * target.count + member) * target.rows + row;
    ops::at(target, member, row, col) = ops::Number<W>(amplitude * table(position));
  }
};

/// Sets the rows beyond each member's own to `diagonal` times the identity's.
template <Scalar W>
struct PadRows {
  MatrixBatch<W> target;
  const int* sizes;
  int diagonal;

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (row >= sizes[member])
      ops::at(target, member, row, col) = ops::Number<W>(row == col ? diagonal : 0);
  }
};

/// Sets each member's rows and columns below its rank to `diagonal` times the identity's.
template <Scalar W>
struct MaskLeading {
  MatrixBatch<W> target;
  const int* ranks;
  int diagonal;

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (ops::min(row, col) < ranks[member])
      ops::at(target, member, row, col) = ops::Number<W>(row == col ? diagonal : 0);
  }
};

/// Makes each member the identity whose rank equals its size.
template <Scalar W>
struct ResetIfFullRank {
  MatrixBatch<W> target;
  const int* sizes;
  const int* ranks;

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    if (ranks[member] == sizes[member])
      ops::at(target, member, row, col) = ops::Number<W>(row == col ? 1 : 0);
  }
};

/// A pivot that has cancelled to `below` times the size of its terms becomes `to` times that size.
struct PivotFloor {
  double below = 16 * ops::Limits<double>::kRoundoff;
  double to;
};

/// Static pivoting: the target gets the diagonal of U from P A = L U, with its small pivots raised.
template <Scalar W>
struct RaisePivots {
  MatrixBatch<W> target;
  MatrixBatch<const W> lu;
  PivotFloor floor;

  LAPILLI_PORTABLE void operator()(Index member, Index k, Index /*col*/) const {
    const auto size = [&](Index i, Index j) { return ops::magnitude(ops::at(lu, member, i, j)); };
    double terms = 0;
    for (Index j = 0; j < k; ++j) terms += size(k, j) * size(j, k);
    ops::at(target, member, k) = ops::at(lu, member, k, k);
    if (size(k, k) > floor.below * terms) return;
    for (Index j = 0; terms == 0 && j < lu.rows; ++j) terms = size(j, j);
    ops::at(target, member, k) = ops::Number<W>(terms == 0 ? 1 : floor.to * terms);
  }
};

/// Multiplies each row by the square root of the size of its pivot.
template <Scalar W>
struct ScaleByRootOfPivot {
  MatrixBatch<W> target;
  MatrixBatch<const W> lu;

  LAPILLI_PORTABLE void operator()(Index member, Index row, Index col) const {
    ops::at(target, member, row, col) *= std::sqrt(ops::magnitude(ops::at(lu, member, row, row)));
  }
};

/// Copies between a caller's vectors and the target, which is in the tree's order. A real target
/// has a column for each part of a complex vector. Its columns beyond the caller's get zeros.
template <Scalar W>
struct ExchangeVectors {
  MatrixBatch<W> target;
  Strided vectors;
  bool are_single;
  bool are_complex;
  const std::int32_t* order;
  bool stores;
  StatusFlag* non_finite;

  LAPILLI_PORTABLE void operator()(Index /*member*/, Index row, Index col) const {
    are_single ? exchange<float>(row, col) : exchange<double>(row, col);
  }

 private:
  template <class R>
  LAPILLI_PORTABLE void exchange(Index row, Index col) const {
    constexpr int kOwnParts = is_complex<W> ? 2 : 1;
    const int parts = are_complex ? 2 : 1;
    auto* const own = reinterpret_cast<double*>(&target(0, row, col));
    for (int i = 0; i < kOwnParts; ++i) {
      const Index vector = (col * kOwnParts + i) / parts;
      if (vector >= vectors.cols) {
        own[i] = 0;
        continue;
      }
      R& given = reinterpret_cast<R*>(
          vectors.data)[(order[row] * vectors.row_stride + vector * vectors.col_stride) * parts +
                        (col * kOwnParts + i) % parts];
      stores ? void(given = static_cast<R>(own[i])) : void(own[i] = given);
      if (!std::isfinite(given)) ops::report(non_finite, 0);
    }
  }
};

template <Scalar W>
using FactorKernel =
    std::variant<GroupedGemm, UnpackTiles<W>, FillRandom<W>, PadRows<W>, MaskLeading<W>,
                 ResetIfFullRank<W>, RaisePivots<W>, ScaleByRootOfPivot<W>, ExchangeVectors<W>>;

template <Scalar W>
void run_factor_kernel_on_cpu(const FactorKernel<W>& kernel);
template <Scalar W>
void run_factor_kernel_on_gpu(Engine& engine, const FactorKernel<W>& kernel);

}  // namespace lapilli::hmatrix
