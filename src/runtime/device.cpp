#include "runtime/device.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "lapilli/error.hpp"

namespace lapilli {

Device::Device(std::string name, Place place, std::optional<Bytes> cap, const Tuning& tuning)
    : name_(std::move(name)), place_(place), cap_(cap), tuning_(tuning), process_(getpid()) {}

bool Device::inherited() const { return process_ != getpid(); }

Bytes Device::available() const {
  const Bytes free = free_memory();
  return cap_ ? std::min(free, *cap_ - held_) : free;
}

void Device::refuse(Bytes bytes) const {
  const Bytes allowed = held_ + available();
  if (allowed == cap_) bytes = cap_that_holds(bytes);
  throw OutOfMemory(
      fmt::format("too little memory on {}: {} bytes ({}) are needed, but {} {} bytes ({})", name_,
                  bytes, format_bytes(bytes),
                  allowed == cap_ ? "the memory cap allows" : "it has room for", allowed,
                  format_bytes(allowed)),
      bytes, allowed);
}

Buffer Device::allocate(Bytes bytes) {
  if (cap_ && held_ + bytes > *cap_) refuse(held_ + bytes);
  if (before_allocation) before_allocation(bytes);
  Buffer raw = allocate_uncounted(bytes);
  if (!raw) refuse(held_ + bytes);
  return counted(std::move(raw), bytes);
}

Buffer Device::borrow(Bytes bytes, const Lender& lender) {
  Buffer raw = lender(bytes);
  return raw ? counted(std::move(raw), bytes) : nullptr;
}

Buffer Device::counted(Buffer raw, Bytes bytes) {
  Buffer::deleter_type deleter = [this, bytes, release = raw.get_deleter()](std::byte* data) {
    release(data);
    held_ -= bytes;
  };
  held_ += bytes;
  peak_ = std::max(peak_, held());
  return {raw.release(), std::move(deleter)};
}

Buffer Device::allocate_checked(Bytes bytes) {
  if (bytes > 64 * kMiB && bytes > available()) refuse(held_ + bytes);
  return allocate(bytes);
}

Buffer Device::allocate_host_buffer(Bytes bytes) {
  return {new std::byte[bytes], [](const std::byte* data) { delete[] data; }};
}

void Device::release_scratch() {
  scratch_.reset();
  scratch_bytes_ = 0;
}

void Device::reserve_scratch(Bytes bytes) {
  if (bytes <= scratch_bytes_) return;
  release_scratch();
  scratch_ = allocate(bytes);
  scratch_bytes_ = bytes;
  partition_scratch({scratch_.get(), static_cast<std::size_t>(bytes)});
}

void Device::release_workspace() {
  workspace_.reset();
  workspace_bytes_ = 0;
}

std::byte* Device::kept_workspace(Bytes bytes) {
  if (bytes > workspace_bytes_) {
    release_workspace();
    workspace_ = allocate(bytes);
    workspace_bytes_ = bytes;
  }
  return workspace_.get();
}

}  // namespace lapilli
