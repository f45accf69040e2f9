#pragma once

// BLAS and elementary operations on batches of any layout. A batch may be empty.

#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// A read-only batch, optionally conjugated. BLAS conjugates only while it transposes, so a
/// conjugated operand must have the opposite layout to the result.
template <Scalar T>
struct Operand {
  MatrixBatch<const T> matrices;
  bool conjugated = false;

  template <class U>
  Operand(MatrixBatch<U> a, bool conjugate = false)  // NOLINT(google-explicit-constructor)
      : matrices(a), conjugated(is_complex<T> && conjugate) {}

  [[nodiscard]] Operand transposed() const { return {matrices.transposed(), conjugated}; }
  [[nodiscard]] Operand adjoint() const { return {matrices.transposed(), !conjugated}; }
  [[nodiscard]] Operand block(Index row, Index col, Index height, Index width) const {
    return {matrices.block(row, col, height, width), conjugated};
  }

  /// The BLAS op that turns the storage of `matrices` into this operand.
  [[nodiscard]] Op op() const {
    if (matrices.layout == Layout::row_major) return conjugated ? Op::adjoint : Op::transpose;
    if (conjugated) throw std::logic_error("BLAS cannot conjugate without transposing");
    return Op::none;
  }
};

template <class T>
Operand<std::remove_const_t<T>> adjoint(MatrixBatch<T> a) {
  return {a.transposed(), true};
}

/// The triangle of the column-major storage that holds `triangle` of a matrix.
constexpr Triangle stored_triangle(Layout layout, Triangle triangle) {
  return layout == Layout::col_major ? triangle : transposed(triangle);
}

template <Scalar T>
struct Triangular {
  Operand<T> matrix;
  Triangle triangle;
  bool unit_diagonal = false;
  /// Set if the diagonal may be subnormal. That rules out BLAS, which multiplies by reciprocals.
  bool may_be_subnormal = false;

  [[nodiscard]] Triangular transposed() const {
    return {matrix.transposed(), lapilli::transposed(triangle), unit_diagonal, may_be_subnormal};
  }
  [[nodiscard]] Triangular adjoint() const {
    return {matrix.adjoint(), lapilli::transposed(triangle), unit_diagonal, may_be_subnormal};
  }
  [[nodiscard]] Triangular diagonal_block(Index first, Index order) const {
    return {matrix.block(first, first, order, order), triangle, unit_diagonal, may_be_subnormal};
  }
};

template <Scalar T>
struct Blas {
  static void copy(Worker& w, MatrixBatch<T> to, MatrixBatch<const T> from,
                   ops::Reading reading = {});
  static void set_identity(Worker& w, MatrixBatch<T> a, int multiple = 1);
  /// Fills the strict upper triangle with the adjoint of the lower.
  static void mirror(Worker& w, MatrixBatch<T> a);
  /// C = α A B + β C
  static void gemm(Worker& w, Real<T> alpha, Operand<T> a, Operand<T> b, Real<T> beta,
                   MatrixBatch<T> c);
  /// B = A⁻¹ B
  static void trsm(Worker& w, const Triangular<T>& a, MatrixBatch<T> b);
  /// Like trsm(), but always by the vendor's BLAS, whatever the sizes.
  static void vendor_trsm(Worker& w, const Triangular<T>& a, MatrixBatch<T> b);
  /// Y = L⁻¹, including its upper zeros, in a third of the flops of solving L Y = I.
  static void invert_lower(Worker& w, const Triangular<T>& l, MatrixBatch<T> y);
  /// Returns each column's sum of squares, allocated in the workspace. See ops::SumSquares.
  static MatrixBatch<double> sum_squares(Worker& w, MatrixBatch<const T> a, Part part = Part::all,
                                         MatrixBatch<const Index> skipped = {});
};

}  // namespace lapilli::dense
