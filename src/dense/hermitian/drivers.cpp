#include "dense/hermitian/drivers.hpp"

#include "dense/drivers.hpp"
#include "dense/hermitian/kernels.hpp"
#include "dense/hermitian/tridiagonal_solver.hpp"
#include "dense/hermitian/two_stage.hpp"
#include "dense/methods.hpp"

namespace lapilli::stacks {
namespace {

using Goal = HermitianTask::Goal;

template <Scalar T>
void hetrd(Worker& w, Stack<T> a, Stack<Real<T>> diagonals, Stack<T> taus) {
  const auto kernels = HermitianKernels<T>::of(w);
  if (kernels->is_small(a)) {
    return kernels->run(ops::SmallReduction<T>{a, diagonals.take_cols(0, 1),
                                               diagonals.take_cols(1, 1), taus, nullptr});
  }
  Basics<Real<T>>::set_identity(w, diagonals, 0);
  if (a.rows == 1 || kTeamHetrd.admit(w, a.rows, a.count)) {
    kernels->run(ops::ReduceHermitian<T>{a, diagonals, taus});
  } else {
    w.kernels<T>().hetrd(a, diagonals, taus);
  }
}

/// Replaces hetrd's reflectors with their product.
template <Scalar T>
void multiply_out(Worker& w, Stack<T> a, Stack<const T> taus) {
  const Index m = a.rows - 1;
  const auto reflectors = w.workspace.take<T>(m, m, a.count);
  Basics<T>::copy(w, reflectors, a.block(1, 0, m, m));
  Basics<T>::set_identity(w, a);
  Qr<T>::form(w, reflectors, taus, a.block(1, 1, m, m));
}

/// Spectral::eigh, but by the fastest way for a single matrix on a card.
template <Scalar T>
void diagonalize(Worker& w, Stack<T> a, Stack<Real<T>> values, bool vectors) {
  using R = Real<T>;
  const Index n = a.rows;
  const auto kernels = HermitianKernels<T>::of(w);
  if (vectors && a.count == 1 && n >= kLeastRotated &&
      kernels->try_run(ops::RotateToDiagonal<T>{a, values, &w.findings().unconverged})) {
    return;
  }
  if (a.count > 1 || !w.has_teams() || n <= kLargestIterated) {
    return Spectral<T>::eigh(w, a, values, vectors);
  }
  if (vectors && n > kLargestDivided) return w.kernels<T>().heevd(a, values, true);
  const auto diagonals = w.workspace.take<R>(n, 2, 1);
  const auto taus = w.workspace.take<T>(n - 1, 1, 1);
  hetrd(w, a, diagonals, taus);
  if (!vectors) return kernels->run(ops::Bisect<R>{diagonals, values, 0});

  const DivideAndConquer<R> solver(w.workspace, diagonals);
  const auto reals = w.workspace.take<R>(n, n, 1);
  const auto z = w.workspace.take<T>(n, n, 1);
  solver.solve(w);
  solver.form_vectors(w, 0, reals);
  kernels->run(ops::FromReals<T>{z, reals});
  Qr<T>::apply(w, a.block(1, 0, n - 1, n - 1), taus, false, z.take_rows(1, n - 1));
  Basics<R>::copy(w, values, solver.values());
  Basics<T>::copy(w, a, z);
}

}  // namespace

template <Scalar T>
typename Hermitian<T>::Answer Hermitian<T>::in_two_stages(Crew& crew, const HermitianTask& task,
                                                          const Columns<T>& a) {
  TwoStage<T> reduction(crew, a, task.gives_matrix());
  reduction.scale();
  reduction.reduce_to_band();
  reduction.chase_bulges();
  switch (task.goal) {
    case Goal::eigenvalues:
      return {reduction.eigenvalues(task.wanted)};
    case Goal::diagonals:
      return {reduction.diagonals()};
    case Goal::diagonals_and_q:
      return {reduction.diagonals(), {}, reduction.form_q()};
    case Goal::packed: {
      const auto [matrix, diagonals, taus] = reduction.pack();
      return {diagonals, taus, matrix};
    }
    default: {
      const auto z = Columns<T>::take(crew, a.rows, dealing_for(task.wanted.size(), crew.size()));
      const Stack<R> values = reduction.eigenpairs(task.wanted, z);
      reduction.undo_chase(z);
      reduction.undo_band(z);
      return {values, {}, z};
    }
  }
}

template <Scalar T>
void Hermitian<T>::in_two_stages(Worker& w, const HermitianTask& task, Stack<T> a, Stack<R> reals,
                                 Stack<T> taus) {
  const Range wanted = task.wanted;
  Solo crew(w);
  for (Index i = 0; i < w.workspace.turns(a.count); ++i) {
    const Workspace::Frame frame(w.workspace);
    const Stack<T> own = a.members(i, 1);
    Basics<T>::mirror(w, own);
    const Answer answer = in_two_stages(crew, task, {a.rows, dealing_for(a.rows, 1), {own}});
    Basics<R>::copy(w, reals.members(i, 1).take_rows(wanted.begin, wanted.size()), answer.reals);
    if (task.goal == Goal::packed) Basics<T>::copy(w, taus.members(i, 1), answer.taus);
    if (task.gives_matrix()) {
      Basics<T>::copy(w, own.take_cols(wanted.begin, wanted.size()), answer.matrix.held.front());
    }
  }
}

template <Scalar T>
void Hermitian<T>::in_one_stage(Worker& w, const HermitianTask& task, bool needs_scaling,
                                Stack<T> a, Stack<R> reals, Stack<T> taus) {
  using S = Scaling<T>;
  const Workspace::Frame frame(w.workspace);
  const Exponents scale =
      S::remove(w, needs_scaling, a, Part::lower, S::Each::member, S::Rule::to_ordinary);
  if (task.spectral()) {
    diagonalize(w, a, reals, task.gives_matrix());
  } else {
    if (task.goal != Goal::packed) taus = w.workspace.take<T>(a.rows - 1, 1, a.count);
    hetrd(w, a, reals, taus);
  }
  Scaling<R>::apply(w, reals, Part::all, scale);
  if (task.goal == Goal::diagonals_and_q) multiply_out<T>(w, a, taus);
  if (task.goal == Goal::packed) {
    HermitianKernels<T>::of(w)->run(ops::InsertDiagonals<T>{a, reals, 0});
  }
}

template <Scalar T>
bool Hermitian<T>::two_stages_are_faster(Worker& w, const HermitianTask& task, Index order,
                                         Index count) {
  using Orders = TwoStageOrders<T>;
  Index least = Orders::kValues;
  if (task.gives_matrix()) least = task.spectral() ? Orders::kVectors : Orders::kReflectors;
  if (count > 1 && task.spectral()) least = std::max(least, Orders::kInBatch);
  if (order > kLargestHermitianForVendor && w.has_teams()) return true;
  return order >= least && HermitianKernels<T>::of(w)->suit_two_stages();
}

template <class R>
void solve_tridiagonal(Worker& w, Stack<R> diagonals, Range wanted, Stack<R> values,
                       Stack<R> vectors) {
  using S = Scaling<R>;
  const Workspace::Frame frame(w.workspace);
  const Index n = diagonals.rows;
  const Exponents scale =
      S::remove(w, true, diagonals, Part::all, S::Each::member, S::Rule::to_ordinary);
  const auto kernels = HermitianKernels<R>::of(w);
  if (vectors.empty()) {
    kernels->run(ops::Bisect<R>{diagonals, values, wanted.begin});
  } else if (n <= kTeamEigh.alone || kDenseTridiagonal.admit(w, n, diagonals.count)) {
    const auto dense = w.workspace.take<R>(n, n, diagonals.count);
    const auto all = w.workspace.take<R>(n, 1, diagonals.count);
    Basics<R>::set_identity(w, dense, 0);
    kernels->run(ops::InsertDiagonals<R>{dense, diagonals, 0});
    Spectral<R>::eigh(w, dense, all, true);
    Basics<R>::copy(w, values, all.take_rows(wanted.begin, wanted.size()));
    Basics<R>::copy(w, vectors, dense.take_cols(wanted.begin, wanted.size()));
  } else {
    for (Index i = 0; i < w.workspace.turns(diagonals.count); ++i) {
      const Workspace::Frame for_member(w.workspace);
      const DivideAndConquer<R> solver(w.workspace, diagonals.members(i, 1));
      solver.solve(w);
      Basics<R>::copy(w, values.members(i, 1),
                      solver.values().take_rows(wanted.begin, wanted.size()));
      solver.form_vectors(w, wanted.begin, vectors.members(i, 1));
    }
  }
  S::apply(w, values, Part::all, scale);
}

template struct Hermitian<float>;
template struct Hermitian<double>;
template struct Hermitian<Complex64>;
template struct Hermitian<Complex128>;
template void solve_tridiagonal(Worker&, Stack<float>, Range, Stack<float>, Stack<float>);
template void solve_tridiagonal(Worker&, Stack<double>, Range, Stack<double>, Stack<double>);

}  // namespace lapilli::stacks
