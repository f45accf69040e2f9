#pragma once

#include <memory>

#include "blocks/filling.hpp"

namespace lapilli::blocks {

/// Leaves of one precision, packed in one allocation.
class Slab {
 public:
  /// Plans the packing without allocating. The leaves' entries must already have that precision.
  Slab(Device& device, const Outline& outline, Precision precision, std::vector<Leaf> leaves);

  [[nodiscard]] Precision precision() const { return precision_; }
  /// The shapes, in the order in which the leaves were given.
  [[nodiscard]] const std::vector<LeafShape>& leaf_shapes() const { return leaf_shapes_; }
  [[nodiscard]] Index entries() const { return entries_; }
  /// entry_bytes() counts the entries alone, and bytes() the whole allocation.
  [[nodiscard]] Bytes entry_bytes() const { return entries_ * element(); }
  [[nodiscard]] Bytes bytes() const { return entry_bytes() + kSlack; }
  [[nodiscard]] Index window_count() const { return (entries_ >> Window::kBits) + 1; }
  [[nodiscard]] Window window(Index number) const {
    return {memory_.get() + (number << Window::kBits) * element(), precision_};
  }

  [[nodiscard]] const std::byte* packed() const { return memory_.get(); }

  /// The packing is valid until forget_packing().
  [[nodiscard]] const Packing& packing() const { return *packing_; }
  void forget_packing() { packing_.reset(); }

  [[nodiscard]] bool is_allocated() const { return memory_ != nullptr; }
  /// Throws OutOfMemory.
  void allocate() { memory_ = device_->allocate_checked(bytes()); }
  /// Packs the leaves' entries, and drops the leaves. Throws NonFinite. `rank` is our MPI rank.
  void fill(Filler& filler, int rank, Bytes& bytes_to_host);

  /// Unpacks the entries of all leaves to the host, one after another in LeafShape::at's layout.
  [[nodiscard]] std::vector<std::byte> read() const;

 private:
  [[nodiscard]] Bytes element() const { return outline_.element(precision_); }

  Device* device_;
  Outline outline_;
  Precision precision_;
  std::vector<Leaf> leaves_;
  std::unique_ptr<Packing> packing_;
  Index entries_;
  std::vector<LeafShape> leaf_shapes_;
  Buffer memory_;
};

/// Returns leaves of the given shapes, whose entries are contiguous from `data` on.
std::vector<Leaf> leaves_at(std::span<const LeafShape> leaf_shapes, std::byte* data, Bytes element);

}  // namespace lapilli::blocks
