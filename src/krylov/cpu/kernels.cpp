#include "krylov/kernels.hpp"

#include "runtime/cpu/parallel.hpp"

namespace lapilli::krylov {
namespace {

/// Calls `add(sum, i)` for each i below `count`, and adds up the lanes in the GPU's order.
template <int kLanes, class Add>
Sum sum_in_lanes(Index count, const Add& add) {
  std::array<Sum, kLanes> lanes{};
  for (Index i = 0; i < count; ++i) add(lanes[i % kLanes], i);
  for (int half = kLanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half && lane + half < count; ++lane)
      lanes[lane] += lanes[lane + half];
  }
  return lanes.front();
}

/// The factor 8 reflects that these loops do more work for each entry than a copy does.
Index work_of(const Memory& memory, Index slots) {
  return 8 * memory.rows * memory.columns() * slots;
}

template <Scalar T>
void reduce(const Memory& memory, const Reduce& op) {
  const Index chunks = memory.chunks();
  const Index sums = op.count * memory.columns();
  cpu::for_each_index(sums * chunks, work_of(memory, op.count), [&](Index item) {
    const Index top = item % chunks * kChunk;
    const Index j = item / chunks % op.count;
    const Index column = item / chunks / op.count;
    memory.partial_sums[item] = sum_in_lanes<kChunkLanes>(
        std::min(kChunk, memory.rows - top),
        [&](Sum& sum, Index i) { op.add_term<T>(sum, memory, j, top + i, column); });
  });
  for (Index item = 0; item < sums; ++item) {
    const Sum total = sum_in_lanes<kTotalLanes>(
        chunks, [&](Sum& sum, Index i) { sum += memory.partial_sums[item * chunks + i]; });
    op.finish(total, memory, item % op.count, item / op.count);
  }
}

template <Scalar T>
void combine(const Memory& memory, const Combine& op) {
  constexpr Index kRows = 512;
  const Index pieces = ceil_div(memory.rows, kRows);
  cpu::for_each_index(pieces * memory.columns(), work_of(memory, op.count + 1), [&](Index item) {
    const Index top = item % pieces * kRows;
    const Index column = item / pieces;
    const Index rows = std::min(kRows, memory.rows - top);
    std::array<Number, kRows> sums;
    for (Index i = 0; i < rows; ++i) sums[i] = op.kept<T>(memory, top + i, column);
    for (Index j = 0; j < op.count; ++j) {
      const Number weight = op.weight(memory, j, column);
      for (Index i = 0; i < rows; ++i) {
        sums[i] = sums[i] + times<T>(weight, memory.read<T>(op.first + j, top + i, column));
      }
    }
    for (Index i = 0; i < rows; ++i) memory.write<T>(op.target, top + i, column, sums[i]);
  });
}

template <Scalar T>
void run(const Memory& memory, const Randomize& op) {
  for (Index column = 0; column < memory.columns(); ++column) {
    for (Index row = 0; row < memory.rows; ++row) {
      memory.write<T>(op.target, row, column, op.entry(memory, row, column));
    }
  }
}

template <Scalar T>
void run(const Memory& memory, const Round& round) {
  for (int i = 0; i < round.combine_count; ++i) combine<T>(memory, round.combines.at(i));
  for (int i = 0; i < round.reduce_count; ++i) reduce<T>(memory, round.reduces.at(i));
  for (Index column = 0; column < memory.columns(); ++column)
    round.conclude(memory.scalars, column);
}

}  // namespace

void run_on_cpu(Dtype dtype, const Memory& memory, const Kernel& kernel) {
  with_scalar(
      dtype, [&]<Scalar T>(T) { std::visit([&](const auto& op) { run<T>(memory, op); }, kernel); });
}

}  // namespace lapilli::krylov
