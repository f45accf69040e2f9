// The FFI target that JAX's compiled code calls. It runs on XLA's thread without the GIL, after the
// work on XLA's stream, and writes the results to XLA's buffers.
//
// Its attributes are the `routine`, the context's `devices`, `memory` and `math`, and `options`.
// That is the number of options, and then for each the number of its values and those values.

#include <array>
#include <bit>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bind.hpp"
#include "element.hpp"
#include "lapilli/error.hpp"
#include "runtime/context_state.hpp"
#include "tensor/eigenproblem.hpp"
#include "tensor/primitives.hpp"
#include "xla_abi.hpp"

namespace lapilli::python {
namespace {

template <class Value>
const Value& attribute(const xla::Frame& frame, std::string_view name) {
  const xla::Attributes& all = frame.attributes;
  for (Index i = 0; i < all.count; ++i) {
    if (all.names[i]->view() == name) return *static_cast<const Value*>(all.values[i]);
  }
  throw InvalidArgument("the call lacks the attribute " + std::string(name));
}

class Options {
 public:
  explicit Options(const xla::Doubles& numbers) {
    const double* next = numbers.data;
    lists_.resize(static_cast<std::size_t>(*next++));
    for (std::vector<double>& list : lists_) {
      const auto count = static_cast<Index>(*next++);
      list.assign(next, next + count);
      next += count;
    }
  }

  [[nodiscard]] const std::vector<double>& list(std::size_t i) const { return lists_.at(i); }
  [[nodiscard]] int number(std::size_t i) const { return static_cast<int>(list(i).at(0)); }
  [[nodiscard]] bool flag(std::size_t i) const { return number(i) != 0; }
  [[nodiscard]] Triangle triangle() const { return flag(0) ? Triangle::upper : Triangle::lower; }
  [[nodiscard]] std::optional<double> optional(std::size_t i) const {
    return list(i).empty() ? std::nullopt : std::optional(list(i).front());
  }
  [[nodiscard]] Subset subset(std::size_t i) const {
    if (list(i).empty()) return {};
    return std::pair(static_cast<Index>(list(i).at(0)), static_cast<Index>(list(i).at(1)));
  }

 private:
  std::vector<std::vector<double>> lists_;
};

/// Integers come as pairs of int32 along a last axis, and the view has them as int64.
template <class T>
TensorView<T> view_of_buffer(const xla::Buffer& buffer) {
  const Index rank = buffer.rank - (buffer.type == xla::Type::int32 ? 1 : 0);
  Shape shape(buffer.sizes, buffer.sizes + rank);
  Shape strides = tensor::c_order_strides(shape);
  return {static_cast<const T*>(buffer.data), std::move(shape), std::move(strides)};
}

template <Scalar T>
void run_routine(const xla::Frame& frame, const tensor::Invocation& call) {
  const std::string_view name = attribute<xla::Text>(frame, "routine").view();
  const Options o(attribute<xla::Doubles>(frame, "options"));
  const auto a = view_of_buffer<T>(*frame.arguments.all().front());
  const auto b = view_of_buffer<T>(*frame.arguments.all().back());
  const auto hermitian = [&](bool with_vectors) {
    const auto second = frame.arguments.count > 1 ? std::optional(b) : std::nullopt;
    std::ignore =
        tensor::Eigenproblem<T>{a, second, {o.triangle(), o.subset(1)}, with_vectors}.solve(call);
  };
  const std::map<std::string_view, std::function<void()>> routines{
      {"cholesky", [&] { tensor::cholesky(call, a, o.triangle()); }},
      {"cholesky_solve", [&] { tensor::cholesky_solve(call, a, b, o.triangle()); }},
      {"cholesky_inverse", [&] { tensor::cholesky_inverse(call, a, o.triangle()); }},
      {"solve", [&] { tensor::solve(call, a, b, {.positive = o.flag(0)}); }},
      {"solve_triangular",
       [&] {
         tensor::solve_triangular(call, a, b,
                                  {o.triangle(), static_cast<Transpose>(o.number(1)), o.flag(2)});
       }},
      {"inv", [&] { tensor::inv(call, a, {.positive = o.flag(0)}); }},
      {"det", [&] { tensor::det(call, a); }},
      {"slogdet", [&] { tensor::slogdet(call, a); }},
      {"eigh", [&] { hermitian(true); }},
      {"eigvalsh", [&] { hermitian(false); }},
      {"eig", [&] { tensor::eig(call, a); }},
      {"eigvals", [&] { tensor::eigvals(call, a); }},
      {"svd", [&] { tensor::svd(call, a, {o.flag(0), o.flag(1), o.subset(2)}); }},
      {"svdvals",
       [&] { tensor::svdvals(call, a, {.hermitian = o.flag(0), .subset = o.subset(1)}); }},
      {"qr", [&] { tensor::qr(call, a, static_cast<QrMode>(o.number(0))); }},
      {"lstsq", [&] { tensor::lstsq(call, a, b, {o.optional(0), o.flag(1)}); }},
      {"pinv", [&] { tensor::pinv(call, a, {o.list(0), o.flag(1)}); }},
  };
  routines.at(name)();
}

/// Each of XLA's threads keeps the context of its last call.
Context& context_for(const xla::Frame& frame) {
  using Settings = std::array<std::string, 3>;
  thread_local std::optional<std::pair<Settings, Context>> kept;
  const auto text = [&](std::string_view name) {
    return std::string(attribute<xla::Text>(frame, name).view());
  };
  const Settings wanted{text("devices"), text("memory"), text("math")};
  if (!kept || kept->first != wanted) {
    kept.reset();
    kept.emplace(wanted, Context({wanted[0], wanted[1], wanted[2]}));
  }
  return kept->second;
}

/// XLA's scratch memory, or null if its pool has too little.
lapilli::Buffer lend(const xla::Frame& frame, Bytes bytes) {
  const auto dismiss = [&frame](xla::Error* error) {
    xla::ErrorRelease release{{sizeof release}, error};
    if (error != nullptr) frame.api->release_error(&release);
  };
  // XLA promises an alignment of 16 bytes at most.
  constexpr Bytes kAlignment = 256;
  xla::MemoryRequest request{
      {sizeof request}, frame.invocation, static_cast<std::size_t>(bytes + kAlignment), 16};
  dismiss(frame.api->allocate(&request));
  if (request.data == nullptr) return nullptr;
  const auto padding = -std::bit_cast<std::uintptr_t>(request.data) % kAlignment;
  return {static_cast<std::byte*>(request.data) + padding, [=, &frame](std::byte* /*aligned*/) {
            xla::MemoryRelease release{
                {sizeof release}, frame.invocation, request.size, request.data};
            dismiss(frame.api->release(&release));
          }};
}

void execute(const xla::Frame& frame, void* stream) {
  tensor::Invocation call{context_for(frame)};
  call.context.set_stream(stream);
  ContextAccess::state(call.context).workspace_lender = std::bind_front(lend, std::cref(frame));
  for (const xla::Buffer* result : frame.results.all())
    call.outputs.push_back(view_of_buffer<void>(*result));
  switch (frame.arguments.all().front()->type) {
    case xla::Type::float32:
      return run_routine<float>(frame, call);
    case xla::Type::float64:
      return run_routine<double>(frame, call);
    case xla::Type::complex64:
      return run_routine<Complex64>(frame, call);
    case xla::Type::complex128:
      return run_routine<Complex128>(frame, call);
    default:
      throw InvalidArgument("the arrays are not of a floating type");
  }
}

template <bool kOnGpu>
xla::Error* handler(xla::Frame* frame) noexcept {
  if (xla::Extension* asked = frame->header.extension;
      asked != nullptr && asked->type == xla::Extension::kMetadata) {
    asked->metadata->version = {{sizeof(xla::Version)}, 0, 1};
    asked->metadata->traits = 0;
    return nullptr;
  }
  xla::StreamRequest request{{sizeof request}, frame->invocation};
  if (xla::Error* error = kOnGpu ? frame->api->get_stream(&request) : nullptr) return error;
  const auto fail = [&](const std::exception& cause, int code) {
    xla::ErrorRequest error{{sizeof error}, cause.what(), code};
    return frame->api->create_error(&error);
  };
  try {
    execute(*frame, request.stream);
    return nullptr;
  } catch (const OutOfMemory& cause) {
    return fail(cause, xla::ErrorRequest::kResourceExhausted);
  } catch (const DeviceError& cause) {
    return fail(cause, xla::ErrorRequest::kInternal);
  } catch (const std::exception& cause) {
    return fail(cause, xla::ErrorRequest::kInvalidArgument);
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_handler", [](bool on_gpu) -> nb::object {
    return nb::capsule(reinterpret_cast<void*>(on_gpu ? &handler<true> : &handler<false>));
  });
}

}  // namespace lapilli::python
