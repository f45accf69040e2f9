#include "hmatrix/factor/levels.hpp"

#include <bit>
#include <cmath>

namespace lapilli::hmatrix {
namespace {

Index largest_of(const Nodes& nodes) {
  Index largest = 0;
  for (Index i = 0; i < nodes.count(); ++i) largest = std::max(largest, nodes[i].size());
  return largest;
}

/// Whether a dense factorisation takes less time than another level would save, and fits.
template <Scalar W>
bool is_root(const Executor& executor, const LevelMatrix<W>& matrix, const Nodes& nodes,
             Index samples) {
  const Index n = nodes.unknowns();
  // A level of so few nodes would take more memory than the dense matrix.
  constexpr Index kFewNodes = 4;
  if (nodes.count() <= kFewNodes || n == 0) return true;
  const auto entries = static_cast<double>(n) * static_cast<double>(n);
  if (2 * entries * size_of<W> > static_cast<double>(executor.device().available())) return false;
  const FactorTuning& tuning = executor.device().tuning().factor;
  const auto width = static_cast<double>(samples);
  const double sides = matrix.mirror() == Mirror::none ? 2 : 1;
  const double level = 4 * static_cast<double>(matrix.entries()) * width +
                       sides * tuning.svd_fmas * static_cast<double>(n) * width * width;
  const double dense =
      entries * static_cast<double>(n) / (matrix.mirror() == Mirror::adjoint ? 6 : 3);
  // A level leaves about three quarters of the unknowns, and so saves this share.
  constexpr double kSaved = 0.6;
  return (kSaved * dense - level) * flops_per_fma<W> <= tuning.level_flops;
}

}  // namespace

template <Scalar W>
Levels<W>::Levels(Executor& executor, LevelMatrix<W> matrix, Nodes nodes, double tolerance,
                  const std::function<void(double)>& report)
    : order(nodes.unknowns()), is_cholesky(matrix.mirror() == Mirror::adjoint) {
  const FactorTuning& tuning = executor.device().tuning().factor;
  const auto depth = static_cast<double>(std::bit_width(static_cast<std::size_t>(nodes.count())));
  Index samples = tuning.first_samples;
  while (!is_root(executor, matrix, nodes, std::min(samples, largest_of(nodes)))) {
    const Level<W>& level = levels.emplace_back(
        eliminate_level(executor, matrix, nodes, {tolerance, samples, std::ssize(levels)}));
    determinant *= level.determinant;
    const Nodes reduced = level.reduced();
    // A parent's rank follows the length of its boundary, and so is less than twice a child's.
    samples = largest_of(reduced) * 7 / 4 + 8;
    nodes = reduced.parents();
    report(static_cast<double>(levels.size()) / depth);
  }
  Owned<W> whole = executor.allocate<W>(nodes.unknowns(), nodes.unknowns());
  if (whole.empty()) return;
  dense::Blas<W>::set_identity(executor.w, whole, 0);
  std::exchange(matrix, {{}, Mirror::none}).add_to(executor, whole[0]);
  root = is_cholesky
             ? FactoredBlocks<W>::cholesky(executor, std::move(whole))
             : FactoredBlocks<W>::lu(executor, std::move(whole), PivotFloor{.to = tolerance / 16});
  determinant *= root.determinant;
}

template <Scalar W>
Bytes Levels<W>::estimate_memory(const LevelMatrix<W>& matrix, const Nodes& nodes,
                                 double tolerance) {
  const auto n = static_cast<double>(std::max<Index>(nodes.unknowns(), 1));
  const double sides = matrix.mirror() == Mirror::adjoint ? 1 : 2;
  // The first level has about four batches of its nodes' blocks at once.
  const double first_level = 4 * sides * n * static_cast<double>(largest_of(nodes));
  // The later ranks grow with the digits, and with the entries that a row of the matrix takes. The
  // constants fit kernel matrices in one to three dimensions.
  const double digits = std::max(-std::log10(tolerance), 2.5);
  const double per_row = digits * static_cast<double>(matrix.entries()) / n;
  const double middle_levels = 0.4 * sides * n * per_row;
  const double last_levels = 4 * per_row * per_row;
  const double entries = std::min(first_level + middle_levels + last_levels, 3 * n * n);
  return static_cast<Bytes>(entries) * size_of<W> + matrix.unpacking_bytes();
}

template <Scalar W>
Bytes Levels<W>::bytes() const {
  Bytes total = root.factors.bytes() + root.pivots.bytes();
  for (const Level<W>& level : levels) {
    for (const Owned<W>& batch : level.storage) total += batch.bytes();
  }
  return total;
}

template struct Levels<double>;
template struct Levels<Complex128>;

}  // namespace lapilli::hmatrix
