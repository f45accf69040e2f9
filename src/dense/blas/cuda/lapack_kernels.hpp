#pragma once

// The factorisations that a GPU leaves to cuSOLVER.

#include "dense/blas/cuda/blas_kernels.hpp"
#include "dense/blas/cuda/cusolver.hpp"

namespace lapilli::gpu {

template <Scalar T>
class LapackKernels : public BlasKernels<T> {
  using InOut = MatrixBatch<T>;
  using Reals = MatrixBatch<Real<T>>;

 public:
  using BlasKernels<T>::BlasKernels;

  void geqrf(InOut a, InOut taus) override { solver<T>().geqrf(a, taus); }
  void geev(InOut a, MatrixBatch<ComplexOf<T>> values, InOut vectors) override {
    solver<T>().geev(a, values, vectors);
  }

  void gesvd(InOut a, Reals values, InOut u, InOut v, Index member) override {
    solver<T>().gesvd(a, values, u, v, member);
    if (!this->workspace().is_query() && !v.empty()) this->take_adjoint(v);
  }

  bool try_fast_svd(InOut a, Reals values, InOut u, InOut v) override {
    // In single precision, gesvdp is inaccurate once the condition number passes a few thousand. So
    // it runs in double precision on GPUs where that is at least half as fast.
    const bool widen = !std::is_same_v<T, Wide<T>> &&
                       current_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) <= 2;
    const double perturbation =
        widen ? polar_svd_in_double(a, values, u, v) : solver<T>().gesvdp(a, values, u, v);
    return perturbation <= ops::Limits<Real<T>>::kRoundoff;
  }

 private:
  template <Scalar U>
  Cusolver<U> solver() {
    return {this->handles(), this->workspace(), this->status()};
  }

  template <Scalar U>
  void convert(const ops::Convert<U>& op) {
    if (!this->workspace().is_query()) launch_on_entries<U>(this->stream(), op);
  }

  double polar_svd_in_double(InOut a, Reals values, InOut u, InOut v) {
    const dense::Workspace::Frame frame(this->workspace());
    const auto take = [&] { return this->workspace().template take<Wide<T>>(a.rows, a.cols, 1); };
    const MatrixBatch<Wide<T>> wide_a = take();
    const MatrixBatch<Wide<T>> wide_u = take();
    const MatrixBatch<Wide<T>> wide_v = take();
    const auto wide_values = this->workspace().template take<double>(a.rows, 1, 1);
    convert<T>({a, wide_a, true});
    const double perturbation = solver<Wide<T>>().gesvdp(wide_a, wide_values, wide_u, wide_v);
    convert<T>({u, wide_u, false});
    convert<T>({v, wide_v, false});
    convert<Real<T>>({values, wide_values, false});
    return perturbation;
  }
};

}  // namespace lapilli::gpu
