#pragma once

#include "options.hpp"

namespace lapilli::cli {

/// Whether a routine needs its matrix on one device, can distribute it over all of them, or streams
/// it through them.
enum class MatrixPlacement : std::uint8_t { one_device, all_devices, streamed };

/// The placement in `svd` of a matrix whose `length` rows are `width` wide.
MatrixPlacement placement_of_rows(Index length, Index width);

/// The least memory that a routine needs.
struct MemoryNeeds {
  io::MatrixInfo matrix;
  MatrixPlacement spread = MatrixPlacement::one_device;
  /// Host memory for the inputs that cannot be mapped, and for the results.
  Bytes inputs = 0;
  Bytes results = 0;
};

/// Throws OutOfMemory for work that cannot fit, so that no time goes into reading its input. The
/// library may still refuse work that passes, since only it knows its workspace.
void require_memory(const Options& options, const MemoryNeeds& needs);

}  // namespace lapilli::cli
