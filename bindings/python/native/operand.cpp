#include "operand.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "bind.hpp"
#include "lapilli/error.hpp"

namespace lapilli::python {
namespace {

/// In bytes. No address space is larger.
constexpr double kLargestSpan = 0x1p57;

class Buffer {
 public:
  Buffer(nb::handle array, int flags)
      : acquired_(PyObject_GetBuffer(array.ptr(), &view_, flags) == 0) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (acquired_) PyBuffer_Release(&view_);
  }

  explicit operator bool() const { return acquired_; }
  const Py_buffer* operator->() const { return &view_; }

 private:
  Py_buffer view_{};
  bool acquired_;
};

const Element* element_with_format(std::string_view format, Index bytes) {
  constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
  if (format.starts_with('=') || format.starts_with(kNativeOrder)) format.remove_prefix(1);
  if (format == "q") format = "l";
  return find_element([&](const Element& e) { return e.format == format && e.bytes == bytes; });
}

std::optional<Operand> address_operand(nb::object owner, std::string_view dtype,
                                       std::uintptr_t address, Shape shape, Shape strides,
                                       std::optional<int> gpu, bool byte_strides) {
  return validated({.owner = std::move(owner),
                    .element = element_named(dtype),
                    .data = std::bit_cast<void*>(address),
                    .shape = std::move(shape),
                    .strides = std::move(strides),
                    .gpu = gpu,
                    .writable = true},
                   byte_strides ? StrideUnit::bytes : StrideUnit::entries);
}

/// Whether it nests only lists of Python's own numbers, and so holds no array with a derivative.
bool is_list_of_numbers(nb::handle value, int depth) {
  if (!PyList_CheckExact(value.ptr()) || depth == 0) return false;
  const nb::list items = nb::borrow<nb::list>(value);
  return std::all_of(items.begin(), items.end(), [=](nb::handle item) {
    return PyFloat_CheckExact(item.ptr()) || PyLong_CheckExact(item.ptr()) ||
           PyComplex_CheckExact(item.ptr()) || is_list_of_numbers(item, depth - 1);
  });
}

}  // namespace

std::optional<Operand> validated(Operand operand, StrideUnit unit) {
  if (operand.element == nullptr) return {};
  if (std::ranges::count(operand.shape, 0) > 0) {
    // Libraries differ in where they point an empty array, so none is taken at its word.
    return Operand{
        .owner = std::move(operand.owner), .element = operand.element, .shape = operand.shape};
  }
  if (operand.data == nullptr) throw nb::type_error("the array has no memory of its own");

  const Index bytes = operand.element->bytes;
  if (std::bit_cast<std::uintptr_t>(operand.data) % bytes != 0) return {};
  double span = 0;
  for (std::size_t axis = 0; axis < operand.strides.size(); ++axis) {
    Index& stride = operand.strides[axis];
    const Index steps = operand.shape.at(axis) - 1;
    if (unit == StrideUnit::bytes) {
      if (steps > 0 && stride % bytes != 0) return {};
      stride /= bytes;
    }
    span += std::abs(static_cast<double>(stride)) * static_cast<double>(steps);
  }
  // Some producers divide a negative stride by the entry's size as if it were unsigned.
  if (span * static_cast<double>(bytes) > kLargestSpan) {
    throw InvalidArgument("the array's strides reach beyond any memory: pass a contiguous copy");
  }
  return operand;
}

std::optional<Operand> buffer_operand(nb::handle array) {
  const Buffer buffer(array, PyBUF_RECORDS_RO);
  if (!buffer) {
    PyErr_Clear();  // a type that the protocol cannot spell, such as a date
    return {};
  }
  return validated({.owner = nb::borrow(array),
                    .element = element_with_format(buffer->format, buffer->itemsize),
                    .data = buffer->buf,
                    .shape = Shape(buffer->shape, buffer->shape + buffer->ndim),
                    .strides = Shape(buffer->strides, buffer->strides + buffer->ndim),
                    .writable = buffer->readonly == 0},
                   StrideUnit::bytes);
}

void* buffer_address(nb::handle array) {
  const Buffer buffer(array, PyBUF_WRITABLE);
  if (!buffer) throw nb::python_error();
  return buffer->buf;
}

void bind_operand(nb::module_& module) {
  nb::class_<Operand>(module, "Operand").def_ro("shape", &Operand::shape);
  module.def("buffer_operand", &buffer_operand);
  module.def("address_operand", &address_operand, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none(), nb::arg("byte_strides"));
  // A list can contain itself, so the depth has a limit.
  module.def(
      "is_list_of_numbers", [](nb::handle value) { return is_list_of_numbers(value, 8); },
      nb::arg().none());
}

}  // namespace lapilli::python
