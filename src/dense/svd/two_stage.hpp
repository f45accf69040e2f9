#pragma once

// The two-stage SVD on any number of devices: dense to band by GEMM, band to bidiagonal by bulge
// chasing, divide and conquer, and two back-transformations a side.

#include "dense/eigh/distributed.hpp"

namespace lapilli::dense {

/// The reflectors of one side of A = Q B Pᴴ, stored as back_transformation.hpp says.
template <Scalar T>
struct SideReflectors {
  Columns<T> matrix;
  /// Each device holds the τ of its own columns.
  Replicas<T> taus;
};

template <Scalar T>
struct TwoStageSvd {
  /// Returns the wanted singular values, on the first device and in the task flow's workspace. `a`
  /// has at least two columns and no fewer rows, and is destroyed. V has the wanted columns, or
  /// none. U has those, and may have a further one for each row beyond A's columns. All three are
  /// distributed by distribution_for().
  static MatrixBatch<Real<T>> solve(TaskFlow& flow, const Columns<T>& a, Range wanted,
                                    const Columns<T>& u, const Columns<T>& v);
  /// Like the above, but it sets `scale` and leaves the values divided by it, so that they are in
  /// range even if the true ones are not.
  static MatrixBatch<Real<T>> solve(TaskFlow& flow, const ReductionScale<T>& scale,
                                    const Columns<T>& a, Range wanted, const Columns<T>& u,
                                    const Columns<T>& v);

  /// Stage 1. `left` holds A, and receives the reflectors of the column panels, with their
  /// triangles R on the diagonal. `right` receives those of the row panels, from ops::kBand rows
  /// lower. If no reflectors are wanted, it may be the top rows of `left`.
  static void reduce_to_band(TaskFlow& flow, const SideReflectors<T>& left,
                             const SideReflectors<T>& right);
};

}  // namespace lapilli::dense
