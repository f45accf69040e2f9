// Both ends of DLPack. nanobind's ndarray would copy and convert on its own terms, takes the GIL to
// free a result, and treats version 1.0 differently from one release to the next.

#include "dlpack.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include <bit>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>

#include "bind.hpp"
#include "gil.hpp"
#include "operand.hpp"
#include "runtime/gpu.hpp"
#include "tensor/argument.hpp"

namespace lapilli::python {
namespace {

using nb::dlpack::dltensor;
using nb::dlpack::dtype_code;

/// DLManagedTensor
struct Legacy {
  static constexpr const char* kName = "dltensor";

  dltensor tensor;
  void* manager = nullptr;
  void (*deleter)(Legacy*) = nullptr;
};

/// DLManagedTensorVersioned
struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";

  std::uint32_t major_version = 1;
  std::uint32_t minor_version = 0;
  void* manager = nullptr;
  void (*deleter)(Versioned*) = nullptr;
  std::uint64_t flags = 0;
  dltensor tensor;
};

/// Null if the capsule holds something else, or has been consumed.
template <class Managed>
Managed* contents(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
}

/// The capsule is not consumed, so the tensor lives as long as it does.
const dltensor& look_inside(nb::handle capsule) {
  if (const auto* legacy = contents<Legacy>(capsule.ptr())) return legacy->tensor;
  const auto* versioned = contents<Versioned>(capsule.ptr());
  if (versioned == nullptr || versioned->major_version != 1) {
    throw nb::type_error("the array's __dlpack__ did not return a DLPack 0.x or 1.x capsule");
  }
  return versioned->tensor;
}

std::string dlpack_dtype(nb::handle capsule) {
  const nb::dlpack::dtype dtype = look_inside(capsule).dtype;
  const std::string bits = std::to_string(dtype.bits);
  if (dtype.lanes != 1) return "vector";
  switch (static_cast<dtype_code>(dtype.code)) {
    case dtype_code::Bool:
      return "bool";
    case dtype_code::Int:
      return "int" + bits;
    case dtype_code::UInt:
      return "uint" + bits;
    case dtype_code::Float:
      return "float" + bits;
    case dtype_code::Bfloat:
      return "bfloat" + bits;
    case dtype_code::Complex:
      return "complex" + bits;
    default:
      return "DLPack type " + std::to_string(dtype.code);
  }
}

/// Never writable: JAX does not mark its arrays as read-only, and no producer could be told of a
/// change.
std::optional<Operand> dlpack_operand(nb::handle capsule, std::optional<int> gpu) {
  const dltensor& tensor = look_inside(capsule);
  return validated(
      {.owner = nb::borrow(capsule),
       .element = find_element([&](const Element& e) { return e.dlpack() == tensor.dtype; }),
       .data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
       .shape = Shape(tensor.shape, tensor.shape + tensor.ndim),
       .strides = tensor.strides ? Shape(tensor.strides, tensor.strides + tensor.ndim) : Shape{},
       .gpu = gpu},
      StrideUnit::entries);
}

std::pair<int, int> device_of(const OwnedResult& result) {
  return {result.gpu ? nb::device::cuda::value : nb::device::cpu::value, result.gpu.value_or(0)};
}

/// It holds nothing of Python's, so the consumer may free it on any thread.
template <class Managed>
struct Exported {
  explicit Exported(OwnedResult source) : result(std::move(source)) {
    const auto [device_type, device_id] = device_of(result);
    managed.tensor = {.data = result.memory.get(),
                      .device = {device_type, device_id},
                      .ndim = static_cast<std::int32_t>(result.shape.size()),
                      .dtype = result.element->dlpack(),
                      .shape = result.shape.data(),
                      .strides = result.strides.data()};
    managed.manager = this;
    managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager); };
  }

  OwnedResult result;
  Managed managed;
};

template <class Managed>
nb::object make_capsule(const OwnedResult& result) {
  auto exported = std::make_unique<Exported<Managed>>(result);
  PyObject* const capsule = PyCapsule_New(&exported->managed, Managed::kName, [](PyObject* self) {
    if (auto* const unconsumed = contents<Managed>(self)) unconsumed->deleter(unconsumed);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = exported.release();
  return nb::steal(capsule);
}

/// The result is complete, so the consumer's stream has nothing to wait for.
nb::any export_result(const OwnedResult& result, nb::handle /*stream*/,
                      std::optional<std::pair<int, int>> max_version,
                      std::optional<std::pair<int, int>> device, std::optional<bool> copy) {
  if (copy.value_or(false) || device.value_or(device_of(result)) != device_of(result)) {
    throw nb::buffer_error("a result is exported where it lies, without a copy");
  }
  return nb::borrow<nb::any>(max_version && max_version->first >= 1
                                 ? make_capsule<Versioned>(result)
                                 : make_capsule<Legacy>(result));
}

/// A DLPack producer for a GPU's array in C order, once the stream has written it.
OwnedResult borrow_array(std::uintptr_t address, std::string_view dtype, const Shape& shape,
                         std::uintptr_t stream) {
  void* const data = std::bit_cast<void*>(address);
  const Place place = gpu::locate(data);
  without_gil([&] { gpu::synchronize_stream(std::bit_cast<void*>(stream), place); });
  return {{std::shared_ptr<void>(), data},
          element_named(dtype),
          shape,
          tensor::c_order_strides(shape),
          place.ordinal};
}

/// Copies a result that is in C order, and on a GPU, to memory on the same one.
void copy_to(const OwnedResult& result, std::uintptr_t address, Bytes size) {
  const Index entries =
      std::reduce(result.shape.begin(), result.shape.end(), Index{1}, std::multiplies());
  if (entries * result.element->bytes != size)
    throw std::logic_error("a result does not have the size of its destination");
  if (!result.gpu) return;  // it is empty
  const auto region = [&](void* data) {
    const Bytes element = result.element->bytes;
    return Region{static_cast<std::byte*>(data),  entries, 1, entries * element, element,
                  {Place::Kind::gpu, *result.gpu}};
  };
  without_gil([&] {
    gpu::back_end().copy_blocking(region(std::bit_cast<void*>(address)),
                                  region(result.memory.get()));
  });
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("dlpack_dtype", &dlpack_dtype);
  module.def("dlpack_operand", &dlpack_operand, nb::arg(), nb::arg().none());
  module.def("synchronize_default_stream", [](int ordinal) {
    without_gil([ordinal] { gpu::synchronize_stream(nullptr, {Place::Kind::gpu, ordinal}); });
  });
  module.def("borrow_array", &borrow_array);
  nb::class_<OwnedResult>(module, "OwnedResult")
      .def_ro("gpu", &OwnedResult::gpu)
      .def("copy_to", &copy_to)
      .def("__dlpack_device__", &device_of)
      .def("__dlpack__", &export_result, nb::kw_only(), nb::arg("stream") = nb::none(),
           nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(),
           nb::arg("copy") = nb::none());
}

}  // namespace lapilli::python
