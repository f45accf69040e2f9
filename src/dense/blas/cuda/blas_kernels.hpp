#pragma once

// cuBLAS, and the launches of our own operations. Each call queues its work on the engine's stream.

#include "dense/blas/cuda/entrywise.hpp"
#include "dense/blas/cuda/launches.hpp"
#include "dense/blas/kernels.hpp"
#include "dense/lu/cuda/launches.hpp"
#include "dense/qr/cuda/launches.hpp"
#include "runtime/cuda/cuda_queue.hpp"

namespace lapilli::gpu {

template <Scalar T>
inline constexpr auto gemm_batched =
    by_scalar<T>(cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                 cublasZgemmStridedBatched);

template <Scalar T>
class BlasKernels : public dense::Kernels<T> {
  using R = Real<T>;
  using In = MatrixBatch<const T>;
  using InOut = MatrixBatch<T>;

 public:
  explicit BlasKernels(const dense::KernelResources& resources) : resources_(resources) {}

  [[nodiscard]] Bytes fast_memory() const override {
    return current_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  }

  using dense::Kernels<T>::run;
  using dense::Kernels<T>::try_run;
  void run(const ops::EntryOp<T>& op) override { launch_on_entries<T>(stream(), op); }
  void run(const ops::TeamOp<T>& op) override { launch_in_teams<T>(stream(), op); }
  void run(const ops::SmallOp<T>& op) override { launch_small<T>(stream(), op); }
  void run(const ops::SystemOp<T>& op) override { LuLaunches<T>::launch(stream(), op); }
  void run(const ops::Transfer<T>& transfer) override { launch_transfer(stream(), transfer); }

  void transpose(InOut a) override {
    if (a.rows < 16) return run(ops::SwapAcrossDiagonal<T>{a});
    Entrywise<T>::transpose(stream(), a.storage());
  }

  void gemm(Op op_a, Op op_b, T alpha, In a, In b, T beta, InOut c) override {
    const auto native_alpha = native_value(alpha);
    const auto native_beta = native_value(beta);
    const int inner = narrow(op_a == Op::none ? a.cols : a.rows);
    if (c.count == 1) {
      return check(
          gpu::gemm<T>(handles().blas(), operation<T>(op_a), operation<T>(op_b), narrow(c.rows),
                       narrow(c.cols), inner, &native_alpha, native(a.data), narrow(a.ld),
                       native(b.data), narrow(b.ld), &native_beta, native(c.data), narrow(c.ld)),
          "run gemm");
    }
    constexpr Index kMaxAtOnce = 65535;
    for (Index i = 0; i < c.count; i += kMaxAtOnce) {
      check(gemm_batched<T>(handles().blas(), operation<T>(op_a), operation<T>(op_b),
                            narrow(c.rows), narrow(c.cols), inner, &native_alpha, native(a[i].data),
                            narrow(a.ld), a.stride, native(b[i].data), narrow(b.ld), b.stride,
                            &native_beta, native(c[i].data), narrow(c.ld), c.stride,
                            narrow(std::min(kMaxAtOnce, c.count - i))),
            "run a batch of gemm");
    }
  }

  void trsm(Side side, Triangle triangle, Op op, bool unit_diagonal, In a, InOut b) override {
    const auto one = native_value(T{1});
    const cublasDiagType_t diagonal = unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    for (Index i = 0; i < b.count; ++i) {
      check(gpu::trsm<T>(
                handles().blas(), side == Side::left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                fill_mode(triangle), operation<T>(op), diagonal, narrow(b.rows), narrow(b.cols),
                &one, native(a[i].data), narrow(a.ld), native(b[i].data), narrow(b.ld)),
            "run trsm");
    }
  }

  void herk(Triangle triangle, Op op, R alpha, ConstView<T> a, R beta, MatrixView<T> c) override {
    check(gpu::herk<T>(handles().blas(), fill_mode(triangle), operation<T>(op), narrow(c.rows),
                       narrow(op == Op::none ? a.cols : a.rows), &alpha, native(a.data),
                       narrow(a.ld), &beta, native(c.data), narrow(c.ld)),
          "run herk");
  }

  void find_non_finite(Part part, ConstView<T> a, Numbering numbering, StatusFlag& flag) override {
    Entrywise<T>::find_non_finite(stream(), part, a, numbering, flag);
  }

  bool try_solve_rows([[maybe_unused]] In l, [[maybe_unused]] In a,
                      [[maybe_unused]] InOut x) override {
    if constexpr (std::is_same_v<T, double>) {
      return try_launch_solve_rows(stream(), workspace(), l[0], a[0], x[0]);
    } else {
      return false;
    }
  }

  bool try_run(const ops::FactorLuPanel<T>& op) override {
    return LuLaunches<T>::try_launch(stream(), workspace(), op);
  }

  bool try_run(const ops::SolveFewColumns<T>& op) override {
    using Message = ops::Message<ops::Number<T>>;
    // The messages borrow cuBLAS's workspace, which is free between its calls on this stream. The
    // ticket counter occupies the first message's slot.
    const std::span<std::byte> scratch = handles().scratch.blas;
    const Index each = op.b.rows * op.b.cols;
    const Index at_once = (std::ssize(scratch) / size_of<Message> - 1) / each;
    if (at_once <= 0) return false;
    for (Index first = 0; first < op.b.count; first += at_once) {
      const Index count = std::min(at_once, op.b.count - first);
      ops::SolveFewColumns<T> part = op;
      part.a = op.a.members(first, count);
      part.b = op.b.members(first, count);
      part.tickets = reinterpret_cast<int*>(scratch.data());
      part.solved = reinterpret_cast<Message*>(scratch.data()) + 1;
      check(cudaMemsetAsync(scratch.data(), 0, (1 + count * each) * sizeof(Message), stream()),
            "clear messages");
      LuLaunches<T>::launch(stream(), part);
    }
    return true;
  }

 protected:
  [[nodiscard]] StreamHandles& handles() const { return handles_of(resources_.engine); }
  [[nodiscard]] cudaStream_t stream() const { return handles().stream(); }
  [[nodiscard]] const Tuning& tuning() const { return resources_.device.tuning(); }
  [[nodiscard]] dense::Workspace& workspace() const { return resources_.workspace; }
  [[nodiscard]] DeviceStatus& status() const { return resources_.status; }

 private:
  dense::KernelResources resources_;
};

}  // namespace lapilli::gpu
