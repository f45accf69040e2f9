#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// Decides whether a batch of `count` matrices should go to the fused kernels of
/// dense/blas/ops/small_ops.hpp. The arguments are those of each kernel's `needs_for`.
template <Scalar T>
struct Small {
  static bool takes_eigh(const Worker& w, Index n, Index count, bool vectors);
  /// Whether the fused kernel can take such matrices, even if another method is faster.
  static bool fits_eigh(const Worker& w, Index n, Index count);
  static bool takes_svd(const Worker& w, Index rows, Index cols, Index columns, Index count);
  static bool fits_svd(const Worker& w, Index rows, Index cols, Index columns, Index count);
  static bool takes_qr(const Worker& w, Index rows, Index cols, Index columns, Index count);
  static bool takes_lstsq(const Worker& w, Index rows, Index cols, Index nrhs, Index count);

  /// Computes the eigenvalues of Hermitian matrices that fit in fast memory, from their lower
  /// triangles. With `vectors`, the eigenvectors overwrite `a`.
  static void eigh(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, bool vectors);
};

}  // namespace lapilli::dense
