#include "call.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "bind.hpp"
#include "dlpack.hpp"
#include "runtime/context_state.hpp"

namespace lapilli::python {
namespace {

/// The deleter of memory that a Python array owns, by which a result is traced back to that array.
struct BorrowedFrom {
  nb::handle array;
  void operator()(void* /*memory*/) const noexcept {}
};

nb::object tuple_of(const Shape& shape) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(shape)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t axis = 0; axis < std::ssize(shape); ++axis) {
    PyTuple_SetItem(tuple.ptr(), axis, nb::int_(shape[axis]).release().ptr());
  }
  return tuple;
}

/// The operands, if all the arrays are exactly of `type` and can be used as they are.
std::optional<std::vector<Operand>> plain_operands(const nb::tuple& arrays, nb::handle type) {
  std::vector<Operand> operands;
  operands.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    if (!array.type().is(type)) return {};
    std::optional<Operand> operand = buffer_operand(array);
    if (!operand || operand->element->type == ElementType::int64) return {};
    operands.push_back(std::move(*operand));
    if (operands.back().element != operands.front().element) return {};
  }
  return operands;
}

}  // namespace

Call::Call(nb::object session, std::vector<Operand> operands, bool overwrite, nb::object allocate,
           std::uintptr_t stream)
    : session_(std::move(session)),
      operands_(std::move(operands)),
      overwrite_(overwrite),
      allocate_(std::move(allocate)),
      stream_(stream) {
  for (const Operand& operand : operands_) {
    if (!gpu_) gpu_ = operand.gpu;
  }
}

void Call::report_progress(Context& context, nb::handle function) {
  if (function.is_none()) return;
  context.set_progress([this, function](double share) {
    in_python([&] {
      function(share);
      // A built-in function runs no bytecode, and so no signal handler.
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  });
}

nb::object Call::to_python(std::optional<Index> number) { return nb::cast(number); }

nb::object Call::to_python(const std::vector<double>& numbers) { return nb::cast(numbers); }

nb::object Call::array_of(const std::shared_ptr<void>& memory, const Element& element,
                          const Shape& shape, const Shape& strides) const {
  if (const auto* borrowed = std::get_deleter<BorrowedFrom>(memory)) {
    return nb::borrow(borrowed->array);
  }
  if (!memory && shape.empty()) return nb::none();  // a result that was not asked for
  if (memory && memory.get() == operands_.front().data) return operands_.front().owner;
  // Consumers differ in what they make of an empty array on a card.
  if (std::ranges::count(shape, 0) > 0)
    return nb::cast(OwnedResult{nullptr, &element, shape, strides, {}});
  return nb::cast(OwnedResult{memory, &element, shape, strides, gpu_});
}

void Call::configure(Context& context, GilRelease& release) {
  release_ = &release;
  context.set_stream(std::bit_cast<void*>(stream_));
  context.set_progress([this, &release](double /*share*/) { check_signals(release); });
  Lender& lender = ContextAccess::state(context).workspace_lender;
  lender = nullptr;
  if (gpu_ && !allocate_.is_none())
    lender = [this, &release](Bytes bytes) { return lend(bytes, release); };
  if (allocate_.is_none()) return context.set_allocator({});
  context.set_allocator(
      [this, &release](const ResultRequest& request) { return allocate(request, release); });
}

std::shared_ptr<void> Call::allocate(const ResultRequest& request, GilRelease& release) {
  const GilRelease::Pause with_gil(release);
  nb::object array = allocate_(tuple_of(request.shape), element_of(request.type).name);
  void* address = nullptr;
  if (nb::isinstance<nb::tuple>(array)) {
    const auto pair = nb::borrow<nb::tuple>(array);
    address = std::bit_cast<void*>(nb::cast<std::uintptr_t>(pair[1]));
    array = pair[0];
  } else {
    address = buffer_address(array);
  }
  return {address, BorrowedFrom{allocated_.emplace_back(std::move(array))}};
}

Buffer Call::lend(Bytes bytes, GilRelease& release) const {
  const GilRelease::Pause with_gil(release);
  try {
    nb::object pair = allocate_(nb::make_tuple(ceil_div(bytes, size_of<double>)), "float64");
    auto* const address = std::bit_cast<std::byte*>(nb::cast<std::uintptr_t>(pair[1]));
    return {address, [owner = pair.release(), &release](std::byte* /*memory*/) {
              const GilRelease::Pause for_freeing(release);
              owner.dec_ref();
            }};
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_MemoryError)) throw;
    return nullptr;
  }
}

void Call::check_signals(GilRelease& release) {
  // Getting the GIL from a busy thread takes milliseconds, which a short call must not pay.
  constexpr std::chrono::milliseconds kInterval{100};
  const auto now = std::chrono::steady_clock::now();
  if (!signals_checked_) signals_checked_ = now;
  if (now - *signals_checked_ < kInterval) return;
  signals_checked_ = now;
  const GilRelease::Pause with_gil(release);
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_call(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def(nb::init<nb::object, std::vector<Operand>, bool, nb::object, std::uintptr_t>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());

  // These two references are never dropped, so they are safe while the interpreter exits.
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::handle ndarray = nb::object(numpy.attr("ndarray")).release();
  const nb::handle empty = nb::object(numpy.attr("empty")).release();
  module.def("numpy_call", [=](nb::handle session, const nb::tuple& arrays, bool overwrite) {
    std::optional<Call> call;
    if (auto operands = plain_operands(arrays, ndarray)) {
      call.emplace(nb::borrow(session), std::move(*operands), overwrite, nb::borrow(empty), 0);
    }
    return call;
  });
}

}  // namespace lapilli::python
