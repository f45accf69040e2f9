#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace lapilli {

using Index = std::int64_t;

template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> ||
                 std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

enum class Layout : std::uint8_t { col_major, row_major };

enum class Triangle : std::uint8_t { lower, upper };

/// A matrix in host or device memory that someone else owns. `ld` is the distance, in elements,
/// from one column to the next (column-major) or from one row to the next (row-major).
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index ld = 0;
  Layout layout = Layout::col_major;

  [[nodiscard]] constexpr Index row_stride() const { return layout == Layout::col_major ? 1 : ld; }
  [[nodiscard]] constexpr Index col_stride() const { return layout == Layout::col_major ? ld : 1; }

  constexpr T& operator()(Index row, Index col) const {
    return data[row * row_stride() + col * col_stride()];
  }

  /// The `height` by `width` block whose first entry is (row, col).
  [[nodiscard]] constexpr MatrixView block(Index row, Index col, Index height, Index width) const {
    return {data + row * row_stride() + col * col_stride(), height, width, ld, layout};
  }

  /// The same memory, read as the transpose.
  [[nodiscard]] constexpr MatrixView transposed() const {
    return {data, cols, rows, ld,
            layout == Layout::col_major ? Layout::row_major : Layout::col_major};
  }

  /// Adds const, as a pointer conversion does.
  template <std::same_as<const T> Const>
  constexpr operator MatrixView<Const>() const {  // NOLINT(google-explicit-constructor)
    return {data, rows, cols, ld, layout};
  }
};

/// A read-only view that takes its scalar type from the other arguments of a call.
template <class T>
using ConstView = std::type_identity_t<MatrixView<const T>>;

template <class T>
constexpr MatrixView<T> col_major(T* data, Index rows, Index cols, Index ld) {
  return {data, rows, cols, ld, Layout::col_major};
}

template <class T>
constexpr MatrixView<T> col_major(T* data, Index rows, Index cols) {
  return col_major(data, rows, cols, rows);
}

template <class T>
constexpr MatrixView<T> row_major(T* data, Index rows, Index cols, Index ld) {
  return {data, rows, cols, ld, Layout::row_major};
}

template <class T>
constexpr MatrixView<T> row_major(T* data, Index rows, Index cols) {
  return row_major(data, rows, cols, cols);
}

}  // namespace lapilli
