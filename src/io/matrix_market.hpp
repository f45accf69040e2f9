#pragma once

#include "io/matrix_reader.hpp"

namespace lapilli::io {

std::unique_ptr<MatrixReader> open_matrix_market(const Path& path);

/// Writes the `array general` form, with the fewest digits that read back as the same double.
void write_matrix_market(const File& file, const Matrix& matrix, bool compress,
                         const ProgressCallback& progress);

}  // namespace lapilli::io
