#include "hmatrix/slab_maker.hpp"

#include <utility>

#include "core/thread_pool.hpp"

namespace lapilli::hmatrix {

using blocks::Precision;

SlabMaker::SlabMaker(Device& device, const blocks::Outline& outline, Bytes bytes,
                     Bytes& bytes_to_device)
    : device_(device),
      outline_(outline),
      bytes_to_device_(bytes_to_device),
      filler_(device, bytes) {}

void SlabMaker::add(const blocks::LeafShape& shape, Precision precision,
                    const std::shared_ptr<std::byte>& memory, Place place) {
  if (kept_.empty() || kept_.back().owner_before(memory) || memory.owner_before(kept_.back()))
    kept_.push_back(memory);
  const Bytes element = outline_.element(precision);
  const bool is_diagonal =
      shape.is_on_diagonal() && precision == blocks::precision_of(outline_.dtype);
  waiting_.at(is_diagonal ? blocks::kPrecisions : static_cast<int>(precision))
      .push_back(shape.at(memory.get(), element, place));
  waiting_bytes_ += shape.entries() * element;
}

void SlabMaker::flush() {
  // Planning a packing takes the host longer than the device takes to fill it.
  std::array<std::optional<blocks::Slab>, blocks::kPrecisions + 1> planned;
  run_on_thread_pool(std::ssize(planned), [&](Index kind) {
    if (waiting_.at(kind).empty()) return;
    const Precision precision = kind == blocks::kPrecisions ? blocks::precision_of(outline_.dtype)
                                                            : static_cast<Precision>(kind);
    planned.at(kind).emplace(device_, outline_, precision, std::exchange(waiting_.at(kind), {}));
  });
  for (std::optional<blocks::Slab>& own : planned) {
    if (!own) continue;
    blocks::Slab& slab = slabs_.emplace_back(std::move(*own));
    slab.allocate();
    Bytes fetched = 0;
    slab.fill(filler_, 0, fetched);
  }
  bytes_to_device_ += std::exchange(filler_.bytes_sent, 0);
  packed_bytes_ += std::exchange(waiting_bytes_, 0);
  kept_.clear();
}

std::vector<blocks::Slab> SlabMaker::finish() {
  flush();
  return std::move(slabs_);
}

}  // namespace lapilli::hmatrix
