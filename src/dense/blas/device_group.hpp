#pragma once

// A driver runs on one worker, which holds its matrices: in host memory if the devices cannot. The
// worker makes the passes over them that take O(n²) time, and hands the rest to a DeviceGroup.

#include "dense/blas/blas.hpp"
#include "dense/blas/slabs.hpp"

namespace lapilli::dense {

template <Scalar T>
using SlabAlgorithm = std::function<void(Slabs<T>&)>;

/// An algorithm keeps a few panels beside its slabs. They are no higher than the slabs.
struct PanelSizes {
  /// The columns of all the panels.
  Index columns;
  /// The width, a power of two, that is fastest if memory allows.
  Index widest;
};

/// All the devices of a call. Their functions take matrices in the worker's memory, and return when
/// the work is done. In a workspace query they only throw OutOfMemory if it could not be done.
class DeviceGroup {
 public:
  explicit DeviceGroup(const Call& call) : call_(call) {}

  [[nodiscard]] const Call& call() const { return call_; }

  /// Runs an algorithm on the slabs of `a`.
  template <Scalar T>
  void run(Worker& w, MatrixBatch<T> a, PanelSizes panels, const SlabAlgorithm<T>& algorithm) const;

  /// Blas::trsm
  template <Scalar T>
  void trsm(Worker& w, const Triangular<T>& a, MatrixBatch<T> b) const;

 private:
  const Call& call_;
};

/// Runs an algorithm on the worker's group or, if it has none, in place on its own device.
template <Scalar T>
void run_on_slabs(Worker& w, MatrixBatch<T> a, PanelSizes panels,
                  const SlabAlgorithm<T>& algorithm);

}  // namespace lapilli::dense
