#pragma once

// The search for a pivot row among rows that the threads of a cooperative kernel hold in registers.
// Each warp, and then each block, offers its best candidate, so a column costs one exchange among
// the blocks. No wait depends on an entry's value, so not even a NaN can make the kernel hang.
//
// A column is one chain of dependent instructions, which this code keeps short.

#include "dense/lu/ops/unblocked.hpp"
#include "simt/message.hpp"
#include "simt/team.hpp"

namespace lapilli::ops {

/// The Block needs `index`, `count`, `lanes()` and messages. In a cluster it needs mailboxes: see
/// simt/message.hpp.
template <Scalar T>
struct PivotSearch {
  using N = Number<T>;
  using R = Real<T>;
  using Bits = typename Packet<R>::Bits;

  /// The columns that are in registers.
  static constexpr int kWidth = 16;
  static constexpr int kWarps = 8;
  static constexpr int kMaxBlocks = 256;
  static constexpr int kLargestCluster = 16;

  /// Zeros stand for no row.
  struct Key {
    /// The bits of -|x|, which as an integer grow with |x| and are never zero.
    Bits size;
    /// The row's index after the swaps so far.
    unsigned position;

    LAPILLI_PORTABLE static Key of(N x, int row) {
      Key key{0, static_cast<unsigned>(row)};
      const R own = has_imaginary_part<N> ? pivot_size(x) : re(x);
      std::memcpy(&key.size, &own, sizeof own);
      key.size |= ~(~Bits{0} >> 1);
      return key;
    }
    /// A tie goes to the earlier row, as in LAPACK.
    [[nodiscard]] LAPILLI_PORTABLE Key or_better(Key other) const {
      const int is_better =
          int{other.size > size} | (int{other.size == size} & int{other.position < position});
      return {is_better != 0 ? other.size : size, is_better != 0 ? other.position : position};
    }
  };

  struct alignas(16) Candidate {
    N row[kWidth];
    Key key;
  };

  /// A Candidate as it is sent through global memory. Each block needs two, of zeros at first.
  struct Offer {
    Message<N> row[kWidth];
    Message<Key> key;
  };

  /// The arrays are double-buffered, by the parity of the column.
  struct Shared {
    Candidate of_warps[2][kWarps];
    Candidate of_blocks[2][kLargestCluster];
    Mailbox mailboxes[2];
  };

  /// The lane with the best key. The leading word nearly always decides.
  template <class Block>
  LAPILLI_PORTABLE static int best_lane(const Block& block, Key key) {
    const auto threads = block.lanes().threads;
    const auto leading = static_cast<unsigned>(key.size >> (8 * sizeof(Bits) - 32));
    bool is_tied = leading == threads.most(leading, kWarpSize);
    unsigned tied = threads.votes(is_tied, kWarpSize);
    if ((tied & (tied - 1)) != 0) {
      for (const unsigned word : {static_cast<unsigned>(key.size), ~key.position})
        is_tied &= word == threads.most(is_tied ? word : 0, kWarpSize);
      tied = threads.votes(is_tied, kWarpSize);
    }
    return kWarpSize - 1 - countl_zero(tied);
  }

  template <class Block>
  LAPILLI_PORTABLE static const Candidate& best_of(const Block& block, const Candidate* all,
                                                   int count) {
    // If no row is left, any lane may win.
    return all[min(best_lane(block, block.lane < count ? all[block.lane].key : Key{}), count - 1)];
  }

  /// These three return the best of all blocks' candidates in `shared.of_warps[col % 2]`.
  template <class Block>
  LAPILLI_PORTABLE static const Candidate& in_block(const Block& block, Shared& shared,
                                                    unsigned col) {
    block.sync();
    return best_of(block, shared.of_warps[col % 2], kWarps);
  }

  /// The blocks write into each other's shared memory. The first `col` must be zero.
  template <class Block>
  LAPILLI_PORTABLE static const Candidate& in_cluster(const Block& block, Shared& shared,
                                                      unsigned col) {
    constexpr int kParcels = sizeof(Candidate) / sizeof(Parcel);
    Mailbox& mailbox = shared.mailboxes[col % 2];
    block.expect(mailbox, block.count * kParcels);
    const auto* const own = reinterpret_cast<const Parcel*>(&in_block(block, shared, col));
    auto* const place = reinterpret_cast<Parcel*>(&shared.of_blocks[col % 2][block.index]);
    LAPILLI_UNROLL_ALL
    for (int first = 0; first < kParcels; first += kWarpSize / 2) {
      const int parcel = first + block.lane / 2;
      const int other = block.lane % 2 * kWarps + block.warp;
      if (parcel < kParcels && other < block.count)
        block.deliver(other, mailbox, place[parcel], own[parcel]);
    }
    block.await(mailbox, col / 2);
    return best_of(block, shared.of_blocks[col % 2], block.count);
  }

  /// One warp of each block reads all the keys, and then the best row. Each call must have the next
  /// `tag`, which is never zero.
  template <class Block>
  LAPILLI_PORTABLE static const Candidate& in_grid(const Block& block, Shared& shared, unsigned col,
                                                   Offer* offers, std::uint32_t tag) {
    Candidate& chosen = shared.of_blocks[0][0];
    block.sync();
    if (block.warp == 0) {
      const auto offer_of = [&](int index) -> Offer& { return offers[2 * index + col % 2]; };
      const Candidate& own = best_of(block, shared.of_warps[col % 2], kWarps);
      const int entry = block.lane % kWidth;
      if (block.lane == 0) block.send(offer_of(block.index).key, own.key, tag);
      block.send(offer_of(block.index).row[entry], own.row[entry], tag);
      Key key{};
      int sender = 0;
      for (int other = block.lane; other < block.count; other += kWarpSize) {
        const Key offered = receive(block, offer_of(other).key, tag);
        key = key.or_better(offered);
        if (key.size == offered.size && key.position == offered.position) sender = other;
      }
      const int lane = best_lane(block, key);
      if (block.lane == lane) chosen.key = key;
      chosen.row[entry] = receive(block, offer_of(block.from(lane, sender)).row[entry], tag);
    }
    block.sync();
    return chosen;
  }
};

}  // namespace lapilli::ops
