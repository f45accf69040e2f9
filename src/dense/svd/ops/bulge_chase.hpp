#pragma once

// Stage 2 of the bidiagonal reduction: band to bidiagonal by bulge chasing, as in PLASMA's gbbrd.
//
// A sweep passes through square blocks at "positions" 0, 1, 2, ...: a diagonal block of B, then the
// adjoint of the block to its right, then the next diagonal block. So every position does the same
// BulgeBlock::step, and passes its reflector to the next. Between sweeps a block gains a last
// column, which is the conjugate of the row that left the next position, and ends with the β of the
// one after.

#include <limits>

#include "dense/eigh/ops/bulge_block.hpp"
#include "dense/svd/ops/band.hpp"
#include "simt/message.hpp"

namespace lapilli::ops {

/// What the two kernels share. Position -1 stands for the row that a sweep clears.
template <Scalar T>
struct BidiagonalChase {
  using N = Number<T>;
  using X = BulgeBlock<T>;

  static constexpr int kWarps = 4;
  static constexpr int kLast = kBand - 1;

  MatrixBatch<T> band;
  SweepPair<T> sweeps;

  struct Shared {
    typename X::Vectors vectors[kWarps];
    typename X::Transposed transposed[kWarps];
  };

  /// How far a position's reflector starts from the sweep's first index.
  static constexpr int offset_of(int position) { return (position + 1) / 2 * kBand; }
  /// The first sweep in which a position's block is outside the matrix.
  [[nodiscard]] constexpr int end_of(int position) const {
    return static_cast<int>(sweeps.order) - offset_of(position);
  }

  /// Entry (i, j) of Bᴴ.
  [[nodiscard]] LAPILLI_PORTABLE N& entry(int i, int j) const {
    return at(band, 0, kDiagonalRow + i - j, j);
  }

  /// A block's entries in band storage, which are conjugated at an even position.
  struct Place {
    N* corner;
    int row_step;
    int col_step;
    bool conjugated;

    [[nodiscard]] LAPILLI_PORTABLE N get(int i, int j) const {
      return conj_if(conjugated, corner[i * row_step + j * col_step]);
    }
    LAPILLI_PORTABLE void operator()(int i, int j, N x) const {
      corner[i * row_step + j * col_step] = conj_if(conjugated, x);
    }
  };
  [[nodiscard]] LAPILLI_PORTABLE Place place_of(int position, int sweep) const {
    constexpr int kAcross = kTriangularBandRows - 1;
    const bool even = position % 2 == 0;
    return {&entry(sweep + offset_of(position), sweep + position / 2 * kBand), even ? kAcross : 1,
            even ? 1 : kAcross, even};
  }

  /// The last row is zero but for its end, where the band may hold a bulge of long ago.
  LAPILLI_PORTABLE static X load(Place place, int row) {
    X block;
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c)
      block.x[c] = row == kLast && c < kLast ? N{} : place.get(row, c);
    return block;
  }

  LAPILLI_PORTABLE void keep(int position, int sweep, int row, N stored) const {
    if (!sweeps.left.empty() && sweep + row < end_of(position))
      sweeps.side(position % 2 == 0).of(sweep)[offset_of(position) + row] = stored;
  }

  /// Makes a sweep's first reflector, from the conjugate of the row that it clears.
  template <class Block, class OnReflector>
  LAPILLI_PORTABLE void start(const Block& block, int sweep, N x, OnReflector on_reflector) const {
    const auto h = X::reflector_of(block, block.lane, x);
    const N stored = X::as_stored(h, block.lane, x);
    on_reflector(stored);
    keep(-1, sweep, block.lane, stored);
    if (block.lane == 0) entry(sweep, sweep - 1) = N(h.beta);
  }
};

/// The chase of a band of any size, which stays in memory. Warps take the sweeps in order, by
/// ticket. The Block must provide the counters of ChaseBulges.
template <Scalar T>
struct TicketedBidiagonalChase : BidiagonalChase<T> {
  using Base = BidiagonalChase<T>;
  using N = Number<T>;

  /// Keeps the counters of neighbouring sweeps in different cache sectors.
  static constexpr int kCounterStride = 8;
  /// A position waits until the previous sweep has left it and the next two.
  static constexpr int kLag = 3;

  /// counter_count() ints, initially zero: the tickets taken, then each sweep's finished positions.
  int* counters = nullptr;

  [[nodiscard]] constexpr Index counter_count() const {
    return (this->sweeps.numbers().size() + 1) * kCounterStride;
  }
  /// How many blocks can work at once.
  [[nodiscard]] constexpr Index blocks() const {
    return ceil_div(2 * this->sweeps.cols.end / (Index{kLag} * kBand) + 1, Base::kWarps);
  }

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, typename Base::Shared& shared) const {
    const Range numbers = this->sweeps.numbers();
    const int row = block.lane;
    while (true) {
      const Index ticket = block.from(0, row == 0 ? block.take_ticket(counters) : 0);
      if (ticket >= numbers.size()) return;
      const auto sweep = static_cast<int>(numbers.begin + ticket);
      N stored{};
      for (int position = 0; sweep < this->end_of(position); ++position) {
        if (ticket > 0) block.await(counters + ticket * kCounterStride, position + kLag);
        if (position == 0)
          this->start(block, sweep, this->entry(sweep + row, sweep - 1), [&](N x) { stored = x; });
        const auto place = this->place_of(position, sweep);
        auto x = Base::load(place, row);
        const N leaving = x.step(
            block, row, stored, shared.vectors[block.warp], shared.transposed[block.warp],
            [&](N next, Real<T> /*beta*/) { stored = next; }, [](N /*entry*/) {});
        this->keep(position, sweep, row, stored);
        x.store(block, row, leaving, place);
        block.sync_warp();
        const bool ends = sweep >= this->end_of(position + 1);
        if (row == 0) {
          block.publish(counters + (ticket + 1) * kCounterStride,
                        ends ? std::numeric_limits<int>::max() : position + 1);
        }
      }
    }
  }
};

/// The chase as a systolic array, for a band that fits in the GPU's registers. A warp holds each
/// position's block. All thread blocks must be resident at once. The Block must provide `index`,
/// and messages.
template <Scalar T>
struct ResidentBidiagonalChase : BidiagonalChase<T> {
  using Base = BidiagonalChase<T>;
  using Base::kLast;
  using Base::kWarps;
  using N = Number<T>;

  /// What a position receives for one sweep, whose number is the tag.
  struct Mail {
    Message<N> reflector[kBand];
    Message<N> column[kBand];
  };

  /// mail_count() zeros. A sender may be one sweep ahead, so each position has two.
  Mail* mail = nullptr;

  /// The positions from -1 on.
  [[nodiscard]] constexpr int warps() const {
    return 2 * static_cast<int>(ceil_div(this->sweeps.cols.end - 1, kBand));
  }
  [[nodiscard]] constexpr Index mail_count() const { return Index{2} * (warps() + 2); }
  [[nodiscard]] constexpr int blocks() const { return static_cast<int>(ceil_div(warps(), kWarps)); }
  /// So many blocks can run the sweeps that are stored in the columns before this one.
  static constexpr Index most_columns(int blocks) { return Index{blocks} * kWarps / 2 * kBand + 1; }

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, typename Base::Shared& shared) const {
    const int position = block.index * kWarps + block.warp - 1;
    const auto begin = static_cast<int>(this->sweeps.numbers().begin);
    const auto all_end = static_cast<int>(this->sweeps.numbers().end);
    const int end = min(all_end, this->end_of(position));
    if (begin >= end) return;
    if (position < 0) return start_sweeps(block, begin, end);

    auto x = Base::load(this->place_of(position, begin), block.lane);
    for (int sweep = begin; sweep < end; ++sweep) {
      const int row = (block.lane - (sweep - begin)) & kLast;
      Mail& own = mail_of(position, sweep);
      N stored{};
      receive_all(
          block, sweep, Awaited{own.reflector[row], stored},
          Awaited{own.column[row], x.x[kLast], sweep > begin && is_sent(position, sweep, row)});
      const auto send_reflector = [&](N next, Real<T> beta) {
        block.send(mail_of(position + 1, sweep).reflector[row], next, sweep);
        if (row == 0)
          block.send(mail_of(position - 2, sweep + 1).column[kLast], N(beta), sweep + 1);
        stored = next;
      };
      const auto send_row = [&](N entry) {
        if (block.lane > 0)
          block.send(mail_of(position - 1, sweep + 1).column[block.lane - 1], conj(entry),
                     sweep + 1);
      };
      const N leaving = x.step(block, row, stored, shared.vectors[block.warp],
                               shared.transposed[block.warp], send_reflector, send_row);
      this->keep(position, sweep, row, stored);
      if (position == 0 && block.lane == 0) this->entry(sweep, sweep) = leaving;
      if (sweep + 1 == all_end) x.store(block, row, leaving, this->place_of(position, sweep));
    }
  }

 private:
  /// Nobody reads the mail of position -2, or of the one after the last.
  [[nodiscard]] LAPILLI_PORTABLE Mail& mail_of(int position, int sweep) const {
    return mail[2 * (position + 2) + (sweep & 1)];
  }

  /// Whether the sender of an entry of the last column worked on the previous sweep.
  [[nodiscard]] LAPILLI_PORTABLE bool is_sent(int position, int sweep, int row) const {
    return sweep <= this->end_of(position + (row == kLast ? 2 : 1));
  }

  template <class Block>
  LAPILLI_PORTABLE void start_sweeps(const Block& block, int begin, int end) const {
    const int row = block.lane;
    for (int sweep = begin; sweep < end; ++sweep) {
      N x = sweep == begin ? this->entry(sweep + row, sweep - 1) : N{};
      receive_all(
          block, sweep,
          Awaited{mail_of(-1, sweep).column[row], x, sweep > begin && is_sent(-1, sweep, row)});
      this->start(block, sweep, x,
                  [&](N stored) { block.send(mail_of(0, sweep).reflector[row], stored, sweep); });
    }
  }
};

}  // namespace lapilli::ops
