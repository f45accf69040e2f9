#pragma once

#include "dense/blas/worker.hpp"
#include "runtime/cpu/cpu_device.hpp"

namespace lapilli::testing {

/// Calls `use` with the plain CPU's kernels, which have no workspace, and returns what they report.
template <Scalar T, class Use>
DeviceStatus with_cpu_kernels(const Use& use) {
  const auto device = make_plain_cpu_device({});
  device->run_now([&](Engine& engine) {
    dense::Worker w(*device, engine);
    w.perform(nullptr, 0, [&] { use(w.kernels<T>()); });
  });
  return device->status();
}

/// C = α op(A) op(B) + β C, for column-major matrices.
template <Scalar T>
void gemm(Op op_a, Op op_b, Real<T> alpha, ConstView<T> a, ConstView<T> b, Real<T> beta,
          MatrixView<T> c) {
  using In = MatrixBatch<const T>;
  with_cpu_kernels<T>([&](auto& cpu) {
    cpu.gemm(op_a, op_b, alpha, In::of(a), In::of(b), beta, MatrixBatch<T>::of(c));
  });
}

}  // namespace lapilli::testing
