#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "io/file.hpp"

namespace lapilli::io {

static_assert(std::endian::native == std::endian::little, "numbers are written as they lie");

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Writes a file from its start, in large pieces. The last one needs a call of flush().
class ByteWriter {
 public:
  explicit ByteWriter(const File& file) : file_(file) {}

  void write(std::string_view bytes) {
    pending_ += bytes;
    if (std::ssize(pending_) >= kMiB) flush();
  }

  void flush() {
    file_.write(written_, std::as_bytes(std::span(pending_)));
    written_ += std::ssize(pending_);
    pending_.clear();
  }

 private:
  const File& file_;
  Bytes written_ = 0;
  std::string pending_;
};

}  // namespace lapilli::io
