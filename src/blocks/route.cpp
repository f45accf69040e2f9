#include "blocks/route.hpp"

#include <fmt/core.h>

#include <utility>

#include "lapilli/error.hpp"

namespace lapilli::blocks {
namespace {

/// A step takes as long as this many more entries would.
constexpr Index kStepCost = 1000;
/// A run takes this share of the work that is left, so all of a large card's warps end together.
/// Shorter runs than the least would need too many carries.
constexpr Index kShares = 6000;
constexpr Index kShortestRun = 9000;
constexpr Index kLongestRun = 200'000;

std::uint32_t workspace_row(Index row) { return static_cast<std::uint32_t>(row); }

template <class Visit>
void each_part(Range rows, const Visit& visit) {
  for (Index strip = strips_of(rows).begin; strip < strips_of(rows).end; ++strip) {
    visit(strip, part_in_strip(rows, strip));
  }
}

class Planner {
 public:
  Planner(Route& route, const Outline& outline, const Packing& packing, bool adjoint)
      : route_(route), packing_(packing), rooms_(outline, packing), adjoint_(adjoint) {}

  void list_scattered_rows() {
    const std::vector<Index>& partners = packing_.partners();
    route_.scattered_rows.resize(partners.size());
    for (Index right = 0; right < std::ssize(partners); ++right) {
      const auto [from, to] =
          adjoint_ ? std::pair(partners[right], right) : std::pair(right, partners[right]);
      route_.scattered_rows[from] = workspace_row(rooms_.inner + to);
    }
  }

  Leg::Stage gather(Range inputs) {
    for (const Panel& panel : adjoint_ ? packing_.lefts() : packing_.rights()) {
      if (panel.rows.end <= inputs.begin || panel.rows.end > inputs.end) continue;
      each_part(panel.rows, [&](Index /*strip*/, Range tile) {
        Step step =
            step_on(panel, tile, {0, panel.width}, true, rooms_.input(adjoint_) + tile.begin);
        step.aim_at({workspace_row(panel.first_col), static_cast<std::uint8_t>(panel.width), true});
        step.ends = tile.end == panel.rows.end;
        route_.steps.push_back(step);
      });
    }
    return cut_in_runs();
  }

  /// The steps of each strip are counted, and then put in their places.
  void spread(Range outputs, Leg& leg) {
    if (outputs.size() == 0) return;
    const Range strips = strips_of(outputs);
    std::vector<Index> next(strips.size());
    each_spreading_step(strips, [&](Index strip, Step /*step*/) { ++next[strip - strips.begin]; });
    std::vector<Step>& steps = route_.steps;
    for (Index strip = strips.begin; strip < strips.end; ++strip) {
      const Index count = std::exchange(next[strip - strips.begin], std::ssize(steps));
      if (count > 0) {
        const Range part = part_in_strip(outputs, strip);
        leg.covered = {leg.covered.size() == 0 ? part.begin : leg.covered.begin, part.end};
      }
      // A strip that no block covers gets an empty step, which stores zeros.
      Step blank{};
      blank.aim_at({workspace_row(rooms_.output(adjoint_) + strip * kStrip), kStrip, false});
      steps.insert(steps.end(), std::max<Index>(count, 1), blank);
      steps.back().ends = true;
    }
    each_spreading_step(strips, [&](Index strip, Step step) {
      Step& place = steps[next[strip - strips.begin]++];
      step.aim_at(place.target());
      step.ends = place.ends;
      place = step;
    });
    leg.spread = cut_in_runs();
  }

 private:
  [[nodiscard]] Step step_on(const Panel& panel, Range tile, Range cols, bool transposed,
                             Index first_input) const {
    Step step{};
    step.offset = packing_.offset_of(panel, tile.begin / kStrip) + cols.begin * tile.size();
    step.height = tile.size();
    step.width = cols.size();
    step.transposed = transposed;
    step.first_input = workspace_row(first_input);
    return step;
  }

  template <class Visit>
  void each_spreading_step(Range strips, const Visit& visit) const {
    const auto offer = [&](Index strip, Range outputs, Step step) {
      step.first_output = outputs.begin - strip * kStrip;
      if (strip >= strips.begin && strip < strips.end) visit(strip, step);
    };
    const auto by_rows = [&](const Panel& panel, Index inputs) {
      each_part(panel.rows, [&](Index strip, Range tile) {
        offer(strip, tile, step_on(panel, tile, {0, panel.width}, false, inputs + panel.first_col));
      });
    };
    for (const Panel& panel : adjoint_ ? packing_.rights() : packing_.lefts())
      by_rows(panel, rooms_.inner);
    for (const Panel& panel : packing_.dense()) {
      if (!adjoint_) {
        by_rows(panel, rooms_.of_cols);
        continue;
      }
      each_part({panel.first_col, panel.first_col + panel.width}, [&](Index strip, Range cols) {
        const Range own{cols.begin - panel.first_col, cols.end - panel.first_col};
        each_part(panel.rows, [&](Index /*strip*/, Range tile) {
          offer(strip, cols, step_on(panel, tile, own, true, rooms_.of_rows + tile.begin));
        });
      });
    }
  }

  static Index cost_of(Step step) { return step.entries() + kStepCost; }

  /// Takes the steps since the last call. A run ends with a sum if one ends soon enough.
  Leg::Stage cut_in_runs() {
    const Index first_step = route_.starts.back();
    const std::span steps = std::span(route_.steps).subspan(first_step);
    Index left = 0;
    for (const Step step : steps) left += cost_of(step);

    const Index first_run = std::ssize(route_.starts) - 1;
    const Index first_carry = std::ssize(route_.carries);
    Index free_row = rooms_.carries;
    bool carrying = false;
    Index cost = 0;
    for (Index i = 0; i < std::ssize(steps); ++i) {
      Step& step = steps[i];
      const Target target = step.target();
      if (carrying) step.aim_at({workspace_row(free_row - kPanelWidth), target.count, false});
      cost += cost_of(step);
      const Index aim = std::clamp(left / kShares, kShortestRun, kLongestRun);
      const bool cut =
          cost >= (step.ends ? aim - aim / 8 : aim + aim / 8) || i + 1 == std::ssize(steps);
      if (step.ends) {
        carrying = false;
      } else if (cut) {
        if (!carrying) route_.carries.push_back({target, workspace_row(free_row), 0});
        ++route_.carries.back().parts;
        free_row += kPanelWidth;
        step.ends = carrying = true;
      }
      if (!cut) continue;
      route_.starts.push_back(first_step + i + 1);
      left -= std::exchange(cost, 0);
    }
    route_.workspace_rows = std::max(route_.workspace_rows, free_row);
    return {{first_run, std::ssize(route_.starts) - 1}, {first_carry, std::ssize(route_.carries)}};
  }

  Route& route_;
  const Packing& packing_;
  Rooms rooms_;
  bool adjoint_;
};

}  // namespace

Rooms::Rooms(const Outline& outline, const Packing& packing)
    : of_rows(round_up(outline.cols, kStrip)),
      inner(of_rows + round_up(outline.rows, kStrip)),
      carries(inner + std::ssize(packing.partners())) {}

Range segment_of(Index length, int segment, int count) {
  const auto bound = [&](int i) {
    return std::min(length, ceil_div(length, kStrip) * i / count * kStrip);
  };
  return {bound(segment), bound(segment + 1)};
}

Route::Route(const Outline& outline, const Packing& packing, bool adjoint, int segments)
    : legs(segments), workspace_rows(Rooms(outline, packing).carries) {
  const auto require_limits = [&] {
    if (workspace_rows < kMostWorkspaceRows && packing.entries() < kMostEntries) return;
    throw InvalidArgument(fmt::format(
        "the matrix is past a limit for one device: its rows, columns and ranks add up to {} of at "
        "most 2^32, and its entries to {} of at most 2^38",
        workspace_rows, packing.entries()));
  };
  require_limits();
  Planner planner(*this, outline, packing, adjoint);
  planner.list_scattered_rows();
  const auto [inputs, outputs] =
      adjoint ? std::pair(outline.rows, outline.cols) : std::pair(outline.cols, outline.rows);
  for (int s = 0; s < segments; ++s)
    legs[s].gather = planner.gather(segment_of(inputs, s, segments));
  for (int s = 0; s < segments; ++s) planner.spread(segment_of(outputs, s, segments), legs[s]);
  require_limits();
}

}  // namespace lapilli::blocks
