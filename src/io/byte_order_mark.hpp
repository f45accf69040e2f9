#pragma once

#include <string_view>

#include "io/error.hpp"

namespace lapilli::io {

/// The length of the UTF-8 byte-order mark that a file's text starts with, or 0. Throws FileError
/// for that of UTF-16.
inline int byte_order_mark_length(const Path& path, std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw FileError(path, "the text is in UTF-16: save it as UTF-8 or ASCII");
  }
  return text.starts_with("\xef\xbb\xbf") ? 3 : 0;
}

}  // namespace lapilli::io
