#pragma once

// The drivers for Hermitian and tridiagonal matrices, with a one-stage or two-stage reduction.

#include "dense/blas/columns.hpp"
#include "dense/eigh/task.hpp"

namespace lapilli::dense {

template <Scalar T>
struct Hermitian {
  using R = Real<T>;

  struct Answer {
    /// The wanted eigenvalues, or the diagonal and the subdiagonal as two columns.
    MatrixBatch<R> reals{};
    MatrixBatch<T> taus{};
    /// The wanted eigenvectors, Q, or hetrd's packed output with zeros above the diagonal.
    Columns<T> matrix{};
    /// How many of the wanted eigenvectors come before those, and were skipped.
    Index skipped = 0;
  };

  /// `a` holds both triangles, is distributed by distribution_for(), and is destroyed. The answer
  /// is in the task flow's workspace, with `reals` and `taus` on the first device.
  static Answer in_two_stages(TaskFlow& flow, const HermitianTask& task, const Columns<T>& a);

  // The next two read the lower triangles of a column-major batch, and overwrite its wanted columns
  // with Answer::matrix. `reals` has as many rows as `a`. Only Goal::packed needs `taus`.

  static void in_two_stages(Worker& w, const HermitianTask& task, MatrixBatch<T> a,
                            MatrixBatch<R> reals, MatrixBatch<T> taus, bool save_memory = false);
  static void in_one_stage(Worker& w, const HermitianTask& task, bool needs_scaling,
                           MatrixBatch<T> a, MatrixBatch<R> reals, MatrixBatch<T> taus);
  static bool two_stages_are_faster(Worker& w, const HermitianTask& task, Index order, Index count);
};

/// The wanted eigenvalues of tridiagonal matrices, and unless `vectors` is empty their vectors.
/// `diagonals`, as in Hermitian::Answer, is destroyed.
template <class R>
void solve_tridiagonal(Worker& w, MatrixBatch<R> diagonals, Range wanted, MatrixBatch<R> values,
                       MatrixBatch<R> vectors);

}  // namespace lapilli::dense
