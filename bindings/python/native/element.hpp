#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "lapilli/tensor.hpp"

namespace lapilli::python {

namespace nb = nanobind;

/// An ElementType as each protocol spells it.
struct Element {
  ElementType type;
  Index bytes;
  /// NumPy's name, which PyTorch, CuPy and JAX share.
  const char* name;
  /// The buffer protocol's.
  std::string_view format;
  nb::dlpack::dtype_code code;

  [[nodiscard]] constexpr nb::dlpack::dtype dlpack() const {
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytes), 1};
  }
};

/// In the order of ElementType.
inline constexpr std::array<Element, 5> kElements{{
    {ElementType::float32, 4, "float32", "f", nb::dlpack::dtype_code::Float},
    {ElementType::float64, 8, "float64", "d", nb::dlpack::dtype_code::Float},
    {ElementType::complex64, 8, "complex64", "Zf", nb::dlpack::dtype_code::Complex},
    {ElementType::complex128, 16, "complex128", "Zd", nb::dlpack::dtype_code::Complex},
    {ElementType::int64, 8, "int64", "l", nb::dlpack::dtype_code::Int},
}};

constexpr const Element& element_of(ElementType type) {
  return kElements.at(static_cast<std::size_t>(type));
}

template <class T>
constexpr const Element& element_of() {
  if (std::same_as<T, float>) return element_of(ElementType::float32);
  if (std::same_as<T, double>) return element_of(ElementType::float64);
  if (std::same_as<T, std::complex<float>>) return element_of(ElementType::complex64);
  if (std::same_as<T, std::complex<double>>) return element_of(ElementType::complex128);
  return element_of(ElementType::int64);
}

/// Calls `f` with a zero of that type. Integers count as float64.
template <class F>
auto with_type(ElementType type, const F& f) {
  if (type == ElementType::float32) return f(float{});
  if (type == ElementType::complex64) return f(std::complex<float>{});
  if (type == ElementType::complex128) return f(std::complex<double>{});
  return f(double{});
}

/// Null if none matches.
template <class Predicate>
const Element* find_element(Predicate matches) {
  for (const Element& element : kElements) {
    if (matches(element)) return &element;
  }
  return nullptr;
}

/// Null for a name that no element has.
inline const Element* element_named(std::string_view name) {
  return find_element([&](const Element& e) { return e.name == name; });
}

}  // namespace lapilli::python
