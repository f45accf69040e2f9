#include "dense/blas/cuda/cusolver.hpp"

#include <fmt/core.h>

#include "dense/blas/cuda/launches.hpp"
#include "lapilli/error.hpp"

// These symbols are weak so that the library still loads with an older cuSOLVER, and can say so.
#pragma weak cusolverDnXgeev
#pragma weak cusolverDnXgeev_bufferSize

namespace lapilli::gpu {
namespace {

using Frame = dense::Workspace::Frame;

cusolverEigMode_t mode_for(bool vectors) {
  return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

}  // namespace

/// The device and host workspace of a cuSOLVER call, and its `info` outputs.
template <Scalar T>
struct Cusolver<T>::Buffers {
  std::byte* device = nullptr;
  std::size_t device_bytes = 0;
  std::byte* host = nullptr;
  std::size_t host_bytes = 0;
  MatrixBatch<int> info{};

  /// Calls `routine` with the trailing arguments that cuSOLVER's routines have in common.
  template <class Routine>
  [[nodiscard]] cusolverStatus_t pass_to(const Routine& routine, Index member = 0) const {
    return routine(device, device_bytes, host, host_bytes, info[member].data);
  }
};

template <Scalar T>
template <class Query>
typename Cusolver<T>::Buffers Cusolver<T>::allocate_buffers(std::string_view routine, InOut a,
                                                            Index infos, const Query& query) {
  Buffers buffers;
  const cusolverStatus_t status = query(&buffers.device_bytes, &buffers.host_bytes);
  if (status == CUSOLVER_STATUS_INVALID_VALUE) {
    throw InvalidArgument(fmt::format(
        "cuSOLVER's {} does not take a matrix of {} x {}: use the CPU", routine, a.rows, a.cols));
  }
  check(status, "size cuSOLVER's workspace");
  buffers.info = workspace_.take<int>(1, 1, infos);
  buffers.device = workspace_.take(static_cast<Bytes>(buffers.device_bytes));
  if (!workspace_.is_query()) buffers.host = handles_.host_workspace(buffers.host_bytes);
  return buffers;
}

template <Scalar T>
void Cusolver<T>::run(const ops::EntryOp<T>& op) {
  if (!workspace_.is_query()) launch_on_entries<T>(handles_.stream(), op);
}

template <Scalar T>
void Cusolver<T>::geev(InOut a, MatrixBatch<ComplexOf<T>> values, InOut vectors) {
  const Frame frame(workspace_);
  const auto call = [&](auto routine, Index i, auto... rest) {
    return routine(handles_.solver(), handles_.solver_params(), mode_for(false),
                   mode_for(!vectors.empty()), a.rows, type_, a[i].data, a.ld,
                   data_type(dtype_of<ComplexOf<T>>), values[i].data, type_, nullptr, 1, type_,
                   vectors.empty() ? nullptr : vectors[i].data, vectors.ld, type_, rest...);
  };
  const Buffers buffers = allocate_buffers("geev", a, a.count, [&](auto... sizes) {
    return call(cusolverDnXgeev_bufferSize, 0, sizes...);
  });
  for (Index i = 0; i < members(a); ++i) {
    check(buffers.pass_to([&](auto... work) { return call(cusolverDnXgeev, i, work...); }, i),
          "run geev");
  }
  run(ops::CheckInfo{buffers.info, 0, &status_.unconverged});
}

template class Cusolver<float>;
template class Cusolver<double>;
template class Cusolver<Complex64>;
template class Cusolver<Complex128>;

}  // namespace lapilli::gpu
