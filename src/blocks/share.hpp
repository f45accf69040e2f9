#pragma once

#include <array>

#include "blocks/route.hpp"

namespace lapilli::blocks {

/// One device's part of a block matrix: its slabs, and one allocation for routes and workspace.
class Share {
 public:
  /// Plans it. With `collects` it has room for the outputs of other devices.
  Share(Device& device, const Outline& outline, std::vector<Slab> slabs, int segments,
        bool collects);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const std::vector<Slab>& slabs() const { return slabs_; }
  /// How many entries a product multiplies by.
  [[nodiscard]] Index entries() const { return entries_; }
  [[nodiscard]] Bytes workspace_bytes(int width) const {
    return (inbox_row_ + inbox_rows_) * width * outline_.element();
  }
  [[nodiscard]] Bytes bytes(int width) const;
  /// Those that allocate() will take.
  [[nodiscard]] Bytes bytes_to_allocate(int width) const;

  /// Also the slabs that are not allocated. Throws OutOfMemory.
  void allocate(int width);
  /// Also those slabs. Throws NonFinite.
  void fill(int rank, const std::function<void(Bytes)>& report, Bytes& bytes_to_device,
            Bytes& bytes_to_host);

  // The rest are for a product on that many vectors.

  [[nodiscard]] const Leg& leg(bool adjoint, int segment) const {
    return way(adjoint).legs[segment];
  }
  [[nodiscard]] Walk walk(bool adjoint, Leg::Stage stage, int width) const;
  [[nodiscard]] Interleaved input(bool adjoint, int width) const;
  [[nodiscard]] Interleaved output(bool adjoint, int width) const;
  /// The inner sums and the carries.
  [[nodiscard]] Interleaved scratch(int width) const {
    return rows({rooms_.inner, inbox_row_}, width);
  }
  [[nodiscard]] Interleaved inbox(int width) const {
    return rows({inbox_row_, inbox_row_ + inbox_rows_}, width);
  }

 private:
  /// A Route whose lists are on the device, at these offsets.
  struct Way {
    Bytes steps = 0;
    Bytes starts = 0;
    Bytes carries = 0;
    Bytes scattered_rows = 0;
    std::vector<Leg> legs{};
  };

  /// The adjoint of a symmetric matrix is its conjugate.
  [[nodiscard]] bool goes_back(bool adjoint) const { return adjoint && !outline_.symmetric; }
  [[nodiscard]] const Way& way(bool adjoint) const { return ways_.at(goes_back(adjoint)); }
  [[nodiscard]] Interleaved vectors(bool of_rows, int width) const;
  [[nodiscard]] Interleaved rows(Range range, int width) const;

  Device& device_;
  Outline outline_;
  std::vector<Slab> slabs_;
  /// These two last until fill().
  std::vector<Slab*> unfilled_;
  std::vector<Route> routes_;
  Rooms rooms_;
  Index entries_ = 0;
  Index inbox_row_ = 0;
  Index inbox_rows_;
  std::array<Way, 2> ways_;
  Bytes workspace_offset_ = 0;
  Buffer memory_;
};

}  // namespace lapilli::blocks
