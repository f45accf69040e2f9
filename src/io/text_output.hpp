#pragma once

#include <string>

#include "io/gzip_stream.hpp"
#include "lapilli/context.hpp"

namespace lapilli::io {

/// Writes `heading`, and then what `append(text, line, k)` adds for entry k of each line in turn.
/// A line is a row or a column, as the format has it.
template <class Append>
void write_text(const File& file, bool compress, std::string heading, Index lines, Index length,
                const ProgressCallback& progress, const Append& append) {
  GzipStream stream = GzipStream::to_write(file, compress);
  std::string text = std::move(heading);
  for (Index line = 0; line < lines && length > 0; ++line) {
    for (Index k = 0; k < length; ++k) {
      append(text, line, k);
      if (std::ssize(text) < kMiB) continue;
      stream.write(text);
      text.clear();
      if (progress) progress(static_cast<double>(line) / static_cast<double>(lines));
    }
  }
  stream.write(text);
  stream.finish();
}

}  // namespace lapilli::io
