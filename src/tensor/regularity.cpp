#include "tensor/regularity.hpp"

#include <limits>

#include "dense/blas/arguments.hpp"
#include "lapilli/error.hpp"
#include "runtime/gpu.hpp"
#include "tensor/host_worker.hpp"

namespace lapilli::tensor {

void require_regular(const Chunk& chunk, const std::optional<ops::ConditionReport>& verdict) {
  if (!verdict) return;
  const Routine& routine = chunk.routine;
  routine.throw_for_status(chunk.w.status(), chunk.first);
  const Index member = chunk.first + verdict->member;
  throw Singular(
      routine.batch().about(member, ill_conditioned_message(verdict->estimate, routine.dtype())),
      {}, routine.batch().index_of(member));
}

template <Scalar T>
PositiveCondition<T>::PositiveCondition(const ops::Source<T>& a, Index order, Place place)
    : order_(order), entries_(2 * order) {
  const auto on_host = MatrixBatch<T>::of(col_major(entries_.data(), order, 2));
  // A strided copy from a GPU would fetch the whole matrix, so gather the entries there first.
  std::shared_ptr<void> memory;
  MatrixBatch<T> gathered = on_host;
  if (!place.on_host()) {
    memory = gpu::back_end().allocate_result(place.ordinal, gathered.entries() * size_of<T>);
    gathered.data = static_cast<T*>(memory.get());
  }
  for (const Index col : {0, 1}) {
    const Index step = col == 0 ? a.row_stride + a.col_stride : a.row_stride;
    Staging<T>::copy({gathered.take_cols(col, 1), {a.member(0), step, 0, 0, {}}}, place, place);
  }
  if (memory) Staging<T>::copy({on_host, ops::Source<T>::of(gathered)}, {}, place);
}

template <Scalar T>
std::optional<ops::ConditionReport> PositiveCondition<T>::estimate(
    const std::function<void(MatrixView<T>)>& solve) const {
  using Condition = dense::Condition<T>;
  const auto entries = MatrixBatch<const T>::of(col_major(entries_.data(), order_, 2));
  typename Condition::Verdict verdict;
  on_host_worker([&](dense::Worker& w) {
    const auto weights =
        Condition::weights_from_diagonal(w, entries.take_cols(0, 1), entries.take_cols(1, 1));
    verdict = Condition::estimate(w, weights, [&](Op /*op*/, MatrixBatch<T> probes) {
      try {
        if (!w.is_query()) solve(probes[0]);
      } catch (const NonFinite&) {
        probes(0, 0) = std::numeric_limits<Real<T>>::infinity();
      }
    });
  });
  return verdict;
}

template <Scalar T>
void PositiveCondition<T>::require_regular(const std::function<void(MatrixView<T>)>& solve) const {
  if (const auto verdict = estimate(solve))
    throw Singular(ill_conditioned_message(verdict->estimate, dtype_of<T>));
}

template class PositiveCondition<float>;
template class PositiveCondition<double>;
template class PositiveCondition<Complex64>;
template class PositiveCondition<Complex128>;

}  // namespace lapilli::tensor
