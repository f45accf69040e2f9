#include "hmatrix/plan.hpp"

#include <fmt/core.h>

#include <bit>

#include "blocks/distribution.hpp"
#include "hmatrix/sample_points.hpp"
#include "lapilli/error.hpp"

namespace lapilli::hmatrix {
namespace {

/// A larger η saves under 4% more, and leaves less distance between the clusters of a far block.
constexpr double kEta = 3;
constexpr Index kUsualRank = 10;
/// A matrix with at most this many entries is verified in full; a larger one on a sample this size.
constexpr Index kVerifiedEntries = Index{4096} * 4096;
constexpr std::int32_t kAllLines = std::numeric_limits<std::int32_t>::max();

/// ACA must stop above the rounding noise of the entries, which elimination magnifies.
double cross_share_for(const Problem& problem) {
  return std::clamp(16 * problem.source.roundoff / problem.tolerance, 0.12, 0.6);
}

/// Refuses a large matrix in many dimensions, if half of it is dense, or the dense part alone
/// `overflows` the memory.
void require_compression(const Problem& problem, Index dense_entries, bool overflows) {
  constexpr Index kAlwaysBuilt = Index{16384} * 16384;
  const auto [dtype, rows, cols, symmetric] = problem.outline;
  if (!problem.clouds.is_beyond_3d() || rows * cols <= kAlwaysBuilt ||
      (!overflows && (symmetric ? 4 : 2) * dense_entries <= rows * cols))
    return;
  throw InvalidArgument(fmt::format(
      "compression does not pay: these points spread over so many dimensions that {}. Form the "
      "dense matrix ({}), and use cholesky or solve, which take matrices larger than the card",
      overflows ? "the blocks between neighbours alone do not fit in memory"
                : "over half of the matrix would stay dense",
      format_bytes(rows * cols * problem.outline.element())));
}

/// A stable counting sort by a small key.
template <class Key>
void sort_by(std::vector<Patch>& patches, Index keys, const Key& key_of) {
  std::vector<Index> starts(keys + 1);
  for (const Patch patch : patches) ++starts[key_of(patch) + 1];
  for (Index key = 0; key < keys; ++key) starts[key + 1] += starts[key];
  std::vector<Patch> sorted(patches.size());
  for (const Patch patch : patches) sorted[starts[key_of(patch)]++] = patch;
  patches = std::move(sorted);
}

}  // namespace

Plan::Plan(const Problem& problem, std::optional<SupportRadius> reach, Bytes most_bytes,
           const std::function<void(Bytes)>& refuse)
    : accuracy_{problem.tolerance, cross_share_for(problem), std::numeric_limits<double>::min(),
                blocks::precision_of(problem.outline.dtype),
                problem.outline.symmetric && !problem.source.radial},
      is_smooth_(problem.source.is_smooth),
      is_exhaustive_(!is_smooth_ &&
                     problem.outline.rows * problem.outline.cols <= kVerifiedEntries) {
  for (const Cloud& cloud : problem.clouds.sides) {
    const bool are_sources = &cloud == &problem.clouds.sides.back();
    // A factorisation needs the diagonal blocks of a square matrix to pair clusters that are close.
    const bool follows_rows = !trees_.empty() && problem.outline.rows == problem.outline.cols;
    trees_.push_back(
        ClusterTree(cloud.points, kLeafSize,
                    are_sources ? std::span(problem.clouds.supports) : std::span<const Box>{},
                    cloud.further, follows_rows ? &trees_.front() : nullptr));
    samples_.push_back(sample_points_of(trees_.back(), cloud.points));
  }
  if (!problem.source.is_smooth && !reach) accuracy_.zero_probe_weight = 1.0 / 16;
  const std::optional<Radial>& radial = problem.source.radial;
  Index near = 0;
  partition(tree(0), tree(1), {kEta, problem.outline.symmetric, radial.has_value()},
            [&](Patch patch) {
              add(patch, reach);
              if (patch.admissible) return;
              near += weight_of(patch);
              const Bytes bytes = near * problem.outline.element(Precision::bfloat16);
              require_compression(problem, near, bytes > most_bytes);
              if (bytes > most_bytes) refuse(bytes);
            });
  if (radial && radial->decay > 0) drop_negligible(problem, *radial);
  // Beyond three dimensions, a far block between two leaves seldom has a low rank.
  Index dense = 0;
  for (const Patch patch : patches_) {
    if (!can_split(patch))
      dense += cluster(patch, 0).points.size() * cluster(patch, 1).points.size();
  }
  require_compression(problem, dense, false);
}

void Plan::add(Patch patch, std::optional<SupportRadius> reach) {
  const Box& a = cluster(patch, 0).box;
  const Box& b = cluster(patch, 1).box;
  if (!reach || !reach->is_abrupt || !patch.admissible || is_small(patch) ||
      a.distance_to(b) > reach->most || a.furthest_from(b) < reach->least)
    return patches_.push_back(patch);
  for (const Patch part : parts_of(tree(0), tree(1), patch)) add(part, reach);
}

bool Plan::is_small(Patch patch) const {
  // A block that is sampled and then verified on every line is read more than once.
  const Index lines_sampled = is_exhaustive_ ? 128 : 40;
  const Index rows = cluster(patch, 0).points.size();
  const Index cols = cluster(patch, 1).points.size();
  return rows * cols <= lines_sampled * (rows + cols);
}

Verification Plan::first_verification() const {
  if (is_smooth_) return {};
  if (is_exhaustive_) return {kAllLines};
  Index length = 1;
  for (const Patch patch : patches_) {
    if (patch.admissible && !is_small(patch)) length += longer_side(patch);
  }
  constexpr Index kMinLines = 4;
  return {static_cast<std::int32_t>(std::max(kVerifiedEntries / length, kMinLines))};
}

std::optional<Verification> Plan::verification_after(Verification last) const {
  if (std::ranges::all_of(patches_, [&](Patch patch) { return longer_side(patch) <= last.lines; }))
    return {};
  constexpr Index kGrowth = 16;
  return Verification{static_cast<std::int32_t>(std::min<Index>(kGrowth * last.lines, kAllLines)),
                      last.lines};
}

/// Drops the far blocks in which a decaying kernel is below an absolute error floor. The floor
/// comes from a lower bound on the far blocks' norm, in which no entry counts for more than the
/// kernel's value at its length scale.
void Plan::drop_negligible(const Problem& problem, const Radial& radial) {
  const auto size_at = [&](double distance) {
    double size = 0;
    with_kind(radial.kind, [&]<class Constant>(Constant) {
      size = std::abs(radial.at<Complex128, Constant::value>(distance * distance));
    });
    return size;
  };
  const double reference = size_at(1 / radial.decay);
  if (!std::isnormal(reference)) return;
  const auto bound = [&](double distance) {
    return distance * radial.decay <= 1 ? 1 : size_at(distance) / reference;
  };
  double squares = 0;
  for (const Patch patch : patches_) {
    const Cluster& rows = cluster(patch, 0);
    const Cluster& cols = cluster(patch, 1);
    if (!patch.admissible || bounds(patch, 0).distance_to(bounds(patch, 1)) == 0) continue;
    const double between_first_points = std::sqrt(problem.clouds.sides.front().squared_distance(
        tree(0).order()[rows.points.begin], problem.clouds.sides.back(),
        tree(1).order()[cols.points.begin]));
    squares += std::max(static_cast<double>(rows.points.size() * cols.points.size()) *
                            ops::square(bound(bounds(patch, 0).furthest_from(bounds(patch, 1)))),
                        ops::square(bound(between_first_points)));
  }
  const auto entries = static_cast<double>(problem.outline.rows * problem.outline.cols);
  accuracy_.floor +=
      Accuracy::kFloorShare * problem.tolerance * reference * std::sqrt(squares / entries);
  std::erase_if(patches_, [&](Patch patch) {
    const double distance = bounds(patch, 0).distance_to(bounds(patch, 1));
    return patch.admissible && distance * radial.decay > 1 && size_at(distance) <= accuracy_.floor;
  });
}

Index Plan::weight_of(Patch patch) const {
  const Index rows = cluster(patch, 0).points.size();
  const Index cols = cluster(patch, 1).points.size();
  return patch.admissible ? std::min(rows * cols, (rows + cols) * kUsualRank) : rows * cols;
}

std::vector<std::vector<Patch>> Plan::distribute_patches(std::vector<Patch> patches,
                                                         int owners) const {
  sort_by(patches, std::ssize(tree(0).order()), [&](Patch patch) {
    const Range rows = cluster(patch, 0).points;
    return (rows.begin + rows.end) / 2;
  });
  Index total = 0;
  for (const Patch patch : patches) total += weight_of(patch);
  std::vector<std::vector<Patch>> shares(owners);
  Index before = 0;
  for (const Patch patch : patches) {
    shares[blocks::owner_of(weight_of(patch), before, total, owners)].push_back(patch);
    before += weight_of(patch);
  }
  // Clusters are numbered level by level.
  const auto depth = [](std::int32_t number) {
    return std::bit_width(static_cast<unsigned>(number) + 1);
  };
  constexpr int kDeepest = 64;
  for (std::vector<Patch>& share : shares) {
    sort_by(share, kDeepest + 1, [&](Patch patch) {
      return patch.admissible
                 ? kDeepest - static_cast<int>(depth(patch.row_cluster) + depth(patch.col_cluster))
                 : 0;
    });
  }
  return shares;
}

}  // namespace lapilli::hmatrix
