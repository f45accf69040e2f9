#pragma once

#include <cstdint>
#include <cstring>

#include "simt/number.hpp"

namespace lapilli::ops {

/// A value sent to another block of a running kernel. Each 32-bit word shares a 64-bit atomic word
/// with a tag, so the receiver polls the value itself. That takes one trip to memory, where a fence
/// and a flag take three.
///
/// A Block has `send(message, x, tag)`, `try_receive(message, x, tag)`, and `pause()` to call
/// between tries. Messages start as zeros, and no tag is zero.
template <class X>
struct Message {
  static constexpr int kWords = sizeof(X) / sizeof(std::uint32_t);

  std::uint64_t words[kWords];
};

/// A message, and the variable that receives it if it is `expected`.
template <class X>
struct Awaited {
  Message<X>& message;
  X& value;
  bool expected;

  LAPILLI_PORTABLE Awaited(Message<X>& from, X& to, bool is_sent = true)
      : message(from), value(to), expected(is_sent) {}
};

/// Waits for several messages, in the time of one trip to memory.
template <class Block, class... X>
LAPILLI_PORTABLE void receive_all(const Block& block, std::uint32_t tag, Awaited<X>... each) {
  const auto missing = [&](auto one) {
    auto x = one.value;
    const bool arrived = block.try_receive(one.message, x, tag);
    if (one.expected) one.value = x;
    return one.expected && !arrived ? 1 : 0;
  };
  while ((missing(each) + ...) > 0) block.pause();
}

template <class Block, class X>
LAPILLI_PORTABLE X receive(const Block& block, Message<X>& message, std::uint32_t tag) {
  X x{};
  receive_all(block, tag, Awaited{message, x});
  return x;
}

/// Two reals that travel as one atomic word, with a tag in the last bit of the first. That is half
/// the traffic of a Message, for a finite first value that can spare the bit.
///
/// A Block has `post(packet, value)` and `peek(packet)`. A receiver calls `pause()` between peeks.
template <class R>
struct alignas(2 * sizeof(R)) Packet {
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;

  Bits tagged;
  Bits exact;

  LAPILLI_PORTABLE static Packet of(R first, R second, unsigned tag) {
    Packet packet{};
    std::memcpy(&packet.tagged, &first, sizeof first);
    std::memcpy(&packet.exact, &second, sizeof second);
    // Rounding to even has no bias, and keeps zeros and small integers exact.
    packet.tagged = ((packet.tagged + (packet.tagged >> 1 & 1)) & ~Bits{1}) | tag;
    return packet;
  }

  [[nodiscard]] LAPILLI_PORTABLE unsigned tag() const { return static_cast<unsigned>(tagged) & 1U; }
  [[nodiscard]] LAPILLI_PORTABLE R first() const { return real_of(tagged & ~Bits{1}); }
  [[nodiscard]] LAPILLI_PORTABLE R second() const { return real_of(exact); }

 private:
  LAPILLI_PORTABLE static R real_of(Bits bits) {
    R x = 0;
    std::memcpy(&x, &bits, sizeof x);
    return x;
  }
};

/// The blocks of a cluster can write to each other's shared memory, in a fraction of the time that
/// a Message takes. A mailbox in shared memory counts the parcels that arrive.
///
/// After `open(mailboxes)`, in each round every block calls `expect(mailbox, parcels)`, sends by
/// `deliver(block, mailbox, place, parcel)`, and calls `await(mailbox, round)`. The mailbox and the
/// place are given as they lie in the sender's own shared memory.
struct Mailbox {
  std::uint64_t state;
};

struct alignas(16) Parcel {
  std::uint64_t words[2];
};

}  // namespace lapilli::ops
