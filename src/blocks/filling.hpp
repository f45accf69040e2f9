#pragma once

#include <functional>

#include "blocks/packing.hpp"

namespace lapilli::blocks {

/// Writes to a device's memory, while its queues are idle.
class Filler {
 public:
  /// `total` bounds what will be written. `report(bytes)` hears of entries as they are done.
  Filler(Device& device, Bytes total, std::function<void(Bytes)> report);

  void copy(std::byte* to, std::span<const std::byte> from);
  /// Packs leaves that lie on the host or on this device. Returns the first with a NaN or Inf.
  std::optional<Index> pack(const Outline& outline, const Packing& packing,
                            std::span<const Leaf> leaves, std::byte* entries);

  /// Of entries that came from the host.
  Bytes bytes_sent = 0;

 private:
  /// Calls `produce(buffer)`, and then starts `consume(engine, buffer)` on the device.
  void hand_over(const std::function<void(std::byte*)>& produce,
                 const std::function<void(Engine&, std::byte*)>& consume);
  void write(std::byte* to, Bytes bytes, const std::function<void(std::byte*)>& produce);
  void pack_from_card(Dtype dtype, const Packing& packing, std::span<const Leaf> leaves,
                      std::byte* entries, Bytes element);
  void finish();

  Device& device_;
  std::function<void(Bytes)> report_;
  Bytes buffer_bytes_;
  /// Two buffers: the host fills one while the device takes the other.
  Buffer buffers_;
  int turn_ = 0;
};

}  // namespace lapilli::blocks
