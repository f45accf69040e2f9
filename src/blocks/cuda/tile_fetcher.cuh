#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstddef>
#include <cstdint>

namespace lapilli::blocks {

inline constexpr int kLanes = 32;
/// The most bytes that one thread's asynchronous copy moves, and their alignment.
inline constexpr int kGrain = 16;

inline __device__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Copies a warp's tiles to shared memory one at a time, by TMA from compute capability 9.0. Tiles
/// are read once, so TMA marks them evict-first to keep the vectors in L2.
class TileFetcher {
 public:
  __device__ TileFetcher(std::byte* tile, std::uint64_t* barrier, int lane)
      : tile_(tile), barrier_(shared_address(barrier)), lane_(lane) {
#if __CUDA_ARCH__ >= 900
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy_));
    if (lane == 0) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\nfence.proxy.async.shared::cta;"
                   :
                   : "r"(barrier_)
                   : "memory");
    }
    __syncwarp();
#endif
  }

  /// Starts a copy. The address `from` and the size `bytes` must be multiples of kGrain.
  __device__ void start(const std::byte* from, int bytes) const {
#if __CUDA_ARCH__ >= 900
    if (lane_ != 0) return;
    // The fence orders the warp's reads of the last tile before TMA's writes, in another proxy.
    asm volatile(
        "fence.proxy.async.shared::cta;\n"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n"
        "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], "
        "[%1], %2, [%3], %4;"
        :
        : "r"(shared_address(tile_)), "l"(from), "r"(bytes), "r"(barrier_), "l"(policy_)
        : "memory");
#else
    for (int at = lane_ * kGrain; at < bytes; at += kLanes * kGrain) {
      __pipeline_memcpy_async(tile_ + at, from + at, kGrain);
    }
#endif
  }

  /// Waits for the tile, and for any other asynchronous copies that the lanes have started.
  __device__ void await() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }"
        :
        : "r"(barrier_), "r"(parity_)
        : "memory");
    parity_ ^= 1;
#endif
    __syncwarp();
  }

 private:
  std::byte* tile_;
  [[maybe_unused]] unsigned barrier_;
  int lane_;
  [[maybe_unused]] int parity_ = 0;
  [[maybe_unused]] std::uint64_t policy_ = 0;
};

}  // namespace lapilli::blocks
