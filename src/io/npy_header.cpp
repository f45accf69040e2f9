#include "io/npy_header.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>
#include <set>

#include "core/text.hpp"

namespace lapilli::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The magic string is followed by two bytes of version, and then the header's length.
constexpr std::size_t kLengthOffset = kMagic.size() + 2;

/// Reads the Python literal {'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }.
class DictionaryParser {
 public:
  DictionaryParser(const Path& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> keys;
    expect("{");
    items_until("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw FileError(path_, "holds records (a structured array), not numbers");
        header.descr = string();
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order && !accept("False")) fail("True or False");
      } else if (key == "shape") {
        header.shape.clear();
        expect("(");
        items_until(")", [&] { header.shape.push_back(size()); });
      } else {
        throw FileError(path_, fmt::format("malformed .npy header: unknown key {}", excerpt(key)));
      }
      keys.insert(key);
    });
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (keys.contains(key)) continue;
      throw FileError(path_, fmt::format("malformed .npy header: it has no '{}'", key));
    }
    if (!trim(rest_).empty()) fail("the end of the header");
    return header;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw FileError(path_, fmt::format("malformed .npy header: expected {} at {}", expected,
                                       rest_.empty() ? "its end" : excerpt(rest_)));
  }

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(excerpt(token));
  }

  template <class Item>
  void items_until(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : '"';
    if (quote == '"' && !accept("\"")) fail("a string");
    const std::size_t length = rest_.find(quote);
    if (length == std::string_view::npos) fail("a closing quote");
    const std::string_view value = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return value;
  }

  Index size() {
    Index value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{} || value < 0) fail("a size from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2's long integers
    return value;
  }

  const Path& path_;
  std::string_view rest_;
};

}  // namespace

NpyHeader parse_npy_header(const Path& path, std::string_view contents) {
  if (contents.empty()) throw FileError(path, "the file is empty");
  if (contents.starts_with("PK")) {
    throw FileError(path, "is a zip archive such as .npz: save the one array with numpy.save");
  }
  if (!kMagic.starts_with(contents.substr(0, kMagic.size()))) {
    throw FileError(path, fmt::format("is not a .npy file: it starts with {}", excerpt(contents)));
  }
  const auto require_bytes = [&](std::size_t count) {
    if (contents.size() < count) throw FileError(path, "truncated: it ends inside the header");
  };
  const auto byte = [&](std::size_t at) -> std::size_t {
    require_bytes(at + 1);
    return static_cast<unsigned char>(contents[at]);
  };

  const std::size_t major = byte(kMagic.size());
  const std::size_t minor = byte(kMagic.size() + 1);
  if (major < 1 || major > 3 || minor != 0) {
    throw FileError(path, fmt::format("unknown .npy version {}.{}", major, minor));
  }
  const std::size_t start = kLengthOffset + (major == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t at = start; at > kLengthOffset; --at) length = length * 256 + byte(at - 1);
  require_bytes(start + length);

  NpyHeader header = DictionaryParser(path, contents.substr(start, length)).parse();
  header.data_offset = static_cast<Bytes>(start + length);
  return header;
}

std::string format_npy_header(const MatrixInfo& info, Bytes size) {
  const std::string descr = with_scalar(info.dtype, []<class T>(T) {
    return fmt::format("{}{}{}", std::endian::native == std::endian::little ? '<' : '>',
                       is_complex<T> ? 'c' : 'f', sizeof(T));
  });
  const bool fortran_order = info.layout == Layout::col_major && !info.vector;
  const std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({},{}), }}", descr,
                  fortran_order ? "True" : "False", info.rows,
                  info.vector ? "" : fmt::format(" {}", info.cols));
  const std::size_t length = size - kLengthOffset - 2;
  return fmt::format("{}\x01{}{}{}{:<{}}\n", kMagic, '\0', static_cast<char>(length % 256),
                     static_cast<char>(length / 256), dictionary, length - 1);
}

}  // namespace lapilli::io
