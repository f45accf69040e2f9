// H-matrix assembly: partitions the matrix into blocks, distributes them, compresses the far ones
// by ACA, and verifies the result unless the entries are known to be smooth.

#include "hmatrix/assembly.hpp"

#include <fmt/core.h>

#include <bit>
#include <list>

#include "hmatrix/compressor.hpp"
#include "hmatrix/sparse_terms.hpp"
#include "lapilli/error.hpp"
#include "runtime/cpu/cpu_device.hpp"

namespace lapilli::hmatrix {
namespace {

/// Compression's fraction of the progress. The rest is for the last slabs and the matvec plans.
constexpr double kCompressionShare = 0.9;

class Assembly {
 public:
  Assembly(const Call& call, Collective& ranks, const Problem& problem)
      : state_(call.state()),
        devices_(call.devices()),
        ranks_(ranks),
        problem_(problem),
        host_(problem.source.runs == Source::Runs::on_host ? make_plain_cpu_device({}) : nullptr),
        survey_(problem.source.is_smooth
                    ? std::nullopt
                    : std::make_optional<Survey>(problem, worker_for(*devices_.front()))),
        plan_(make_plan()) {}

  /// Verification repairs the errors that it finds. If they exceed the tolerance once they are
  /// scaled to the whole matrix, others are likely in the lines that it skipped. The matrix is then
  /// built again with a larger sample, until the fresh lines pass or no line is skipped.
  Hierarchy run(Context& context, const Call& call) {
    for (Verification verification = plan_.first_verification();;) {
      Hierarchy matrix = build(context, call, verification);
      const std::optional<Verification> larger =
          survey_ ? verification_needed(*survey_, *matrix.blocks, call, verification)
                  : std::nullopt;
      if (!larger) {
        if (state_.progress) state_.progress(1);
        return matrix;
      }
      verification = *larger;
    }
  }

 private:
  /// A host callback's entries are compressed on the host, so that fewer bytes go to the GPU.
  [[nodiscard]] Device& worker_for(Device& device) const {
    return host_ && !device.place().on_host() ? *host_ : device;
  }

  Hierarchy build(Context& context, const Call& call, Verification verification) {
    census_ = {};
    far_norm_ = missed_ = 0;
    std::vector<std::vector<blocks::Slab>> slabs = make_slabs(verification);
    makers_.clear();
    auto orders = std::make_shared<blocks::Orders>();
    orders->rows = plan_.tree(0).order();
    if (!problem_.clouds.same_points()) orders->cols = plan_.tree(1).order();
    const BlockCensus census{ranks_.total(census_.dense_blocks),
                             ranks_.total(census_.low_rank_blocks),
                             ranks_.total(census_.sum_of_ranks),
                             std::ranges::max(ranks_.gather({&census_.largest_rank, 1}))};
    return {std::make_shared<blocks::BlockOperator>(context, call, ranks_, problem_.outline,
                                                    std::move(slabs), std::move(orders)),
            problem_.tolerance, census};
  }

  [[nodiscard]] double norm_over_ranks(double own) const {
    double norm = 0;
    for (const Index bits : ranks_.gather(std::array{std::bit_cast<Index>(own)}))
      norm = std::hypot(norm, std::bit_cast<double>(bits));
    return norm;
  }

  /// Returns the next pass's verification, or nothing if the matrix is accepted. All ranks agree.
  [[nodiscard]] std::optional<Verification> verification_needed(const Survey& survey,
                                                                blocks::BlockOperator& matrix,
                                                                const Call& call,
                                                                Verification last) const {
    const Accuracy& accuracy = plan_.accuracy();
    const double allowed = accuracy.tolerance * norm_over_ranks(far_norm_) +
                           accuracy.floor * static_cast<double>(problem_.outline.rows);
    // Truncation and rounding take about half of the tolerance.
    const bool sample_fails = norm_over_ranks(missed_) > allowed / 2;
    // The margin covers a symmetric matrix's other triangle, and the rounding of the products.
    const double roundoff = 2 * accuracy.tolerance;
    const double error = survey.error_of(matrix, call, ranks_, roundoff);
    const bool columns_fail = ranks_.total(error > 2 * allowed ? 1 : 0) > 0;
    if (columns_fail && problem_.outline.symmetric)
      survey.require_symmetry(worker_for(*devices_.front()), allowed, roundoff);
    if (!sample_fails && !columns_fail) return {};
    const std::optional<Verification> larger = plan_.verification_after(last);
    if (larger || !columns_fail) return larger;
    throw NoConvergence(fmt::format(
        "the H-matrix misses its tol, because the same entries have other values when they are "
        "asked for again: a few columns are off by {:.1e}, where the whole matrix may be by "
        "{:.1e}. "
        "If they have rounding errors above tol, as in float32, raise tol or form them in float64",
        error, allowed));
  }

  std::vector<std::vector<blocks::Slab>> make_slabs(Verification verification) {
    const auto count = static_cast<int>(devices_.size());
    std::vector<Patch> own = plan_.patches();
    if (ranks_.ranks() > 1)
      own = plan_.distribute_patches(std::move(own), ranks_.ranks())[ranks_.rank()];
    const std::vector<std::vector<Patch>> shares = plan_.distribute_patches(std::move(own), count);
    for (int d = 0; d < count; ++d) start(*devices_[d], shares[d], verification);
    total_weight_ = std::max<Index>(weight_left(), 1);
    try {
      compress();
      const std::vector<SparseEntry> terms = isolated_terms(problem_, plan_);
      std::vector<std::vector<blocks::Slab>> slabs;
      for (SlabMaker& maker : makers_) {
        add_leaves(share_of(terms, std::ssize(slabs)), problem_.outline.dtype, maker);
        slabs.push_back(maker.finish());
      }
      return slabs;
    } catch (const OutOfMemory& error) {
      throw_with_size_estimate(error);
    }
  }

  [[nodiscard]] Plan make_plan() const {
    Bytes capacity = 0;
    for (const Device* device : devices_) capacity += device->available();
    const Index owners = ranks_.total(std::ssize(devices_));
    const Device& first = *devices_.front();
    const std::optional<SupportRadius> reach = survey_ ? survey_->reach() : std::nullopt;
    ranks_.agree({{"the entries", reach ? std::bit_cast<Index>(reach->least) : 0, true}});
    return {problem_, reach, ranks_.total(capacity), [&](Bytes bytes) {
              first.refuse(first.held() + std::max(bytes / owners, first.available()) + 1);
            }};
  }

  void start(Device& device, std::span<const Patch> patches, Verification verification) {
    Device& worker = worker_for(device);
    const bool on_host = &worker != &device;
    Bytes bytes = 0;
    for (const Patch patch : patches) bytes += plan_.weight_of(patch) * size_of<float>;
    // If the leaves are already on the device, only lists pass through the maker's staging buffers.
    SlabMaker& maker =
        makers_.emplace_back(device, problem_.outline, on_host ? bytes : std::min(bytes, 4 * kMiB),
                             on_host ? state_.bytes_to_device : bytes_within_devices_);
    compressors_.emplace_back(problem_, plan_, patches, verification, worker, maker);
  }

  [[nodiscard]] Index weight_left() const {
    Index weight = 0;
    for (const Compressor& compressor : compressors_) weight += compressor.weight_left();
    return weight;
  }

  void compress() {
    while (!compressors_.empty()) {
      std::erase_if(compressors_, [&](Compressor& compressor) {
        if (compressor.step()) return false;
        const BlockCensus& own = compressor.census();
        census_ = {census_.dense_blocks + own.dense_blocks,
                   census_.low_rank_blocks + own.low_rank_blocks,
                   census_.sum_of_ranks + own.sum_of_ranks,
                   std::max(census_.largest_rank, own.largest_rank)};
        far_norm_ = std::hypot(far_norm_, compressor.far_norm());
        missed_ = std::hypot(missed_, compressor.missed());
        return true;
      });
      share_done_ = std::max(
          share_done_, 1 - static_cast<double>(weight_left()) / static_cast<double>(total_weight_));
      if (state_.progress) state_.progress(kCompressionShare * share_done_);
    }
  }

  /// Each device of each rank takes an equal, contiguous part of the sparse terms.
  [[nodiscard]] std::span<const SparseEntry> share_of(std::span<const SparseEntry> terms,
                                                      Index device) const {
    const auto part_of = [](std::span<const SparseEntry> all, Index number, Index count) {
      return all.first(all.size() * (number + 1) / count).subspan(all.size() * number / count);
    };
    return part_of(part_of(terms, ranks_.rank(), ranks_.ranks()), device, std::ssize(devices_));
  }

  /// Rethrows with an estimate of the memory needed, as the true size is known only once built.
  [[noreturn]] void throw_with_size_estimate(const OutOfMemory& error) const {
    Bytes built = 0;
    for (const SlabMaker& maker : makers_)
      built = std::max(built, maker.packed_bytes() + maker.waiting_bytes());
    const auto whole = static_cast<Bytes>(static_cast<double>(built) / std::max(share_done_, 1e-3));
    const Bytes needed = std::max(error.bytes_needed(), whole + whole / 4);
    const auto [dtype, rows, cols, symmetric] = problem_.outline;
    const bool pays =
        4 * whole * std::ssize(devices_) * ranks_.ranks() / problem_.outline.element() <
        rows * cols;
    throw OutOfMemory(
        fmt::format("{}. The H-matrix was {:.0f}% built, and needs about {} on each device: use "
                    "more memory or devices, or a larger tol{}",
                    error.what(), 100 * share_done_, format_bytes(needed),
                    pays ? ""
                         : ". Compression gains little on this matrix, and dense cholesky or solve "
                           "take one of any size"),
        needed, error.bytes_allowed());
  }

  ContextState& state_;
  const std::vector<Device*>& devices_;
  Collective& ranks_;
  const Problem& problem_;
  std::unique_ptr<Device> host_;
  std::optional<Survey> survey_;
  Plan plan_;
  Bytes bytes_within_devices_ = 0;
  std::list<SlabMaker> makers_;
  std::list<Compressor> compressors_;
  Index total_weight_ = 1;
  double share_done_ = 0;
  BlockCensus census_;
  double far_norm_ = 0;
  double missed_ = 0;
};

}  // namespace

std::unique_ptr<Call> call_for(Context& context, const Collective& ranks,
                               const blocks::Outline& outline, std::span<const Place> places) {
  constexpr Index kEntriesForEachPoint = 400;
  const Bytes bytes = (outline.rows + outline.cols) * kEntriesForEachPoint * outline.element();
  return blocks::call_for_blocks(context, outline.dtype, places, bytes / ranks.ranks());
}

std::unique_ptr<Call> call_for_functor(Context& context, Dtype dtype,
                                       std::span<const Place> places) {
  // The functor's data is likely to be on one GPU, so the call uses only one.
  auto call = std::make_unique<Call>(context, dtype, places, 1);
  if (std::ranges::any_of(call->devices(), &Place::on_host, &Device::place))
    throw DeviceError("a device functor needs a GPU, but this context would work on the CPU");
  Call::wait_for_stream(call->state(), std::array{call->devices().front()->place()});
  return call;
}

Hierarchy assemble(Context& context, const Call& call, Collective& ranks, const Problem& problem) {
  return Assembly(call, ranks, problem).run(context, call);
}

}  // namespace lapilli::hmatrix
