#pragma once

#include "dense/blas/kernels.hpp"
#include "runtime/cuda/stream_handles.hpp"

namespace lapilli::gpu {

/// Wraps cuSOLVER's routines, with the semantics of Kernels. getrf is left out because it can
/// hang on a subnormal pivot, and sytrd and syevd because they give wrong results on a column whose
/// squares underflow. Such values can arise midway, whatever the input.
template <Scalar T>
class Cusolver {
  using InOut = MatrixBatch<T>;

 public:
  Cusolver(StreamHandles& handles, dense::Workspace& workspace, DeviceStatus& status)
      : handles_(handles), workspace_(workspace), status_(status) {}

  void geev(InOut a, MatrixBatch<ComplexOf<T>> values, InOut vectors);

 private:
  struct Buffers;

  template <class Query>
  Buffers allocate_buffers(std::string_view routine, InOut a, Index infos, const Query& query);
  void run(const ops::EntryOp<T>& op);

  /// How many members to process: none in a workspace query.
  [[nodiscard]] Index members(InOut a) const { return workspace_.is_query() ? 0 : a.count; }

  const cudaDataType type_ = data_type(dtype_of<T>);
  StreamHandles& handles_;
  dense::Workspace& workspace_;
  DeviceStatus& status_;
};

}  // namespace lapilli::gpu
