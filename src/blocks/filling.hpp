#pragma once

#include <functional>

#include "blocks/packing.hpp"

namespace lapilli::blocks {

/// Bytes in a row. Their number is even.
inline Region run_of(std::byte* data, Bytes bytes, Place place) {
  return {data, bytes / 2, 1, bytes, 2, place};
}

/// Writes and reads a device's memory, while its queues are idle.
class Filler {
 public:
  /// It is meant for about `total` bytes.
  Filler(Device& device, Bytes total);

  void copy(std::byte* to, std::span<const std::byte> from);
  void fetch(std::span<std::byte> to, std::byte* from);
  /// Packs leaves that lie on the host or on this device. Returns the first with a NaN or Inf.
  std::optional<Index> pack(const Outline& outline, Precision precision, const Packing& packing,
                            std::span<const Leaf> leaves, std::byte* entries);

  /// Hears of the bytes of the host's entries as they are packed.
  std::function<void(Bytes)> report;
  /// Of entries that came from the host.
  Bytes bytes_sent = 0;

 private:
  /// Calls `produce(buffer)`, and then starts `consume(engine, buffer)` on the device.
  void hand_over(const std::function<void(std::byte*)>& produce,
                 const std::function<void(Engine&, std::byte*)>& consume);
  void write(std::byte* to, Bytes bytes, const std::function<void(std::byte*)>& produce);
  void pack_from_card(const Outline& outline, Precision precision, const Packing& packing,
                      std::span<const Leaf> leaves, std::byte* entries);
  void finish();

  Device& device_;

  Bytes buffer_bytes_;
  /// Two buffers: the host fills one while the device takes the other.
  Buffer buffers_;
  int turn_ = 0;
};

/// A copy in new memory on the device. Null if there are no bytes.
Buffer upload(Device& device, std::span<const std::byte> bytes);

}  // namespace lapilli::blocks
