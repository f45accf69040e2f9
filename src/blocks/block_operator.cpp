#include "blocks/block_operator.hpp"

#include "blocks/distribution.hpp"
#include "runtime/device_choice.hpp"

namespace lapilli::blocks {
namespace {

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

std::unique_ptr<Call> call_for_blocks(Context& context, Dtype dtype, std::span<const Place> places,
                                      Bytes bytes) {
  auto call = std::make_unique<Call>(context, dtype, places, gpus_for_block_matrix(bytes));
  if (!may_fall_back_to_cpu(call->state(), places)) return call;
  const Bytes each = bytes / std::ssize(call->devices());
  const auto is_too_small = [&](const Device* device) {
    return !device->place().on_host() && each + each / 8 > device->available();
  };
  if (std::ranges::none_of(call->devices(), is_too_small)) return call;
  call.reset();
  return std::make_unique<Call>(context, dtype, places, 0);
}

BlockOperator::BlockOperator(Context& context, Collective& ranks, const Outline& outline,
                             std::vector<Leaf> leaves, bool balanced)
    : context_(ContextAccess::share(context)), outline_(outline) {
  const Bytes element = outline.element();
  const Bytes own = weight_of(leaves, element);
  const Bytes mean = ranks.total(own) / ranks.ranks();
  const auto call = call_for_blocks(context_, outline.dtype, places_of(leaves),
                                    balanced ? mean : std::max(own, mean));
  HostStorage received;
  for (Leaf& leaf : leaves) leaf.origin = ranks.rank();
  if (balanced && ranks.ranks() > 1) leaves = balance(ranks, outline, std::move(leaves), received);

  std::vector<std::vector<Slab>> slabs;
  for (auto& owned :
       distribute(std::move(leaves), static_cast<int>(call->devices().size()), element)) {
    Device& device = *call->devices()[slabs.size()];
    slabs.emplace_back().emplace_back(device, outline, precision_of(outline.dtype),
                                      std::move(owned));
  }
  build(*call, ranks, std::move(slabs));
}

BlockOperator::BlockOperator(Context& context, const Call& call, Collective& ranks,
                             const Outline& outline, std::vector<std::vector<Slab>> slabs,
                             std::shared_ptr<const Orders> orders)
    : context_(ContextAccess::share(context)), outline_(outline), orders_(std::move(orders)) {
  build(call, ranks, std::move(slabs));
}

void BlockOperator::count(Bytes total, std::span<const Bytes> on_devices, int sign) {
  bytes_ += sign * total;
  for (std::size_t d = 0; d < on_devices.size(); ++d) device_bytes_[d] += sign * on_devices[d];
}

void BlockOperator::choose_width(Collective& ranks) {
  Bytes entries = 0;
  Bytes workspace = 0;
  for (const Shard& shard : shards_) {
    for (const Slab& slab : shard.slabs()) entries += slab.entry_bytes();
    workspace += shard.workspace_bytes(1);
  }
  // The workspace for several vectors must stay small relative to a sparse matrix's entries.
  const Bytes affordable =
      std::max(ranks.total(entries) / 4, kMiB) / std::max<Bytes>(ranks.total(workspace), 1);
  width_ = affordable >= kWidest ? kWidest : affordable >= 4 ? 4 : 1;
  const auto overflows = [&](const Shard& shard) {
    return shard.bytes_to_allocate(width_) > shard.device().available();
  };
  while (width_ > 1 && ranks.total(std::ranges::count_if(shards_, overflows)) > 0)
    width_ = width_ == kWidest ? 4 : 1;
}

Bytes BlockOperator::copy_orders_to_first_device() {
  Device& first = *devices_.front();
  if (!orders_ || first.is_plain_cpu()) return 0;
  orders_on_device_ = {upload(first, std::as_bytes(std::span(orders_->rows))),
                       upload(first, std::as_bytes(std::span(orders_->cols)))};
  return orders_->bytes();
}

const std::int32_t* BlockOperator::order(bool of_cols, bool on_device) const {
  if (!orders_) return nullptr;
  if (!on_device || devices_.front()->is_plain_cpu()) return orders_->of(of_cols).data();
  return reinterpret_cast<const std::int32_t*>(
      orders_on_device_.at(of_cols && !orders_->cols.empty()).get());
}

void BlockOperator::build(const Call& call, Collective& ranks,
                          std::vector<std::vector<Slab>> slabs) {
  serial_ = ranks.new_serial();
  devices_ = call.devices();
  const bool several = devices_.size() > 1;
  segments_ = several || ranks.ranks() > 1 ? kSegments : 1;
  shards_.reserve(devices_.size());
  Bytes kept = orders_ ? orders_->bytes() : 0;
  Bytes own = 0;
  for (std::size_t d = 0; d < devices_.size(); ++d) {
    for (const Slab& slab : slabs[d]) {
      kept += std::ssize(slab.leaf_shapes()) * size_of<LeafShape>;
      own += slab.entry_bytes();
    }
    shards_.emplace_back(*devices_[d], outline_, std::move(slabs[d]), segments_, d == 0 && several);
  }
  device_bytes_.push_back(copy_orders_to_first_device());
  device_bytes_.resize(devices_.size());
  choose_width(ranks);
  for (std::size_t d = 0; d < devices_.size(); ++d) {
    shards_[d].allocate(width_);
    kept += device_bytes_[d] += shards_[d].bytes(width_);
  }
  if (ranks.ranks() > 1 || !devices_.front()->is_plain_cpu()) {
    const Bytes bytes =
        std::max<Index>(outline_.rows + outline_.cols, 1) * width_ * outline_.element();
    mirror_ = devices_.front()->allocate_host_buffer(bytes);
    kept += bytes;
  }
  bytes_ = ranks.total(kept);

  ContextState& state = call.state();
  Bytes done = 0;
  const auto report = [&](Bytes more) {
    done += more;
    if (state.progress) state.progress(static_cast<double>(done) / static_cast<double>(own));
  };
  for (Shard& shard : shards_)
    shard.fill(ranks.rank(), report, state.bytes_to_device, state.bytes_to_host);
}

}  // namespace lapilli::blocks
