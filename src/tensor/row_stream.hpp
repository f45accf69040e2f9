#pragma once

// One pass of a tall matrix through the devices, in blocks of rows. Each device takes consecutive
// blocks, on a thread of its own, and loads the next block while it works on this one.

#include <functional>
#include <span>

#include "tensor/routine.hpp"

namespace lapilli::tensor {

/// Rows cut into blocks whose heights differ by at most one, with equally many for each device.
struct RowBlocks {
  Range rows;
  Index devices;
  Index per_device;

  [[nodiscard]] Index count() const { return devices * per_device; }
  [[nodiscard]] Range rows_of(Index block) const {
    const auto start = [&](Index i) {
      return rows.begin + i * (rows.size() / count()) + std::min(i, rows.size() % count());
    };
    return {start(block), start(block + 1)};
  }
};

template <Scalar T>
struct RowStream {
  /// A block's turn on its device.
  struct Turn {
    dense::Worker& w;
    Traffic& traffic;
    Index block;
    /// Column-major: the block, and then `extra` rows that load() leaves alone.
    MatrixBatch<T> buffer;
    /// The `extra` rows of the next block's buffer.
    MatrixBatch<T> next_extra{};
    /// Whether this block, or an earlier one on the device, has an entry that may need scaling.
    bool is_extreme = true;
  };
  using Step = std::function<void(const Turn&)>;

  RowBlocks blocks;
  Index extra;
  Index cols;
  /// It runs in the upload lane, and so may only copy.
  Step load;
  Step work;

  [[nodiscard]] dense::MemoryNeeds query(Device& device) const;
  /// Throws the error in the devices' status as `routine` would. Of several, it throws the one in
  /// the earliest block.
  void run(const Routine& routine, std::span<Device* const> devices) const;

 private:
  struct Needs;
  struct Share;

  [[nodiscard]] Needs needs_on(Device& device) const;
  void work_on(const Routine& routine, Share& share,
               const std::function<bool(Index)>& proceed) const;
};

}  // namespace lapilli::tensor
