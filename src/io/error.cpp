#include "io/error.hpp"

#include <fmt/core.h>

#include <system_error>

namespace lapilli::io {

FileError::FileError(const Path& path, std::string_view cause, int code)
    : lapilli::FileError(fmt::format("{}: {}", path.string(), cause), code) {}

void throw_system_error(const Path& path, std::string_view action, int code) {
  throw FileError(path, fmt::format("cannot {}: {}", action, std::generic_category().message(code)),
                  code);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 48;
  std::string result = "'";
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace lapilli::io
