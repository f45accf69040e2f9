#pragma once

#include "hmatrix/factor/diagonal_blocks.hpp"
#include "hmatrix/factor/level_matrix.hpp"

namespace lapilli::hmatrix {

/// One level of a factorisation M. All its matrices are block diagonal, and M′ is the next level.
///
///   Cholesky   M⁻¹ = Sᴴ (I + U (M′⁻¹ − I) Uᴴ) S, with `diagonal` S and `prolongation` U
///   LU         M⁻¹ = G + E M′⁻¹ F, with `diagonal` G, `prolongation` E and `restriction` F
template <Scalar W>
struct Level {
  Nodes nodes;
  NodeViews<W> diagonal{};
  NodeViews<W> prolongation{};
  NodeViews<W> restriction{};
  std::vector<Owned<W>> storage{};
  /// det M / det M′
  Determinant determinant{};

  /// The nodes in the next level's unknowns.
  [[nodiscard]] Nodes reduced() const {
    std::vector<int> ranks;
    ranks.reserve(prolongation.size());
    for (const MatrixView<W>& basis : prolongation) ranks.push_back(static_cast<int>(basis.cols));
    return Nodes(ranks);
  }
};

struct LevelOptions {
  /// Couplings up to this size, relative to the diagonal blocks, are dropped.
  double tolerance;
  /// The number of random vectors to try first.
  Index samples;
  /// Selects the random numbers.
  Index number;
};

/// Eliminates the unknowns of each node that couple only weakly to the other nodes, and replaces
/// the matrix by that of the remaining ones. Mirror::adjoint selects Cholesky.
template <Scalar W>
Level<W> eliminate_level(Executor& executor, LevelMatrix<W>& matrix, const Nodes& nodes,
                         LevelOptions options);

}  // namespace lapilli::hmatrix
