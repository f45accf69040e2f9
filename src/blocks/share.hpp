#pragma once

#include <memory>

#include "blocks/filling.hpp"
#include "blocks/route.hpp"

namespace lapilli::blocks {

/// One device's part of a block matrix, in one allocation: entries, routes and workspace.
class Share {
 public:
  /// Plans it. With `collects` it has room for the outputs of other devices.
  Share(Device& device, const Outline& outline, std::vector<Leaf> leaves, int segments,
        bool collects);
  Share(Share&& other) noexcept;
  Share& operator=(Share&&) = delete;
  ~Share();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] Index entries() const { return entries_; }
  [[nodiscard]] Bytes workspace_bytes(int width) const {
    return (inbox_row_ + inbox_rows_) * width * outline_.element();
  }
  [[nodiscard]] Bytes bytes(int width) const { return workspace_offset_ + workspace_bytes(width); }

  /// Throws OutOfMemory.
  void allocate(int width) { memory_ = device_.allocate_surely(bytes(width)); }
  /// Reads the leaves, and forgets them. Throws NonFinite.
  void fill(int rank, const std::function<void(Bytes)>& report, Bytes& bytes_to_device,
            Bytes& bytes_to_host);

  // The rest are for a product on that many vectors.

  [[nodiscard]] const Leg& leg(bool adjoint, int segment) const {
    return ways_.at(adjoint).legs[segment];
  }
  [[nodiscard]] Walk walk(bool adjoint, Leg::Stage stage, int width) const;
  [[nodiscard]] Interleaved input(bool adjoint, int width) const;
  [[nodiscard]] Interleaved output(bool adjoint, int width) const { return input(!adjoint, width); }
  /// The inner sums and the carries.
  [[nodiscard]] Interleaved scratch(int width) const {
    return rows({rooms_.inner, inbox_row_}, width);
  }
  [[nodiscard]] Interleaved inbox(int width) const {
    return rows({inbox_row_, inbox_row_ + inbox_rows_}, width);
  }

 private:
  struct Plan;

  /// A Route whose lists are on the device, at these offsets.
  struct Way {
    Bytes steps = 0;
    Bytes starts = 0;
    Bytes carries = 0;
    Bytes scattered_rows = 0;
    std::vector<Leg> legs{};
  };

  [[nodiscard]] Interleaved rows(Range range, int width) const;

  Device& device_;
  Outline outline_;
  std::unique_ptr<Plan> plan_;
  Rooms rooms_;
  Index entries_;
  Index inbox_row_ = 0;
  Index inbox_rows_;
  std::array<Way, 2> ways_;
  Bytes workspace_offset_ = 0;
  Buffer memory_;
};

}  // namespace lapilli::blocks
