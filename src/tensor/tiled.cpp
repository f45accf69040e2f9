#include "tensor/tiled.hpp"

#include <algorithm>

#include "dense/blas/scaling.hpp"
#include "lapilli/cholesky.hpp"
#include "lapilli/error.hpp"
#include "tensor/host_memory.hpp"
#include "tensor/host_worker.hpp"

namespace lapilli::tensor {
namespace {

bool prefers_tiles(const Routine& routine) {
  const Argument& a = routine.arguments().front();
  const ContextState& state = ContextAccess::state(routine.context());
  const bool logical = state.has_cap() || (!state.automatic() && state.devices().size() > 1);
  if (routine.batch().count() == 1 && logical) return true;
  // From the host, tiles hide the copies behind the arithmetic.
  constexpr Index kMinOrder = kOffloadTuning.min_tiled_order;
  if (a.rows < kMinOrder || a.place.on_host()) return a.rows >= kMinOrder;
  return a.rows >
         routine.start_call(0).devices().front()->tuning().largest_single_call[routine.dtype()];
}

template <class Failure>
[[noreturn]] void rethrow_for_member(const Batch& batch, Index member, const Failure& failure) {
  throw Failure(batch.about(member, failure.what()), failure.info(), batch.index_of(member));
}

template <Scalar T>
void copy_member(const Input<T>& input, Index member, Part part, MatrixView<T> to, Place place) {
  const ops::Source<T> source = input.source(member);
  if (to.data == source.member(0)) return;
  Staging<T>::copy({MatrixBatch<T>::of(to), source, {.part = part}}, place, input.argument().place);
}

template <Scalar T>
void store_from_host(const Output<T>& output, Index member, MatrixView<T> from) {
  Staging<T>::copy(
      {output.matrices().members(member, 1), ops::Source<T>::of(MatrixBatch<T>::of(from))},
      output.place(), {});
}

/// Copies a member on its own GPU if that takes at most half the free memory, or else to the host.
template <Scalar T>
typename Tiled<T>::Member temporary_copy(const Routine& routine, const Input<T>& input,
                                         Index member, Part part) {
  const Index n = input.rows();
  const Bytes bytes = n * n * size_of<T>;
  std::shared_ptr<void> memory;
  Place place = input.argument().place;
  if (!place.on_host()) {
    const Call call = routine.start_call(0);
    Device& device = *call.devices().front();
    if (device.place() == place && bytes <= device.available() / 2) {
      memory = device.allocate(bytes);
    }
  }
  if (!memory) {
    memory = allocate_on_host(bytes);
    place = {};
  }
  const MatrixView<T> view{static_cast<T*>(memory.get()), n, n, n,
                           input.source(0).nearest_layout(n, n)};
  copy_member(input, member, part, view, place);
  return {view, memory};
}

}  // namespace

void in_chunks_or_by_tiles(Routine& routine, const std::function<void()>& in_chunks,
                           const std::function<void(Index)>& by_tiles) {
  const bool empty = routine.batch().count() == 0 || routine.arguments().front().rows == 0;
  if (empty || !prefers_tiles(routine)) {
    try {
      return in_chunks();
    } catch (const OutOfMemory&) {
      if (routine.started()) throw;
    }
  }
  member_by_member(routine, by_tiles);
}

void member_by_member(const Routine& routine, const std::function<void(Index)>& work) {
  routine.wait_for_caller();
  for (Index member = 0; member < routine.batch().count(); ++member) {
    try {
      work(member);
    } catch (const FastMathFailure& failure) {
      rethrow_for_member(routine.batch(), member, failure);
    } catch (const NotPositiveDefinite& failure) {
      rethrow_for_member(routine.batch(), member, failure);
    } catch (const Singular& failure) {
      rethrow_for_member(routine.batch(), member, failure);
    } catch (const NonFinite& failure) {
      rethrow_for_member(routine.batch(), member, failure);
    }
  }
}

template <Scalar T>
void Tiled<T>::copy(const Input<T>& input, Index member, Part part, const Output<T>& output) {
  copy_member(input, member, part, output.matrices()[member], output.place());
}

template <Scalar T>
typename Tiled<T>::Member Tiled<T>::working_copy(const Routine& routine, const Input<T>& input,
                                                 Index member, Part part) {
  if (const auto own = input.expendable()) return {(*own)[member]};
  return temporary_copy(routine, input, member, part);
}

template <Scalar T>
typename Tiled<T>::Member Tiled<T>::borrow(const Routine& routine, const Input<T>& input,
                                           Index member, Part part) {
  if (!input.matrices()) return temporary_copy(routine, input, member, part);
  const MatrixView<const T> a = (*input.matrices())[member];
  return {{const_cast<T*>(a.data), a.rows, a.cols, a.ld, a.layout}};
}

template <Scalar T>
void Tiled<T>::solve(Context& context, MatrixView<const T> factor, Triangle triangle,
                     const Input<T>& rhs, Index member, const Output<T>& x) {
  solve([&](MatrixView<T> b, bool) { lapilli::cholesky_solve<T>(context, factor, b, triangle); },
        rhs, member, x);
}

template <Scalar T>
void Tiled<T>::solve(const std::function<void(MatrixView<T>, bool)>& substitute,
                     const Input<T>& rhs, Index member, const Output<T>& x) {
  copy(rhs, member, Part::all, x);
  try {
    substitute(x.matrices()[member], false);
  } catch (const NonFinite&) {
    if (x.replaces(rhs)) throw;
    const auto memory = allocate_on_host(rhs.rows() * rhs.cols() * size_of<T>);
    const MatrixView<T> b = col_major(static_cast<T*>(memory.get()), rhs.rows(), rhs.cols());
    copy_member(rhs, member, Part::all, b, {});
    on_host_worker([&](dense::Worker& w) {
      dense::Scaling<T>::solve_without_overflow(w, MatrixBatch<T>::of(b), [&] {
        if (!w.is_query()) substitute(b, true);
      });
    });
    if (!std::all_of(b.data, b.data + b.rows * b.cols, is_finite<T>)) throw;
    store_from_host(x, member, b);
  }
}

/// A solve with few right-hand sides is bound by reading the factor, so up to kFew of them share
/// one solve with the condition estimate's probes.
template <Scalar T>
void Tiled<T>::solve_checked(Context& context, MatrixView<const T> factor,
                             const PositiveCondition<T>& condition, const Input<T>& rhs,
                             Index member, const Output<T>& x) {
  constexpr Index kFew = 64;
  const Index n = rhs.rows();
  const Index own = rhs.cols();
  std::vector<T> solved;
  const auto solve_with_probes = [&](MatrixView<T> probes) {
    std::vector<T> entries(n * (own + probes.cols));
    const MatrixView<T> both = col_major(entries.data(), n, own + probes.cols);
    copy_member(rhs, member, Part::all, both.block(0, 0, n, own), {});
    for (Index j = 0; j < probes.cols; ++j) std::copy_n(&probes(0, j), n, &both(0, own + j));
    try {
      lapilli::cholesky_solve<T>(context, factor, both);
    } catch (const NonFinite&) {
      return false;  // solve() can tell which columns overflowed, and rescale
    }
    for (Index j = 0; j < probes.cols; ++j) std::copy_n(&both(0, own + j), n, &probes(0, j));
    solved = std::move(entries);
    return true;
  };
  bool may_join_probes = own > 0 && own <= kFew;
  condition.require_regular([&](MatrixView<T> probes) {
    if (!std::exchange(may_join_probes, false) || !solve_with_probes(probes)) {
      lapilli::cholesky_solve<T>(context, factor, probes);
    }
  });
  if (solved.empty()) return solve(context, factor, Triangle::lower, rhs, member, x);
  store_from_host(x, member, col_major(solved.data(), n, own));
}

template struct Tiled<float>;
template struct Tiled<double>;
template struct Tiled<Complex64>;
template struct Tiled<Complex128>;

}  // namespace lapilli::tensor
