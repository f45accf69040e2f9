#pragma once

#include <cuda_pipeline_primitives.h>

#include <cuda/atomic>

#include "dense/eigh/ops/sweep_product.hpp"
#include "simt/cuda/team_threads.cuh"
#include "simt/message.hpp"
#include "simt/team.hpp"

namespace lapilli::gpu {

inline constexpr int kWarpLanes = 32;

/// The CUDA implementation of the `Block` that kernels in dense/eigh/ops and dense/lu/ops run on.
struct ThreadBlock {
  using DoublePair = ops::DoublePair;
  using Fragment = ops::Fragment;
  using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;
  using Word = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;

  int warp = static_cast<int>(threadIdx.x) / kWarpLanes;
  int lane = static_cast<int>(threadIdx.x) % kWarpLanes;
  int warps = static_cast<int>(blockDim.x) / kWarpLanes;
  int index = static_cast<int>(blockIdx.x);
  int count = static_cast<int>(gridDim.x);

  __device__ static void sync() { __syncthreads(); }
  /// A barrier that tells whether any thread's flag is set.
  __device__ static bool sync_any(int flag) { return __syncthreads_or(flag) != 0; }
  __device__ static void sync_warp() { __syncwarp(); }

  template <class X>
  [[nodiscard]] __device__ static X from(int other, X x) {
    return by_words(x, [=](unsigned word) { return __shfl_sync(~0U, word, other); });
  }

  template <class X>
  [[nodiscard]] __device__ static X shuffle_xor(int distance, X x) {
    return by_words(x, [=](unsigned word) { return __shfl_xor_sync(~0U, word, distance); });
  }

  [[nodiscard]] __device__ ops::Lanes<TeamThreads> lanes() const {
    return {{lane, kWarpLanes}, kWarpLanes};
  }

  template <class X>
  __device__ static void send(ops::Message<X>& message, X x, std::uint32_t tag) {
    std::uint32_t words[ops::Message<X>::kWords];
    memcpy(words, static_cast<const void*>(&x), sizeof x);
    for (int i = 0; i < ops::Message<X>::kWords; ++i) {
      Word(message.words[i])
          .store(std::uint64_t{tag} << 32U | words[i], cuda::memory_order_relaxed);
    }
  }

  template <class X>
  __device__ static bool try_receive(ops::Message<X>& message, X& x, std::uint32_t tag) {
    std::uint32_t words[ops::Message<X>::kWords];
    std::uint32_t stale = 0;
    for (int i = 0; i < ops::Message<X>::kWords; ++i) {
      const std::uint64_t word = Word(message.words[i]).load(cuda::memory_order_relaxed);
      words[i] = static_cast<std::uint32_t>(word);
      stale |= static_cast<std::uint32_t>(word >> 32U) ^ tag;
    }
    memcpy(static_cast<void*>(&x), words, sizeof x);
    return stale == 0;
  }

  __device__ static void post(ops::Packet<float>& to, ops::Packet<float> x) {
    asm volatile("{ .reg .b64 t; mov.b64 t, {%1, %2}; st.relaxed.gpu.global.b64 [%0], t; }"
                 :
                 : "l"(&to), "r"(x.tagged), "r"(x.exact));
  }
  __device__ static void post(ops::Packet<double>& to, ops::Packet<double> x) {
    asm volatile("{ .reg .b128 t; mov.b128 t, {%1, %2}; st.relaxed.gpu.global.b128 [%0], t; }"
                 :
                 : "l"(&to), "l"(x.tagged), "l"(x.exact));
  }
  [[nodiscard]] __device__ static ops::Packet<float> peek(const ops::Packet<float>& from) {
    ops::Packet<float> x;
    asm volatile("{ .reg .b64 t; ld.relaxed.gpu.global.b64 t, [%2]; mov.b64 {%0, %1}, t; }"
                 : "=r"(x.tagged), "=r"(x.exact)
                 : "l"(&from));
    return x;
  }
  [[nodiscard]] __device__ static ops::Packet<double> peek(const ops::Packet<double>& from) {
    ops::Packet<double> x;
    asm volatile("{ .reg .b128 t; ld.relaxed.gpu.global.b128 t, [%2]; mov.b128 {%0, %1}, t; }"
                 : "=l"(x.tagged), "=l"(x.exact)
                 : "l"(&from));
    return x;
  }
  __device__ static void pause() {}

  template <class X>
  __device__ static void fetch(X* to, const X* from) {
    __pipeline_memcpy_async(to, from, sizeof(X));
  }
  __device__ static void commit_fetches() { __pipeline_commit(); }
  __device__ static void await_fetches(int all_but) { __pipeline_wait_prior(all_but); }

  // NOLINTBEGIN(readability-non-const-parameter)
  __device__ static int take_ticket(int* counter) {
    return Counter(*counter).fetch_add(1, cuda::memory_order_relaxed);
  }

  __device__ static void publish(int* counter, int value) {
    Counter(*counter).store(value, cuda::memory_order_release);
  }
  // NOLINTEND(readability-non-const-parameter)

  __device__ static void await(const int* counter, int least) {
    while (Counter(*const_cast<int*>(counter)).load(cuda::memory_order_acquire) < least) {
    }
  }

  template <class Work>
  __device__ void sync_grid(int* arrivals, int turn, Work meanwhile) const {
    __syncwarp();
    if (threadIdx.x == 0 && count > 1) {
      Counter(*arrivals).fetch_add(1, cuda::memory_order_release);
      await(arrivals, (turn + 1) * count);
    }
    meanwhile();
    __syncthreads();
  }

  /// C += A B on the tensor cores. mma pairs columns t and t + 4 of A where a Fragment pairs 2 t
  /// and 2 t + 1. The rows of B are permuted in the same way, so the product is unchanged.
  __device__ void multiply(Fragment& c, const Fragment& a, DoublePair b) const {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+d"(c.upper.first), "+d"(c.upper.second), "+d"(c.lower.first), "+d"(c.lower.second)
        : "d"(a.upper.first), "d"(a.lower.first), "d"(a.upper.second), "d"(a.lower.second),
          "d"(b.first), "d"(b.second));
#elif __CUDA_ARCH__ >= 800
    const auto half = [](DoublePair& sum, double left, double right) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sum.first), "+d"(sum.second)
          : "d"(left), "d"(right));
    };
    half(c.upper, a.upper.first, b.first);
    half(c.lower, a.lower.first, b.first);
    half(c.upper, a.upper.second, b.second);
    half(c.lower, a.lower.second, b.second);
#else
    ops::multiply_by_shuffles(*this, c, a, b);
#endif
  }

#if __CUDA_ARCH__ >= 900
  // TMA bulk copies fill the ring, and no warp waits for another until it is a whole stage ahead.

  template <class Stage>
  __device__ void open(ops::Ring<Stage>& ring) const {
    if (threadIdx.x == 0) {
      for (int slot = 0; slot < ring.kSlots; ++slot) {
        init(ring.filled[slot], 1);
        init(ring.emptied[slot], warps * kWarpLanes);
      }
      asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();
  }

  // A null source cannot stand for "no stage": ptxas 13.0 tests a pointer that is conditionally
  // zeroed (CS2R) before the zero has reached its register.
  template <class Stage>
  __device__ static void request(ops::Ring<Stage>& ring, int stage, const Stage* stages,
                                 int count) {
    if (threadIdx.x == 0 && stage < count) {
      const int slot = stage % ring.kSlots;
      if (stage >= ring.kSlots) pass(ring.emptied[slot], stage / ring.kSlots - 1);
      asm volatile(
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2;\n"
          "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
          :
          : "r"(address(ring.slots[slot])), "l"(stages + stage), "r"(int{sizeof(Stage)}),
            "r"(address(ring.filled[slot]))
          : "memory");
    }
    __syncwarp();
  }

  template <class Stage>
  __device__ static void await(ops::Ring<Stage>& ring, int stage) {
    pass(ring.filled[stage % ring.kSlots], stage / ring.kSlots);
  }

  // An arrival does not order the thread's loads before TMA's writes, which are in another proxy.
  // Without the fence, the slot can be refilled while those loads are in flight.
  template <class Stage>
  __device__ static void release(ops::Ring<Stage>& ring, int stage) {
    asm volatile("fence.proxy.async.shared::cta;\nmbarrier.arrive.shared::cta.b64 _, [%0];"
                 :
                 : "r"(address(ring.emptied[stage % ring.kSlots]))
                 : "memory");
  }

  __device__ static void open(ops::Mailbox (&mailboxes)[2]) {
    if (threadIdx.x < 2) init(mailboxes[threadIdx.x].state, 1);
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }

  __device__ static void expect(ops::Mailbox& mailbox, int parcels) {
    if (threadIdx.x != 0) return;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(address(mailbox)), "r"(parcels * int{sizeof(ops::Parcel)})
                 : "memory");
  }

  __device__ static void deliver(int other, ops::Mailbox& mailbox, ops::Parcel& place,
                                 ops::Parcel parcel) {
    asm volatile(
        "{ .reg .b32 place, mailbox;\n"
        "mapa.shared::cluster.u32 place, %0, %2;\n"
        "mapa.shared::cluster.u32 mailbox, %1, %2;\n"
        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [place], {%3, %4}, "
        "[mailbox]; }"
        :
        : "r"(address(place)), "r"(address(mailbox)), "r"(other), "l"(parcel.words[0]),
          "l"(parcel.words[1])
        : "memory");
  }

  __device__ static void await(ops::Mailbox& mailbox, unsigned round) {
    pass(mailbox.state, static_cast<int>(round));
  }

 private:
  template <class X>
  __device__ static unsigned address(const X& shared) {
    return static_cast<unsigned>(__cvta_generic_to_shared(&shared));
  }

  __device__ static void init(std::uint64_t& barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :
                 : "r"(address(barrier)), "r"(arrivals)
                 : "memory");
  }

  /// Waits until the mbarrier has completed phase number `phase`.
  __device__ static void pass(std::uint64_t& barrier, int phase) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }"
        :
        : "r"(address(barrier)), "r"(phase & 1)
        : "memory");
  }
#else
  // Without TMA, all threads fill the ring by asynchronous copies, with a barrier at each stage.

  template <class Stage>
  __device__ static void open(ops::Ring<Stage>& /*ring*/) {}

  template <class Stage>
  __device__ static void request(ops::Ring<Stage>& ring, int stage, const Stage* stages,
                                 int count) {
    auto* const to = reinterpret_cast<DoublePair*>(&ring.slots[stage % ring.kSlots]);
    const unsigned pairs = stage < count ? sizeof(Stage) / sizeof(DoublePair) : 0;
    for (unsigned i = threadIdx.x; i < pairs; i += blockDim.x) {
      __pipeline_memcpy_async(to + i, reinterpret_cast<const DoublePair*>(stages + stage) + i,
                              sizeof *to);
    }
    __pipeline_commit();
  }

  template <class Stage>
  __device__ static void await(ops::Ring<Stage>& /*ring*/, int /*stage*/) {
    __pipeline_wait_prior(ops::Ring<Stage>::kAhead);
    __syncthreads();
  }

  template <class Stage>
  __device__ static void release(ops::Ring<Stage>& /*ring*/, int /*stage*/) {}

  // Without clusters, nothing is launched that uses mailboxes.
  __device__ static void open(ops::Mailbox (& /*mailboxes*/)[2]) { __trap(); }
  __device__ static void expect(ops::Mailbox& /*mailbox*/, int /*parcels*/) {}
  __device__ static void deliver(int /*other*/, ops::Mailbox& /*mailbox*/, ops::Parcel& /*place*/,
                                 ops::Parcel /*parcel*/) {}
  __device__ static void await(ops::Mailbox& /*mailbox*/, unsigned /*round*/) {}
#endif
};

}  // namespace lapilli::gpu
