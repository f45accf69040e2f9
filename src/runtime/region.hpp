#pragma once

#include <cstddef>

#include "core/part.hpp"
#include "core/scalar.hpp"
#include "core/sizes.hpp"
#include "lapilli/view.hpp"
#include "runtime/place.hpp"

namespace lapilli {

/// A column-major block without its scalar type, for copies.
struct Region {
  std::byte* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  /// The bytes from one column to the next.
  Bytes pitch = 0;
  Bytes element = 0;
  Place place;

  [[nodiscard]] Bytes column_bytes() const { return rows * element; }
  [[nodiscard]] Bytes bytes() const { return column_bytes() * cols; }
  [[nodiscard]] std::byte* at(Index row, Index col) const {
    return data + row * element + col * pitch;
  }
  [[nodiscard]] Region block(Index row, Index col, Index height, Index width) const {
    return {at(row, col), height, width, pitch, element, place};
  }
};

/// Whether two regions have a byte in common. Interleaved blocks of one array may have none.
bool overlap(const Region& a, const Region& b);

template <class T>
Region region_of(MatrixView<T> a, Place place) {
  const MatrixView<T> stored = storage_of(a);
  // Regions serve as sources and as destinations; only the latter are written.
  auto* data = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(stored.data));
  return {data, stored.rows, stored.cols, stored.ld * size_of<T>, size_of<T>, place};
}

}  // namespace lapilli
