#pragma once

// The matrix at one level of a factorisation: a sum of dense and low-rank blocks. At the first
// level those are the H-matrix's leaves, which stay packed and are widened a slab at a time.

#include "blocks/leaf.hpp"
#include "hmatrix/factor/gemm_list.hpp"
#include "hmatrix/factor/nodes.hpp"

namespace lapilli::hmatrix {

/// What each block off the diagonal also stands for. X† means Xᴴ for `adjoint`, and otherwise Xᵀ.
enum class Mirror : std::uint8_t { none, transpose, adjoint };

/// A slab's packed entries, which may be on any device or on the host.
struct PackedSlab {
  std::span<const blocks::LeafShape> shapes;
  blocks::Precision precision;
  const std::byte* entries;
  Bytes bytes;
  Place place;
};

/// Blocks whose entries lie in one array. Offsets count entries, and all matrices are column-major.
struct BlockSet {
  /// The low-rank factors that share their rows, side by side.
  struct Factors {
    Range rows;
    Index width;
    Index offset;
    /// Whether these are Vs. That matters only without a mirror.
    bool is_right;
  };
  /// Where a factor is: the index of its Factors, and its first column there.
  struct Position {
    std::int32_t factors;
    std::int32_t col;
  };
  /// U V†
  struct LowRank {
    Position left;
    Position right;
    std::int32_t rank;
  };
  struct Dense {
    Range rows;
    Range cols;
    Index offset;
    bool is_mirrored;
  };

  std::vector<Factors> factors{};
  std::vector<LowRank> low_rank{};
  std::vector<Dense> dense{};
  Index entries = 0;

  /// Where the entries are at the first level.
  std::optional<PackedSlab> slab{};
  std::vector<PackedTile> tiles{};

  /// With Mirror::adjoint, a matrix that is not stored as symmetric gives its Hermitian part.
  static BlockSet of(const PackedSlab& slab, const blocks::Outline& outline, Mirror mirror);

  /// Returns the offset of room for so many more entries.
  Index reserve(Index more) { return std::exchange(entries, entries + more); }
};

/// A matrix for each node.
template <Scalar W>
using NodeViews = std::vector<MatrixView<W>>;

template <Scalar W>
class LevelMatrix {
 public:
  LevelMatrix(std::vector<BlockSet> sets, Mirror mirror, Owned<W> entries = {})
      : sets_(std::move(sets)), mirror_(mirror), entries_(std::move(entries)) {}

  [[nodiscard]] Mirror mirror() const { return mirror_; }
  [[nodiscard]] Index entries() const;
  /// The memory for the largest slab, once as it is stored and once widened.
  [[nodiscard]] Bytes unpacking_bytes() const;

  /// Adds the diagonal blocks to `blocks`.
  void add_diagonal_to(Executor& executor, const Nodes& nodes, const NodeViews<W>& blocks);
  void add_to(Executor& executor, MatrixView<W> whole);
  /// Y = A X, or Aᵀ X, without the blocks that lie within one node's diagonal block.
  void multiply_off_diagonal(Executor& executor, const Nodes& nodes, bool transposed,
                             MatrixView<const W> x, MatrixView<W> y);
  /// The most columns that multiply_off_diagonal() takes in that much workspace.
  [[nodiscard]] Index columns_for(Bytes workspace) const;

  /// Returns the matrix whose block (i, j) is leftᵢ Aᵢⱼ rightⱼ†, and whose diagonal blocks are
  /// `diagonal`.
  LevelMatrix project(Executor& executor, const Nodes& nodes, const NodeViews<W>& left,
                      const NodeViews<W>& right, const NodeViews<W>& diagonal);

 private:
  class Projection;

  /// A set with its entries on the device.
  struct Loaded {
    const BlockSet& set;
    const W* data;

    [[nodiscard]] GemmView<W> operator[](const BlockSet::Factors& f) const {
      return col_major(data + f.offset, f.rows.size(), f.width);
    }
    [[nodiscard]] GemmView<W> operator[](const BlockSet::Dense& d) const {
      return col_major(data + d.offset, d.rows.size(), d.cols.size());
    }
    [[nodiscard]] GemmView<W> factor(BlockSet::Position at, Index rank) const {
      return (*this)[set.factors[at.factors]].take_cols({at.col, at.col + rank});
    }
  };

  /// The result is valid until the next call.
  Loaded load(Executor& executor, const BlockSet& set);
  [[nodiscard]] GemmView<W> dagger(const GemmView<W>& x) const {
    return x.transposed(mirror_ == Mirror::adjoint);
  }
  /// Adds the blocks to the targets `target(i, j)` of a grid, or only to those with i = j.
  template <class Target>
  void add_to_grid(Executor& executor, const Nodes& grid, bool only_diagonal, const Target& target);
  /// Returns, for each column of a U, the product of its V† with X.
  MatrixView<W> inner_products(Executor& executor, const Loaded& a, const Nodes& nodes,
                               bool transposed, MatrixView<const W> x);

  std::vector<BlockSet> sets_;
  Mirror mirror_;
  Owned<W> entries_;
  GemmList<W> list_;
  Scratch unpacked_;
  Scratch packed_;
  Scratch indices_;
  Scratch products_;
};

}  // namespace lapilli::hmatrix
