#pragma once

// The operations on tiles that the dense algorithms are written in. Each submits one task.

#include <cstddef>

#include "dense/blas/blas.hpp"
#include "dense/blas/task_flow.hpp"

namespace lapilli::tasks {

using dense::Blas;
using dense::Concurrency;
using dense::stored_triangle;
using dense::TaskTarget;
using dense::Worker;

/// Whether a stored tile enters a product transposed, conjugated or both.
struct Form {
  bool transposed = false;
  bool conjugated = false;

  [[nodiscard]] constexpr Form adjoint() const { return {!transposed, !conjugated}; }

  template <Scalar T>
  [[nodiscard]] dense::Operand<T> of(MatrixBatch<const T> a) const {
    return {transposed ? a.transposed() : a, conjugated};
  }
};

inline constexpr Form kPlain{};
inline constexpr Form kAdjoint = kPlain.adjoint();

template <Scalar T>
struct Factor {
  Tile<const T> tile;
  Form form;
};

template <class T>
Factor<std::remove_const_t<T>> as(Form form, Tile<T> tile) {
  return {tile.read_only(), form};
}

/// C -= A B
template <Scalar T>
void gemm(TaskTarget at, Factor<T> a, Factor<T> b, Tile<T> c) {
  at.submit(
      flops_of<T>(c.rows, c.cols, a.form.transposed ? a.tile.rows : a.tile.cols), {},
      [a_form = a.form, b_form = b.form](Worker& w, auto av, auto bv, auto cv) {
        Blas<T>::gemm(w, -1, a_form.of(av), b_form.of(bv), 1, cv);
      },
      a.tile, b.tile, c);
}

/// C -= A Aᴴ, on the lower triangle. A and C have one layout.
template <Scalar T>
void herk(TaskTarget at, Tile<T> a, Tile<T> c) {
  at.submit(
      flops_of<T>(c.rows, c.cols, a.cols) / 2, {},
      [](Worker& w, auto av, auto cv) {
        w.kernels<T>().herk(stored_triangle(cv.layout, Triangle::lower),
                            cv.layout == Layout::col_major ? Op::none : Op::adjoint, -1,
                            av.storage()[0], 1, cv.storage()[0]);
      },
      a.read_only(), c);
}

/// A = L Lᴴ, for a tile on the diagonal.
template <Scalar T>
void potrf(TaskTarget at, Tile<T> a, Concurrency concurrency) {
  at.submit(
      flops_of<T>(a.rows, a.rows, a.rows) / 6, {},
      [first = a.first_row, concurrency](Worker& w, auto av) {
        w.kernels<T>().potrf(stored_triangle(av.layout, Triangle::lower), av.storage()[0], first,
                             concurrency);
      },
      a);
}

/// B = B L⁻ᴴ, for an L from potrf(). L and B have one layout.
template <Scalar T>
void solve_panel(TaskTarget at, Tile<T> l, Tile<T> b) {
  at.submit(
      flops_of<T>(b.rows, b.cols, b.cols) / 2, {},
      [](Worker& w, auto lv, auto bv) {
        w.kernels<T>().potrf_panel(stored_triangle(lv.layout, Triangle::lower), lv.storage()[0],
                                   bv.storage()[0]);
      },
      l.read_only(), b);
}

/// What is known of a triangular matrix's diagonal. See dense::Triangular.
enum class Diagonal : std::uint8_t { normal, unit, may_be_subnormal };

/// B = A⁻¹ B, where A is a lower triangular diagonal tile in any Form. A zero on its diagonal is
/// reported to DeviceStatus::pivot.
template <Scalar T>
void trsm(TaskTarget at, Factor<T> a, Diagonal diagonal, Tile<T> b) {
  at.submit(
      flops_of<T>(b.rows, b.rows, b.cols) / 2, {},
      [form = a.form, first = a.tile.first_row, diagonal](Worker& w, auto av, auto bv) {
        const dense::Triangular<T> matrix{
            form.of(av), form.transposed ? Triangle::upper : Triangle::lower,
            diagonal == Diagonal::unit, diagonal == Diagonal::may_be_subnormal};
        if (!matrix.unit_diagonal)
          w.run<T>(ops::CheckDiagonal<T>{av.diagonal(), &w.status().pivot, nullptr, first});
        (matrix.may_be_subnormal ? Blas<T>::trsm : Blas<T>::vendor_trsm)(w, matrix, bv);
      },
      a.tile, b);
}

template <Scalar T>
void conjugate(TaskTarget at, Tile<T> a) {
  at.submit(0, {}, [](Worker& w, auto av) { Blas<T>::copy(w, av, av, {.conjugate = true}); }, a);
}

/// Reports a NaN or Inf to `DeviceStatus::non_finite[array]`, as its row + `height` × its column.
template <class T>
void check_finite(TaskTarget at, Tile<T> a, Part part, Index height, std::size_t array) {
  Numbering numbering{a.first_row + a.first_col * height, 1, height};
  if (a.layout == Layout::row_major) {
    part = transposed(part);
    std::swap(numbering.per_row, numbering.per_col);
  }
  at.submit(
      0, {},
      [=](Worker& w, auto av) {
        w.kernels<std::remove_const_t<T>>().find_non_finite(part, av.storage()[0], numbering,
                                                            w.status().non_finite.at(array));
      },
      a.read_only());
}

}  // namespace lapilli::tasks
