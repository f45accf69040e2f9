#include "original.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <limits>
#include <thread>
#include <vector>

namespace lapilli::drop_in {
namespace {

/// How many threads should read `bytes`: enough to saturate memory, but few for a small array.
Index threads_for(Index bytes) {
  constexpr Index kMost = 16;
  constexpr Index kBytesEach = Index{4} << 20;
  cpu_set_t allowed;
  const Index cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return std::clamp<Index>(bytes / kBytesEach, 1, std::min(cores, kMost));
}

/// Calls `work(share, col)` for each column, on `shares` threads. `share` is the thread's index.
template <class Work>
void each_column(Index cols, Index shares, const Work& work) {
  const auto run = [&](Index share) {
    for (Index col = share; col < cols; col += shares) work(share, col);
  };
  std::vector<std::jthread> threads;
  for (Index share = 1; share < shares; ++share) {
    try {
      threads.emplace_back(run, share);
    } catch (const std::exception&) {
      run(share);
    }
  }
  run(0);
}

template <Scalar T>
void copy(MatrixView<T> to, MatrixView<T> from) {
  each_column(
      to.cols, threads_for(to.rows * to.cols * size_of<T>),
      [&](Index /*share*/, Index col) { std::copy_n(&from(0, col), to.rows, &to(0, col)); });
}

}  // namespace

template <Scalar T>
typename ChecksumGuard<T>::Scan ChecksumGuard<T>::scan() const {
  using R = Real<T>;
  using Bits = std::conditional_t<sizeof(R) == 4, std::uint32_t, std::uint64_t>;
  constexpr Bits kSign = ~(~Bits{} >> 1);
  // No norm or eigenvalue overflows if the entries are below this limit. The comparison is on bit
  // patterns, which are ordered as the magnitudes are.
  const auto limit = std::bit_cast<Bits>(std::numeric_limits<R>::max() /
                                         static_cast<R>(4 * std::max(a_.rows, a_.cols)));

  std::vector<Scan> shares(threads_for(a_.rows * a_.cols * size_of<T>));
  each_column(a_.cols, std::ssize(shares), [&](Index share, Index col) {
    const Range rows = rows_in(part_, a_.rows, col);
    const auto* const parts = reinterpret_cast<const R*>(&a_(rows.begin, col));
    std::uint64_t sum = 0;
    Bits borrows = 0;
    for (Index i = 0; i < rows.size() * (is_complex<T> ? 2 : 1); ++i) {
      const auto bits = std::bit_cast<Bits>(parts[i]);
      sum += bits ^ static_cast<Bits>(i);
      borrows |= limit - (bits & ~kSign);
    }
    shares[share].sum += sum * static_cast<std::uint64_t>(2 * col + 1);
    shares[share].ordinary = shares[share].ordinary && (borrows & kSign) == 0;
  });
  Scan all;
  for (const Scan& share : shares) all = {all.sum + share.sum, all.ordinary && share.ordinary};
  return all;
}

template <Scalar T>
CopyGuard<T>::CopyGuard(MatrixView<T> a)
    : a_(a), copy_(std::make_unique_for_overwrite<T[]>(a.rows * a.cols)) {
  copy(col_major(copy_.get(), a.rows, a.cols), a);
}

template <Scalar T>
bool CopyGuard<T>::restore() const {
  copy(a_, col_major(copy_.get(), a_.rows, a_.cols));
  return true;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LAPILLI_ORIGINALS(T)       \
  template class ChecksumGuard<T>; \
  template class CopyGuard<T>;
LAPILLI_FOR_EACH_SCALAR(LAPILLI_ORIGINALS)

}  // namespace lapilli::drop_in
