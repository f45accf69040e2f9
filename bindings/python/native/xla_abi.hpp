#pragma once

// The layout of the parts of XLA's foreign function interface (xla/ffi/api/c_api.h) that xla.cpp
// uses. They are declared here so that the build does not need JAX. XLA extends its structures only
// at their ends.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace lapilli::python::xla {

struct Extension;
struct Error;
struct Invocation;

struct Header {
  std::size_t size;
  Extension* extension = nullptr;
};

struct Version {
  Header header;
  int major;
  int minor;
};

/// XLA calls a handler with this when it is registered, to ask for its version.
struct Extension {
  static constexpr int kMetadata = 1;

  struct Metadata {
    std::size_t size;
    Version version;
    std::uint32_t traits;
  };

  std::size_t size;
  int type;
  Extension* next;
  Metadata* metadata;
};

// NOLINTNEXTLINE(performance-enum-size)
enum class Type : int { int32 = 4, float32 = 11, float64 = 12, complex64 = 15, complex128 = 18 };

/// Its entries are in C order.
struct Buffer {
  Header header;
  Type type;
  void* data;
  std::int64_t rank;
  const std::int64_t* sizes;
};

struct Buffers {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* items;

  [[nodiscard]] std::span<const Buffer* const> all() const {
    return {items, static_cast<std::size_t>(count)};
  }
};

struct Text {
  const char* data;
  std::size_t size;

  [[nodiscard]] std::string_view view() const { return {data, size}; }
};

struct Doubles {
  Type type;
  std::size_t size;
  const double* data;
};

struct Attributes {
  Header header;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* values;
};

struct ErrorRequest {
  static constexpr int kInvalidArgument = 3;
  static constexpr int kResourceExhausted = 8;
  static constexpr int kInternal = 13;

  Header header;
  const char* message;
  int code;
};

struct StreamRequest {
  Header header;
  Invocation* invocation;
  void* stream = nullptr;
};

struct ErrorRelease {
  Header header;
  Error* error;
};

struct MemoryRequest {
  Header header;
  Invocation* invocation;
  std::size_t size;
  std::size_t alignment;
  void* data = nullptr;
};

struct MemoryRelease {
  Header header;
  Invocation* invocation;
  std::size_t size;
  void* data;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*create_error)(ErrorRequest*);
  void (*read_error)();
  void (*release_error)(ErrorRelease*);
  void (*register_handler)();
  Error* (*get_stream)(StreamRequest*);
  void (*unused[4])();
  Error* (*allocate)(MemoryRequest*);
  Error* (*release)(MemoryRelease*);
};

struct Frame {
  Header header;
  const Api* api;
  Invocation* invocation;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace lapilli::python::xla
