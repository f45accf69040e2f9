#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// The Q of a batch of one-stage reductions. It holds a copy of the reflectors
/// in the workspace, about n² entries for each member, so their matrices may be overwritten.
template <Scalar T>
class BlockReflectors {
 public:
  /// `packed` and `taus` are as geqrf leaves them for square matrices, or with a `depth` of 1 as
  /// hetrd does for the lower triangle.
  BlockReflectors(Worker& w, MatrixBatch<const T> packed, MatrixBatch<const T> taus, Index depth);

  /// C = Q C, as LAPACK's unmtr.
  void apply(Worker& w, MatrixBatch<T> c) const;

 private:
  /// The same block of every member, from a batch that has a member for each block.
  [[nodiscard]] MatrixBatch<T> block_of(MatrixBatch<T> all, Index block) const {
    return MatrixBatch<T>::of(all[block], all.count / blocks_, blocks_ * all.stride);
  }

  Index width_;
  Index blocks_;
  /// These two have a member for each block of each matrix. Zeros fill the last block.
  MatrixBatch<T> v_;
  MatrixBatch<T> taus_;
};

}  // namespace lapilli::dense
