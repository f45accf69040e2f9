#pragma once

// The factorisations that a GPU leaves to cuSOLVER.

#include "dense/blas/cuda/blas_kernels.hpp"
#include "dense/blas/cuda/cusolver.hpp"

namespace lapilli::gpu {

template <Scalar T>
class LapackKernels : public BlasKernels<T> {
  using InOut = MatrixBatch<T>;

 public:
  using BlasKernels<T>::BlasKernels;

  void geev(InOut a, MatrixBatch<ComplexOf<T>> values, InOut vectors) override {
    solver().geev(a, values, vectors);
  }

 private:
  Cusolver<T> solver() { return {this->handles(), this->workspace(), this->status()}; }
};

}  // namespace lapilli::gpu
