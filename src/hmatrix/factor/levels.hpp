#pragma once

#include <deque>

#include "hmatrix/factor/level.hpp"

namespace lapilli::hmatrix {

/// A whole factorisation M on one device, in the order of the cluster tree.
template <Scalar W>
struct Levels {
  /// `nodes` are those of the first level. `report` gets the share of the work that is done. Throws
  /// NotPositiveDefinite, Singular and OutOfMemory.
  Levels(Executor& executor, LevelMatrix<W> matrix, Nodes nodes, double tolerance,
         const std::function<void(double)>& report);

  /// Roughly the most that the constructor holds at once. The ranks that it finds decide that.
  static Bytes estimate_memory(const LevelMatrix<W>& matrix, const Nodes& nodes, double tolerance);

  [[nodiscard]] Bytes bytes() const;

  Index order;
  bool is_cholesky;
  /// From the leaves up. There are none if a dense factorisation is cheaper.
  std::vector<Level<W>> levels;
  /// The dense factors of the unknowns that the levels leave.
  FactoredBlocks<W> root{};
  Determinant determinant;
};

/// What to apply of M. The last two are for Cholesky, where M = C Cᴴ.
enum class Inverse : std::uint8_t { whole, adjoint, of_factor, of_adjoint_factor };

/// The kernels and workspace that apply an inverse to a fixed number of vectors.
template <Scalar W>
class Sweep {
 public:
  Sweep(Executor& executor, const Levels<W>& levels, Inverse inverse, Index columns);

  /// The workspace that each vector takes.
  static Bytes bytes_for_each(const Levels<W>& levels);

  /// run() destroys the input.
  [[nodiscard]] MatrixBatch<W> input() const { return input_; }
  [[nodiscard]] MatrixBatch<W> output() const { return output_; }
  void run(Executor& executor) const;

 private:
  /// Plans the level and all after it, and returns where their result will be.
  MatrixBatch<W> plan(Executor& executor, std::size_t number, MatrixBatch<W> b);
  MatrixBatch<W> take(Index rows);
  void solve_root(dense::Worker& w) const;

  const Levels<W>& levels_;
  Inverse inverse_;
  Owned<W> memory_;
  Index taken_ = 0;
  MatrixBatch<W> input_;
  MatrixBatch<W> output_;
  MatrixBatch<W> at_root_;
  /// The lists keep the kernels valid. The root is solved before kernel number `before_root_`.
  std::deque<GemmList<W>> lists_;
  std::vector<GroupedGemm> kernels_;
  std::size_t before_root_ = 0;
};

}  // namespace lapilli::hmatrix
