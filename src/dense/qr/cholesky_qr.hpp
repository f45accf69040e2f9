#pragma once

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// A = Q R for one tall matrix, by iterated, shifted CholeskyQR. Q is kept as X L⁻ᴴ, where X is a
/// well-conditioned basis and L Lᴴ its Gram matrix. Matrices of A's height may have any layout.
///
/// A method that returns false has changed nothing but `spare`, and the caller turns to Householder
/// QR. In a workspace query they return true.
template <Scalar T>
class CholeskyQr {
 public:
  /// Whether the matrix is tall enough for this method to be the fastest.
  static bool suits(const Worker& w, Index rows, Index cols);

  /// `spare` has A's shape, and receives X unless A is well-conditioned. R and L are allocated in
  /// the workspace.
  CholeskyQr(Worker& w, MatrixBatch<const T> a, MatrixBatch<T> spare);

  /// Fails if A has a NaN or Inf, a column whose squares are out of range, or a dependence among
  /// its columns that rounding errors do not break. R has a positive diagonal.
  [[nodiscard]] bool try_factor();
  /// Gives the rows of R and the columns of Q the signs that Householder QR would.
  [[nodiscard]] bool try_householder_signs();
  /// Writes what LAPACK's geqrf would. `packed` may be A. Nothing else may be called afterwards.
  [[nodiscard]] bool try_store_reflectors(MatrixBatch<T> packed, MatrixBatch<T> taus);

  /// Column-major, with zeros below the diagonal.
  [[nodiscard]] MatrixBatch<T> r() const { return r_; }
  /// `q` may be `spare`.
  void form_q(MatrixBatch<T> q) const;
  /// `product` = Q C. The column-major C is destroyed.
  void multiply(MatrixBatch<T> c, MatrixBatch<T> product) const;
  /// C = Qᴴ B, and B = B - Q C. C is column-major.
  void project(MatrixBatch<T> b, MatrixBatch<T> c) const;

 private:
  struct TopBlock;

  [[nodiscard]] bool try_shifted(MatrixBatch<const T> gram, MatrixBatch<const double> squares,
                                 Real<T> shift) const;
  [[nodiscard]] bool try_cholesky(MatrixBatch<const T> gram, bool is_last) const;
  [[nodiscard]] bool try_preconditioning(MatrixBatch<T> gram);
  void add_to_r(bool is_first) const;
  [[nodiscard]] std::optional<TopBlock> factor_top_block() const;

  Worker& w_;
  MatrixBatch<const T> basis_;
  MatrixBatch<T> spare_;
  MatrixBatch<T> r_;
  MatrixBatch<T> l_;
};

}  // namespace lapilli::dense
