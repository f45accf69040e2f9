#include "blocks/share.hpp"

#include <utility>

namespace lapilli::blocks {
namespace {

constexpr Bytes kAlignment = 64;

}  // namespace

struct Share::Plan {
  Plan(const Outline& outline, std::vector<Leaf> own, int segments)
      : leaves(std::move(own)),
        packing(leaves),
        routes{Route(outline, packing, false, segments), Route(outline, packing, true, segments)} {}

  std::vector<Leaf> leaves;
  Packing packing;
  std::array<Route, 2> routes;
};

Share::Share(Device& device, const Outline& outline, std::vector<Leaf> leaves, int segments,
             bool collects)
    : device_(device),
      outline_(outline),
      plan_(std::make_unique<Plan>(outline, std::move(leaves), segments)),
      rooms_(outline, plan_->packing),
      entries_(plan_->packing.entries()),
      inbox_rows_(collects ? std::max(outline.rows, outline.cols) : 0) {
  Bytes end = round_up(entries_ * outline.element() + kSlack, kAlignment);
  const auto take = [&](const auto& list) {
    return std::exchange(end, end + round_up(std::ssize(list) * sizeof list[0], kAlignment));
  };
  for (const bool adjoint : {false, true}) {
    const Route& route = plan_->routes.at(adjoint);
    ways_.at(adjoint) = {take(route.steps), take(route.starts), take(route.carries),
                         take(route.scattered_rows), route.legs};
    inbox_row_ = std::max(inbox_row_, route.workspace_rows);
  }
  workspace_offset_ = end;
}

Share::Share(Share&& other) noexcept = default;
Share::~Share() = default;

void Share::fill(int rank, const std::function<void(Bytes)>& report, Bytes& bytes_to_device,
                 Bytes& bytes_to_host) {
  const std::unique_ptr<Plan> plan = std::move(plan_);
  const Bytes element = outline_.element();
  Holdings fetched;
  for (Leaf& leaf : plan->leaves) {
    for (Strided* factor : {&leaf.left, &leaf.right}) {
      if (factor->place.on_host() || reaches(device_, *factor, element)) continue;
      const Bytes bytes = factor->entries() * element;
      *factor = copy_to_host(*factor, fetched.emplace_back(bytes).data(), element);
      bytes_to_host += bytes;
    }
  }

  Filler filler(device_, workspace_offset_, report);
  const auto bad = filler.pack(outline_, plan->packing, plan->leaves, memory_.get());
  bytes_to_device += filler.bytes_sent;
  if (bad) refuse_non_finite(plan->leaves[*bad], rank);
  const auto copy = [&](Bytes offset, const auto& list) {
    filler.copy(memory_.get() + offset, std::as_bytes(std::span(list)));
  };
  copy(entries_ * element, std::array<std::byte, kSlack>{});
  for (const bool adjoint : {false, true}) {
    const Route& route = plan->routes.at(adjoint);
    const Way& way = ways_.at(adjoint);
    copy(way.steps, route.steps);
    copy(way.starts, route.starts);
    copy(way.carries, route.carries);
    copy(way.scattered_rows, route.scattered_rows);
  }
}

Walk Share::walk(bool adjoint, Leg::Stage stage, int width) const {
  const Way& way = ways_.at(adjoint);
  std::byte* const memory = memory_.get();
  const auto* const starts = reinterpret_cast<const Index*>(memory + way.starts);
  const auto* const carries = reinterpret_cast<const Carry*>(memory + way.carries);
  return {memory,
          reinterpret_cast<const Step*>(memory + way.steps),
          {starts + stage.runs.begin, starts + stage.runs.end + 1},
          {carries + stage.carries.begin, carries + stage.carries.end},
          reinterpret_cast<const std::uint32_t*>(memory + way.scattered_rows),
          memory + workspace_offset_,
          width,
          adjoint};
}

Interleaved Share::input(bool adjoint, int width) const {
  const Index first = rooms_.input(adjoint);
  return rows({first, first + (adjoint ? outline_.rows : outline_.cols)}, width);
}

Interleaved Share::rows(Range range, int width) const {
  return {memory_.get() + workspace_offset_ + range.begin * width * outline_.element(),
          range.size(), width};
}

}  // namespace lapilli::blocks
