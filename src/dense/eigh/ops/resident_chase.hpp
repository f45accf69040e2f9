#pragma once

// Bulge chasing (see bulge_chase.hpp) as a systolic array, for a band that fits in the GPU's
// registers. Position k does step k of every sweep. It holds that step's diagonal block D and the
// block B below it, and both move one place down the diagonal after each sweep. So only a reflector
// travels to the next position, and one column to the previous one.

#include "dense/eigh/ops/bulge_block.hpp"
#include "simt/message.hpp"

namespace lapilli::ops {

/// Each position has a warp for D and one for B, and one more warp starts the sweeps. A lane holds
/// a row, and takes the new last row when its own leaves the block. All thread blocks must be
/// resident at once. The Block must provide `index`, and messages.
template <Scalar T>
struct ResidentChase {
  using N = Number<T>;
  using R = Real<T>;

  static constexpr int kWarps = 8;

  /// What a position receives for one sweep, whose number is the tag.
  struct Mail {
    /// The reflector, with τ in place of its leading 1.
    Message<N> reflector[kBand];
    /// The new last column of B, and the new last row of D, which ends with `corner`.
    Message<N> column[kBand];
    Message<N> row[kBand];
    Message<R> corner;
  };

  MatrixBatch<T> band;
  Sweeps<T> sweeps;
  /// mail_count() zeros. A sender may be one sweep ahead, so each position has two.
  Mail* mail;

  [[nodiscard]] constexpr int positions() const {
    return static_cast<int>(ceil_div(sweeps.order - sweeps.numbers().begin, kBand));
  }
  [[nodiscard]] constexpr Index mail_count() const { return Index{2} * (positions() + 2); }
  [[nodiscard]] constexpr int blocks() const {
    return static_cast<int>(ceil_div(2 * positions() + 1, kWarps));
  }

  /// So many blocks can run the sweeps that are stored in the columns before this one.
  static constexpr Index most_columns(int blocks) {
    return blocks == 0 ? 0 : (Index{blocks} * kWarps - 1) / 2 * kBand + 1;
  }

  using Lower = BulgeBlock<T>;
  using Vectors = typename Lower::Vectors;
  struct Shared {
    Vectors vectors[kWarps];
    typename Lower::Transposed transposed[kWarps / 2];
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    const int warp = block.index * kWarps + block.warp;
    if (warp >= 2 * positions()) {
      if (warp == 2 * positions()) start_sweeps(block);
    } else if (warp % 2 == 0) {
      hold_diagonal_block(block, warp / 2, shared.vectors[block.warp]);
    } else {
      hold_lower_block(block, warp / 2, shared.vectors[block.warp],
                       shared.transposed[block.warp / 2]);
    }
  }

 private:
  static constexpr int kLast = kBand - 1;

  /// The sweeps that a position works on.
  struct Schedule {
    int begin;
    int end;
    /// The sweep whose block would start just past the matrix.
    int past_matrix;

    /// Whether the next position worked on the sweep before this one, and so sends a column.
    [[nodiscard]] LAPILLI_PORTABLE bool expects_column(int sweep) const {
      return sweep > begin && sweep + kLast < past_matrix;
    }
    [[nodiscard]] LAPILLI_PORTABLE int row_of(int lane, int sweep) const {
      return (lane - (sweep - begin)) & kLast;
    }
  };

  [[nodiscard]] LAPILLI_PORTABLE Schedule schedule_of(int position) const {
    const Range numbers = sweeps.numbers();
    const int past_matrix = static_cast<int>(sweeps.order) - position * kBand;
    return {static_cast<int>(numbers.begin), min(static_cast<int>(numbers.end), past_matrix),
            past_matrix};
  }

  /// Position -1 is the warp that starts the sweeps.
  [[nodiscard]] LAPILLI_PORTABLE Mail& mail_of(int position, int sweep) const {
    return mail[2 * (position + 1) + (sweep & 1)];
  }

  /// An entry of the band, counted from the first of a position's D.
  [[nodiscard]] LAPILLI_PORTABLE N& entry(int position, int sweep, int row, int col) const {
    return at(band, 0, row - col, sweep + position * kBand + col);
  }

  /// Clears each column that leaves position 0, and stores its tridiagonal entries.
  template <class Block>
  LAPILLI_PORTABLE void start_sweeps(const Block& block) const {
    const Schedule schedule = schedule_of(0);
    const int row = block.lane;
    N x = entry(0, schedule.begin, row, -1);
    R corner = re(entry(0, schedule.begin, -1, -1));
    for (int sweep = schedule.begin; sweep < schedule.end; ++sweep) {
      Mail& own = mail_of(-1, sweep);
      if (sweep > schedule.begin) {
        receive_all(block, sweep, Awaited{own.column[row], x}, Awaited{own.corner, corner});
      }
      const auto h = Lower::reflector_of(block, row, x);
      block.send(mail_of(0, sweep).reflector[row], Lower::as_stored(h, row, x), sweep);
      if (row < 2) entry(0, sweep, row - 1, -1) = N(row == 0 ? corner : h.beta);
    }
  }

  /// D ← Hᴴ D H = D - v wᴴ - w vᴴ, with w = τ D v - |τ|² (vᴴ D v) v / 2.
  template <class Block>
  LAPILLI_PORTABLE void hold_diagonal_block(const Block& block, int position,
                                            Vectors& shared) const {
    const Schedule schedule = schedule_of(position);
    N d[kBand];
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c) {
      const int i = block.lane;
      d[c] = conj_if(i < c, entry(position, schedule.begin, max(i, c), min(i, c)));
    }
    for (int sweep = schedule.begin; sweep < schedule.end; ++sweep) {
      const int row = schedule.row_of(block.lane, sweep);
      Mail& own = mail_of(position, sweep);
      if (sweep > schedule.begin) take_last_row(block, own, sweep, row, shared, d);
      N stored{};
      R corner = 0;
      receive_all(block, sweep, Awaited{own.reflector[row], stored},
                  Awaited{own.corner, corner, schedule.expects_column(sweep)});
      if (sweep > schedule.begin && row == kLast) d[kLast] = N(corner);
      shared.v[row] = stored;
      block.sync_warp();

      const N tau = shared.v[0];
      const N v = row == 0 ? N(1) : stored;
      const N product = Lower::times_reflector(d, shared.v);
      const N w = tau * product - square(tau) * sum_over_warp(block, re(conj(v) * product)) / 2 * v;
      shared.w[row] = w;
      block.sync_warp();
      const N leaving = d[0] - rank_two(v, w, N(1), shared.w[0]);
      Mail& previous = mail_of(position - 1, sweep + 1);
      if (row == 0) {
        block.send(previous.corner, re(leaving), sweep + 1);
      } else {
        block.send(previous.column[row - 1], leaving, sweep + 1);
      }
      LAPILLI_UNROLL_ALL
      for (int c = 1; c < kBand; ++c) d[c - 1] = d[c] - rank_two(v, w, shared.v[c], shared.w[c]);
      block.sync_warp();

      if (!sweeps.stored.empty() && sweep + row < schedule.past_matrix) {
        sweeps.of(sweep)[position * kBand + row] = stored;
      }
      if (sweep + 1 < sweeps.numbers().end) continue;
      LAPILLI_UNROLL_ALL
      for (int c = 0; c < kBand; ++c) {
        if (c <= row) entry(position, sweep, row, c) = c == 0 ? leaving : d[max(c - 1, 0)];
      }
    }
  }

  /// Completes D, but for its corner, with the row that left B.
  template <class Block>
  LAPILLI_PORTABLE static void take_last_row(const Block& block, Mail& own, int sweep, int row,
                                             Vectors& shared, N (&d)[kBand]) {
    N x{};
    receive_all(block, sweep, Awaited{own.row[row], x, row < kLast});
    shared.w[row] = x;
    d[kLast] = conj(x);
    block.sync_warp();
    if (row == kLast) {
      LAPILLI_UNROLL_ALL
      for (int c = 0; c < kLast; ++c) d[c] = shared.w[c];
    }
  }

  /// B ← Gᴴ B H, where G is the reflector that clears the first column of B H.
  template <class Block>
  LAPILLI_PORTABLE void hold_lower_block(const Block& block, int position, Vectors& shared,
                                         typename Lower::Transposed& transposed) const {
    const Schedule schedule = schedule_of(position);
    Lower b;
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c) b.x[c] = entry(position, schedule.begin, kBand + block.lane, c);
    for (int sweep = schedule.begin; sweep < schedule.end; ++sweep) {
      const int row = schedule.row_of(block.lane, sweep);
      Mail& own = mail_of(position, sweep);
      N stored{};
      receive_all(block, sweep, Awaited{own.reflector[row], stored},
                  Awaited{own.column[row], b.x[kLast], schedule.expects_column(sweep)});
      // The last position's reflector is the identity, and goes to the mail that nobody reads.
      const auto send_reflector = [&](N next, R beta) {
        block.send(mail_of(position + 1, sweep).reflector[row], next, sweep);
        if (row == 0)
          block.send(mail_of(position - 1, sweep + 1).column[kLast], N(beta), sweep + 1);
      };
      const N leaving = b.step(block, row, stored, shared, transposed, send_reflector, [&](N x) {
        if (block.lane > 0)
          block.send(mail_of(position, sweep + 1).row[block.lane - 1], x, sweep + 1);
      });
      if (sweep + 1 < sweeps.numbers().end) continue;
      b.store(block, row, leaving,
              [&](int i, int j, N x) { entry(position, sweep, kBand + i, j) = x; });
    }
  }

  /// Entry (i, j) of v wᴴ + w vᴴ. Different lanes hold entries (i, j) and (j, i), so the roundings
  /// are fixed to keep D exactly Hermitian.
  LAPILLI_PORTABLE static N rank_two(N v_i, N w_i, N v_j, N w_j) {
    const auto term = [](N v, N w) {
      return from_parts<N>(std::fma(re(v), re(w), im(v) * im(w)),
                           std::fma(im(v), re(w), -(re(v) * im(w))));
    };
    return term(v_i, w_j) + conj(term(v_j, w_i));
  }
};

}  // namespace lapilli::ops
