#include "device/cuda/staging_ring.hpp"

#include <algorithm>
#include <bit>

#include "device/cuda/copies.hpp"
#include "device/host_copy.hpp"

namespace lapilli::gpu {
namespace {

/// Smaller slices lose time to calls and wake-ups; larger ones fall out of the host's cache.
constexpr Bytes kSliceBytes = 8 * kMiB;

Region slice_of(const Region& block, Index first_col, Index cols) {
  return block.block(0, first_col, block.rows, std::min(cols, block.cols - first_col));
}

}  // namespace

Index StagingRing::prepare_for(const Region& block) {
  const Index cols = std::clamp<Index>(kSliceBytes / block.column_bytes(), 1, block.cols);
  const Bytes needed = cols * block.column_bytes();
  if (needed > buffer_bytes_) {
    check(cudaStreamSynchronize(stream_), "finish earlier copies");
    for (StreamEvent& event : copied_) event = make_event(/*sleepy=*/true);
    buffer_bytes_ = 0;
    memory_.reset();
    // Pinning is slow, so grow in few steps.
    const auto bytes = static_cast<Bytes>(std::bit_ceil(static_cast<std::size_t>(needed)));
    memory_ = allocate_pinned(kBuffers * bytes);
    buffer_bytes_ = bytes;
  }
  return cols;
}

Region StagingRing::claim(Index turn, const Region& slice) {
  check(cudaEventSynchronize(copied_.at(turn % kBuffers).get()), "finish a copy");
  return {memory_.get() + turn % kBuffers * buffer_bytes_,
          slice.rows,
          slice.cols,
          slice.column_bytes(),
          slice.element,
          {Place::Kind::pinned}};
}

void StagingRing::release_when_copied(Index turn) {
  check(cudaEventRecord(copied_.at(turn % kBuffers).get(), stream_), "record an event");
}

void StagingRing::upload(const Region& device, const Region& host, Part part) {
  const Index cols = prepare_for(host);
  for (Index col = 0; col < host.cols; col += cols) {
    const Index turn = next_turn_++;
    const Region slice = slice_of(host, col, cols);
    const Region buffer = claim(turn, slice);
    copy_on_host(buffer, slice, part, col);
    copy_directly(stream_, slice_of(device, col, cols), buffer);
    release_when_copied(turn);
  }
}

void StagingRing::download(const Region& host, const Region& device, Part part) {
  const Index cols = prepare_for(host);
  const Index slices = ceil_div(host.cols, cols);
  Index started = 0;
  for (Index done = 0; done < slices; ++done) {
    for (; started < std::min(slices, done + kBuffers); ++started) {
      const Region slice = slice_of(device, started * cols, cols);
      copy_directly(stream_, claim(started, slice), slice);
      release_when_copied(started);
    }
    const Region slice = slice_of(host, done * cols, cols);
    copy_on_host(slice, claim(done, slice), part, done * cols);
  }
}

}  // namespace lapilli::gpu
