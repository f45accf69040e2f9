#pragma once

#include "dense/blas/cuda/lapack_kernels.hpp"
#include "dense/blas/cuda/zeros.hpp"
#include "dense/eigh/cuda/launches.hpp"
#include "dense/eigh/cuda/resident_launch.hpp"
#include "dense/eigh/cuda/two_stage_launches.hpp"
#include "lapilli/error.hpp"

namespace lapilli::gpu {

template <Scalar T>
class HermitianKernels : public LapackKernels<T> {
  using R = Real<T>;
  using Launches = TwoStageLaunches<T>;

 public:
  using LapackKernels<T>::LapackKernels;
  using LapackKernels<T>::run;
  using LapackKernels<T>::try_run;

  void run(const ops::ArrangeOp<T>& op) override { launch<T>(this->stream(), op); }
  void run(const ops::OneStageOp<T>& op) override { launch<T>(this->stream(), op); }
  void run(const ops::MergeOp<R>& op) override { launch<R>(this->stream(), op); }
  void run(const ops::SmallReduction<T>& op) override { Launches::launch(this->stream(), op); }

  void bisect(const ops::Bisect<R>& op) override {
    if (!this->workspace().is_query()) launch<R>(this->stream(), op);
  }

  [[nodiscard]] bool reduces_in_registers(MatrixBatch<const T> a) const override {
    return a.rows <= ops::SmallReduction<T>::kLargest &&
           (a.count <= this->tuning().max_register_reductions ||
            a.rows >= this->tuning().registers_for_any_batch);
  }

  bool try_run(const ops::JacobiEigh<T>& op) override {
    if (op.a.rows > op.kLargest) return false;
    if (!this->workspace().is_query()) Launches::launch(this->stream(), op);
    return true;
  }

  /// A batch that takes several waves is stopped and regrouped as soon as half as many will do.
  bool try_run(ops::ResidentReduction<T> op) override {
    constexpr Index kLeastRegrouped = 128;
    const auto waves_for = [count = op.a.count](Index order) {
      return ops::resident_waves(order * order * size_of<T>, count, multiprocessors(),
                                 shared_memory());
    };
    // The rest is a tenth smaller than would fit, so that all of it is in shared memory.
    const Index waves = waves_for(op.a.rows);
    Index left = op.a.rows;
    while (waves > 1 && left > kLeastRegrouped && 2 * waves_for(left * 10 / 9) > waves)
      left -= ops::kBand;
    if (waves == 1 || left <= kLeastRegrouped) return try_resident(op);
    op.steps = op.a.rows - left;
    return try_resident(op) && try_run(op.rest());
  }

  [[nodiscard]] bool has_symm() const override { return !is_complex<T> && !has_slow_doubles(); }

  void symm(MatrixBatch<const T> a, MatrixBatch<const T> u, MatrixBatch<T> x) override {
    if constexpr (!is_complex<T>) {
      // The blocks of a tile row divide its columns, as far as they can all run at once.
      constexpr Index kBlocksEach = 4;
      constexpr Index kMostTerms = 8;
      const dense::Workspace::Frame frame(this->workspace());
      ops::SymmetricProduct<T> op{a, u, {}};
      const Index fitting = kBlocksEach * multiprocessors() / op.tiles();
      op.terms = this->workspace().template take<T>(
          round_up(x.rows, 2), x.cols,
          std::clamp<Index>(fitting, 1, std::min<Index>(kMostTerms, op.tiles())));
      if (this->workspace().is_query()) return;
      Launches::launch(this->stream(), op);
      this->run(ops::EntryOp<T>{ops::SumTerms<T>{x, op.terms}});
    }
  }

  void factor_panel(const ops::PanelOperands<T>& operands) override {
    const dense::Workspace::Frame frame(this->workspace());
    ops::FactorPanel<T> op{operands};
    if (op.tiles() > 1) op.capacity = std::max(Launches::panel_capacity(), 1);
    op.exchange = this->workspace().template take<T>(ops::kBand, op.exchanged(), 1);
    op.arrivals = take_zeros<int>(this->workspace(), this->stream(), op.blocks() > 1 ? 1 : 0);
    if (!this->workspace().is_query()) Launches::launch(this->stream(), op);
  }

  void chase_bulges(MatrixBatch<T> band, const ops::Sweeps<T>& sweeps) override {
    chase<Launches, ops::ChaseBulges<T>, ops::ResidentChase<T>>(band, sweeps);
  }

  void apply_sweeps(const ops::Sweeps<const T>& sweeps, MatrixBatch<T> z) override {
    using Bundles = ops::Bundles<T>;
    using Bundle = typename Bundles::Bundle;
    const Range numbers = sweeps.numbers();
    if (numbers.size() == 0 || z.empty()) return;
    if (avoids_doubles()) return apply_sweeps_by_columns(sweeps, z);
    if (this->workspace().is_query() && !can_apply_sweeps()) {
      throw DeviceError(
          "this card has too little shared memory for the vectors of a reduction in two stages");
    }
    // The bundles of one launch take at most a third of the matrix's memory.
    constexpr Index kMostGroups = 32;
    const Index affordable =
        sweeps.order * size_of<T> * ops::kBand / (3 * Bundles::kPerStep * size_of<Bundle>);
    const auto at_once = static_cast<Index>(
        std::bit_floor<std::size_t>(std::clamp<Index>(affordable, 1, kMostGroups)));
    for (Index end = round_up(numbers.end, Bundles::kSweeps); end > numbers.begin;
         end -= at_once * Bundles::kSweeps) {
      const dense::Workspace::Frame frame(this->workspace());
      const Index groups = std::min(at_once, ceil_div(end - numbers.begin, Bundles::kSweeps));
      ops::ApplyBundles<T> op{{nullptr, end, groups, sweeps.order},
                              z,
                              with_counters(ops::ApplyBundles<T>::wavefront_for(groups, z.cols))};
      op.bundles.data = this->workspace().template take<Bundle>(op.bundles.count(), 1, 1).data;
      if (this->workspace().is_query()) continue;
      Launches::launch(this->stream(), ops::MakeBundles<T>{sweeps, op.bundles});
      Launches::launch(this->stream(), op);
    }
  }

  [[nodiscard]] bool suit_two_stages(bool with_vectors) const override {
    return !with_vectors || avoids_doubles() || can_apply_sweeps();
  }

 protected:
  template <class Op>
  bool try_resident(Op op) {
    if (current_attribute(cudaDevAttrCooperativeLaunch) == 0) return false;
    const Index at_once = ops::fit_groups(op, multiprocessors(), shared_memory());
    if (at_once == 0) return false;
    const dense::Workspace::Frame frame(this->workspace());
    op.packets = take_zeros<ops::Packet<R>>(this->workspace(), this->stream(),
                                            op.packets_needed() * op.a.count);
    for (Index first = 0; first < op.a.count && !this->workspace().is_query(); first += at_once) {
      launch_resident(this->stream(), op.members(first, std::min(at_once, op.a.count - first)));
    }
    return true;
  }

  /// The band shrinks with each sweep, and goes into registers as soon as it fits there.
  template <class Launcher, class Ticketed, class Resident, class Sweeps>
  void chase(MatrixBatch<T> band, const Sweeps& sweeps) {
    const dense::Workspace::Frame frame(this->workspace());
    const auto [begin, end] = sweeps.cols;
    const Index fitting =
        std::clamp(Resident::most_columns(Launcher::chase_capacity()), begin, end);
    const bool launches = !this->workspace().is_query();
    const auto for_columns = [&](auto op, Range cols) {
      op.band = band;
      op.sweeps = sweeps.part(cols);
      return op;
    };
    if (auto op = for_columns(Ticketed{}, {fitting, end}); op.sweeps.numbers().size() > 0) {
      op.counters = take_zeros<int>(this->workspace(), this->stream(), op.counter_count());
      if (launches) Launcher::launch(this->stream(), op);
    }
    if (auto op = for_columns(Resident{}, {begin, fitting}); op.sweeps.numbers().size() > 0) {
      op.mail =
          take_zeros<typename Resident::Mail>(this->workspace(), this->stream(), op.mail_count());
      if (launches) Launcher::launch(this->stream(), op);
    }
  }

 private:
  static Index multiprocessors() { return current_attribute(cudaDevAttrMultiProcessorCount); }
  static Bytes shared_memory() {
    return current_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  }

  /// Most GPUs take 32 or 64 times as long for double precision as for single.
  static bool has_slow_doubles() {
    return current_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) > 4;
  }
  static bool avoids_doubles() { return std::is_same_v<R, float> && has_slow_doubles(); }

  ops::Wavefront with_counters(ops::Wavefront wavefront) {
    wavefront.counters =
        take_zeros<int>(this->workspace(), this->stream(), wavefront.counter_count());
    return wavefront;
  }

  void apply_sweeps_by_columns(const ops::Sweeps<const T>& sweeps, MatrixBatch<T> z) {
    using Op = ops::ApplySweeps<T>;
    const dense::Workspace::Frame frame(this->workspace());
    const Index end = round_up(sweeps.numbers().end, Op::kSweeps);
    const Index groups = ceil_div(end - sweeps.numbers().begin, Op::kSweeps);
    const Op op{sweeps, end, z, with_counters(Op::wavefront_for(groups, z.cols))};
    if (!this->workspace().is_query()) Launches::launch(this->stream(), op);
  }

  static bool can_apply_sweeps() {
    constexpr int kShared = sizeof(typename ops::ApplyBundles<T>::Shared);
    return kShared <= shared_memory();
  }
};

}  // namespace lapilli::gpu
