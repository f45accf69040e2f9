#include "io/mapping.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>

namespace lapilli::io {

Mapping::Mapping(void* address, Bytes size)
    : data_(static_cast<std::byte*>(address), [size](std::byte* data) { munmap(data, size); }) {}

std::optional<Mapping> Mapping::anonymous(Bytes size) {
  if (size == 0) return Mapping();
  void* const address =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return {};
  madvise(address, size, MADV_HUGEPAGE);  // only a hint
  return Mapping(address, size);
}

Mapping Mapping::read_only(const File& file, Bytes size) { return of_file(file, size, PROT_READ); }

Mapping Mapping::writable(const File& file, Bytes size) {
  file.reserve(size);
  return of_file(file, size, PROT_READ | PROT_WRITE);
}

Mapping Mapping::of_file(const File& file, Bytes size, int protection) {
  if (size == 0) return {};
  const int sharing = protection == PROT_READ ? MAP_PRIVATE : MAP_SHARED;
  void* const address = mmap(nullptr, size, protection, sharing, file.descriptor(), 0);
  if (address != MAP_FAILED) return {address, size};
  if (errno != ENOMEM) throw_system_error(file.name(), "map", errno);
  throw OutOfMemory(fmt::format("{}: no room for {} in this process's address space (ulimit -v)",
                                file.name().string(), format_bytes(size)),
                    size, 0);
}

void Mapping::evict(Bytes size) const {
  madvise(data(), size, MADV_DONTNEED);  // only a hint
}

}  // namespace lapilli::io
