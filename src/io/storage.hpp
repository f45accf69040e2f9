#pragma once

#include <optional>

#include "io/matrix.hpp"
#include "io/matrix_output.hpp"

namespace lapilli::io {

/// The RAM available now, less a margin for the library's buffers, a GPU driver and the file cache.
Bytes ram_to_spare();

/// Allocates matrices: in RAM if they fit, and otherwise on the output's disk.
struct Storage {
  /// If given, every matrix goes in a file in this directory, whatever its size.
  Path scratch{};
  const MatrixOutput* output = nullptr;
  /// The largest matrix that goes in RAM. By default ram_to_spare().
  std::optional<Bytes> ram_limit{};

  /// A matrix of zeros. Throws OutOfMemory if it fits nowhere, and FileError for a full disk.
  [[nodiscard]] Matrix allocate(const MatrixInfo& info) const;

  /// Like allocate(), for the matrix planned for `output`, which may be mapped from that file.
  [[nodiscard]] Matrix allocate_result(const MatrixInfo& info) const;

  /// Like allocate(), for the library's working copy of a matrix.
  [[nodiscard]] Matrix allocate_workspace(Bytes bytes) const;
};

}  // namespace lapilli::io
