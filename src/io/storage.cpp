#include "io/storage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/host.hpp"

namespace lapilli::io {
namespace {

Matrix in_scratch_file(const Path& directory, const MatrixInfo& info) {
  const TemporaryFile scratch(directory, "scratch space in " + directory.string(), 0600);
  // The mapping alone keeps the file alive.
  return {info, Mapping::writable(scratch.file(), info.bytes()), 0, Matrix::Home::scratch_file};
}

enum class Use : std::uint8_t { input, result, workspace };

Matrix place(const Storage& storage, const MatrixInfo& info, Use use) {
  if (!storage.scratch.empty()) return in_scratch_file(storage.scratch, info);

  const Bytes limit = storage.ram_limit ? *storage.ram_limit : ram_to_spare();
  if (info.bytes() <= limit) {
    if (auto ram = Mapping::anonymous(info.bytes())) {
      return {info, *std::move(ram), 0, Matrix::Home::memory};
    }
  }
  if (storage.output != nullptr) {
    if (auto inside = use == Use::result ? storage.output->map() : std::nullopt)
      return *std::move(inside);
    return in_scratch_file(storage.output->directory(), info);
  }
  throw OutOfMemory(
      fmt::format(
          "{} needs {}, and {}: give --scratch DIR to work in a file there",
          use == Use::workspace ? "the working copy" : "a dense " + info.describe() + " matrix",
          format_bytes(info.bytes()),
          info.bytes() > limit ? fmt::format("only {} of RAM is to spare", format_bytes(limit))
                               : "the system refuses that much memory"),
      info.bytes(), limit);
}

}  // namespace

Bytes ram_to_spare() {
  const Bytes available = host_memory().available;
  return available - std::min(available / 4, 2 * kGiB);
}

Matrix Storage::allocate(const MatrixInfo& info) const { return place(*this, info, Use::input); }

Matrix Storage::allocate_result(const MatrixInfo& info) const {
  return place(*this, info, Use::result);
}

Matrix Storage::allocate_workspace(Bytes bytes) const {
  return place(*this, {ceil_div(bytes, size_of<double>), 1, Dtype::float64}, Use::workspace);
}

}  // namespace lapilli::io
