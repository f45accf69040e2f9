#pragma once

// The state of one block during compression. Side 0 is its rows, and side 1 its columns. A line
// along side 0 is a column, and along side 1 a row. ops/aca.hpp explains crosses and probes.

#include <algorithm>
#include <cstdint>

#include "blocks/precision.hpp"
#include "lapilli/entry_request.hpp"

namespace lapilli::hmatrix {

using blocks::kPrecisions;
using blocks::Precision;

/// The number of sample points of each cluster: see sample_points_of().
inline constexpr int kSamplePoints = 10;
/// The number of probes in a round. The first round on each side includes the sample points.
inline constexpr int kProbes = kSamplePoints + 2;
/// Lines are padded with zeros to a multiple of this, so that loops over them have no remainder.
inline constexpr int kPadding = 8;
/// Beyond this rank, compressing a block's sub-blocks costs less than compressing the block.
inline constexpr int kMaxRank = 160;

enum class Method : std::uint8_t {
  dense,
  /// A dense block in full precision, whose row and column clusters are the same.
  diagonal,
  /// Cross approximation from all the block's entries, which gives its error exactly.
  whole,
  /// ACA+, from a few of the block's rows and columns at a time.
  sampled,
};

enum class Outcome : std::uint8_t { waiting, crossed, done, rank_too_high, non_finite, asymmetric };

struct Task {
  /// The block's first row and column, in tree order.
  std::int32_t first[2];
  std::int32_t size[2];
  std::int32_t cluster[2];
  /// The most crosses that the task's workspace holds.
  std::int32_t max_rank;
  Method method;
  /// The byte offset of the task's AcaWorkspace in the batch's workspace.
  Index offset = 0;
  /// The tree positions of the two clusters' closest points, or -1.
  std::int32_t closest[2]{-1, -1};

  Outcome outcome = Outcome::waiting;
  /// The side along which the requested lines run.
  std::int32_t side = 0;
  std::int32_t round = 0;
  /// The number of consecutive rounds whose probes started no cross.
  std::int32_t quiet = 0;
  /// The number of probes in those quiet rounds, with lines that have zeros discounted.
  double evidence = 0;
  /// The number of complete crosses, and of those that still wait for their second line.
  std::int32_t rank = 0;
  std::int32_t pending = 0;
  std::int32_t probes = 0;
  /// The Frobenius norms of the approximation and of its residual.
  double norm = 0;
  double residual = 0;
  /// The caller's row and column of an entry that is not finite or breaks the symmetry.
  std::int32_t bad_entry[2]{};

  /// How many factor columns are stored in each precision. A dense block has 1 in its precision.
  std::int32_t ranks[kPrecisions]{};
  /// The destination of the leaf of each precision, in the layout of LeafShape::at.
  std::byte* destinations[kPrecisions]{};

  /// Verification visits every `stride`-th line, cyclically. The stride is coprime to
  /// lines_to_verify(), so one cycle visits each line once.
  std::int32_t stride = 1;
  std::int32_t next_line = 0;
  /// Whether the current probes are lines under verification.
  bool is_verifying = false;
  /// The lines that have passed since the last new cross, and the norm of their residuals.
  std::int32_t verified = 0;
  double verified_residual = 0;
  /// The error that fresh lines found after ACA had converged, scaled to the whole block.
  double missed = 0;

  [[nodiscard]] constexpr bool is_dense() const { return method <= Method::diagonal; }
  /// The side along which the first lines run. Blocks with the same cluster there can share a
  /// request.
  [[nodiscard]] constexpr int first_side() const {
    return !is_dense() && size[1] / 2 > size[0] ? 1 : 0;
  }
  /// Verification reads lines along the first side.
  [[nodiscard]] constexpr std::int32_t lines_to_verify() const {
    return first_side() == 0 ? size[1] : size[0];
  }
  [[nodiscard]] constexpr Index ld(int of_side) const { return round_up(size[of_side], kPadding); }
  /// The most lines that are probes at once.
  [[nodiscard]] constexpr Index most_probes() const {
    return method == Method::sampled ? Index{kProbes} : size[1 - first_side()];
  }
  /// The leading dimension of the row-major coefficients, padded as multiply() reads past a row.
  [[nodiscard]] constexpr Index coefficient_ld() const {
    return round_up(std::max<Index>(max_rank, 2 * Index{kProbes}), kPadding) + kPadding;
  }
};

/// A task's part of the workspace. With a null base it only counts the bytes.
template <class N>
struct AcaWorkspace {
  constexpr AcaWorkspace(const Task& task, std::byte* base) : base_(base) {
    const int first = task.first_side();
    const bool sampled = task.method == Method::sampled;
    const Index max_rank = task.is_dense() ? 0 : task.max_rank;
    LAPILLI_UNROLL_ALL
    for (int side = 0; side < 2; ++side) {
      const Index columns = sampled         ? max_rank + kProbes
                            : side == first ? task.most_probes()
                                            : max_rank;
      take(factors_[side], task.ld(side) * columns);
      take(grams_[side], max_rank * max_rank);
      take(coefficients_[side], max_rank * task.coefficient_ld());
      take(leverages_[side], sampled ? 2 * Index{task.size[side]} : 0);
    }
    take(core, max_rank * (max_rank | 1));
    take(weights, max_rank);
    const Index lines = task.is_dense() ? 0 : max_rank + task.most_probes() + kProbes;
    take(multipliers, lines);
    take(squares, lines);
    take(chosen, lines);
    take(asked, 2 * Index{kProbes});
  }

  // The accessors use ?:, as a GPU keeps an array in registers only if its indices are constants.

  /// Cross k is weights[k] times the outer product of both sides' columns k. Probes come after.
  [[nodiscard]] constexpr N* factor(int side) const {
    return side == 0 ? factors_[0] : factors_[1];
  }
  /// The upper triangle of the factor's Gram matrix, whose leading dimension is max_rank.
  [[nodiscard]] constexpr N* gram(int side) const { return side == 0 ? grams_[0] : grams_[1]; }
  [[nodiscard]] constexpr N* coefficients(int side) const {
    return side == 0 ? coefficients_[0] : coefficients_[1];
  }
  /// Each index's leverage, Σₖ |uₖ(i)|² / ‖uₖ‖², which is negative once its line has been read. A
  /// second array follows, with each point's squared distance to the nearest whose line has been.
  [[nodiscard]] constexpr double* leverage(int side) const {
    return side == 0 ? leverages_[0] : leverages_[1];
  }

  Bytes bytes = 0;
  N* core = nullptr;
  double* weights = nullptr;
  /// `multipliers`, `squares` and `chosen` have an entry for each line that is being worked on.
  N* multipliers = nullptr;
  double* squares = nullptr;
  std::int32_t* chosen = nullptr;
  /// The caller's indices of the chosen lines.
  std::int32_t* asked = nullptr;

 private:
  template <class X>
  constexpr void take(X*& pointer, Index count) {
    if (base_ != nullptr) pointer = reinterpret_cast<X*>(base_ + bytes);
    bytes += round_up(count * static_cast<Bytes>(sizeof(X)), 64);
  }

  std::byte* base_;
  N* factors_[2]{};
  N* grams_[2]{};
  N* coefficients_[2]{};
  double* leverages_[2]{};
};

struct Accuracy {
  double tolerance;
  /// The fraction of a block's allowed error that ACA may leave, before recompression.
  double cross_share;
  /// An absolute error allowed in each entry, which is small relative to all far blocks together.
  double floor;
  /// The precision of the matrix's own type.
  Precision widest;
  bool checks_symmetry;
  /// The weight of an all-zero probe as evidence of convergence, where an ordinary one has 1.
  double zero_probe_weight = 1;

  /// The tolerance's fractions for a block's relative error and the floor. Their squares sum to <
  /// 1.
  static constexpr double kOwnShare = 0.98;
  static constexpr double kFloorShare = 0.19;

  /// The narrowest precision that a dense block may have, if its entries are in range.
  [[nodiscard]] constexpr Precision for_dense() const {
    if (blocks::roundoff_of(Precision::bfloat16) <= kOwnShare * tolerance)
      return Precision::bfloat16;
    return blocks::roundoff_of(Precision::float32) <= kOwnShare * tolerance ? Precision::float32
                                                                            : widest;
  }

  /// The Frobenius-norm error that a far block of that norm may have.
  [[nodiscard]] LAPILLI_PORTABLE double allowance(const Task& task, double norm) const {
    return std::hypot(kOwnShare * tolerance * norm,
                      floor * std::sqrt(static_cast<double>(task.size[0]) * task.size[1]));
  }
};

/// How many lines of each sampled block are compared with its crosses once ACA has converged.
struct Verification {
  /// With 0 there is no verification.
  std::int32_t lines = 0;
  /// The `lines` of the previous pass over the matrix. Only those beyond are a fresh sample.
  std::int32_t earlier_lines = 0;

  /// The fraction of a block's allowed error that a round of lines may show. It exceeds every
  /// Accuracy::cross_share, so that a line that fails always starts a cross.
  static constexpr double kShare = 0.75;
};

/// Tasks that go through their phases together. The pointers are to memory on their device.
struct Batch {
  Task* tasks;
  /// Each task's current request for entries.
  EntryRequest* requests;
  Index count;
  std::byte* workspace;
  /// The caller's index of each row and column, and the sample points of each cluster.
  const std::int32_t* row_order;
  const std::int32_t* col_order;
  const std::int32_t* row_samples;
  const std::int32_t* col_samples;
  /// Three coordinates for each row and column, in the order of the trees.
  const double* row_points;
  const double* col_points;
  /// The term to add to each diagonal entry, in the caller's order, or null for none.
  const void* diagonal;
  Accuracy accuracy;
  /// A flag in device-addressable host memory, which any task that needs more entries sets.
  std::int32_t* asks;
  Verification verification{};

  /// Returns the caller's indices of the task's rows or columns.
  [[nodiscard]] constexpr const std::int32_t* order(const Task& task, int side) const {
    return side == 0 ? row_order + task.first[0] : col_order + task.first[1];
  }
  [[nodiscard]] constexpr const double* points(const Task& task, int side) const {
    return (side == 0 ? row_points : col_points) + Index{3} * task.first[side];
  }
  [[nodiscard]] constexpr const std::int32_t* samples(const Task& task, int side) const {
    return (side == 0 ? row_samples : col_samples) + Index{task.cluster[side]} * kSamplePoints;
  }
};

}  // namespace lapilli::hmatrix
