#pragma once

// Runs a kernel that is written for a Block of GPU threads on the CPU, in either of two opposite
// orders.

#include <cstring>
#include <vector>

#include "dense/eigh/ops/sweep_product.hpp"
#include "simt/message.hpp"
#include "simt/team.hpp"
#include "support/fibers.hpp"

namespace lapilli::testing {

using ops::kBand;

struct FiberBlock {
  FiberThreads threads;
  int warps;
  /// The distance between the blocks' shared memories.
  Bytes shared_bytes = 0;
  int warp = threads.rank / kBand % warps;
  int lane = threads.rank % kBand;
  int index = threads.rank / kBand / warps;
  int count = threads.size / kBand / warps;
  /// Copies into a ring are put off for as long as they may be.
  mutable std::vector<const void*> requests{};
  mutable int parcels_in_round = 0;

  void sync() const { threads.sync(warps * kBand); }
  [[nodiscard]] bool sync_any(int flag) const { return threads.most(flag, warps * kBand) != 0; }
  void sync_warp() const { threads.sync(kBand); }

  template <class X>
  [[nodiscard]] X from(int other, X x) const {
    return threads.from(other, x, kBand);
  }
  template <class X>
  [[nodiscard]] X shuffle_xor(int distance, X x) const {
    return from(lane ^ distance, x);
  }

  [[nodiscard]] ops::Lanes<FiberThreads> lanes() const { return {threads, kBand}; }

  /// Fibers are not interrupted, so one tag after the value is enough.
  template <class X>
  void send(ops::Message<X>& message, X x, std::uint32_t tag) const {
    std::memcpy(message.words, static_cast<const void*>(&x), sizeof x);
    std::memcpy(tag_of(message), &tag, sizeof tag);
    threads.wake_all();
  }
  template <class X>
  static bool try_receive(ops::Message<X>& message, X& x, std::uint32_t tag) {
    std::memcpy(static_cast<void*>(&x), message.words, sizeof x);
    return std::memcmp(tag_of(message), &tag, sizeof tag) == 0;
  }
  template <class X>
  static std::byte* tag_of(ops::Message<X>& message) {
    return reinterpret_cast<std::byte*>(message.words) + sizeof(X);
  }

  template <class R>
  void post(ops::Packet<R>& to, ops::Packet<R> packet) const {
    to = packet;
    threads.wake_all();
  }
  template <class R>
  static ops::Packet<R> peek(const ops::Packet<R>& from) {
    return from;
  }
  void pause() const { threads.sleep(); }

  template <class X>
  static void fetch(X* to, const X* from) {
    *to = *from;
  }
  static void commit_fetches() {}
  static void await_fetches(int /*all_but*/) {}

  static int take_ticket(int* counter) { return (*counter)++; }
  void publish(int* counter, int value) const {
    *counter = value;
    threads.wake_all();
  }
  void await(const int* counter, int least) const {
    while (*counter < least) threads.sleep();
  }

  template <class Work>
  void sync_grid(int* /*arrivals*/, int /*turn*/, Work meanwhile) const {
    meanwhile();
    threads.sync();
  }

  void multiply(ops::Fragment& c, const ops::Fragment& a, ops::DoublePair b) const {
    ops::multiply_by_shuffles(*this, c, a, b);
  }

  /// A mailbox counts all the parcels that have arrived, and each round has as many.
  void open(ops::Mailbox (&mailboxes)[2]) const {
    if (warp + lane == 0) mailboxes[0] = mailboxes[1] = {};
    threads.sync();
  }
  void expect(ops::Mailbox& /*mailbox*/, int parcels) const { parcels_in_round = parcels; }
  void deliver(int other, ops::Mailbox& mailbox, ops::Parcel& place, ops::Parcel parcel) const {
    const auto in_other = [&]<class X>(X& own) -> X& {
      return *reinterpret_cast<X*>(reinterpret_cast<std::byte*>(&own) +
                                   (other - index) * shared_bytes);
    };
    in_other(place) = parcel;
    ++in_other(mailbox).state;
    threads.wake_all();
  }
  void await(const ops::Mailbox& mailbox, unsigned round) const {
    while (mailbox.state < std::uint64_t{round + 1} * parcels_in_round) threads.sleep();
  }

  template <class Stage>
  void open(ops::Ring<Stage>& /*ring*/) const {}
  template <class Stage>
  void request(ops::Ring<Stage>& ring, int stage, const Stage* stages, int end) const {
    requests.push_back(stage < end ? stages + stage : nullptr);
    if (warp + lane == 0) std::memset(&ring.slots[stage % ring.kSlots], 0xff, sizeof(Stage));
  }
  template <class Stage>
  void await(ops::Ring<Stage>& ring, int stage) const {
    const auto* const from = static_cast<const Stage*>(requests.at(stage));
    if (warp + lane == 0) ring.slots[stage % ring.kSlots] = *from;
    sync();
  }
  template <class Stage>
  void release(ops::Ring<Stage>& /*ring*/, int /*stage*/) const {}
};

template <class Op>
void run_blocks(const Op& op, int blocks, int warps, bool backwards) {
  std::vector<typename Op::Shared> shared(blocks);
  std::memset(static_cast<void*>(shared.data()), 0xff, blocks * sizeof shared[0]);
  run_team(blocks * warps * kBand, backwards, [&](FiberThreads threads) {
    const FiberBlock block{threads, warps, sizeof shared[0]};
    op(block, shared[block.index]);
  });
}

}  // namespace lapilli::testing
