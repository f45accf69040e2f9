#pragma once

#include "dense/cholesky/cuda/launches.hpp"
#include "dense/svd/cuda/kernels.hpp"

namespace lapilli::gpu {

template <Scalar T>
class CholeskyKernels : public SvdKernels<T> {
  using In = MatrixView<const T>;
  using InOut = MatrixView<T>;

 public:
  using SvdKernels<T>::SvdKernels;

  void potrf(Triangle triangle, InOut a, Index first_pivot,
             dense::Concurrency concurrency) override {
    // cuSOLVER's kernel occupies the whole GPU, mostly waiting. Factoring recursively down to this
    // order takes longer in all, but leaves most of the GPU to the other queues.
    constexpr Index kConcurrentPotrfOrder = 512;
    if (concurrency == dense::Concurrency::beside_bulk_work && a.rows > kConcurrentPotrfOrder) {
      const bool lower = triangle == Triangle::lower;
      const InOut l = lower ? a : a.transposed();
      const Index head = round_up(ceil_div(a.rows, 2), kConcurrentPotrfOrder);
      const Index tail = a.rows - head;
      const InOut panel = l.block(head, 0, tail, head);
      const InOut rest = a.block(head, head, tail, tail);
      potrf(triangle, a.block(0, 0, head, head), first_pivot, concurrency);
      solve_by_halves(l.block(0, 0, head, head), panel);
      this->herk(triangle, lower ? Op::none : Op::adjoint, -1, storage_of(panel), 1, rest);
      return potrf(triangle, rest, first_pivot + head, concurrency);
    }

    // cuSOLVER is twice as slow on the upper triangle as on the lower; two transposes cost less.
    const bool swap = triangle == Triangle::upper;
    if (swap) Entrywise<T>::transpose(this->stream(), MatrixBatch<T>::of(a));
    Entrywise<T>::make_diagonal_real(this->stream(), a);
    const int* const info = this->handles().potrf(dtype_of<T>, a.data, a.rows, a.ld);
    if (swap) Entrywise<T>::transpose(this->stream(), MatrixBatch<T>::of(a));
    Entrywise<T>::inspect_factor(this->stream(), a, info, first_pivot, this->status());
  }

  void potrf_panel(Triangle triangle, In factor, InOut b) override {
    if (triangle == Triangle::lower) {
      solve_by_halves(factor, b);
    } else {
      solve_by_halves(factor.transposed(), b.transposed());
    }
  }

  bool try_solve_unit_lower(In l, InOut b) override {
    if (l.rows > kSubstitutionWidth<T>) return false;
    substitute<T>(this->stream(), l, b.transposed(), true);
    return true;
  }

  void run_split([[maybe_unused]] const ops::SplitOp<T>& op) override {
    if constexpr (std::is_same_v<Real<T>, float>) {
      launch_split<T>(this->handles(), op);
    } else {
      this->lacks("fast math in double precision");
    }
  }

 private:
  /// B = B L⁻ᴴ for views of one layout, by recursive trsm. cuBLAS's trsm runs at a third of the
  /// rate of its gemm, and halving L leaves nearly all the work to gemm.
  void solve_by_halves(In l, InOut b) {
    const Index n = l.rows;
    if (n <= kSubstitutionWidth<T>) return substitute<T>(this->stream(), l, b, false);

    const Index head = round_up(ceil_div(n, 2), kSubstitutionWidth<T>);
    const In coupling = l.block(head, 0, n - head, head);
    const InOut solved = b.block(0, 0, b.rows, head);
    const InOut rest = b.block(0, head, b.rows, n - head);
    solve_by_halves(l.block(0, 0, head, head), solved);
    const auto subtract = [&](Op op_x, In x, Op op_y, In y) {
      using Batch = MatrixBatch<const T>;
      this->gemm(op_x, op_y, T{-1}, Batch::of(x).storage(), Batch::of(y).storage(), T{1},
                 MatrixBatch<T>::of(rest).storage());
    };
    if (b.layout == Layout::col_major) {
      subtract(Op::none, solved, Op::adjoint, coupling);
    } else {
      subtract(Op::adjoint, coupling, Op::none, solved);
    }
    solve_by_halves(l.block(head, head, n - head, n - head), rest);
  }
};

}  // namespace lapilli::gpu
