#include "blocks/share.hpp"

#include <utility>

namespace lapilli::blocks {
namespace {

constexpr Bytes kAlignment = 64;

}  // namespace

Share::Share(Device& device, const Outline& outline, std::vector<Slab> slabs, int segments,
             bool collects)
    : device_(device),
      outline_(outline),
      slabs_(std::move(slabs)),
      rooms_(outline, slabs_),
      inbox_rows_(collects ? std::max(outline.rows, outline.cols) : 0) {
  routes_.emplace_back(outline, slabs_, false, segments);
  if (!outline.symmetric) routes_.emplace_back(outline, slabs_, true, segments);
  entries_ = routes_.front().entries;
  Index windows = 1;
  for (Slab& slab : slabs_) {
    windows += slab.window_count();
    if (!slab.is_allocated()) unfilled_.push_back(&slab);
  }
  Bytes end = round_up(windows * size_of<Window>, kAlignment);
  const auto take = [&](const auto& list) {
    return std::exchange(end, end + round_up(std::ssize(list) * sizeof list[0], kAlignment));
  };
  for (std::size_t i = 0; i < routes_.size(); ++i) {
    const Route& route = routes_[i];
    ways_.at(i) = {take(route.steps), take(route.starts), take(route.carries),
                   take(route.scattered_rows), route.legs};
    inbox_row_ = std::max(inbox_row_, route.workspace_rows);
  }
  workspace_offset_ = end;
}

Bytes Share::bytes(int width) const {
  Bytes total = workspace_offset_ + workspace_bytes(width);
  for (const Slab& slab : slabs_) total += slab.bytes();
  return total;
}

Bytes Share::bytes_to_allocate(int width) const {
  Bytes total = workspace_offset_ + workspace_bytes(width);
  for (const Slab* slab : unfilled_) total += slab->bytes();
  return total;
}

void Share::allocate(int width) {
  const Bytes needed = bytes_to_allocate(width);
  if (needed > device_.available()) device_.refuse(device_.held() + needed);
  for (Slab* slab : unfilled_) slab->allocate();
  memory_ = device_.allocate(workspace_offset_ + workspace_bytes(width));
}

void Share::fill(int rank, const std::function<void(Bytes)>& report, Bytes& bytes_to_device,
                 Bytes& bytes_to_host) {
  Filler filler(device_, bytes_to_allocate(0));
  filler.report = report;
  for (Slab* slab : std::exchange(unfilled_, {})) slab->fill(filler, rank, bytes_to_host);
  bytes_to_device += filler.bytes_sent;

  std::vector<Window> windows;
  for (Slab& slab : slabs_) {
    slab.forget_packing();
    for (Index number = 0; number < slab.window_count(); ++number)
      windows.push_back(slab.window(number));
  }
  // An empty step needs a window even where there is no slab.
  windows.push_back({memory_.get(), Precision::float32});
  const auto copy = [&](Bytes offset, const auto& list) {
    filler.copy(memory_.get() + offset, std::as_bytes(std::span(list)));
  };
  copy(0, windows);
  const Way* way = ways_.data();
  for (const Route& route : std::exchange(routes_, std::vector<Route>{})) {
    copy(way->steps, route.steps);
    copy(way->starts, route.starts);
    copy(way->carries, route.carries);
    copy(way->scattered_rows, route.scattered_rows);
    ++way;
  }
}

Walk Share::walk(bool adjoint, Leg::Stage stage, int width) const {
  const Way& way = this->way(adjoint);
  std::byte* const memory = memory_.get();
  const auto* const starts = reinterpret_cast<const Index*>(memory + way.starts);
  const auto* const carries = reinterpret_cast<const Carry*>(memory + way.carries);
  return {reinterpret_cast<const Window*>(memory),
          reinterpret_cast<const Step*>(memory + way.steps),
          {starts + stage.runs.begin, starts + stage.runs.end + 1},
          {carries + stage.carries.begin, carries + stage.carries.end},
          reinterpret_cast<const std::uint32_t*>(memory + way.scattered_rows),
          memory + workspace_offset_,
          width,
          adjoint};
}

Interleaved Share::input(bool adjoint, int width) const {
  return vectors(goes_back(adjoint), width);
}

Interleaved Share::output(bool adjoint, int width) const {
  return vectors(!goes_back(adjoint), width);
}

Interleaved Share::vectors(bool of_rows, int width) const {
  const Index first = rooms_.input(of_rows);
  return rows({first, first + (of_rows ? outline_.rows : outline_.cols)}, width);
}

Interleaved Share::rows(Range range, int width) const {
  return {memory_.get() + workspace_offset_ + range.begin * width * outline_.element(),
          range.size(), width};
}

}  // namespace lapilli::blocks
