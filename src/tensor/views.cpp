#include "tensor/views.hpp"

#include <fmt/core.h>

#include <array>

#include "lapilli/error.hpp"
#include "runtime/call.hpp"
#include "tensor/host_memory.hpp"

namespace lapilli::tensor {

void require_apart(std::span<const CheckedView> arrays) {
  for (auto a = arrays.begin(); a != arrays.end(); ++a) {
    for (auto b = arrays.begin(); b != a; ++b) {
      if (overlap(a->region, b->region)) {
        throw InvalidArgument(fmt::format("{} shares memory with {}", b->name, a->name));
      }
    }
  }
}

Invocation into(Context& context, std::vector<CheckedView> results,
                std::initializer_list<CheckedView> others) {
  Invocation call{context};
  for (const CheckedView& result : results) call.outputs.push_back(result.tensor);
  results.insert(results.end(), others);
  require_apart(results);
  return call;
}

std::shared_ptr<void> allocate_temporary(Context& context, Dtype dtype, Place place, Bytes bytes) {
  if (place.on_host() || bytes == 0) return allocate_on_host(bytes);
  const Call call(context, dtype, {place}, 0);
  const auto home = std::ranges::find(call.devices(), place, &Device::place);
  if (home == call.devices().end()) return gpu::back_end().allocate_result(place.ordinal, bytes);
  return (*home)->allocate(bytes);
}

template <Scalar T>
void copy_matrix(Context& context, MatrixView<T> to, ConstView<T> from, Part part) {
  if (to.rows == 0 || to.cols == 0) return;
  const std::array places{gpu::locate(to.data), gpu::locate(from.data)};
  Call::wait_for_stream(ContextAccess::state(context), places);
  Staging<T>::copy(
      {MatrixBatch<T>::of(to), ops::Source<T>::of(MatrixBatch<const T>::of(from)), {.part = part}},
      places[0], places[1]);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LAPILLI_COPY(T) template void copy_matrix<T>(Context&, MatrixView<T>, ConstView<T>, Part);
LAPILLI_FOR_EACH_SCALAR(LAPILLI_COPY)

}  // namespace lapilli::tensor
