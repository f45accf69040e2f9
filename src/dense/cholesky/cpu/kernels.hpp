#pragma once

#include <fmt/core.h>

#include "dense/cholesky/cpu/split_ops.hpp"
#include "dense/svd/cpu/kernels.hpp"
#include "lapilli/error.hpp"

namespace lapilli::cpu {

template <Scalar T>
class CholeskyKernels : public SvdKernels<T> {
 public:
  using SvdKernels<T>::SvdKernels;

  void potrf(Triangle triangle, MatrixView<T> a, Index first_pivot,
             dense::Concurrency /*concurrency*/) override {
    DeviceStatus& status = this->status();
    if (!this->starts_on(a, &status.log_diagonal)) return;
    const Index info = cpu::potrf<T>(triangle == Triangle::lower ? 'L' : 'U', narrow(a.rows),
                                     a.data, narrow(a.ld));
    if (info < 0) throw DeviceError(fmt::format("LAPACK's potrf refused argument {}", -info));
    // Some LAPACKs carry on past a pivot that overflow has turned into NaN.
    double sum = 0;
    for (Index i = 0; i < a.rows; ++i) {
      const double pivot = std::real(a(i, i));
      if (i + 1 == info || !std::isfinite(pivot) || pivot <= 0) {
        return status.pivot.report(first_pivot + i);
      }
      sum += std::log(pivot);
    }
    status.log_diagonal += sum;
  }

  void potrf_panel(Triangle triangle, ConstView<T> factor, MatrixView<T> b) override {
    this->trsm(triangle == Triangle::lower ? Side::right : Side::left, triangle, Op::adjoint, false,
               MatrixBatch<const T>::of(factor), MatrixBatch<T>::of(b));
  }

  void run_split([[maybe_unused]] const ops::SplitOp<T>& op) override {
    if constexpr (std::is_same_v<Real<T>, float>) {
      run_split_op<T>(this->declared(op));
    } else {
      this->lacks("fast math in double precision");
    }
  }
};

}  // namespace lapilli::cpu
