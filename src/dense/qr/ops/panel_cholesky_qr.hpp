#pragma once

// The Householder QR of a panel P, with one or two sums over the grid for all its columns:
// CholeskyQR, and Householder reconstruction (Ballard and others).
//
// Pᴴ P = Rᴴ R, and the top of P - R has the LU factorisation V₁ U, with each row of R signed so
// that the pivot does not cancel. Then V = (P - R) U⁻¹ and V T = -(P - R) R⁻¹ V₁⁻ᴴ. That is
// accurate only if the columns are nearly orthogonal, so otherwise it is repeated on P R⁻¹
// (CholeskyQR2). Every block finds the small factors by itself, so all of them reach the same
// verdict.

#include "dense/qr/ops/panel_operands.hpp"

namespace lapilli::ops {

template <Scalar T>
class PanelCholeskyQr {
  using Operands = PanelOperands<T>;
  using N = Number<T>;
  using R = Real<T>;
  using Square = typename Operands::Square;

  static constexpr int kWarps = Operands::kWarps;
  /// In a small matrix, lane c of warp w has column c of the rows w, w + kWarps, and so on.
  static constexpr int kRowsEach = kBand / kWarps;
  static constexpr int kStageRows = 2 * kBand;

  using Stage = N[kBand][kStageRows + Operands::kPadding];

  struct Factors {
    /// The first two are indexed by row and then by column. `z` is V₁⁻¹, until -R⁻¹ V₁⁻ᴴ replaces
    /// it.
    Square r;
    Square z;
    Square r_inverse;
    Square u_inverse;
    /// The R of the first pass, which is beyond the Stage.
    Square first_r;
    N pivot_rows[2][kBand];
    R squares[kBand];
  };

 public:
  /// Some rows of the panel and then the factors take the same shared memory.
  static constexpr std::size_t kSharedBytes = std::max(sizeof(Stage), sizeof(Factors));

  /// Returns false, and writes no result, if the reflectors would be less accurate than
  /// Householder's. `turn` counts the grid's barriers.
  template <class Block>
  LAPILLI_PORTABLE static bool try_factor(const Operands& op, const Block& block, std::byte* shared,
                                          int& turn) {
    Factors& factors = *reinterpret_cast<Factors*>(shared);
    const bool is_resident = op.tiles() == block.count;
    // The second pass reads P R⁻¹ from the memory of V.
    MatrixBatch<T> source = op.panel;
    N x[kBand];
    const auto for_each_row = [&](bool is_loaded, auto visit) {
      LAPILLI_NO_UNROLL
      for (int tile = block.index; tile < op.tiles(); tile += block.count) {
        if (!is_loaded) Operands::load_row(source, Operands::row_of(block, tile), x);
        visit(Operands::row_of(block, tile));
      }
    };
    N tau{};
    bool is_repeated = false;
    for (;; is_repeated = true) {
      N gram[kRowsEach] = {};
      N top[kRowsEach];
      for_each_row(is_resident && is_repeated, [&](int row) {
        if (row < kBand) store_row(op.exchange.take_cols((block.count + 1) * kBand, kBand), row, x);
        add_gram_of_tile(block, *reinterpret_cast<Stage*>(shared), x, gram);
      });
      share(op, block, gram, top, turn);
      if (!eliminate(block, factors, gram, top, tau)) return false;
      if (multiply_inverses(block, factors)) break;
      if (is_repeated) return false;
      for_each_row(is_resident, [&](int row) {
        divide_by_r(factors, x);
        if (!is_resident && row < op.v.rows) store_row(op.v, row, x);
      });
      source = op.v;
      for (int i = block.warp; i < kBand; i += kWarps)
        factors.first_r[block.lane][i] = factors.r[i][block.lane];
      block.sync();
    }
    if (Operands::row_of(block, block.index) < kBand) at(op.taus, 0, block.lane) = tau;
    for_each_row(is_resident, [&](int row) {
      if (row < op.panel.rows) store_results(op, factors, is_repeated, row, x);
    });
    return true;
  }

 private:
  /// The most by which a column of Q = P R⁻¹ may magnify the rounding errors of the Gram matrix.
  static constexpr R kMostGrowth = 2;
  /// In a longer sum, equal terms would round alike.
  static constexpr int kRun = 8;

  LAPILLI_PORTABLE static void store_row(const MatrixBatch<T>& to, int row, const N (&x)[kBand]) {
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c) as_number(to.data)[row + c * to.ld] = x[c];
  }

  /// `x` is that row of the last pass's panel, and is destroyed.
  LAPILLI_PORTABLE static void store_results(const Operands& op, const Factors& factors,
                                             bool is_repeated, int row, N (&x)[kBand]) {
    const auto entry_of = [row](const MatrixBatch<T>& a, int c) -> N& {
      return as_number(a.data)[row + c * a.ld];
    };
    if (row < kBand) {
      LAPILLI_UNROLL_ALL
      for (int c = 0; c < kBand; ++c) x[c] -= factors.r[row][c];
    }
    Operands::times_upper(x, factors.u_inverse, [&](int c, N entry) {
      entry_of(op.panel, c) = row > c ? entry : factors.r[row][c];
      entry_of(op.v, c) = row > c ? entry : N(row == c ? 1 : 0);
    });
    Operands::times_upper(x, factors.z, [&](int c, N entry) { entry_of(op.vt, c) = entry; });
    if (!is_repeated || row >= kBand) return;
    LAPILLI_UNROLL_ALL
    for (int c = 0; c < kBand; ++c) x[c] = factors.r[row][c];
    Operands::times_upper(x, factors.first_r, [&](int c, N entry) {
      if (row <= c) entry_of(op.panel, c) = entry;
    });
  }

  template <class Block>
  LAPILLI_PORTABLE static void add_gram_of_tile(const Block& block, Stage& rows,
                                                const N (&x)[kBand], N (&gram)[kRowsEach]) {
    const int own = block.warp * kBand + block.lane;
    N of_tile[kRowsEach] = {};
    LAPILLI_NO_UNROLL
    for (int stage = 0; stage < Operands::kRowsPerTile / kStageRows; ++stage) {
      if (own / kStageRows == stage) {
        LAPILLI_UNROLL_ALL
        for (int c = 0; c < kBand; ++c) rows[c][own % kStageRows] = x[c];
      }
      block.sync();
      N of_stage[kRowsEach] = {};
      LAPILLI_NO_UNROLL
      for (int first = 0; first < kStageRows; first += kRun) {
        LAPILLI_UNROLL_ALL
        for (int q = 0; q < kRowsEach; ++q) {
          N run{};
          LAPILLI_UNROLL_ALL
          for (int k = first; k < first + kRun; ++k)
            run += conj(rows[block.warp + q * kWarps][k]) * rows[block.lane][k];
          of_stage[q] += run;
        }
      }
      LAPILLI_UNROLL_ALL
      for (int q = 0; q < kRowsEach; ++q) of_tile[q] += of_stage[q];
      block.sync();
    }
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q) gram[q] += of_tile[q];
  }

  /// Sums the Gram matrix over the grid, and gives every block the top of the panel. In the buffer,
  /// those two follow the blocks' terms. One warp of the grid sums each row.
  template <class Block>
  LAPILLI_PORTABLE static void share(const Operands& op, const Block& block, N (&gram)[kRowsEach],
                                     N (&top)[kRowsEach], int& turn) {
    const auto term = [&](int index, int i) -> N& {
      return as_number(op.exchange.data)[block.lane + (index * kBand + i) * op.exchange.ld];
    };
    const auto barrier = [&] {
      block.sync();
      block.sync_grid(op.arrivals, turn++, [] {});
    };
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q) term(block.index, block.warp + q * kWarps) = gram[q];
    barrier();
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q)
      top[q] = at(op.exchange, 0, block.warp + q * kWarps, (block.count + 1) * kBand + block.lane);
    for (int i = block.warp * block.count + block.index; i < kBand; i += kWarps * block.count) {
      N total{};
      for (int first = 0; first < block.count; first += 2 * kRun) {
        N runs[2] = {};
        LAPILLI_UNROLL_ALL
        for (int k = 0; k < 2 * kRun; ++k)
          runs[k / kRun] += first + k < block.count ? term(first + k, i) : N{};
        total += runs[0] + runs[1];
      }
      term(block.count, i) = total;
    }
    barrier();
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q) gram[q] = term(block.count, block.warp + q * kWarps);
  }

  /// Both factorisations, by Gauss-Jordan elimination in place: the finished rows of `gram` and
  /// `top` collect the columns of R⁻¹ and U⁻¹ before scaling, and the finished columns of `top`
  /// collect V₁⁻¹. Lane c gets τ of column c.
  template <class Block>
  LAPILLI_PORTABLE static bool eliminate(const Block& block, Factors& factors, N (&gram)[kRowsEach],
                                         N (&top)[kRowsEach], N& tau) {
    const int c = block.lane;
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q) {
      if (c == block.warp + q * kWarps) factors.squares[c] = re(gram[q]);
    }
    R own_total = 0;
    N own_alpha{};
    LAPILLI_UNROLL_ALL
    for (int pivot = 0; pivot < kRowsEach; ++pivot) {
      LAPILLI_NO_UNROLL
      for (int warp = 0; warp < kWarps; ++warp) {
        const int j = pivot * kWarps + warp;
        if (block.warp == warp) {
          factors.r[j][c] = gram[pivot];
          factors.pivot_rows[j % 2][c] = top[pivot];
        }
        N in_gram[kRowsEach];
        N in_top[kRowsEach];
        LAPILLI_UNROLL_ALL
        for (int q = 0; q < kRowsEach; ++q) {
          in_gram[q] = block.from(j, gram[q]);
          in_top[q] = block.from(j, top[q]);
        }
        block.sync();
        const R total = re(factors.r[j][j]);
        const N alpha = factors.pivot_rows[j % 2][j];
        const N of_row = factors.pivot_rows[j % 2][c];
        if (c == j) {
          own_total = total;
          own_alpha = alpha;
        }
        const R per_beta = -std::copysign(rsqrt(total), re(alpha));
        const N of_r = c > j ? factors.r[j][c] * per_beta : N{};
        const N of_gram = of_r * per_beta;
        const N of_top = (c == j ? N(1) : of_row - of_r) * inverse(alpha - total * per_beta);
        LAPILLI_UNROLL_ALL
        for (int q = 0; q < kRowsEach; ++q) {
          const int i = block.warp + q * kWarps;
          if (i == j) {
            gram[q] = -of_gram;
            if (c > j) top[q] = -of_top;
          } else {
            gram[q] -= in_gram[q] * of_gram;
            if (c > j || i > j) top[q] = (c == j ? N{} : top[q]) - in_top[q] * of_top;
          }
        }
      }
      if (block.sync_any(c / kWarps == pivot && !is_safe(own_total, own_alpha, factors.squares[c])))
        return false;
    }
    const R own_beta = -std::copysign(std::sqrt(own_total), re(own_alpha));
    const R per_beta = 1 / own_beta;
    const N own_scale = inverse(own_alpha - own_beta);
    tau = (own_beta - own_alpha) / own_beta;
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q) {
      const int i = block.warp + q * kWarps;
      const auto upper = [&](N entry) { return i < c ? entry : N(i == c ? 1 : 0); };
      factors.r_inverse[c][i] = upper(gram[q]) * per_beta;
      factors.u_inverse[c][i] = upper(top[q]) * own_scale;
      factors.z[i][c] = i > c ? top[q] : N(i == c ? 1 : 0);
      const N above = factors.r[i][c] * block.from(i, per_beta);
      factors.r[i][c] = i < c ? above : N(i == c ? own_beta : 0);
    }
    block.sync();
    return true;
  }

  /// These two have no branches, as a square root and a division do, and so shorten each step. They
  /// are right to about a rounding if is_safe().
  LAPILLI_PORTABLE static R rsqrt(R x) {
    const R y = rsqrt_approx(x);
    const R error = std::fma(-x * y, y, R{1});
    return std::fma(y * error, std::fma(error, R{0.375}, R{0.5}), y);
  }
  LAPILLI_PORTABLE static N inverse(N x) {
    const R root = rsqrt_approx(square(x));
    const N y = conj(x) * (root * root);
    const N error = R{1} - x * y;
    return y + y * (error + error * error);
  }

  /// Whether a column that began with the squared norm `original` still has some digits of its
  /// present one, `total`. LAPACK makes no reflector if only α is left of it, which a difference
  /// cannot tell.
  LAPILLI_PORTABLE static bool is_safe(R total, N alpha, R original) {
    constexpr R kNoise = 1024 * Limits<R>::kRoundoff;
    return total >= Limits<R>::kMinSquare && original <= Limits<R>::kMaxSquare &&
           total - square(alpha) > kNoise * original;
  }

  /// Forms Z, and returns whether R is well enough conditioned.
  template <class Block>
  LAPILLI_PORTABLE static bool multiply_inverses(const Block& block, Factors& factors) {
    const int i = block.lane;
    N sums[kRowsEach] = {};
    R growth = 0;
    LAPILLI_UNROLL
    for (int k = 0; k < kBand; ++k) {
      growth += square(factors.r_inverse[i][k]) * factors.squares[k];
      LAPILLI_UNROLL_ALL
      for (int q = 0; q < kRowsEach; ++q)
        sums[q] -= factors.r_inverse[k][i] * conj(factors.z[block.warp + q * kWarps][k]);
    }
    if (block.sync_any(growth <= kMostGrowth ? 0 : 1)) return false;
    LAPILLI_UNROLL_ALL
    for (int q = 0; q < kRowsEach; ++q) factors.z[block.warp + q * kWarps][i] = sums[q];
    block.sync();
    return true;
  }

  /// Sets the row x to x R⁻¹ by substitution, which is stable for any R.
  LAPILLI_PORTABLE static void divide_by_r(const Factors& factors, N (&x)[kBand]) {
    LAPILLI_UNROLL_ALL
    for (int i = 0; i < kBand; ++i) {
      x[i] *= re(factors.r_inverse[i][i]);
      LAPILLI_UNROLL_ALL
      for (int c = i + 1; c < kBand; ++c) x[c] -= x[i] * factors.r[i][c];
    }
  }
};

}  // namespace lapilli::ops
