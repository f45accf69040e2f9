#pragma once

#include <cstdint>

#include "io/error.hpp"

namespace lapilli::io {

enum class Format : std::uint8_t { npy, matrix_market, matrix_market_gzip };

/// The format that a file's name stands for. Throws FileError for any other name.
Format format_of(const Path& path);

}  // namespace lapilli::io
