#include <algorithm>
#include <atomic>
#include <cstdint>

#include "bench/harness.hpp"
#include "core/sizes.hpp"
#include "runtime/cpu/parallel.hpp"

namespace lapilli::bench {
namespace {

constexpr std::size_t kPiece = 1 << 17;

/// XORs the words in two streams, which keep more reads in flight than one. There are no clones
/// under ThreadSanitizer, which cannot survive the loader picking one before it has started.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
std::uint64_t fold(const std::uint64_t* words, std::size_t count) {
  std::uint64_t folded = 0;
  for (std::size_t i = 0; i < count / 2; ++i) folded ^= words[i] ^ words[count / 2 + i];
  return folded;
}

}  // namespace

void read_all(std::span<const std::byte> memory) {
  const std::span words(reinterpret_cast<const std::uint64_t*>(memory.data()),
                        memory.size() / sizeof(std::uint64_t));
  // These are the library's own threads. Idle ones of OpenMP would spin into the next measurement.
  std::atomic<std::uint64_t> folded = 0;
  cpu::for_each_index(ceil_div(std::ssize(words), kPiece), std::ssize(words), [&](Index piece) {
    const std::size_t first = piece * kPiece;
    folded ^= fold(&words[first], std::min(kPiece, words.size() - first));
  });
}

}  // namespace lapilli::bench
