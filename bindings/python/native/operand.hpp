#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "element.hpp"
#include "lapilli/error.hpp"

namespace lapilli::python {

/// An array of the caller's, in the terms of a TensorView.
struct Operand {
  /// Keeps the memory alive.
  nb::object owner;
  const Element* element = nullptr;
  /// Null if there are no entries.
  void* data = nullptr;
  Shape shape{};
  Shape strides{};
  /// Empty for the host, and if there are no entries.
  std::optional<int> gpu{};
  bool writable = false;
};

template <class T>
TensorView<T> view_of(const Operand& operand) {
  if (operand.element->type != element_of<T>().type)
    throw InvalidArgument("the arrays differ in type");
  return {static_cast<const T*>(operand.data), operand.shape, operand.strides};
}

enum class StrideUnit : std::uint8_t { entries, bytes };

/// Checks what an array's library reported, and counts its strides in entries. Returns nothing if
/// only a copy can be read: the element is foreign, or the entries are not aligned.
std::optional<Operand> validated(Operand operand, StrideUnit unit);

/// Through the buffer protocol.
std::optional<Operand> buffer_operand(nb::handle array);

/// The first byte of a writable array in C order that has the buffer protocol.
void* buffer_address(nb::handle array);

}  // namespace lapilli::python
