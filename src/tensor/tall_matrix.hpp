#pragma once

// What QR, the SVD and least squares share: a matrix's orientation, and the threshold of its rank.

#include <cmath>
#include <limits>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/blas/small_matrices.hpp"
#include "dense/qr/cholesky_qr.hpp"
#include "tensor/common.hpp"
#include "tensor/tall_call.hpp"

namespace lapilli::tensor {

/// NumPy's ε max(m, n) is a bound for the worst case. In single precision it would discard real
/// information from a long matrix, so there it grows only as rounding errors usually do.
template <Scalar T>
double default_rcond(Index rows, Index cols) {
  const auto size = static_cast<double>(std::max(rows, cols));
  const double growth = sizeof(Real<T>) == 4 ? std::min(size, 4 * std::sqrt(size)) : size;
  return growth * std::numeric_limits<Real<T>>::epsilon();
}

inline void require_number(double rcond) {
  if (std::isnan(rcond)) throw InvalidArgument("rcond is NaN");
}

/// A matrix as the drivers want it: column-major, and transposed if it is wide.
template <Scalar T>
struct TallMatrix {
  Input<T> input;
  Index rows = input.rows();
  Index cols = input.cols();
  bool wide = rows < cols;
  Index length = std::max(rows, cols);
  Index rank = std::min(rows, cols);

  /// Converts a batch from the matrix's orientation to the drivers', or back.
  template <class U>
  [[nodiscard]] MatrixBatch<U> turned(MatrixBatch<U> a) const {
    return wide ? a.transposed() : a;
  }
  [[nodiscard]] Layout layout() const { return wide ? Layout::row_major : Layout::col_major; }

  [[nodiscard]] MatrixBatch<T> load(Chunk& chunk, ops::Reading reading = {}) const {
    return turned(input.working_copy(chunk, chunk.count, layout(), reading));
  }

  /// Returns the loaded matrix divided by a power of two, and that power's exponent.
  [[nodiscard]] std::pair<MatrixBatch<T>, dense::Exponents> load_scaled(Chunk& chunk,
                                                                        bool hermitian) const {
    using S = dense::Scaling<T>;
    const MatrixBatch<T> a = load(chunk, {.part = hermitian ? Part::lower : Part::all});
    if (hermitian) dense::Blas<T>::mirror(chunk.w, a);
    return {a, S::remove(chunk.w, chunk.inspect_inputs(), a, Part::all, S::Each::member,
                         S::Rule::to_one)};
  }

  /// The chunk's matrix, turned, if CholeskyQR suits it and can read it where it is. That saves the
  /// copy and its checks, since CholeskyQR fails on any entry that they would report.
  [[nodiscard]] std::optional<MatrixBatch<const T>> for_cholesky_qr(const Chunk& chunk) const {
    const std::optional<MatrixBatch<const T>>& all = input.matrices();
    if (!all || chunk.count > 1 || !dense::CholeskyQr<T>::suits(chunk.w, length, rank) ||
        !input.is_usable_in_place(chunk)) {
      return {};
    }
    return turned(all->members(chunk.first, 1));
  }

  /// Calls `use(qr)` with the CholeskyQR of for_cholesky_qr(), which needs workspace of the
  /// matrix's size and so is not for an expendable one. Returns whether the chunk is done: never in
  /// a workspace query, which must go on to measure Householder QR.
  template <class Use>
  [[nodiscard]] bool try_cholesky_qr(Chunk& chunk, const Use& use) const {
    const auto a = for_cholesky_qr(chunk);
    if (!a || input.expendable()) return false;
    const dense::Workspace::Frame frame(chunk.w.workspace);
    dense::CholeskyQr<T> qr(chunk.w, *a, chunk.take<T>(length, rank, a->layout));
    return qr.try_factor() && use(qr) && !chunk.w.is_query();
  }

  /// Whether one kernel can do the whole SVD, with `columns` columns in the longer factor, and is
  /// either the fastest method or `needed`.
  [[nodiscard]] bool is_small(const Chunk& chunk, Index columns, bool needed) const {
    return (needed ? dense::Small<T>::fits_svd : dense::Small<T>::takes_svd)(chunk.w, rows, cols,
                                                                             columns, chunk.count);
  }
  [[nodiscard]] ops::InputView<T> input_view(Chunk& chunk, bool hermitian) const {
    return input.input_view(chunk, hermitian ? Part::lower : Part::all);
  }

  [[nodiscard]] double qr_fmas() const { return volume(length, rank, rank) - cube(rank) / 3; }
  /// The multiply-adds of LAPACK's gesdd, which are counted whatever the method.
  [[nodiscard]] double svd_fmas(bool vectors) const {
    return vectors ? 3 * qr_fmas() + 4 * cube(rank) : qr_fmas() + 2 * cube(rank) / 3;
  }
};

}  // namespace lapilli::tensor
