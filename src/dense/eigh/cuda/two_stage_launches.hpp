#pragma once

#include <cuda_runtime_api.h>

#include "dense/eigh/ops/bulge_chase.hpp"
#include "dense/eigh/ops/jacobi.hpp"
#include "dense/eigh/ops/resident_chase.hpp"
#include "dense/eigh/ops/small_reduction.hpp"
#include "dense/eigh/ops/sweep_columns.hpp"
#include "dense/eigh/ops/sweep_product.hpp"
#include "dense/eigh/ops/symmetric_product.hpp"
#include "dense/qr/ops/panel_qr.hpp"

namespace lapilli::gpu {

/// Launches the Hermitian kernels that are written for a `Block`, on a stream of the current GPU.
template <Scalar T>
struct TwoStageLaunches {
  /// How many blocks of ops::FactorPanel the GPU can run at once.
  static int panel_capacity();
  static void launch(cudaStream_t stream, const ops::FactorPanel<T>& op);
  /// The result does not depend on `blocks`. Zero launches as many as can work at once.
  static void launch(cudaStream_t stream, const ops::ChaseBulges<T>& op, int blocks = 0);
  /// How many blocks of ops::ResidentChase the GPU can run at once.
  static int chase_capacity();
  static void launch(cudaStream_t stream, const ops::ResidentChase<T>& op);
  static void launch(cudaStream_t stream, const ops::SmallReduction<T>& op);
  static void launch(cudaStream_t stream, const ops::JacobiEigh<T>& op);
  static void launch(cudaStream_t stream, const ops::MakeBundles<T>& op);
  static void launch(cudaStream_t stream, const ops::ApplyBundles<T>& op);
  static void launch(cudaStream_t stream, const ops::SymmetricProduct<Real<T>>& op);
  /// Only for single precision.
  static void launch(cudaStream_t stream, const ops::ApplySweeps<T>& op);
};

}  // namespace lapilli::gpu
