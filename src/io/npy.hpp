#pragma once

#include "io/matrix_reader.hpp"

namespace lapilli::io {

/// Where the entries start in the files that write_npy() makes.
inline constexpr Bytes kNpyDataOffset = 128;

std::unique_ptr<MatrixReader> open_npy(const Path& path);

/// Writes only the header if the matrix already lives in the output file.
void write_npy(const File& file, const Matrix& matrix, const ProgressCallback& progress);

}  // namespace lapilli::io
