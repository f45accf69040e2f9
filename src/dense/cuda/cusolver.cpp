#include "dense/cuda/cusolver.hpp"

#include <fmt/core.h>

#include <limits>

#include "dense/cuda/launches.hpp"
#include "lapilli/error.hpp"

namespace lapilli::gpu {
namespace {

using Frame = stacks::Workspace::Frame;

cusolverEigMode_t mode_for(bool vectors) {
  return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

}  // namespace

/// What a routine works in.
template <Scalar T>
struct Cusolver<T>::Room {
  std::byte* device = nullptr;
  std::size_t device_bytes = 0;
  std::byte* host = nullptr;
  std::size_t host_bytes = 0;
  Stack<int> info{};

  /// Calls `routine` with the arguments that every one of them ends in.
  template <class Routine>
  [[nodiscard]] cusolverStatus_t pass_to(const Routine& routine, Index member = 0) const {
    return routine(device, device_bytes, host, host_bytes, info[member].data);
  }
};

template <Scalar T>
template <class Query>
typename Cusolver<T>::Room Cusolver<T>::room_for(std::string_view routine, InOut a, Index infos,
                                                 const Query& query) {
  Room room;
  const cusolverStatus_t status = query(&room.device_bytes, &room.host_bytes);
  if (status == CUSOLVER_STATUS_INVALID_VALUE) {
    throw InvalidArgument(fmt::format(
        "cuSOLVER's {} does not take a matrix of {} x {}: use the CPU", routine, a.rows, a.cols));
  }
  check(status, "size cuSOLVER's workspace");
  room.info = workspace_.take<int>(1, 1, infos);
  room.device = workspace_.take(static_cast<Bytes>(room.device_bytes));
  if (!workspace_.rehearsing()) room.host = bench_.host_workspace(room.host_bytes);
  return room;
}

template <Scalar T>
void Cusolver<T>::run(const ops::EntryOp<T>& op) {
  if (!workspace_.rehearsing()) launch_on_entries<T>(bench_.stream(), op);
}

// The callers of getrf look for zero pivots themselves, and geqrf and hetrd cannot fail.

template <Scalar T>
void Cusolver<T>::getrf(InOut a, Stack<Index> pivots, Index first_row) {
  const Frame frame(workspace_);
  const auto call = [&](auto routine, Index i, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), a.rows, a.cols, type_, a[i].data, a.ld,
                   rest...);
  };
  const Room room = room_for("getrf", a, 1, [&](auto... sizes) {
    return call(cusolverDnXgetrf_bufferSize, 0, type_, sizes...);
  });
  for (Index i = 0; i < members(a); ++i) {
    check(room.pass_to([&](auto... work) {
      return call(cusolverDnXgetrf, i, pivots[i].data, type_, work...);
    }),
          "run getrf");
  }
  run(ops::AddToPivots{pivots, first_row - 1});
}

template <Scalar T>
void Cusolver<T>::geqrf(InOut a, InOut taus) {
  const Frame frame(workspace_);
  const auto call = [&](auto routine, Index i, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), a.rows, a.cols, type_, a[i].data, a.ld,
                   type_, taus[i].data, type_, rest...);
  };
  const Room room = room_for(
      "geqrf", a, 1, [&](auto... sizes) { return call(cusolverDnXgeqrf_bufferSize, 0, sizes...); });
  for (Index i = 0; i < members(a); ++i) {
    check(room.pass_to([&](auto... work) { return call(cusolverDnXgeqrf, i, work...); }),
          "run geqrf");
  }
}

template <Scalar T>
void Cusolver<T>::hetrd(InOut a, Reals diagonals, InOut taus) {
  const Frame frame(workspace_);
  const auto call = [&](auto routine, Index i, auto... rest) {
    return routine(bench_.solver(), CUBLAS_FILL_MODE_LOWER, narrow(a.rows), native(a[i].data),
                   narrow(a.ld), diagonals[i].data, diagonals.take_cols(1, 1)[i].data,
                   native(taus[i].data), rest...);
  };
  int entries = 0;
  const Room room = room_for("sytrd", a, 1, [&](std::size_t* bytes, std::size_t* /*host_bytes*/) {
    // It has no 64-bit form.
    if (a.ld * a.cols > std::numeric_limits<int>::max()) return CUSOLVER_STATUS_INVALID_VALUE;
    const cusolverStatus_t status = call(hetrd_size<T>, 0, &entries);
    *bytes = entries * sizeof(T);
    return status;
  });
  for (Index i = 0; i < members(a); ++i) {
    check(
        call(gpu::hetrd<T>, i, reinterpret_cast<Native<T>*>(room.device), entries, room.info.data),
        "run sytrd");
  }
}

template <Scalar T>
void Cusolver<T>::heevd(InOut a, Reals values, bool vectors) {
  const Frame frame(workspace_);
  // The batched routine counts bytes in 32 bits, and fails on more than about 32768 members.
  // A copy in the workspace may have longer columns.
  const Bytes each = round_up(a.ld, 4) * a.cols * size_of<T>;
  const Index at_once = std::min<Index>({a.count, 16384, std::numeric_limits<int>::max() / each});
  if (at_once <= 1) {
    heevd_in_turn(a, values, vectors);
  } else {
    const bool packed = a.stride == a.ld * a.cols;
    const InOut matrices = packed ? a : workspace_.take<T>(a.rows, a.cols, a.count);
    const auto copy = [&](InOut to, InOut from) {
      if (packed || workspace_.rehearsing()) return;
      launch_transfer<T>(bench_.stream(), {to, ops::Source<T>::of(from)});
    };
    copy(matrices, a);
    for (Index first = 0; first < a.count; first += at_once) {
      const Index count = std::min(at_once, a.count - first);
      heevd_at_once(matrices.members(first, count), values.members(first, count), vectors, first);
    }
    copy(a, matrices);
  }
  run(ops::SmoothOrder<Real<T>>{values.take_rows(0, 1), values.rows, true, &findings_.unconverged});
}

template <Scalar T>
void Cusolver<T>::heevd_in_turn(InOut a, Reals values, bool vectors) {
  const auto call = [&](auto routine, Index i, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), mode_for(vectors),
                   CUBLAS_FILL_MODE_LOWER, a.rows, type_, a[i].data, a.ld, real_type_,
                   values[i].data, type_, rest...);
  };
  const Room room = room_for("syevd", a, a.count, [&](auto... sizes) {
    return call(cusolverDnXsyevd_bufferSize, 0, sizes...);
  });
  for (Index i = 0; i < members(a); ++i) {
    check(room.pass_to([&](auto... work) { return call(cusolverDnXsyevd, i, work...); }, i),
          "run syevd");
  }
  run(ops::CheckInfo{room.info, 0, &findings_.unconverged});
}

template <Scalar T>
void Cusolver<T>::heevd_at_once(InOut a, Reals values, bool vectors, Index first_member) {
  const Frame frame(workspace_);
  const auto call = [&](auto routine, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), mode_for(vectors),
                   CUBLAS_FILL_MODE_LOWER, a.rows, type_, a.data, a.ld, real_type_, values.data,
                   type_, rest..., a.count);
  };
  const Room room = room_for("syevBatched", a, a.count, [&](auto... sizes) {
    return call(cusolverDnXsyevBatched_bufferSize, sizes...);
  });
  if (workspace_.rehearsing()) return;
  check(room.pass_to([&](auto... work) { return call(cusolverDnXsyevBatched, work...); }),
        "run syevBatched");
  run(ops::CheckInfo{room.info, first_member, &findings_.unconverged});
}

template <Scalar T>
void Cusolver<T>::geev(InOut a, Stack<ComplexOf<T>> values, InOut vectors) {
  const Frame frame(workspace_);
  const auto call = [&](auto routine, Index i, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), mode_for(false),
                   mode_for(!vectors.empty()), a.rows, type_, a[i].data, a.ld,
                   data_type(dtype_of<ComplexOf<T>>), values[i].data, type_, nullptr, 1, type_,
                   vectors.empty() ? nullptr : vectors[i].data, vectors.ld, type_, rest...);
  };
  const Room room = room_for("geev", a, a.count, [&](auto... sizes) {
    return call(cusolverDnXgeev_bufferSize, 0, sizes...);
  });
  for (Index i = 0; i < members(a); ++i) {
    check(room.pass_to([&](auto... work) { return call(cusolverDnXgeev, i, work...); }, i),
          "run geev");
  }
  run(ops::CheckInfo{room.info, 0, &findings_.unconverged});
}

template <Scalar T>
void Cusolver<T>::gesvd(InOut a, Reals values, InOut u, InOut vh, Index member) {
  const Frame frame(workspace_);
  const signed char job = vh.empty() ? 'N' : 'A';
  const auto call = [&](auto routine, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), job, job, a.rows, a.cols, type_, a.data,
                   a.ld, real_type_, values.data, type_, u.data, std::max(u.ld, a.rows), type_,
                   vh.data, std::max(vh.ld, a.rows), type_, rest...);
  };
  const Room room = room_for(
      "gesvd", a, 1, [&](auto... sizes) { return call(cusolverDnXgesvd_bufferSize, sizes...); });
  if (workspace_.rehearsing()) return;
  check(room.pass_to([&](auto... work) { return call(cusolverDnXgesvd, work...); }), "run gesvd");
  run(ops::CheckInfo{room.info, member, &findings_.unconverged});
}

template <Scalar T>
double Cusolver<T>::gesvdp(InOut a, Reals values, InOut u, InOut v) {
  constexpr double kFailed = std::numeric_limits<double>::infinity();
  const Frame frame(workspace_);
  const auto call = [&](auto routine, auto... rest) {
    return routine(bench_.solver(), bench_.solver_params(), mode_for(true), 1, a.rows, a.cols,
                   type_, a.data, a.ld, real_type_, values.data, type_, u.data, u.ld, type_, v.data,
                   v.ld, type_, rest...);
  };
  Room room;
  try {
    room = room_for("gesvdp", a, 1,
                    [&](auto... sizes) { return call(cusolverDnXgesvdp_bufferSize, sizes...); });
  } catch (const InvalidArgument&) {
    return kFailed;  // too large for this method
  }
  if (workspace_.rehearsing()) return 0;

  double perturbation = 0;
  check(room.pass_to([&](auto... work) { return call(cusolverDnXgesvdp, work..., &perturbation); }),
        "run gesvdp");
  run(ops::CheckInfo{room.info, 0, &findings_.doubt});
  run(ops::SmoothOrder<Real<T>>{values.take_rows(0, 1), values.rows, false, &findings_.doubt});
  Real<T> norm = 0;
  check(cudaMemcpyAsync(&norm, values.data, sizeof norm, cudaMemcpyDeviceToHost, bench_.stream()),
        "fetch a singular value");
  check(cudaStreamSynchronize(bench_.stream()), "finish gesvdp");
  if (std::exchange(findings_.doubt, {}).get()) return kFailed;
  return perturbation == 0 ? 0 : std::abs(perturbation / norm);
}

template class Cusolver<float>;
template class Cusolver<double>;
template class Cusolver<Complex64>;
template class Cusolver<Complex128>;

}  // namespace lapilli::gpu
