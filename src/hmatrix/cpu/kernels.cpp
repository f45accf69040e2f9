#include "hmatrix/kernels.hpp"

#include "hmatrix/ops/phases.hpp"
#include "runtime/cpu/parallel.hpp"

namespace lapilli::hmatrix {
namespace {

#ifdef __x86_64__
template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_with_avx2(const Work& work, Index number) {
  work(number);
}
#endif

/// Calls `work(number)` for each number below `count`, in parallel, and with AVX2 if available.
template <class Work>
void for_each_task(Index count, const Work& work) {
  constexpr Index kEntriesEach = 1 << 14;
  cpu::for_each_index(count, count * kEntriesEach, [&](Index number) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
      return run_with_avx2(work, number);
#endif
    work(number);
  });
}

template <class N, Radial::Kind kKind>
void fill(const RadialEntries& entries, const EntryRequest& request) {
  const bool by_rows = request.layout == Layout::row_major;
  const auto [along, across] =
      by_rows ? std::pair(request.cols, request.rows) : std::pair(request.rows, request.cols);
  const auto [points, others] = by_rows ? std::pair(entries.col_points, entries.row_points)
                                        : std::pair(entries.row_points, entries.col_points);
  const Index length = by_rows ? request.col_count : request.row_count;
  const Index lines = by_rows ? request.row_count : request.col_count;
  const Radial radial = entries.radial;
  constexpr Index kAtOnce = 256;
  double near[3][kAtOnce];
  double further[kAtOnce]{};
  for (Index first = 0; first < length; first += kAtOnce) {
    const Index count = std::min(kAtOnce, length - first);
    for (Index i = 0; i < count; ++i) {
      for (int axis = 0; axis < 3; ++axis) near[axis][i] = points[along[first + i]][axis];
    }
    for (Index line = 0; line < lines; ++line) {
      const std::array<double, 3> other = others[across[line]];
      N* const to = static_cast<N*>(request.entries) + line * request.ld + first;
      for (Index i = 0; entries.count > 0 && i < count; ++i) {
        further[i] = by_rows ? entries.further_square(across[line], along[first + i])
                             : entries.further_square(along[first + i], across[line]);
      }
#pragma omp simd
      for (Index i = 0; i < count; ++i) {
        to[i] = radial.at<N, kKind>(further[i] + ops::square(near[0][i] - other[0]) +
                                    ops::square(near[1][i] - other[1]) +
                                    ops::square(near[2][i] - other[2]));
      }
    }
  }
}

}  // namespace

void run_on_cpu(bool complex, Phase phase, const Batch& batch) {
  with_phase(complex, phase, [&]<class N, class Constant>(N, Constant) {
    for_each_task(batch.count, [&](Index number) {
      run_phase<N, Constant::value>(AcaTeam(ops::OneThread{}, nullptr), batch, number, nullptr, 0);
    });
  });
}

void fill_on_cpu(bool complex, const RadialEntries& entries, const EntryRequests& requests) {
  with_kind(entries.radial.kind, [&]<class Constant>(Constant) {
    for_each_task(requests.count, [&](Index number) {
      complex ? fill<Complex128, Constant::value>(entries, requests.list[number])
              : fill<double, Constant::value>(entries, requests.list[number]);
    });
  });
}

}  // namespace lapilli::hmatrix
