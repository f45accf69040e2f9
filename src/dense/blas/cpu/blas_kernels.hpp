#pragma once

// The CPU's BLAS, and our own operations as loops. Each call is done when it returns.

#include "dense/blas/cpu/accesses.hpp"
#include "dense/blas/cpu/lapack.hpp"
#include "dense/blas/cpu/ops.hpp"
#include "dense/blas/kernels.hpp"
#include "dense/lu/cpu/system_ops.hpp"

namespace lapilli::cpu {

template <Scalar T>
class BlasKernels : public dense::Kernels<T> {
  using R = Real<T>;
  using In = MatrixBatch<const T>;
  using InOut = MatrixBatch<T>;

 public:
  explicit BlasKernels(const dense::KernelResources& resources)
      : resources_(resources), declare_(resources.engine) {}

  /// On the CPU, a team's fast memory is about the size of a core's private cache.
  [[nodiscard]] Bytes fast_memory() const override { return kMiB; }

  using dense::Kernels<T>::run;
  void run(const ops::EntryOp<T>& op) override { Ops<T>::run(declared(op)); }
  void run(const ops::TeamOp<T>& op) override { Ops<T>::run(declared(op)); }
  void run(const ops::SmallOp<T>& op) override { Ops<T>::run(declared(op)); }
  void run(const ops::SystemOp<T>& op) override { run_system_op<T>(declared(op)); }
  void run(const ops::Transfer<T>& op) override { dense::transfer_on_host(declared(op)); }
  void transpose(InOut a) override { Ops<T>::transpose(declared(a)); }

  void gemm(Op op_a, Op op_b, T alpha, In a, In b, T beta, InOut c) override {
    declare_(a, b, c);
    for (Index i = 0; i < c.count; ++i) {
      cpu::gemm<T>(CblasColMajor, cblas<T>(op_a), cblas<T>(op_b), narrow(c.rows), narrow(c.cols),
                   narrow(op_a == Op::none ? a.cols : a.rows), factor(alpha), a[i].data,
                   narrow(a.ld), b[i].data, narrow(b.ld), factor(beta), c[i].data, narrow(c.ld));
    }
  }

  void trsm(Side side, Triangle triangle, Op op, bool unit_diagonal, In a, InOut b) override {
    declare_(a, b);
    for (Index i = 0; i < b.count; ++i)
      cpu::trsm<T>(side, triangle, op, unit_diagonal ? CblasUnit : CblasNonUnit, a[i], b[i]);
  }

  void herk(Triangle triangle, Op op, R alpha, ConstView<T> a, R beta, MatrixView<T> c) override {
    declare_(a, c);
    cpu::herk<T>(CblasColMajor, cblas(triangle), cblas<T>(op), narrow(c.rows),
                 narrow(op == Op::none ? a.cols : a.rows), alpha, a.data, narrow(a.ld), beta,
                 c.data, narrow(c.ld));
  }

  void find_non_finite(Part part, ConstView<T> a, Numbering numbering, StatusFlag& flag) override {
    Ops<T>::find_non_finite(part, declared(a), numbering, flag);
  }

 protected:
  template <class Operation>
  [[nodiscard]] Operation declared(const Operation& op) const {
    declare_(op);
    return op;
  }

  /// For a kernel that takes workspace: false in a query, and otherwise it declares the operands.
  template <class... Operands>
  [[nodiscard]] bool starts_on(const Operands&... operands) const {
    if (workspace().is_query()) return false;
    declare_(operands...);
    return true;
  }

  [[nodiscard]] const Device& device() const { return resources_.device; }
  [[nodiscard]] dense::Workspace& workspace() const { return resources_.workspace; }
  [[nodiscard]] DeviceStatus& status() const { return resources_.status; }

 private:
  dense::KernelResources resources_;
  Accesses declare_;
};

}  // namespace lapilli::cpu
