#pragma once

#include <array>

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// The eigenpairs of a batch of real tridiagonal matrices by divide and conquer, with no host
/// synchronisation. It holds 3 n² / 4 entries for each, and forms eigenvectors only on request.
template <class R>
class DivideAndConquer {
 public:
  /// `diagonals` holds the diagonal and the subdiagonal, whose entries must be far from overflow.
  /// A merge forms its factor U in about `slices` blocks of columns. Fewer take more workspace.
  DivideAndConquer(Workspace& workspace, MatrixBatch<const R> diagonals, Index slices = 4);

  /// All the workspace that it holds, for a task to depend on.
  [[nodiscard]] MatrixBatch<R> memory() const {
    return MatrixBatch<R>::of(col_major(values_.data, end_ - values_.data, 1));
  }

  void solve(Worker& w) const;
  /// The eigenvalues in ascending order, after solve().
  [[nodiscard]] MatrixBatch<R> values() const { return values_; }
  /// Forms the eigenvectors from index `first` on, after solve().
  void form_vectors(Worker& w, Index first, MatrixBatch<R> vectors) const;
  /// Like form_vectors(), but `vectors` may be complex.
  template <Scalar T>
  void form_vectors_in(Worker& w, Index first, MatrixBatch<T> vectors) const {
    if constexpr (is_complex<T>) {
      const Workspace::Frame frame(w.workspace);
      const auto reals = w.workspace.take<R>(vectors.rows, vectors.cols, vectors.count);
      form_vectors(w, first, reals);
      w.run<T>(ops::FromReals<T>{vectors, reals});
    } else {
      form_vectors(w, first, vectors);
    }
  }

 private:
  [[nodiscard]] MatrixBatch<R> vectors_of(ops::TreeLevel level) const;
  [[nodiscard]] ops::Merges<R> merges_of(ops::TreeLevel level) const;
  void solve_leaves(Worker& w) const;
  void multiply(Worker& w, ops::TreeLevel level, Index first, MatrixBatch<R> vectors) const;

  MatrixBatch<const R> diagonals_;
  Index slices_;
  ops::TreeLevel root_;
  MatrixBatch<R> values_;
  /// The levels below the root alternate between these two buffers for their eigenvectors.
  std::array<R*, 2> buffers_{};
  ops::Merges<R> lists_{};
  R* end_ = nullptr;
};

}  // namespace lapilli::dense
