#include "runtime/cuda/copies.hpp"

#include <limits>
#include <mutex>
#include <set>

#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {
namespace {

constexpr Bytes kLargestPitch = std::numeric_limits<int>::max();

bool between_cards(const Region& to, const Region& from) {
  return !to.place.on_host() && !from.place.on_host() && to.place != from.place;
}

/// Without peer access, a copy between cards passes through the host. CUDA may refuse it, as it
/// does for more than eight peers, and the copy is then only slower.
void enable_peer_access(int from, int to) {
  static std::mutex mutex;
  static std::set<std::pair<int, int>> tried;
  const std::scoped_lock lock(mutex);
  if (!tried.emplace(from, to).second) return;
  int is_possible = 0;
  check(cudaDeviceCanAccessPeer(&is_possible, from, to), "look for peer access");
  if (is_possible == 0) return;
  const CurrentDevice current(from);
  discard_status(cudaDeviceEnablePeerAccess(to, 0));
}

void copy_run(cudaStream_t stream, const Region& to, const Region& from) {
  check(between_cards(to, from)
            ? cudaMemcpyPeerAsync(to.data, to.place.ordinal, from.data, from.place.ordinal,
                                  to.bytes(), stream)
            : cudaMemcpyAsync(to.data, from.data, to.bytes(), cudaMemcpyDefault, stream),
        "copy memory");
}

cudaPitchedPtr pitched(const Region& region) {
  return {region.data, static_cast<std::size_t>(region.pitch),
          static_cast<std::size_t>(region.column_bytes()), static_cast<std::size_t>(region.cols)};
}

}  // namespace

void copy_directly(cudaStream_t stream, const Region& to, const Region& from) {
  if (between_cards(to, from)) {
    enable_peer_access(to.place.ordinal, from.place.ordinal);
    enable_peer_access(from.place.ordinal, to.place.ordinal);
  }
  const Bytes width = to.column_bytes();
  if (to.cols == 1 || (to.pitch == width && from.pitch == width)) {
    copy_run(stream, to, from);
  } else if (std::max(to.pitch, from.pitch) > kLargestPitch) {
    for (Index col = 0; col < to.cols; ++col) {
      copy_run(stream, to.block(0, col, to.rows, 1), from.block(0, col, to.rows, 1));
    }
  } else if (between_cards(to, from)) {
    cudaMemcpy3DPeerParms copy{};
    copy.dstPtr = pitched(to);
    copy.dstDevice = to.place.ordinal;
    copy.srcPtr = pitched(from);
    copy.srcDevice = from.place.ordinal;
    copy.extent = {static_cast<std::size_t>(width), static_cast<std::size_t>(to.cols), 1};
    check(cudaMemcpy3DPeerAsync(&copy, stream), "copy a block between cards");
  } else {
    check(cudaMemcpy2DAsync(to.data, to.pitch, from.data, from.pitch, width, to.cols,
                            cudaMemcpyDefault, stream),
          "copy a block");
  }
}

}  // namespace lapilli::gpu
