#pragma once

// The sizes at which Lapilli changes its method or its device. They affect speed and rounding, but
// no result's accuracy. The values for GPUs were measured on an H100, and those for the CPU beside
// OpenBLAS.

#include <algorithm>
#include <array>

#include "core/scalar.hpp"
#include "core/sizes.hpp"

namespace lapilli {

/// A size for each scalar type, in LAPACK's order s, d, c, z.
struct ByDtype {
  std::array<Index, 4> sizes;

  constexpr Index operator[](Dtype dtype) const {
    return sizes.at(static_cast<std::size_t>(dtype));
  }
};

/// The largest order that goes to our kernels with a team of threads for each matrix. A team is
/// slow on one large matrix, but the members of a batch run side by side.
struct TeamLimits {
  /// On a GPU the limit is `alone` + `per_member` (count - 1), up to `most`.
  Index alone;
  Index per_member;
  Index most;
  /// On the CPU a team is one core, and the limit is `per_core` for each busy core, up to
  /// `most_on_cpu`. A single matrix beyond `alone_on_cpu` goes to LAPACK.
  Index per_core = 0;
  Index most_on_cpu = 0;
  Index alone_on_cpu = 0;
};

/// An H-matrix's factorisation, and the model of costs by which its solve decides to make one.
/// Times are given as the flops or the bytes that take as long, so that no decision depends on a
/// clock.
struct FactorTuning {
  /// The most points in a node of the first level, and the random vectors that it tries first.
  Index largest_leaf = 128;
  Index first_samples = 40;
  /// A larger temporary array makes nothing faster.
  Bytes temporary = 512 * kMiB;
  /// The SVD of an m × s sketch takes as long as this many times m s² multiply-adds in GEMM.
  double svd_fmas = 50;
  /// The time of a level's launches and waits.
  double level_flops = 6e11;
  double flops_per_byte = 12;
  /// The time that a dense factorisation takes for each row beside its arithmetic: that of
  /// unpacking the blocks, and of its panels.
  double row_bytes = 2e7;
  /// The time of an iteration's launches and waits.
  double iteration_bytes = 3e8;
  /// A factorisation takes about as long as so many products with a vector.
  double products = 1000;
};

/// One device's table. The defaults are the H100's.
struct Tuning {
  /// A tile edge at which the kernels reach their full rate.
  Index efficient_tile = 2048;
  /// The largest order at which one call of the vendor's Cholesky beats working by tiles.
  ByDtype largest_single_call{12288, 12288, 12288, 4608};
  /// How many large members of a batch keep the device busy.
  Index busy_members = 264;
  /// Workspace up to this size stays with the device between calls, unless there is a cap. On a
  /// GPU, allocating and freeing more takes over a millisecond.
  Bytes kept_workspace = 64 * kMiB;

  TeamLimits team_substitution{0, 256, 8192, 24, 64};
  TeamLimits team_cholesky{0, 128, 8192, 6, 64};
  TeamLimits team_lu{64, 512, 8192, 12, 64};
  TeamLimits team_qr{96, 512, 8192, 24, 256};
  /// The limit for one complex128 matrix, whose tiled panels are the slowest.
  TeamLimits team_qr_complex128{160, 0, 160};
  TeamLimits team_eigh{32, 1, 112, 24, 128};
  TeamLimits team_eigvalsh{32, 1, 48, 24, 128};
  TeamLimits team_hetrd{1, 56, 160};
  TeamLimits team_svd{32, 1, 64, 16, 128};
  TeamLimits team_lstsq{96, 48, 512, 16, 128};
  TeamLimits team_eig{64, 32, 512, 32, 128, 16};

  /// The largest batch that is tridiagonalised in registers, which takes a multiprocessor a member.
  Index max_register_reductions = 128;
  /// From this order, that method is the fastest for a batch of any size.
  Index registers_for_any_batch = 48;
  /// From this order, Jacobi's method finds one matrix's eigenvectors sooner than the QR iteration.
  Index jacobi_from = 12;

  /// The largest matrix that is reduced in one stage, because about half of it stays in shared
  /// memory. The limit is higher for complex vectors, whose two back-transformations cost more.
  Bytes one_stage = 0;
  Bytes one_stage_complex_vectors = 0;
  /// The limit for a reduction to bidiagonal form, which passes over the matrix twice a step.
  Bytes one_stage_bidiagonal = 0;
  /// For other matrices, the orders from which a two-stage tridiagonalisation beats one stage: for
  /// eigenvalues, for eigenvectors, for Q or its reflectors, and for a batch, whose members share
  /// one stage's launches.
  Index two_stage_values = 512;
  ByDtype two_stage_vectors{512, 512, 1024, 1024};
  ByDtype two_stage_reflectors{1536, 1536, 3072, 2048};
  Index two_stage_batches = 1536;
  /// From this order, a single device runs a two-stage reduction on the scheduler, with look-ahead.
  /// Below it, the overlap saves under 1%.
  Index look_ahead_from = 8192;
  /// From this order, divide and conquer without vectors finds most of the eigenvalues sooner than
  /// bisection, in double precision.
  Index merges_for_values_from = 12288;
  /// From this order, a one-stage solver's merges form their factors in three slices and not two,
  /// which keeps the workspace under 2.5 n².
  Index three_slices_from = 2048;
  /// From this order fast math applies to a two-stage reduction, and splits those of its products
  /// whose sizes are all at least `split_product_from`.
  Index fast_reduction_from = 8192;
  Index split_product_from = 512;
  /// A complex128 product with so many columns is faster as a real one of twice the sizes.
  Index real_product_from = 2048;

  /// A single matrix's LU or QR has panels of 128 columns. That width doubles for each of these
  /// numbers that the remaining columns exceed.
  std::array<Index, 3> wider_panels_from{3072, 8192, 16384};
  [[nodiscard]] Index panel_width(Index left) const {
    return Index{128} << std::ranges::count_if(wider_panels_from,
                                               [=](Index least) { return left > least; });
  }
  /// QR's panels take a dozen more launches than LU's, and so are never as narrow. The buffers of
  /// the widest would take too much memory from a streamed matrix's slabs.
  [[nodiscard]] Index qr_panel_width(Index left, bool streams) const {
    return std::clamp<Index>(panel_width(left), 256, streams ? 512 : 1024);
  }
  /// From this order, a single device factors the next panel beside the updates.
  Index panel_look_ahead_from = 2560;
  /// It then updates so many columns with each task.
  Index update_group = 8192;
  /// From this order, LU transposes a column-major matrix so as to swap contiguous rows.
  Index lu_by_rows_from = 4096;

  /// A streamed matrix's blocks are narrowed until a device holds so many.
  Index least_streamed_blocks = 12;

  /// Refinement gives up after about as many steps as take the time of a factorisation in double
  /// precision.
  [[nodiscard]] static Index most_refinement_steps(Index order) { return order < 16384 ? 12 : 24; }
  /// Its solves use the inverses of diagonal blocks of up to this order.
  Index inverted_block = 512;

  /// A longer triangular solve for one column is halved, since GEMV reads a matrix faster.
  Index longest_substitution = 16384;

  /// In a batch, LU's last columns, up to this many, stay in the cache and are updated after every
  /// panel.
  Index lu_unblocked_columns = 2048;
  /// Before those columns LU gathers its updates in blocks, of the greater width if more than
  /// `lu_wide_from` columns are left.
  Index lu_block = 256;
  Index lu_wide_block = 512;
  Index lu_wide_from = 12288;

  /// CholeskyQR factors a matrix that has this many rows in all, and this many for each column.
  Index cholesky_qr_rows = 16384;
  Index cholesky_qr_aspect = 8;
  /// On the plain CPU it also needs this many columns and entries. LAPACK is faster in the cache.
  Index cholesky_qr_cols_on_cpu = 32;
  Index cholesky_qr_entries_on_cpu = Index{1} << 20;

  FactorTuning factor{};
};

/// The properties of a GPU that its table depends on.
struct CardProperties {
  Index multiprocessors;
  /// The most that one thread block can have.
  Bytes shared_memory;
  Bytes memory;
};

constexpr Tuning tuning_for(CardProperties card) {
  return {.busy_members = 2 * card.multiprocessors,
          .kept_workspace = std::clamp(card.memory / 128, 64 * kMiB, 512 * kMiB),
          .max_register_reductions = card.multiprocessors / 8 * 8,
          .one_stage = card.multiprocessors * card.shared_memory * 2,
          .one_stage_complex_vectors = card.multiprocessors * card.shared_memory * 9 / 4,
          .one_stage_bidiagonal = card.multiprocessors * card.shared_memory * 3 / 2};
}

/// Logical CPU devices keep the GPU's choice of methods, so that tests without a GPU run that code.
/// A larger Cholesky goes by tiles so that it shows progress and can be stopped.
inline constexpr Tuning kCpuTuning{.efficient_tile = 4096,
                                   .largest_single_call = {16384, 16384, 16384, 16384},
                                   .fast_reduction_from = 0,
                                   .split_product_from = 16,
                                   .real_product_from = 64,
                                   .cholesky_qr_rows = 1024,
                                   .factor = {.temporary = 128 * kMiB,
                                              .level_flops = 2e7,
                                              .flops_per_byte = 5,
                                              .row_bytes = 1e5,
                                              .iteration_bytes = 2e5,
                                              .products = 300}};

struct SchedulerTuning {
  /// How many tasks are recorded before the first starts. The tile caches plan over this horizon.
  Index window = 32768;
  /// How many tasks may be started and not known to be done. Copies run no further ahead than this.
  Index in_flight_per_device = 1024;
  /// Smaller tiles cost more in task overhead than in arithmetic, so they are a last resort.
  Index small_tile = 64;
  /// With fewer slots, too many of them go to copies in flight and too few to tiles that are
  /// reused.
  Index preferred_slots = 48;
};

inline constexpr SchedulerTuning kSchedulerTuning;

/// How a tall matrix passes through the devices in blocks of rows.
struct RowBlockTuning {
  /// A larger block is factored no faster, and delays the first factorisation and the progress.
  Bytes block_bytes = 512 * kMiB;
  /// Even so, a block has this many rows for each column if memory allows.
  Index block_aspect = 16;
  /// Several devices share a matrix if each gets this many rows in all, and for each column.
  Index rows_per_device = 512;
  Index aspect_per_device = 8;
};

inline constexpr RowBlockTuning kRowBlockTuning;

/// When host arrays are worth sending to GPUs under `auto`. These apply before any GPU is queried,
/// since even counting the GPUs starts CUDA.
struct OffloadTuning {
  /// A routine on tensors needs this many operations in all, and this many for each byte sent.
  double min_flops = 2.5e9;
  double min_flops_per_byte = 16;
  double flops_per_card = 1e12;

  /// Tiled Cholesky gains from this order. Each further GPU needs enough rows to hide its copies.
  Index min_tiled_order = 2048;
  Index tiled_order_per_card = 16384;
  /// With fewer right-hand sides, a solve takes as long as its factor takes to read.
  Index compute_bound_columns = 256;

  /// For a smaller block matrix, starting CUDA costs more than many products gain.
  Bytes min_block_bytes = 64 * kMiB;
  Bytes block_bytes_per_card = kGiB;
};

inline constexpr OffloadTuning kOffloadTuning;

}  // namespace lapilli
