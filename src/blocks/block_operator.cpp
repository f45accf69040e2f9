#include "blocks/block_operator.hpp"

#include "blocks/dealing.hpp"

namespace lapilli::blocks {
namespace {

/// Below the first size, starting CUDA costs more than many products gain.
int gpus_worth_using(Bytes bytes) {
  return bytes < 64 * kMiB ? 0 : static_cast<int>(std::clamp<Bytes>(bytes / kGiB, 1, 32));
}

std::vector<Place> places_of(std::span<const Leaf> leaves) {
  std::vector<Place> places;
  for (const Leaf& leaf : leaves) {
    for (const Place place : {leaf.left.place, leaf.right.place}) {
      if (std::ranges::count(places, place) == 0) places.push_back(place);
    }
  }
  return places;
}

}  // namespace

BlockOperator::BlockOperator(Context& context, Collective& ranks, const Outline& outline,
                             std::vector<Leaf> leaves, bool balanced)
    : context_(ContextAccess::share(context)), outline_(outline) {
  serial_ = ranks.new_serial();
  const std::vector<Place> places = places_of(leaves);
  const ContextState& state = ContextAccess::state(context_);
  const int gpus =
      gpus_worth_using(ranks.total(entries_of(leaves)) / ranks.ranks() * outline.element());
  auto call = std::make_unique<Call>(context_, outline.dtype, places, gpus);
  Holdings received;
  for (Leaf& leaf : leaves) leaf.origin = ranks.rank();
  if (balanced && ranks.ranks() > 1) leaves = balance(ranks, outline, std::move(leaves), received);

  // Nobody asked for cards on which the host's blocks would not fit.
  if (state.automatic() && !state.has_cap() && std::ranges::all_of(places, &Place::on_host)) {
    const Bytes each = weight_of(leaves, outline.element()) / std::ssize(call->devices());
    const auto is_too_small = [&](const Device* device) {
      return !device->place().on_host() && each + each / 8 > device->available();
    };
    if (std::ranges::any_of(call->devices(), is_too_small)) {
      call.reset();
      call = std::make_unique<Call>(context_, outline.dtype, places, 0);
    }
  }
  build(*call, ranks, std::move(leaves));
}

void BlockOperator::build(const Call& call, Collective& ranks, std::vector<Leaf> leaves) {
  devices_ = call.devices();
  const auto count = static_cast<int>(devices_.size());
  const Bytes element = outline_.element();
  const Bytes own = entries_of(leaves) * element;
  segments_ = count > 1 || ranks.ranks() > 1 ? kSegments : 1;
  shares_.reserve(count);
  Bytes workspace = 0;
  for (std::vector<Leaf>& dealt : deal(std::move(leaves), count, element)) {
    Device& device = *devices_[shares_.size()];
    shares_.emplace_back(device, outline_, std::move(dealt), segments_,
                         shares_.empty() && count > 1);
    workspace += shares_.back().workspace_bytes(1);
  }

  // Room for several vectors must not outweigh a sparse matrix.
  const Bytes affordable =
      std::max(ranks.total(own) / 4, kMiB) / std::max<Bytes>(ranks.total(workspace), 1);
  width_ = affordable >= kWidest ? kWidest : affordable >= 4 ? 4 : 1;
  const auto overflows = [&](const Share& share) {
    return share.bytes(width_) > share.device().available();
  };
  while (width_ > 1 && ranks.total(std::ranges::count_if(shares_, overflows)) > 0)
    width_ = width_ == kWidest ? 4 : 1;
  for (Share& share : shares_) share.allocate(width_);
  Bytes kept = 0;
  if (ranks.ranks() > 1 || !devices_.front()->is_plain_cpu()) {
    kept = std::max<Index>(outline_.rows + outline_.cols, 1) * width_ * element;
    mirror_ = devices_.front()->allocate_mirror(kept);
  }
  for (const Share& share : shares_) kept += device_bytes_.emplace_back(share.bytes(width_));
  bytes_ = ranks.total(kept);

  ContextState& state = call.state();
  Bytes done = 0;
  const auto report = [&](Bytes more) {
    done += more;
    if (state.progress) state.progress(static_cast<double>(done) / static_cast<double>(own));
  };
  for (Share& share : shares_)
    share.fill(ranks.rank(), report, state.bytes_to_device, state.bytes_to_host);
}

}  // namespace lapilli::blocks
