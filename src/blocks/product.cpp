#include <fmt/core.h>

#include "blocks/block_operator.hpp"
#include "blocks/distribution.hpp"
#include "dense/blas/arguments.hpp"
#include "runtime/gpu.hpp"
#include "runtime/timeline.hpp"

namespace lapilli::blocks {
namespace {

/// Workspace rows, with their memory space and the last jobs to access each of their segments.
struct TrackedRows {
  Interleaved vectors{};
  Place place{};
  std::array<Hazard, kSegments> hazards{};
};

/// The rows that a job reads or writes.
struct Use {
  TrackedRows& held;
  Range rows;
  /// The segments that contain the rows.
  Range segments;
  bool writes;
};

}  // namespace

/// One pass over the matrix, which multiplies as many vectors as the workspace holds.
class BlockOperator::Pass {
 public:
  Pass(BlockOperator& matrix, ContextState& state, Collective& ranks, const Product& product,
       Index first_col)
      : matrix_(matrix),
        state_(state),
        ranks_(ranks),
        product_(product),
        first_col_(first_col),
        element_(matrix.outline_.element()),
        width_(width_for(product.x.cols)),
        status_(matrix.devices_.front()->status()),
        timeline_(matrix.devices_,
                  matrix.segments_ > 1 ? Timeline::Mode::concurrent : Timeline::Mode::serial) {
    const bool adjoint = product.adjoint;
    for (const Shard& shard : matrix.shards_) {
      const Place place = shard.device().place();
      inputs_.push_back({shard.input(adjoint, width_), place});
      outputs_.push_back({shard.output(adjoint, width_), place});
      scratches_.push_back({shard.scratch(width_), place});
    }
    const Device& leader = *matrix.devices_.front();
    inbox_ = {matrix.shards_.front().inbox(width_), leader.place()};
    if (std::byte* const mirror = matrix.mirror_.get()) {
      host_input_ = {{mirror, product.x.rows, width_}, leader.host_buffer_place()};
      host_output_ = {{mirror + product.x.rows * width_ * element_, product.y.rows, width_},
                      leader.host_buffer_place()};
    }
    status_ = {};
  }

  void run() {
    send_input();
    for (int s = 0; s < segments(); ++s) {
      for (int d = 0; d < devices(); ++d) gather(d, s);
    }
    const bool direct = is_direct(product_.y);
    std::array<Stamp, kSegments> arrivals;
    for (int s = 0; s < segments(); ++s) {
      for (int d = 0; d < devices(); ++d) spread(d, s);
      if (ranks_.ranks() > 1 || !direct) arrivals.at(s) = copy(0, host_output_, outputs_[0], s);
    }
    for (int s = 0; ranks_.ranks() > 1 && s < segments(); ++s) {
      timeline_.wait_for(arrivals.at(s));
      add_across_ranks(s);
      if (direct) copy(0, outputs_[0], host_output_, s);
    }

    Store store{outputs_[0].vectors, product_.y, product_.conjugate_result, &status_.non_finite[1]};
    store.vectors.order = matrix_.order(product_.adjoint, true);
    if (direct) launch(0, Lane::bulk, store, {all_of(outputs_[0], false)});
    timeline_.wait_for_all();
    require_finite_input();
    if (!direct) {
      store.vectors = host_output_.vectors;
      store.vectors.order = matrix_.order(product_.adjoint, false);
      run_on_cpu(matrix_.outline_.dtype, store);
    }
    if (const auto row = status_.non_finite[1].get()) {
      throw NonFinite(fmt::format("the product overflows {} in row {} (counting from 1)",
                                  name_of(matrix_.outline_.dtype), *row + 1));
    }
  }

 private:
  [[nodiscard]] int devices() const { return static_cast<int>(matrix_.devices_.size()); }
  [[nodiscard]] int segments() const { return matrix_.segments_; }
  [[nodiscard]] Range segment(const TrackedRows& held, int s) const {
    return segment_of(held.vectors.rows, s, segments());
  }
  [[nodiscard]] Use all_of(TrackedRows& held, bool writes) const {
    return {held, {0, held.vectors.rows}, {0, segments()}, writes};
  }
  [[nodiscard]] bool is_direct(const Strided& a) const {
    return a.data == nullptr || a.rows == 0 || reaches(*matrix_.devices_.front(), a, element_);
  }
  [[nodiscard]] Interleaved part_of(const TrackedRows& held, Range rows) const {
    return {held.vectors.data + rows.begin * width_ * element_, rows.size(), width_};
  }
  [[nodiscard]] Region region_of(const Use& use) const {
    const Index entries = use.rows.size() * width_;
    return {
        part_of(use.held, use.rows).data, entries, 1, entries * element_, element_, use.held.place};
  }

  Stamp start(int device, Lane lane, std::initializer_list<Use> uses, Job job) {
    accesses_.clear();
    for (const Use& use : uses) {
      for (Index s = use.segments.begin; s < use.segments.end; ++s) {
        accesses_.push_back({&use.held.hazards.at(s), use.writes});
      }
    }
    return timeline_.start(device, lane, accesses_, std::move(job));
  }

  void launch(int device, Lane lane, const Kernel& kernel, std::initializer_list<Use> uses) {
    std::vector<std::pair<Region, bool>> touched;
    for (const Use& use : uses) {
      if (use.rows.size() > 0) touched.emplace_back(region_of(use), use.writes);
    }
    const bool on_host = matrix_.devices_[device]->place().on_host();
    start(device, lane, uses, [=, dtype = matrix_.outline_.dtype](Engine& engine) {
      for (const auto& [region, writes] : touched) engine.declare(region, writes);
      on_host ? run_on_cpu(dtype, kernel) : gpu::back_end().blocks->run(engine, dtype, kernel);
    });
  }

  /// No copy here needs staging, so all go on the urgent lane, which the calling thread feeds.
  Stamp copy(int device, TrackedRows& to, TrackedRows& from, int s,
             std::optional<Range> part = {}) {
    const Range rows = part.value_or(segment(to, s));
    const Use target{to, rows, {s, s + 1}, true};
    const Use source{from, rows, {s, s + 1}, false};
    if (!matrix_.devices_[device]->is_plain_cpu()) {
      const Bytes bytes = rows.size() * product_.x.cols * element_;
      if (&to == &host_output_) state_.bytes_to_host += bytes;
      if (&from == &host_input_ || &from == &host_output_) state_.bytes_to_device += bytes;
    }
    return start(device, Lane::urgent, {target, source},
                 [into = region_of(target), out_of = region_of(source)](Engine& engine) {
                   if (into.rows > 0) engine.copy(into, out_of, Part::all);
                 });
  }

  void send_input() {
    const bool direct = is_direct(product_.x);
    TrackedRows& whole = direct ? inputs_[0] : host_input_;
    Load load{whole.vectors, product_.x, first_col_, status_.non_finite.data(),
              ranks_.ranks() > 1 ? &status_.checksum : nullptr};
    load.vectors.order = matrix_.order(!product_.adjoint, direct);
    if (direct) {
      launch(0, Lane::bulk, load, {all_of(whole, true)});
    } else {
      run_on_cpu(matrix_.outline_.dtype, load);
      require_finite_input();
    }
    for (int s = 0; s < segments(); ++s) {
      for (int d = direct ? 1 : 0; d < devices(); ++d) copy(d, inputs_[d], whole, s);
    }
  }

  void gather(int d, int s) {
    const Shard& shard = matrix_.shards_[d];
    const Segment::Stage stage = shard.segment_plan(product_.adjoint, s).gather;
    if (stage.runs.size() == 0) return;
    launch(d, Lane::bulk, shard.walk(product_.adjoint, stage, width_),
           {{inputs_[d], {0, segment(inputs_[d], s).end}, {0, s + 1}, false},
            all_of(scratches_[d], true)});
  }

  /// Runs stage 2. The first device adds the others' outputs to its own, always in the same order.
  void spread(int d, int s) {
    const Shard& shard = matrix_.shards_[d];
    const auto [gather, spread, covered] = shard.segment_plan(product_.adjoint, s);
    if (d > 0 && covered.size() == 0) return;
    const Range only{s, s + 1};
    launch(d, Lane::bulk, shard.walk(product_.adjoint, spread, width_),
           {all_of(inputs_[d], false),
            all_of(scratches_[d], true),
            {outputs_[d], segment(outputs_[d], s), only, true}});
    if (d == 0) return;
    copy(0, inbox_, outputs_[d], s, covered);
    launch(0, Lane::urgent, Add{part_of(outputs_[0], covered), part_of(inbox_, covered)},
           {{outputs_[0], covered, only, true}, {inbox_, covered, only, false}});
  }

  void add_across_ranks(int s) {
    if (s == 0) {
      require_finite_input();
      ranks_.agree({{"the vectors, which must be whole and the same on every rank",
                     static_cast<Index>(status_.checksum), true}});
    }
    const Interleaved part = part_of(host_output_, segment(host_output_, s));
    ranks_.sum(matrix_.outline_.dtype, part.data, part.rows * width_);
  }

  void require_finite_input() const {
    if (const auto found = status_.non_finite[0].get()) {
      throw NonFinite(
          non_finite_message("the vector", *found % product_.x.rows, *found / product_.x.rows));
    }
  }

  BlockOperator& matrix_;
  ContextState& state_;
  Collective& ranks_;
  Product product_;
  Index first_col_;
  Bytes element_;
  int width_;
  DeviceStatus& status_;
  /// The inputs, outputs and scratch rows of each device.
  std::vector<TrackedRows> inputs_;
  std::vector<TrackedRows> outputs_;
  std::vector<TrackedRows> scratches_;
  TrackedRows inbox_;
  TrackedRows host_input_;
  TrackedRows host_output_;
  std::vector<Access> accesses_;
  Timeline timeline_;
};

void BlockOperator::multiply(const Call& call, Collective& ranks, const Product& product) {
  const Index cols = product.x.cols;
  ranks.agree({{"which matrix to multiply by", serial_, true},
               {"whether to take the adjoint", product.adjoint ? 1 : 0, true},
               {"the number of vectors", cols}});
  ContextState& state = call.state();
  const double flops = with_scalar(outline_.dtype, []<Scalar T>(T) { return flops_per_fma<T>; });
  for (Index first = 0; first < cols; first += width_) {
    const Range taken{first, std::min(cols, first + width_)};
    Product part = product;
    for (Strided* a : {&part.x, &part.y}) *a = a->block({0, a->rows}, taken, outline_.element());
    Pass(*this, state, ranks, part, first).run();
    for (const Shard& shard : shards_) {
      state.count_flops(shard.device(),
                        flops * static_cast<double>(shard.entries() * taken.size()));
    }
    if (state.progress && product.reports)
      state.progress(static_cast<double>(taken.end) / static_cast<double>(cols));
  }
}

}  // namespace lapilli::blocks
