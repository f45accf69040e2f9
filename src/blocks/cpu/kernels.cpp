#include "blocks/kernels.hpp"

#include <atomic>

#include "runtime/cpu/parallel.hpp"

namespace lapilli::blocks {
namespace {

template <Scalar T>
void run(const Walk& walk) {
  walk_on_cpu(dtype_of<T>, walk);
  const Index carries = std::ssize(walk.carries);
  cpu::for_each_index(carries, carries * kPanelWidth * kStrip, [&](Index number) {
    const Carry carry = walk.carries[number];
    for (int i = 0; i < carry.target.count; ++i) {
      for (int v = 0; v < walk.width; ++v) walk.add_up<T>(carry, i, v);
    }
  });
}

template <Scalar T, class Op>
void run(const Op& op) {
  cpu::for_each_range(op.vectors.rows, 8 * op.vectors.rows * op.vectors.width, [&](Range rows) {
    [[maybe_unused]] std::uint64_t hashes = 0;
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (int v = 0; v < op.vectors.width; ++v) {
        op.template apply<T>(row, v);
        if constexpr (std::is_same_v<Op, Load>) {
          if (op.checksum != nullptr) hashes += op.template hash<T>(row, v);
        }
      }
    }
    if constexpr (std::is_same_v<Op, Load>) {
      if (op.checksum != nullptr) std::atomic_ref(*op.checksum) += hashes;
    }
  });
}

}  // namespace

void run_on_cpu(Dtype dtype, const Kernel& kernel) {
  with_scalar(dtype, [&]<Scalar T>(T) { std::visit([](const auto& op) { run<T>(op); }, kernel); });
}

}  // namespace lapilli::blocks
