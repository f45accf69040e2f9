#include "tensor/eigh_call.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/small_matrices.hpp"
#include "dense/cholesky/driver.hpp"
#include "dense/eigh/two_stage.hpp"
#include "dense/lu/condition.hpp"
#include "runtime/device_choice.hpp"
#include "tensor/attempts.hpp"
#include "tensor/common.hpp"
#include "tensor/generalized.hpp"
#include "tensor/spread.hpp"

namespace lapilli::tensor {
namespace {

using namespace dense;
using Goal = HermitianTask::Goal;

template <Scalar T>
void reverse(Worker& w, MatrixBatch<T> a) {
  w.run<T>(ops::Reverse<T>{a});
}

}  // namespace

template <Scalar T>
HermitianCall<T>::HermitianCall(Routine& routine, Triangle triangle, HermitianTask task,
                                SecondMatrix second)
    : routine_(routine),
      input_(routine, 0),
      second_(second),
      n_(input_.rows()),
      triangle_(triangle),
      task_(task),
      reversed_(task.goal == Goal::packed && triangle == Triangle::upper) {
  if (routine.arguments().size() > 1) {
    routine.require_matching_rows(1);
    routine.bad_pivot = BadPivot::indefinite_second;
    b_.emplace(routine, 1);
  }
  const Index wanted = task.wanted.size();
  const Index reflectors = std::max<Index>(n_ - 1, 0);
  reals.push_back(Output<Real<T>>(routine, {wanted}));
  if (!task.spectral()) reals.push_back(Output<Real<T>>(routine, {reflectors}));
  if (task.goal == Goal::packed) taus.emplace(Output<T>(routine, {reflectors}));
  if (task.gives_matrix()) {
    matrix.emplace(wanted == n_ ? Output<T>::replacing(routine, input_)
                                : Output<T>(routine, {n_, wanted}));
  }
}

template <Scalar T>
void HermitianCall<T>::run() {
  const Index count = routine_.batch().count();
  if (count == 0 || n_ == 0) return;
  const ContextState& state = ContextAccess::state(routine_.context());
  const bool is_large = n_ >= kMinOrderToSaveMemory;
  const bool can_spread = !b_ || (is_large && second_.type == PencilType::usual);
  if (can_spread && count == 1 && !state.automatic() && state.devices().size() > 1) return spread();

  Attempts attempts(routine_);
  routine_.may_use_cpu = !is_large;
  if (attempts.fits([&] { run_in_chunks(false); }) || attempts.fits([&] { run_in_chunks(true); }))
    return;
  const auto has_several_devices = [&] {
    return routine_.start_call(kMaxGpus).devices().size() > 1;
  };
  if (is_large && can_spread && (b_ || has_several_devices()) && attempts.fits([&] { spread(); }))
    return;
  routine_.may_use_cpu = true;
  attempts.finish_with([&] { run_in_chunks(true); });
}

template <Scalar T>
void HermitianCall<T>::spread() const {
  if (!b_) return spread_standard();
  // Unless memory is short, the temporary matrices may stay on the input's GPU.
  const ContextState& state = ContextAccess::state(routine_.context());
  const bool is_short = state.has_cap() || !routine_.may_use_cpu;
  solve_pencil_in_steps(routine_, triangle_, task_, second_.is_factor,
                        is_short ? Place{} : input_.argument().place, *this);
}

template <Scalar T>
void HermitianCall<T>::run_in_chunks(bool save_memory) {
  const double thirds = !matrix || task_.goal == Goal::packed ? 2 : task_.spectral() ? 7 : 4;
  routine_.run(cube(n_) * (thirds + (b_ ? 3 : 0)) / 3,
               [&](Chunk& chunk) { work_on(chunk, save_memory); });
}

template <Scalar T>
void HermitianCall<T>::work_on(Chunk& chunk, bool save_memory) const {
  Worker& w = chunk.w;
  const Index forced = ContextAccess::state(routine_.context()).overrides.two_stages_from;
  // A single matrix of order `jacobi_from` or more has methods that use more of the GPU.
  const bool fused_is_faster = (chunk.count > 1 || n_ < w.tuning().jacobi_from) &&
                               Small<T>::takes_eigh(w, n_, chunk.count, task_.gives_matrix());
  // The fused kernel needs no workspace.
  if (task_.spectral() && forced == 0 && !b_ && !task_.interval &&
      (fused_is_faster || (save_memory && Small<T>::fits_eigh(w, n_, chunk.count)))) {
    return diagonalize_small(chunk);
  }

  bool extreme = false;
  const auto pencil = b_ ? std::optional(factor_second(chunk, extreme)) : std::nullopt;
  const ops::Reading reading = lower_triangle();
  const Layout layout = reading.conjugate ? Layout::row_major : Layout::col_major;
  const bool all = task_.wanted.size() == n_;
  MatrixBatch<T> a;
  if (matrix && all) {
    a = matrix->space(chunk, layout);
    input_.load(chunk, a, reading);
  } else {
    a = input_.working_copy(chunk, chunk.count, layout, reading);
  }
  a = a.storage();
  if (reversed_) reverse(w, a);
  if (taus && forced == 0 && w.kernels<T>().reduces_in_registers(a)) return pack_small(chunk, a);
  extreme = chunk.inspect_inputs() || extreme;
  HermitianTask task = task_;
  task.fast_math = !save_memory && uses_fast_math(w.device());
  if (pencil) {
    task.scale = pencil->reduce(w, a, extreme);
    // The standard problem may overflow where the given one does not.
    w.run<T>(ops::Transfer<T>{
        a,
        ops::Source<T>::of(a),
        {Part::lower, true, false, true},
        {&w.status().non_finite.at(Routine::kOverflow), &w.status().extreme, {}, 1}});
    extreme = chunk.inspect_inputs();
  }

  const auto found = task_.spectral() && all ? reals.front().space(chunk)
                                             : chunk.take<Real<T>>(n_, std::ssize(reals));
  const MatrixBatch<T> found_taus = taus ? taus->space(chunk) : MatrixBatch<T>{};
  const bool two_stages = forced > 0
                              ? n_ >= forced
                              : (save_memory && w.has_teams() && n_ >= kMinOrderToSaveMemory) ||
                                    Hermitian<T>::two_stages_are_faster(w, task_, n_, chunk.count);
  if (two_stages) {
    Hermitian<T>::in_two_stages(w, task, a, found, found_taus, save_memory);
  } else {
    Hermitian<T>::in_one_stage(w, task, extreme, a, found, found_taus);
  }
  const MatrixBatch<Real<T>> wanted = found.take_rows(task.wanted.begin, task.wanted.size());
  const Range cols = task.select(w, wanted);
  if (task.interval) selected = cols;
  const MatrixBatch<T> vectors = a.take_cols(cols.begin, cols.size());
  if (pencil && matrix) pencil->back_transform(w, vectors);
  Scaling<Real<T>>::apply(w, wanted, Part::all, task.scale);
  store_lists(chunk, wanted, found_taus);
  store_columns(chunk, {cols.begin - task.wanted.begin, cols.end - task.wanted.begin}, vectors);
}

template <Scalar T>
bool HermitianCall<T>::uses_fast_math(const Device& device) const {
  return n_ >= device.tuning().fast_reduction_from &&
         ContextAccess::state(routine_.context()).splits_on(device);
}

/// How to load a matrix so that its storage has the lower triangle. The upper one is its adjoint.
template <Scalar T>
ops::Reading HermitianCall<T>::lower_triangle() const {
  return {part_of(triangle_), true, triangle_ == Triangle::upper && !reversed_, true};
}

/// Loads and factors B, and sets `extreme` if its entries call for scaling.
template <Scalar T>
Pencil<T> HermitianCall<T>::factor_second(Chunk& chunk, bool& extreme) const {
  if (!b_) throw std::logic_error("a standard eigenproblem has no second matrix");
  Worker& w = chunk.w;
  const ops::Reading reading = lower_triangle();
  const MatrixBatch<T> l =
      b_->working_copy(chunk, b_->distinct(chunk),
                       reading.conjugate ? Layout::row_major : Layout::col_major, reading)
          .storage();
  typename Condition<T>::Verdict verdict;
  if (!second_.is_factor) {
    const Workspace::Frame frame(w.workspace);
    const auto weights = Condition<T>::weights_from_diagonal(w, l.diagonal(), l.take_cols(0, 1));
    Cholesky<T>::factor(w, l);
    verdict = Condition<T>::estimate(w, weights, Factors<T>{Factors<T>::Method::cholesky, l});
  }
  extreme = chunk.inspect_inputs();
  if (verdict) {
    const Batch& batch = routine_.batch();
    const Index member = chunk.first + verdict->member;
    throw NotPositiveDefinite(
        batch.about(member, nearly_singular_message(verdict->estimate, dtype_of<T>)), {},
        batch.index_of(member));
  }
  return {second_.type, l.repeated(chunk.count)};
}

template <Scalar T>
void HermitianCall<T>::diagonalize_small(Chunk& chunk) const {
  const ops::SmallEigh<T> op{
      input_.input_view(chunk, part_of(triangle_)), reals.front().own_space(chunk),
      matrix ? matrix->own_space(chunk) : MatrixBatch<T>{}, task_.wanted.begin, chunk.failures()};
  chunk.run_in_one_kernel<T>(ops::by_order(op));
  reals.front().store(chunk, op.values);
  if (matrix) matrix->store(chunk, op.vectors);
}

/// hetrd in one kernel that writes straight to the results. At this size, a synchronisation or a
/// copy of d, e or τ would take as long as all the arithmetic.
template <Scalar T>
void HermitianCall<T>::pack_small(Chunk& chunk, MatrixBatch<T> a) const {
  if (!taus) throw std::logic_error("a packed reduction has no list of reflectors");
  const ops::SmallReduction<T> op{a, reals.front().space(chunk), reals.back().space(chunk),
                                  taus->space(chunk),
                                  &chunk.w.status().non_finite.at(Routine::kOverflow)};
  chunk.w.run<T>(op);
  store_list(chunk, reals.front(), op.d, {});
  store_list(chunk, reals.back(), op.e, {});
  store_list(chunk, *taus, op.taus, {});
  store_columns(chunk, {0, n_}, a);
}

template <Scalar T>
void HermitianCall<T>::spread_standard() const {
  Spread spread(routine_);
  TaskFlow& flow = spread.flow();
  HermitianTask task = task_;
  task.fast_math = !spread.call().state().has_cap() &&
                   std::ranges::all_of(spread.call().devices(),
                                       [&](Device* device) { return uses_fast_math(*device); });
  spread.run([&] {
    const auto a = Columns<T>::take(flow, n_, distribution_for(n_, flow.device_count()));
    spread.on_blocks(a, [this](Chunk& chunk, Range cols, MatrixBatch<T> to) {
      load_hermitian_columns(chunk, input_, triangle_,
                             reversed_ ? Range{n_ - cols.end, n_ - cols.begin} : cols, to);
      if (reversed_) reverse(chunk.w, to);
    });
    spread.check();
    const auto answer = Hermitian<T>::in_two_stages(flow, task, a);
    spread.on(0, {.inout = {answer.reals, answer.taus}}, [this, answer](Chunk& chunk) {
      if (task_.interval) selected = task_.select(chunk.w, answer.reals);
      store_lists(chunk, answer.reals, answer.taus);
    });
    spread.on_blocks(answer.matrix, [this, skipped = answer.skipped](Chunk& chunk, Range cols,
                                                                     MatrixBatch<T> from) {
      store_columns(chunk, {skipped + cols.begin, skipped + cols.end}, from);
    });
  });
}

template <Scalar T>
template <class X>
void HermitianCall<T>::store_list(Chunk& chunk, const Output<X>& to, MatrixBatch<X> list,
                                  Storing storing) const {
  if (reversed_) reverse(chunk.w, list);
  to.store(chunk, list, storing);
}

template <Scalar T>
void HermitianCall<T>::store_lists(Chunk& chunk, MatrixBatch<Real<T>> found,
                                   MatrixBatch<T> found_taus) const {
  for (Index i = 0; i < std::ssize(reals); ++i) {
    // An eigenvalue outside an interval may overflow, so the caller checks those within it.
    store_list(chunk, reals[i], found.block(0, i, found.rows - i, 1),
               {.check_overflow = !task_.interval});
  }
  if (taus) store_list(chunk, *taus, found_taus, {});
}

template <Scalar T>
void HermitianCall<T>::store_columns(Chunk& chunk, Range cols, MatrixBatch<T> from) const {
  if (!matrix) return;
  if (reversed_) reverse(chunk.w, from);
  // Reflectors need no check: they cannot overflow without spoiling d and e, which are checked.
  matrix->store_block(chunk, 0, reversed_ ? n_ - cols.end : cols.begin, from,
                      {.check_overflow = !taus});
}

template class HermitianCall<float>;
template class HermitianCall<double>;
template class HermitianCall<Complex64>;
template class HermitianCall<Complex128>;

}  // namespace lapilli::tensor
