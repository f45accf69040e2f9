#pragma once

#include <concepts>

#include "lapilli/view.hpp"

namespace lapilli {

/// Matrices of one shape and layout, `stride` entries apart. A vector is a matrix of one column.
template <class T>
struct MatrixBatch {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index ld = 0;
  Layout layout = Layout::col_major;
  Index count = 0;
  Index stride = 0;

  static constexpr MatrixBatch of(MatrixView<T> first, Index count = 1, Index stride = 0) {
    return {first.data, first.rows, first.cols, first.ld, first.layout, count, stride};
  }

  [[nodiscard]] constexpr bool empty() const { return rows == 0 || cols == 0 || count == 0; }
  [[nodiscard]] constexpr Index entries() const { return rows * cols * count; }

  constexpr MatrixView<T> operator[](Index member) const {
    return {data + member * stride, rows, cols, ld, layout};
  }

  constexpr T& operator()(Index member, Index row, Index col = 0) const {
    return (*this)[member](row, col);
  }

  [[nodiscard]] constexpr MatrixBatch block(Index row, Index col, Index height, Index width) const {
    return of((*this)[0].block(row, col, height, width), count, stride);
  }
  [[nodiscard]] constexpr MatrixBatch take_rows(Index first, Index height) const {
    return block(first, 0, height, cols);
  }
  [[nodiscard]] constexpr MatrixBatch take_cols(Index first, Index width) const {
    return block(0, first, rows, width);
  }
  [[nodiscard]] constexpr MatrixBatch members(Index first, Index how_many) const {
    return of((*this)[first], how_many, stride);
  }
  [[nodiscard]] constexpr MatrixBatch transposed() const {
    return of((*this)[0].transposed(), count, stride);
  }
  [[nodiscard]] constexpr MatrixBatch diagonal() const {
    return {data, rows < cols ? rows : cols, 1, ld + 1, Layout::row_major, count, stride};
  }
  /// Broadcasts a batch of one matrix to `times` members. Any other batch is returned as it is.
  [[nodiscard]] constexpr MatrixBatch repeated(Index times) const {
    return count == 1 ? of((*this)[0], times, 0) : *this;
  }
  /// The memory as BLAS sees it: a row-major matrix is its column-major transpose.
  [[nodiscard]] constexpr MatrixBatch storage() const {
    return layout == Layout::col_major ? *this : transposed();
  }

  [[nodiscard]] constexpr MatrixBatch<const T> read_only() const {
    return {data, rows, cols, ld, layout, count, stride};
  }

  template <std::same_as<const T> Const>
  constexpr operator MatrixBatch<Const>() const {  // NOLINT(google-explicit-constructor)
    return read_only();
  }
};

/// A read-only batch that takes its type from the other arguments of a call.
template <class T>
using ConstMatrixBatch = std::type_identity_t<MatrixBatch<const T>>;

}  // namespace lapilli
