#include "dense.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/context_state.hpp"

namespace lapilli::cli {
namespace {

/// The Dtype whose storage holds a result of this type. Integers take as many bytes as float64.
Dtype dtype_to_hold(ElementType type) {
  switch (type) {
    case ElementType::float32:
      return Dtype::float32;
    case ElementType::complex64:
      return Dtype::complex64;
    case ElementType::complex128:
      return Dtype::complex128;
    default:
      return Dtype::float64;
  }
}

std::shared_ptr<void> allocate_in(const io::Storage& storage, const ResultRequest& request) {
  // Even an empty result needs an address.
  io::MatrixInfo info{1, 1, dtype_to_hold(request.type)};
  if (request.bytes > 0 && !request.shape.empty()) {
    const Index count = request.bytes / info.bytes();
    info.rows = request.shape.front();
    info.cols = count / info.rows;
  }
  const auto matrix = std::make_shared<io::Matrix>(storage.allocate(info));
  return {matrix, matrix->data()};
}

/// A saturating sum, which stops short of overflow at more bytes than any machine has.
Bytes add_bytes(Bytes total, Bytes more) {
  constexpr Bytes kMost = Bytes{1} << 61;
  return std::min(std::min(total, kMost) + more, kMost);
}

}  // namespace

io::MatrixInfo values_info(Index count, Dtype dtype, bool real) {
  if (real) dtype = with_scalar(dtype, []<class T>(T) { return dtype_of<Real<T>>; });
  return {.rows = count, .cols = 1, .dtype = dtype, .vector = true};
}

Bytes bytes_to_read(const io::MatrixReader& reader, Dtype dtype) {
  io::MatrixInfo info = reader.info();
  if (info.dtype == dtype && reader.mapped()) return 0;
  info.dtype = dtype;
  return info.bytes();
}

io::Matrix start_dense(Job& job, io::MatrixReader& a, Dtype dtype,
                       const std::vector<Planned>& results, Bytes other_inputs,
                       MatrixPlacement spread) {
  MemoryNeeds needs{.matrix = a.info(),
                    .spread = spread,
                    .inputs = add_bytes(other_inputs, bytes_to_read(a, dtype))};
  needs.matrix.dtype = dtype;
  for (const Planned& result : results) {
    if (!result.info.addressable()) {
      throw OutOfMemory(
          fmt::format("a {} result is too large for any machine", result.info.describe()), 0, 0);
    }
    needs.results = add_bytes(needs.results, result.info.bytes());
  }
  require_memory(job.options, needs);

  for (const Planned& result : results) {
    if (!result.path.empty()) job.outputs.add(result.path, result.info);
  }
  job.context.set_allocator(
      [&job](const ResultRequest& request) { return allocate_in(job.storage, request); });
  ContextState& state = ContextAccess::state(job.context);
  state.host_copy_is_paged = !job.storage.scratch.empty();
  state.allocate_on_host = [&job](Bytes bytes) {
    const io::Matrix copy = job.storage.allocate_workspace(bytes);
    return Buffer(copy.data(), [copy](std::byte* /*data*/) {});
  };
  io::Matrix matrix = job.read_only(a, dtype);
  job.progress.start("checking the matrix");
  return matrix;
}

LinearMap as_map(const io::Matrix& matrix, std::optional<Triangle> triangle) {
  return with_scalar(matrix.info().dtype,
                     [&]<class T>(T) { return LinearMap(matrix.view<const T>(), triangle); });
}

Values as_values(const io::Matrix& list) {
  return with_scalar(list.info().dtype, [&]<class T>(T) {
    const T* const first = list.view<const T>().data;
    return Values(first, first + list.info().rows);
  });
}

}  // namespace lapilli::cli
