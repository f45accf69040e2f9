#pragma once

#include "dense/eigh/cuda/kernels.hpp"
#include "dense/svd/cuda/launches.hpp"

namespace lapilli::gpu {

template <Scalar T>
class SvdKernels : public HermitianKernels<T> {
 public:
  using HermitianKernels<T>::HermitianKernels;
  using HermitianKernels<T>::try_run;

  bool try_run(ops::ResidentBidiagonalization<T> op) override { return this->try_resident(op); }

  void chase_triangular_band(MatrixBatch<T> band, const ops::SweepPair<T>& sweeps) override {
    this->template chase<BidiagonalLaunches<T>, ops::TicketedBidiagonalChase<T>,
                         ops::ResidentBidiagonalChase<T>>(band, sweeps);
  }
};

}  // namespace lapilli::gpu
