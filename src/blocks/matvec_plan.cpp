// Plans the block matvec y = Σ U (V x) + Σ D x over the low-rank and dense leaves. Stage 1 (gather)
// forms the inner sums V x, and stage 2 (spread) forms y. The steps of each stage are split into
// independent runs, each for one warp or CPU thread.

#include "blocks/matvec_plan.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/thread_pool.hpp"
#include "lapilli/error.hpp"

namespace lapilli::blocks {
namespace {

/// The fixed overhead of a step, as the number of entries that would take as long.
constexpr Index kStepCost = 1000;
/// A run takes 1 / kRunDivisor of the remaining work, so that all warps of a large GPU end
/// together. Runs shorter than kShortestRun would need too many carries.
constexpr Index kRunDivisor = 6000;
constexpr Index kShortestRun = 9000;
constexpr Index kLongestRun = 200'000;

std::uint32_t workspace_row(Index row) { return static_cast<std::uint32_t>(row); }

template <class Visit>
void each_part(Range rows, const Visit& visit) {
  if (rows.size() == 0) return;
  for (Index strip = strips_of(rows).begin; strip < strips_of(rows).end; ++strip) {
    visit(strip, part_in_strip(rows, strip));
  }
}

/// A slab's packing, and where its offsets and inner sums start among those of all slabs.
struct Source {
  const Packing& packing;
  Index first_offset;
  Index first_inner;
};

class Planner {
 public:
  Planner(MatvecPlan& matvec_plan, const Outline& outline, std::span<const Slab> slabs,
          bool adjoint)
      : plan_(matvec_plan), layout_(outline, slabs), adjoint_(adjoint) {
    Index windows = 0;
    Index inner = 0;
    std::size_t tiles = 0;
    for (const Slab& slab : slabs) {
      sources_.push_back({slab.packing(), windows << Window::kBits, inner});
      windows += slab.window_count();
      inner += std::ssize(slab.packing().partners());
      tiles += slab.packing().tiles().size();
    }
    plan_.scattered_rows.resize(inner);
    plan_.steps.reserve(tiles * (outline.symmetric ? 3 : 2));
  }

  void list_scattered_rows() {
    run_on_thread_pool(std::ssize(sources_), [&](Index number) {
      const auto& [packing, first_offset, first_inner] = sources_[number];
      const std::vector<Index>& partners = packing.partners();
      for (Index right = 0; right < std::ssize(partners); ++right) {
        const auto [from, to] =
            adjoint_ ? std::pair(partners[right], right) : std::pair(right, partners[right]);
        plan_.scattered_rows[first_inner + from] = workspace_row(layout_.inner + first_inner + to);
      }
    });
  }

  Segment::Stage gather(Range inputs) {
    for (const Source& source : sources_) {
      for (const Panel& panel : adjoint_ ? source.packing.lefts() : source.packing.rights()) {
        if (panel.rows.end <= inputs.begin || panel.rows.end > inputs.end) continue;
        each_part(panel.rows, [&](Index /*strip*/, Range tile) {
          Step step = step_on(source, panel, tile, {0, panel.width}, true,
                              layout_.input(adjoint_) + tile.begin);
          step.set_target({workspace_row(source.first_inner + panel.first_col),
                           static_cast<std::uint8_t>(panel.width), true});
          step.ends = tile.end == panel.rows.end;
          plan_.steps.push_back(step);
        });
      }
    }
    return cut_in_runs();
  }

  /// Plans the second stage for `outputs`, ordering the steps by strip with a counting sort.
  void spread(Range outputs, Segment& segment_plan) {
    if (outputs.size() == 0) return;
    const Range strips = strips_of(outputs);
    std::vector<Index> next(strips.size());
    each_spreading_step(strips, [&](Index strip, Step /*step*/) { ++next[strip - strips.begin]; });
    std::vector<Step>& steps = plan_.steps;
    for (Index strip = strips.begin; strip < strips.end; ++strip) {
      const Index count = std::exchange(next[strip - strips.begin], std::ssize(steps));
      if (count > 0) {
        const Range part = part_in_strip(outputs, strip);
        segment_plan.covered = {
            segment_plan.covered.size() == 0 ? part.begin : segment_plan.covered.begin, part.end};
      }
      // A strip that no block covers gets an empty step, which stores zeros.
      Step blank{};
      blank.set_target({workspace_row(layout_.output(adjoint_) + strip * kStrip), kStrip, false});
      steps.insert(steps.end(), std::max<Index>(count, 1), blank);
      steps.back().ends = true;
    }
    each_spreading_step(strips, [&](Index strip, Step step) {
      Step& place = steps[next[strip - strips.begin]++];
      step.set_target(place.target());
      step.ends = place.ends;
      place = step;
    });
    segment_plan.spread = cut_in_runs();
  }

 private:
  static Step step_on(const Source& source, const Panel& panel, Range tile, Range cols,
                      bool transposed, Index first_input) {
    Step step{};
    step.offset = source.first_offset + source.packing.offset_of(panel, tile.begin / kStrip) +
                  cols.begin * tile.size();
    step.height = tile.size();
    step.width = cols.size();
    step.transposed = transposed;
    step.first_input = workspace_row(first_input);
    return step;
  }

  /// Threads share the strips. Each strip's steps come in the same order however many there are.
  template <class Visit>
  void each_spreading_step(Range strips, const Visit& visit) const {
    const Index parts = std::clamp<Index>(strips.size() / 1024, 1, 16);
    run_on_thread_pool(parts, [&](Index part) {
      const Range own{strips.begin + strips.size() * part / parts,
                      strips.begin + strips.size() * (part + 1) / parts};
      for (const Source& source : sources_) each_spreading_step(source, own, visit);
    });
  }

  template <class Visit>
  void each_spreading_step(const Source& source, Range strips, const Visit& visit) const {
    const auto offer = [&](Index strip, Range outputs, Step step) {
      step.first_output = outputs.begin - strip * kStrip;
      visit(strip, step);
    };
    const auto clipped = [&](Range outputs) {
      return intersection(outputs, {strips.begin * kStrip, strips.end * kStrip});
    };
    const auto by_rows = [&](const Panel& panel, Index inputs) {
      each_part(clipped(panel.rows), [&](Index strip, Range tile) {
        offer(strip, tile,
              step_on(source, panel, tile, {0, panel.width}, false, inputs + panel.first_col));
      });
    };
    for (const Panel& panel : adjoint_ ? source.packing.rights() : source.packing.lefts())
      by_rows(panel, layout_.inner + source.first_inner);
    for (const Panel& panel : source.packing.dense()) {
      if (!adjoint_) by_rows(panel, layout_.of_cols);
      if (!adjoint_ && !panel.mirrored) continue;
      each_part(
          clipped({panel.first_col, panel.first_col + panel.width}), [&](Index strip, Range cols) {
            const Range own{cols.begin - panel.first_col, cols.end - panel.first_col};
            each_part(panel.rows, [&](Index /*strip*/, Range tile) {
              offer(strip, cols,
                    step_on(source, panel, tile, own, true, layout_.input(adjoint_) + tile.begin));
            });
          });
    }
  }

  static Index cost_of(Step step) { return step.entries() + kStepCost; }

  /// Splits the steps added since the last call into runs, at the end of a sum if one is near.
  Segment::Stage cut_in_runs() {
    const Index first_step = plan_.starts.back();
    const std::span steps = std::span(plan_.steps).subspan(first_step);
    Index left = 0;
    for (const Step step : steps) left += cost_of(step);
    plan_.entries += left - kStepCost * std::ssize(steps);

    const Index first_run = std::ssize(plan_.starts) - 1;
    const Index first_carry = std::ssize(plan_.carries);
    Index free_row = layout_.carries;
    bool carrying = false;
    Index cost = 0;
    for (Index i = 0; i < std::ssize(steps); ++i) {
      Step& step = steps[i];
      const Target target = step.target();
      if (carrying) step.set_target({workspace_row(free_row - kPanelWidth), target.count, false});
      cost += cost_of(step);
      const Index aim = std::clamp(left / kRunDivisor, kShortestRun, kLongestRun);
      const bool cut =
          cost >= (step.ends ? aim - aim / 8 : aim + aim / 8) || i + 1 == std::ssize(steps);
      if (step.ends) {
        carrying = false;
      } else if (cut) {
        if (!carrying) plan_.carries.push_back({target, workspace_row(free_row), 0});
        ++plan_.carries.back().parts;
        free_row += kPanelWidth;
        step.ends = carrying = true;
      }
      if (!cut) continue;
      plan_.starts.push_back(first_step + i + 1);
      left -= std::exchange(cost, 0);
    }
    plan_.workspace_rows = std::max(plan_.workspace_rows, free_row);
    return {{first_run, std::ssize(plan_.starts) - 1}, {first_carry, std::ssize(plan_.carries)}};
  }

  MatvecPlan& plan_;
  std::vector<Source> sources_;
  WorkspaceLayout layout_;
  bool adjoint_;
};

}  // namespace

WorkspaceLayout::WorkspaceLayout(const Outline& outline, std::span<const Slab> slabs)
    : of_rows(round_up(outline.cols, kStrip)),
      inner(of_rows + round_up(outline.rows, kStrip)),
      carries(inner) {
  for (const Slab& slab : slabs) carries += std::ssize(slab.packing().partners());
}

Range segment_of(Index length, int segment, int count) {
  const auto bound = [&](int i) {
    return std::min(length, ceil_div(length, kStrip) * i / count * kStrip);
  };
  return {bound(segment), bound(segment + 1)};
}

MatvecPlan::MatvecPlan(const Outline& outline, std::span<const Slab> slabs, bool adjoint,
                       int segments)
    : segment_plans(segments), workspace_rows(WorkspaceLayout(outline, slabs).carries) {
  Index windows = 0;
  for (const Slab& slab : slabs) windows += slab.window_count();
  const auto require_limits = [&] {
    if (workspace_rows < kMaxWorkspaceRows && windows <= Window::kMost) return;
    throw InvalidArgument(fmt::format(
        "the matrix is past a limit for one device: its rows, columns and ranks add up to {} of at "
        "most 2^32, and its entries take {} of at most {} lots of up to 2^{}",
        workspace_rows, windows, Window::kMost, Window::kBits));
  };
  require_limits();
  Planner planner(*this, outline, slabs, adjoint);
  planner.list_scattered_rows();
  const auto [inputs, outputs] =
      adjoint ? std::pair(outline.rows, outline.cols) : std::pair(outline.cols, outline.rows);
  for (int s = 0; s < segments; ++s)
    segment_plans[s].gather = planner.gather(segment_of(inputs, s, segments));
  for (int s = 0; s < segments; ++s)
    planner.spread(segment_of(outputs, s, segments), segment_plans[s]);
  require_limits();
}

}  // namespace lapilli::blocks
