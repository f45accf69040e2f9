#pragma once

#include "dense/eigh/distributed.hpp"
#include "tensor/spread.hpp"

namespace lapilli::tensor {

/// What an SVD is asked for, and where it goes. The shapes of U and Vᴴ say how many vectors.
template <Scalar T>
struct SvdResults {
  bool hermitian;
  /// The index of the first wanted triplet.
  Index first;
  const Output<Real<T>>& s;
  /// Both are null for the values alone.
  const Output<T>* u = nullptr;
  const Output<T>* vh = nullptr;
};

/// The two-stage SVD of a Spread's current member, in the devices' workspaces. The matrix is the
/// routine's first argument, and has at least two rows and columns.
template <Scalar T>
struct DistributedSvd {
  struct Request {
    bool hermitian = false;
    Range triplets;
    /// The columns of U and of V, as TwoStageSvd allows them.
    Index u_cols = 0;
    Index v_cols = 0;
  };

  /// Submits the tasks, once the matrix is loaded and known to be finite.
  DistributedSvd(Spread& spread, const Input<T>& input, const Request& request);

  /// What the matrix, and so `values`, has been divided by.
  [[nodiscard]] dense::Exponents exponent() const { return {scale.exponent().data}; }
  /// Submits a task that stores the values with their scaling undone.
  void store_values(Spread& spread, const Output<Real<T>>& to) const;

  bool wide;
  dense::ReductionScale<T> scale;
  /// The memory that held the matrix, or the adjoint of a wide one. It is free for other use.
  dense::Columns<T> tall;
  dense::Columns<T> u;
  dense::Columns<T> v;
  /// They are on the first device.
  MatrixBatch<Real<T>> values;
};

/// Finds and stores an SVD on all the devices.
template <Scalar T>
void spread_svd(Routine& routine, const SvdResults<T>& results);

}  // namespace lapilli::tensor
