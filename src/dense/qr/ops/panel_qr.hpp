#pragma once

#include "dense/qr/ops/panel_cholesky_qr.hpp"

namespace lapilli::ops {

/// Householder QR of a panel, in compact WY form as in LAPACK's geqrt. It is one cooperative
/// kernel. If the panel does not suit PanelCholeskyQr, then for
/// each column one reduction over the grid gives its norm and its inner products with the others.
///
/// The Block must provide `index`, `count`, `sync_any(flag)`, and `sync_grid(counter, turn,
/// meanwhile)`: a grid-wide barrier that makes the writes of each block's first warp, and any
/// before a barrier of the block, visible to the other blocks.
template <Scalar T>
struct FactorPanel : PanelOperands<T> {
  using Operands = PanelOperands<T>;
  using N = Number<T>;
  using Operands::exchange;
  using Operands::kWarps;
  using Operands::panel;

  static constexpr int kRowsEach = kBand;

  struct ForColumns {
    N column[kWarps][kRowsEach];
    N of_warps[kWarps][kBand];
    N of_blocks[kWarps][kBand];
    typename Operands::Square t;
  };
  struct alignas(16) Shared {
    std::byte bytes[std::max(sizeof(ForColumns), PanelCholeskyQr<T>::kSharedBytes)];
  };

  template <class Block>
  LAPILLI_PORTABLE void operator()(const Block& block, Shared& shared) const {
    int turn = 0;
    if (PanelCholeskyQr<T>::try_factor(*this, block, shared.bytes, turn)) return;
    block.sync();
    auto& for_columns = *reinterpret_cast<ForColumns*>(shared.bytes);
    factor_by_columns(block, for_columns, turn);
    block.sync();
    LAPILLI_NO_UNROLL
    for (int tile = block.index; tile < this->tiles(); tile += block.count) {
      const int row = Operands::row_of(block, tile);
      if (row >= panel.rows) return;
      N x[kBand];
      Operands::load_row(this->v, row, x);
      Operands::times_upper(x, for_columns.t,
                            [&](int c, N entry) { at(this->vt, 0, row, c) = entry; });
    }
  }

 private:
  /// Lane c holds some rows of column c. The tails of the reflectors stay unscaled until the end.
  /// Between steps, a panel that is not resident is kept in the memory of V.
  template <class Block>
  LAPILLI_PORTABLE void factor_by_columns(const Block& block, ForColumns& shared, int turn) const {
    const int c = block.lane;
    const bool is_resident = this->tiles() == block.count;
    const bool has_top = block.index == 0 && block.warp == 0;
    N a[kRowsEach];
    // Calls `visit(top)` with the warp's rows of each tile in `a`.
    const auto for_each_tile = [&](const MatrixBatch<T>& from, bool loads, bool stores,
                                   auto visit) {
      LAPILLI_NO_UNROLL
      for (int tile = block.index; tile < this->tiles(); tile += block.count) {
        const int top = Operands::row_of(block, tile) - c;
        const int held = static_cast<int>(panel.rows) - top;
        if (loads) {
          const N* const own = &at(from, 0, top, c);
          LAPILLI_UNROLL_ALL
          for (int i = 0; i < kRowsEach; ++i) a[i] = i < held ? own[i] : N{};
        }
        visit(top);
        if (!stores) continue;
        N* const own = &at(this->v, 0, top, c);
        LAPILLI_UNROLL_ALL
        for (int i = 0; i < kRowsEach; ++i) {
          if (i < held) own[i] = a[i];
        }
      }
    };
    for_each_tile(panel, true, !is_resident, [](int /*top*/) {});

    const bool builds_t = block.warp == 1;
    N* const x = shared.column[block.warp];
    N own_scale{};
    N tau{};
    N overlap{};
    Real<T> eliminated = 0;
    for (int j = 0; j < kBand; ++j) {
      N* const sums = &at(exchange, 0, c, j % 2 * (block.count + 1));
      N* const pivot_entry = sums + block.count * exchange.ld;
      const auto spread_tail = [&](int top) {
        block.sync_warp();
        if (c == j) {
          LAPILLI_UNROLL_ALL
          for (int i = 0; i < kRowsEach; ++i) x[i] = a[i];
        }
        block.sync_warp();
        if (top == 0 && c <= j) x[c] = N{};
        block.sync_warp();
      };
      N product{};
      for_each_tile(this->v, !is_resident, false, [&](int top) {
        spread_tail(top);
        if (top == 0) *pivot_entry = entry(a, j);
        product += dot(x, a);
      });
      shared.of_warps[block.warp][c] = product;
      block.sync();
      if (block.warp == 0) sums[block.index * exchange.ld] = sum_of_warps(shared.of_warps, c);
      block.sync_grid(this->arrivals, turn + j, [&] {
        if (builds_t && j > 0) extend_t(block, shared, j - 1, tau, overlap);
      });

      const N pivot = *pivot_entry;
      N share{};
      LAPILLI_UNROLL
      for (int other = block.warp; other < block.count; other += kWarps) {
        share += sums[other * exchange.ld];
      }
      shared.of_blocks[block.warp][c] = share;
      block.sync();
      const N with_tail = sum_of_warps(shared.of_blocks, c);
      const auto h = Reflector<N>::of(block.from(j, pivot), block.from(j, re(with_tail)),
                                      block.from(j, eliminated));
      const N with_v = pivot + conj(h.scale) * with_tail;
      const N weight = c > j ? conj(h.tau) * with_v : N{};
      const N factor = h.scale * weight;
      if (this->drops_noise) eliminated += square(pivot - weight);
      for_each_tile(this->v, !is_resident, !is_resident, [&](int top) {
        if (!is_resident) spread_tail(top);
        LAPILLI_UNROLL_ALL
        for (int i = 0; i < kRowsEach; ++i) a[i] -= x[i] * factor;
      });
      if (has_top && c >= j && j < panel.rows)
        at(panel, 0, j, c) = c == j ? N(h.beta) : pivot - weight;
      if (has_top && c == j) at(this->taus, 0, j) = h.tau;
      if (c == j) own_scale = h.scale;
      tau = h.tau;
      overlap = conj(own_scale * with_v);
    }

    if (builds_t) extend_t(block, shared, kBand - 1, tau, overlap);
    for_each_tile(this->v, !is_resident, true, [&](int top) {
      N* const home = &at(panel, 0, top, c);
      LAPILLI_UNROLL_ALL
      for (int i = 0; i < kRowsEach; ++i) {
        a[i] = top + i > c ? a[i] * own_scale : N(top + i == c ? 1 : 0);
        if (top + i < panel.rows && top + i > c) home[i] = a[i];
      }
    });
  }

  /// Returns a[index] by selection, since a variable index would move `a` out of the registers.
  LAPILLI_PORTABLE static N entry(const N (&a)[kRowsEach], int index) {
    N chosen{};
    LAPILLI_UNROLL_ALL
    for (int i = 0; i < kRowsEach; ++i) chosen = i == index ? a[i] : chosen;
    return chosen;
  }

  LAPILLI_PORTABLE static N dot(const N* x, const N (&a)[kRowsEach]) {
    N sums[4] = {};
    LAPILLI_UNROLL_ALL
    for (int i = 0; i < kRowsEach; ++i) sums[i % 4] += conj(x[i]) * a[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  /// Computes column j of T. Lane i works on row i, and passes vᵢᴴ vⱼ as `overlap`.
  template <class Block>
  LAPILLI_PORTABLE static void extend_t(const Block& block, ForColumns& shared, int j, N tau,
                                        N overlap) {
    const int i = block.lane;
    N sum{};
    LAPILLI_UNROLL
    for (int k = 0; k < j; ++k) sum += shared.t[k][i] * block.from(k, overlap);
    shared.t[j][i] = i == j ? tau : -tau * sum;
  }
};

}  // namespace lapilli::ops
