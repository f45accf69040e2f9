#pragma once

// Reads and writes H-matrices as .lph files. All these functions throw FileError.

#include "hmatrix/hierarchy.hpp"
#include "io/error.hpp"

namespace lapilli::io {

Dtype dtype_of_lph(const Path& path);

/// Whether the path names a regular file that starts as such a file does, or ends in .lph.
bool is_lph(const Path& path);

struct SavedMatrix {
  blocks::Outline outline;
  double tolerance;
  BlockCensus census;
  Bytes entry_bytes;
  Index version;
};

/// Describes a file, after checking all its checksums. It holds one slab in memory at a time.
SavedMatrix inspect_lph(const Path& path);

// save_lph() and load_lph() must run inside a collective call.

/// Rank 0 writes the whole file.
void save_lph(const hmatrix::Hierarchy& matrix, const Call& call, Collective& ranks,
              const Path& path);
/// Each rank reads its own part of the file.
hmatrix::Hierarchy load_lph(Context& context, Collective& ranks, const Path& path, Dtype dtype);

}  // namespace lapilli::io
