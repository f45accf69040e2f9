#pragma once

// The two-stage tridiagonal reduction A = Q T Qᴴ (LAPACK's hetrd_2stage) on any number of
// devices: dense to band by GEMM, then band to tridiagonal by bulge chasing on the first device.
// Results are allocated from the task flow's workspace.

#include "dense/eigh/distributed.hpp"
#include "dense/eigh/task.hpp"

namespace lapilli::dense {

template <Scalar T>
class TwoStage {
 public:
  using R = Real<T>;

  /// `a` holds both triangles, is distributed by distribution_for(), and receives the reflectors.
  TwoStage(TaskFlow& flow, Columns<T> a, bool keep_q, bool fast_math = false);

  // The steps of the reduction, in their order.

  void scale();
  void reduce_to_band();
  void chase_bulges();

  // The results of the reduction, which are on the first device and have the scaling undone.

  /// The diagonal and the subdiagonal, as two columns.
  [[nodiscard]] MatrixBatch<R> diagonals() const;
  [[nodiscard]] MatrixBatch<R> eigenvalues(Range wanted) const;
  /// The wanted eigenvalues, and the tridiagonal matrix's selected eigenvectors.
  struct Eigenpairs {
    MatrixBatch<R> values;
    Columns<T> z;
    /// How many of the wanted eigenvectors come before the selected ones.
    Index skipped;
  };
  [[nodiscard]] Eigenpairs eigenpairs(const HermitianTask& task) const;

  // The back-transformation Z ← Q Z is back_transform_stage2() followed by back_transform_stage1().
  // It can be done only once.

  /// With `shift`, Z starts as the identity moved down by so many rows, and its zeros are skipped.
  void back_transform_stage2(const Columns<T>& z, std::optional<Index> shift = {}) const;
  void back_transform_stage1(const Columns<T>& z) const;

  /// The columns of Q from index `shift` on, followed by zero columns.
  [[nodiscard]] Columns<T> form_q(Index shift = 0) const;

  /// The matrix, and on the first device the diagonals and τ, as LAPACK's hetrd leaves them. This
  /// must be the last step.
  struct Packed {
    Columns<T> matrix;
    MatrixBatch<R> diagonals;
    MatrixBatch<T> taus;
  };
  [[nodiscard]] Packed pack();

 private:
  [[nodiscard]] Range select(const HermitianTask& task, MatrixBatch<R> values) const;

  TaskFlow& flow_;
  Columns<T> a_;
  Index n_;
  bool keep_q_;
  Products<T> products_;
  ReductionScale<T> scale_;
  /// Each device holds the τ of its own columns.
  Replicas<T> taus_;
  MatrixBatch<R> diagonals_;
};

/// The first stage. It leaves the reflectors below the band, and overwrites the upper triangle.
template <Scalar T>
void reduce_to_band(TaskFlow& flow, Products<T> products, const Columns<T>& a,
                    const Replicas<T>& taus);

/// Finds the reflectors whose product is `q` up to column signs, and overwrites `q` with their
/// tails. The columns of `q` start one row down, and its last is ignored. The signs are absorbed
/// into `diagonals`, which is on the first device.
template <Scalar T>
void reconstruct_reflectors(TaskFlow& flow, const Columns<T>& q, const Replicas<T>& taus,
                            MatrixBatch<Real<T>> diagonals);

}  // namespace lapilli::dense
