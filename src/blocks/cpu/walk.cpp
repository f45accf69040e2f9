// The CPU kernel of the block matvec, in GCC vector extensions, compiled for each SIMD width.
//
// Loads run past the end of a column into the next. The extra values are finite, and are either
// multiplied by zero or land in a lane that is dropped.

#include <array>

#include "blocks/kernels.hpp"
#include "runtime/cpu/parallel.hpp"

namespace lapilli::blocks {
namespace {

#define LAPILLI_INLINE [[gnu::always_inline]] inline

constexpr Bytes kLine = 64;

template <class R, int kLength>
struct Pack {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias
  typedef R Lanes __attribute__((vector_size(kLength * sizeof(R))));
  Lanes lanes;

  LAPILLI_INLINE void load(const R* from) { std::memcpy(&lanes, from, sizeof lanes); }
  LAPILLI_INLINE void store(R* to) const { std::memcpy(to, &lanes, sizeof lanes); }

  [[nodiscard]] LAPILLI_INLINE R total() const {
    if constexpr (kLength == 2) {
      return lanes[0] + lanes[1];
    } else {
      Pack<R, kLength / 2> halves[2];
      std::memcpy(halves, &lanes, sizeof lanes);
      halves[0].lanes += halves[1].lanes;
      return halves[0].total();
    }
  }
};

/// Whether to leave consecutive tiles to the hardware prefetcher. Software prefetching as well
/// gains a tenth on a Xeon, but loses up to a third on an EPYC.
bool hardware_prefetch_suffices() {
#ifdef __x86_64__
  return __builtin_cpu_is("amd") != 0;
#else
  return false;
#endif
}

/// Prefetches the next tile piecemeal while the current one is used. advance() has no branches.
struct Prefetcher {
  const std::byte* next = nullptr;
  const std::byte* end = nullptr;

  template <Bytes kBytes>
  LAPILLI_INLINE void advance() {
#pragma GCC unroll 8
    for (Bytes at = 0; at < kBytes; at += kLine) __builtin_prefetch(next + at, 0, 2);
    next = std::min(next + kBytes, end);
  }

  LAPILLI_INLINE void finish() {
    while (next < end) advance<2 * kLine>();
  }
};

/// Runs a list of steps. A complex entry is treated as two real ones, one above the other.
template <Scalar T, int kWidth, int kRegisterBytes>
class Walker {
  using R = Real<T>;
  static constexpr int kParts = is_complex<T> ? 2 : 1;
  static constexpr int kLength = kRegisterBytes / sizeof(R);
  static constexpr int kColumn = kPanelWidth * kParts;
  using Register = Pack<R, kLength>;

 public:
  LAPILLI_INLINE Walker(const Walk& walk, std::span<const Step> steps)
      : walk_(walk), steps_(steps), sign_(walk.conjugate ? -1 : 1) {}

  LAPILLI_INLINE void run() {
    T* const workspace = reinterpret_cast<T*>(walk_.workspace);
    const bool streams_by_itself = hardware_prefetch_suffices();
    for (std::size_t number = 0; number < steps_.size(); ++number) {
      const Step step = steps_[number];
      const Step later = steps_[std::min(number + 1, steps_.size() - 1)];
      const Window window = walk_.windows[later.window()];
      const Bytes element = bytes_of(window.precision, kParts == 2);
      const std::byte* const coming = window.entries + later.first_entry() * element;
      const bool follows = later.offset == step.offset + static_cast<std::uint64_t>(step.entries());
      Prefetcher ahead{
          coming,
          coming + (follows && kWidth == 1 && streams_by_itself ? 0 : later.entries() * element)};
      const auto* const inputs =
          reinterpret_cast<const std::byte*>(workspace + Index{later.first_input} * kWidth);
      Prefetcher{inputs, inputs + later.inputs() * kWidth * size_of<T>}.finish();
      const R* const tile = tile_of(step);
      const T* const x = workspace + Index{step.first_input} * kWidth;
      T* const sums = sums_.data() + step.first_output * kWidth;
      if constexpr (kWidth > 1) {
        many_vectors(step, tile, x, sums, ahead);
      } else if (step.transposed) {
        down_columns(step, tile, x, sums, ahead);
      } else {
        along_rows(step, tile, x, sums, ahead);
      }
      ahead.finish();
      if (!step.ends) continue;
      for (int i = 0; i < step.target_count; ++i) {
        std::copy_n(&sums_[i * kWidth], kWidth,
                    workspace + walk_.row_of(step.target(), i) * kWidth);
      }
      sums_ = {};
    }
  }

 private:
  LAPILLI_INLINE const R* tile_of(Step step) {
    const auto [entries, precision] = walk_.windows[step.window()];
    if (precision == Precision::bfloat16) return widen<Bfloat16>(entries, step);
    if (precision != precision_of(dtype_of<T>)) return widen<float>(entries, step);
    return reinterpret_cast<const R*>(entries) + step.first_entry() * kParts;
  }

  template <class Part>
  LAPILLI_INLINE const R* widen(const std::byte* entries, Step step) {
    const Part* const from = reinterpret_cast<const Part*>(entries) + step.first_entry() * kParts;
    // Converts whole columns, which leaves no remainder loop, and as far as the loads may overrun.
    const int count = (step.entries() * kParts / kColumn + 2) * kColumn;
    static_assert(2 * sizeof(Part) * kColumn <= kSlack);
#pragma omp simd
    for (int i = 0; i < count; ++i) widened_[i] = from[i];
    return widened_;
  }

  LAPILLI_INLINE void along_rows(Step step, const R* tile, const T* x, T* sums, Prefetcher& ahead) {
    constexpr int kAtOnce = std::min(kColumn / kLength, 8 / kParts);
    const int height = static_cast<int>(step.height) * kParts;
    R products[kParts][kColumn];
    for (int top = 0; top < height; top += kAtOnce * kLength) {
      Register of_part[kParts][kAtOnce]{};
      for (int j = 0; j < step.width; ++j) {
        ahead.advance<kAtOnce * kRegisterBytes>();
#pragma GCC unroll 8
        for (int i = 0; i < kAtOnce; ++i) {
          Register a;
          a.load(tile + j * height + top + i * kLength);
          of_part[0][i].lanes += a.lanes * std::real(x[j]);
          if constexpr (kParts == 2) of_part[1][i].lanes += a.lanes * std::imag(x[j]);
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < kAtOnce; ++i) {
        of_part[0][i].store(&products[0][top + i * kLength]);
        if constexpr (kParts == 2) of_part[1][i].store(&products[1][top + i * kLength]);
      }
    }
    for (int i = 0; i * kParts < height; ++i) {
      if constexpr (kParts == 1) {
        sums[i] += products[0][i];
      } else {
        sums[i] += T(products[0][2 * i] - sign_ * products[1][2 * i + 1],
                     products[1][2 * i] + sign_ * products[0][2 * i + 1]);
      }
    }
  }

  LAPILLI_INLINE void down_columns(Step step, const R* tile, const T* x, T* sums,
                                   Prefetcher& ahead) {
    const int height = static_cast<int>(step.height) * kParts;
    R weights[kParts][kColumn]{};
    for (int i = 0; i * kParts < height; ++i) {
      weights[0][i * kParts] = std::real(x[i]);
      if constexpr (kParts == 2) {
        weights[0][2 * i + 1] = -sign_ * x[i].imag();
        weights[1][2 * i] = x[i].imag();
        weights[1][2 * i + 1] = sign_ * x[i].real();
      }
    }
    for (int j = 0; j < step.width; ++j) {
      ahead.advance<kPanelWidth * size_of<T>>();
      Register of_part[kParts]{};
      for (int top = 0; top < height; top += kLength) {
        Register a;
        a.load(tile + j * height + top);
#pragma GCC unroll 2
        for (int part = 0; part < kParts; ++part) {
          Register weight;
          weight.load(&weights[part][top]);
          of_part[part].lanes += a.lanes * weight.lanes;
        }
      }
      sums[j] += ops::from_parts<T>(of_part[0].total(), of_part[kParts - 1].total());
    }
  }

  /// Multiplies a tile by several vectors, with the SIMD lanes running across the vectors.
  LAPILLI_INLINE void many_vectors(Step step, const R* tile, const T* x, T* sums,
                                   Prefetcher& ahead) {
    constexpr int kRow = kWidth * kParts;
    constexpr int kUsed = std::min(kRow, kLength);
    constexpr int kPacks = kRow / kUsed;
    constexpr int kAtOnce = std::max(8 / kPacks, 1);
    const int height = static_cast<int>(step.height) * kParts;
    const int next_output = step.transposed ? height : kParts;
    const int next_input = step.transposed ? kParts : height;
    const int inputs = step.inputs();
    const int outputs = step.outputs();
    // An entry's real part multiplies x, and its imaginary part multiplies ±i x.
    const R* factors[] = {reinterpret_cast<const R*>(x), nullptr};
    [[maybe_unused]] R turned[kPanelWidth * kRow];
    if constexpr (kParts == 2) {
      for (int i = 0; i < inputs * kWidth; ++i) {
        turned[2 * i] = -sign_ * x[i].imag();
        turned[2 * i + 1] = sign_ * x[i].real();
      }
      factors[1] = turned;
    }
    for (int first = 0; first < outputs; first += kAtOnce) {
      Pack<R, kUsed> part_sums[kAtOnce][kPacks]{};
      const R* lines[kAtOnce];
      for (int i = 0; i < kAtOnce; ++i)
        lines[i] = tile + std::min(first + i, outputs - 1) * next_output;
      for (int k = 0; k < inputs; ++k) {
        ahead.advance<kAtOnce * size_of<T>>();
#pragma GCC unroll 16
        for (int turn = 0; turn < kParts * kPacks; ++turn) {
          Pack<R, kUsed> factor;
          factor.load(factors[turn / kPacks] + k * kRow + turn % kPacks * kUsed);
#pragma GCC unroll 8
          for (int i = 0; i < kAtOnce; ++i) {
            part_sums[i][turn % kPacks].lanes +=
                factor.lanes * lines[i][k * next_input + turn / kPacks];
          }
        }
      }
      R* const to = reinterpret_cast<R*>(sums + first * kWidth);
#pragma GCC unroll 8
      for (int i = 0; i < kAtOnce * kPacks; ++i) {
        if (first + i / kPacks >= outputs) continue;
        Pack<R, kUsed> sum;
        sum.load(to + i * kUsed);
        sum.lanes += part_sums[i / kPacks][i % kPacks].lanes;
        sum.store(to + i * kUsed);
      }
    }
  }

  const Walk& walk_;
  std::span<const Step> steps_;
  R sign_;
  std::array<T, std::size_t{kPanelWidth} * kWidth> sums_{};
  alignas(kLine) R widened_[(kStrip + 2) * kColumn];
};

using Runner = void (*)(const Walk&, std::span<const Step>);

template <Scalar T, int kWidth>
void run_anywhere(const Walk& walk, std::span<const Step> steps) {
  Walker<T, kWidth, 16>(walk, steps).run();
}

#ifdef __x86_64__
template <Scalar T, int kWidth>
[[gnu::target("avx2,fma")]] void run_with_avx2(const Walk& walk, std::span<const Step> steps) {
  Walker<T, kWidth, 32>(walk, steps).run();
}

template <Scalar T, int kWidth>
[[gnu::target("avx512f,avx512vl,fma")]] void run_with_avx512(const Walk& walk,
                                                             std::span<const Step> steps) {
  Walker<T, kWidth, 64>(walk, steps).run();
}
#endif

template <Scalar T, int kWidth>
Runner best_runner([[maybe_unused]] int register_bytes) {
#ifdef __x86_64__
  if (register_bytes >= 64 && __builtin_cpu_supports("avx512vl")) return run_with_avx512<T, kWidth>;
  if (register_bytes >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return run_with_avx2<T, kWidth>;
  }
#endif
  return run_anywhere<T, kWidth>;
}

}  // namespace

int widest_cpu_register = 64;

void walk_on_cpu(Dtype dtype, const Walk& walk) {
  const Index runs = walk.runs();
  if (runs == 0) return;
  Runner runner = nullptr;
  with_scalar(dtype, [&]<Scalar T>(T) {
    with_width(walk.width, [&](auto width) {
      runner = best_runner<T, decltype(width)::value>(widest_cpu_register);
    });
  });
  const Index entries = (walk.starts[runs] - walk.starts[0]) * kStrip * kPanelWidth;
  constexpr Index kRunsAtOnce = 8;
  cpu::for_each_index(ceil_div(runs, kRunsAtOnce), entries, [&](Index turn) {
    const Index first = turn * kRunsAtOnce;
    runner(walk, {walk.steps + walk.starts[first],
                  walk.steps + walk.starts[std::min(runs, first + kRunsAtOnce)]});
  });
}

}  // namespace lapilli::blocks
