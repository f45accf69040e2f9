#pragma once

#include <array>
#include <vector>

#include "dense/blas/products.hpp"

namespace lapilli::dense {

enum class Condensed : std::uint8_t { tridiagonal, bidiagonal };

/// The eigenpairs of a batch of real tridiagonal matrices, or the singular triplets of upper
/// bidiagonal ones, by divide and conquer with no host synchronisation. It forms vectors only on
/// request. For many of them it holds those of each matrix's halves and quarters, 3 n² / 4 entries
/// a side. For a few it keeps each merge's U in compact form, as LAPACK's lasda does, and takes
/// O(n²) time for each vector.
template <class R>
class DivideAndConquer {
 public:
  using Side = ops::VectorSide;

  /// `diagonals` holds the diagonal and the off-diagonal, whose entries must be far from overflow.
  /// A bidiagonal matrix has at least two rows. At most `wanted` vectors will be asked for at a
  /// time. A merge forms its factor U in about `slices` blocks of columns. Fewer take more
  /// workspace.
  DivideAndConquer(Workspace& workspace, Condensed form, MatrixBatch<const R> diagonals,
                   Index wanted, Index slices = 4);

  /// All the workspace that it holds, for a task to depend on.
  [[nodiscard]] MatrixBatch<R> memory() const {
    return MatrixBatch<R>::of(col_major(values_.data, end_ - values_.data, 1));
  }

  void solve(Worker& w) const;
  /// The eigenvalues in ascending order, or the singular values in descending order, after solve().
  [[nodiscard]] MatrixBatch<R> values() const { return values_; }
  /// Forms the vectors from index `first` on, after solve().
  void form_vectors(Worker& w, Index first, MatrixBatch<R> vectors, Side side = Side::right) const;
  /// Like form_vectors(), but `vectors` may be complex.
  template <Scalar T>
  void form_vectors_in(Worker& w, Index first, MatrixBatch<T> vectors,
                       Side side = Side::right) const {
    if constexpr (is_complex<T>) {
      const Workspace::Frame frame(w.workspace);
      const auto reals = w.workspace.take<R>(vectors.rows, vectors.cols, vectors.count);
      form_vectors(w, first, reals, side);
      w.run<T>(ops::FromReals<T>{vectors, reals});
    } else {
      form_vectors(w, first, vectors, side);
    }
  }

  Products<R> products;

 private:
  [[nodiscard]] MatrixBatch<R> vectors_of(ops::TreeLevel level, Side side) const;
  [[nodiscard]] ops::Merges<R> merges_of(ops::TreeLevel level) const;
  void solve_leaves(Worker& w) const;
  /// Calls `use(u, col)` for blocks of the `count` columns of each node's U from `first` on.
  template <class Use>
  void for_each_slice(Worker& w, ops::TreeLevel level, Side side, Index first, Index count,
                      const Use& use) const;
  void multiply(Worker& w, ops::TreeLevel level, Side side, Index first,
                MatrixBatch<R> vectors) const;
  void expand(Worker& w, Side side, Index first, MatrixBatch<R> vectors) const;

  bool is_bidiagonal_;
  MatrixBatch<const R> diagonals_;
  Index slices_;
  bool is_compact_;
  ops::TreeLevel root_;
  MatrixBatch<R> values_;
  struct Vectors {
    /// The levels below the root alternate between these two buffers for their vectors, or in
    /// compact form for the first and last rows of those.
    std::array<R*, 2> buffers{};
    /// Only in compact form.
    MatrixBatch<R> leaves{};
  };
  /// One for each side.
  std::vector<Vectors> sides_;
  /// One set for all levels, or in compact form one for each, from the root down.
  std::vector<ops::Merges<R>> lists_;
  R* end_ = nullptr;
};

}  // namespace lapilli::dense
