// The Hermitian eigenproblem A = Z Λ Zᴴ, as in LAPACK's heevd: reduce to tridiagonal form in one
// stage or two, solve by bisection or divide and conquer, and back-transform the vectors.

#include "dense/eigh/driver.hpp"

#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/blas/small_matrices.hpp"
#include "dense/eigh/block_reflectors.hpp"
#include "dense/eigh/divide_and_conquer.hpp"
#include "dense/eigh/two_stage.hpp"
#include "dense/qr/driver.hpp"

namespace lapilli::dense {
namespace {

using Goal = HermitianTask::Goal;

template <Scalar T>
void reduce_by_columns(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> diagonals,
                       MatrixBatch<T> taus) {
  const Workspace::Frame frame(w.workspace);
  ops::ColumnStep<T> step{a, diagonals, taus, w.workspace.take<T>(a.rows, 2, a.count), 0};
  for (; !w.is_query() && step.k < a.rows; ++step.k) {
    w.run<T>(ops::StartColumnStep<T>{step});
    w.run<T>(ops::FinishColumnStep<T>{step});
  }
}

/// The one-stage reduction of matrices that several thread blocks share.
template <Scalar T>
void reduce_in_groups(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> diagonals,
                      MatrixBatch<T> taus) {
  using S = Scaling<T>;
  const Workspace::Frame frame(w.workspace);
  const Exponents scale =
      S::remove(w, true, a, Part::lower, S::Each::member, S::Rule::for_reduction);
  Blas<T>::mirror(w, a);
  const MatrixBatch<double> squares = Blas<T>::sum_squares(w, a, Part::strictly_lower);
  if (!w.kernels<T>().try_run(ops::ResidentReduction<T>{a, diagonals, taus, squares})) {
    reduce_by_columns(w, a, diagonals, taus);
  }
  Scaling<Real<T>>::apply(w, diagonals, Part::all, scale);
}

/// The one-stage reduction of the lower triangle. It may overwrite the upper one.
template <Scalar T>
void hetrd(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> diagonals, MatrixBatch<T> taus) {
  if (w.kernels<T>().reduces_in_registers(a)) {
    return w.run<T>(ops::SmallReduction<T>{a, diagonals.take_cols(0, 1), diagonals.take_cols(1, 1),
                                           taus, nullptr});
  }
  Blas<Real<T>>::set_identity(w, diagonals, 0);
  // Beyond this size a team has a multiprocessor to itself, and the resident kernel is faster.
  const bool suits_team = a.rows * a.rows * size_of<T> <= w.kernels<T>().fast_memory() * 2 / 3;
  if (a.rows == 1 || (suits_team && uses_teams(w, &Tuning::team_hetrd, a.rows, a.count))) {
    w.run<T>(ops::ReduceHermitian<T>{a, diagonals, taus});
  } else if (leaves_to_lapack(w, a.rows)) {
    w.kernels<T>().hetrd(a, diagonals, taus);
  } else {
    reduce_in_groups(w, a, diagonals, taus);
  }
}

/// Replaces hetrd's reflectors with their product Q, as LAPACK's ungtr does.
template <Scalar T>
void form_q_unblocked(Worker& w, MatrixBatch<T> a, MatrixBatch<const T> taus) {
  const Index m = a.rows - 1;
  const auto reflectors = w.workspace.take<T>(m, m, a.count);
  Blas<T>::copy(w, reflectors, a.block(1, 0, m, m));
  Blas<T>::set_identity(w, a);
  Qr<T>::form(w, reflectors, taus, a.block(1, 1, m, m));
}

/// Finds at least the wanted eigenvalues from the lower triangles, without the two-stage reduction.
/// Any eigenvectors overwrite their columns of `a`, which has been divided by 2^`scale`.
template <Scalar T>
void diagonalize(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values,
                 const HermitianTask& task, Exponents scale = {}) {
  using R = Real<T>;
  const Range wanted = task.wanted;
  const bool vectors = task.gives_matrix();
  const Workspace::Frame frame(w.workspace);
  const Index n = a.rows;
  StatusFlag* const failure = &w.status().unconverged;
  if (vectors && a.count == 1 && n >= w.tuning().jacobi_from &&
      w.kernels<T>().try_run(ops::JacobiEigh<T>{a, values, failure})) {
    return;
  }
  if ((a.count > 1 || n <= kLargestIterated) && Small<T>::takes_eigh(w, n, a.count, vectors)) {
    return Small<T>::eigh(w, a, values, vectors);
  }
  if (leaves_to_lapack(w, n) && !(vectors && task.interval) && 2 * wanted.size() > n)
    return w.kernels<T>().heevd(a, values, vectors);
  const auto diagonals = w.workspace.take<R>(n, 2, a.count);
  const auto taus = w.workspace.take<T>(n - 1, 1, a.count);
  hetrd(w, a, diagonals, taus);
  if (!vectors) {
    return w.kernels<T>().bisect(
        {values.take_rows(wanted.begin, wanted.size()), diagonals, wanted.begin});
  }

  const BlockReflectors<T> q(w, a, taus, 1);
  MatrixBatch<T> z;
  {
    const Workspace::Frame for_solver(w.workspace);
    const DivideAndConquer<R> solver(w.workspace, Condensed::tridiagonal, diagonals, wanted.size(),
                                     n < w.tuning().three_slices_from ? 2 : 3);
    solver.solve(w);
    Blas<R>::copy(w, values, solver.values());
    const Range selected = task.select(w, values, scale);
    z = a.take_cols(selected.begin, selected.size());
    solver.template form_vectors_in<T>(w, selected.begin, z);
  }
  q.apply(w, z);
}

}  // namespace

template <Scalar T>
typename Hermitian<T>::Answer Hermitian<T>::in_two_stages(TaskFlow& flow, const HermitianTask& task,
                                                          const Columns<T>& a) {
  TwoStage<T> reduction(flow, a, task.gives_matrix(), task.fast_math);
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
      const auto [values, z, skipped] = reduction.eigenpairs(task);
      reduction.back_transform_stage2(z);
      reduction.back_transform_stage1(z);
      return {values, {}, z, skipped};
    }
  }
}

template <Scalar T>
void Hermitian<T>::in_two_stages(Worker& w, const HermitianTask& task, MatrixBatch<T> a,
                                 MatrixBatch<R> reals, MatrixBatch<T> taus, bool save_memory) {
  const Range wanted = task.wanted;
  // With look-ahead each lane has a workspace of its own, and split products need large ones.
  const bool look_ahead = !save_memory && !Products<T>{task.fast_math}.may_split() &&
                          a.rows >= w.tuning().look_ahead_from;
  for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i) {
    const MatrixBatch<T> own = a.members(i, 1);
    Blas<T>::mirror(w, own);
    TaskFlow::within(w, look_ahead, [&](TaskFlow& flow) {
      const auto keep = [&]<class X>(MatrixBatch<X> to, MatrixBatch<X> from) {
        flow.urgent(0).submit(0, {.in = {from}, .inout = {to}},
                              [=](Worker& worker) { Blas<X>::copy(worker, to, from); });
      };
      const Answer answer = in_two_stages(flow, task, {a.rows, distribution_for(a.rows, 1), {own}});
      keep(reals.members(i, 1).take_rows(wanted.begin, wanted.size()), answer.reals);
      if (task.goal == Goal::packed) keep(taus.members(i, 1), answer.taus);
      for (const MatrixBatch<T>& z : answer.matrix.held)
        keep(own.take_cols(wanted.begin + answer.skipped, z.cols), z);
    });
  }
}

template <Scalar T>
void Hermitian<T>::in_one_stage(Worker& w, const HermitianTask& task, bool needs_scaling,
                                MatrixBatch<T> a, MatrixBatch<R> reals, MatrixBatch<T> taus) {
  using S = Scaling<T>;
  const Workspace::Frame frame(w.workspace);
  const Exponents scale =
      S::remove(w, needs_scaling, a, Part::lower, S::Each::member, S::Rule::to_ordinary);
  if (task.spectral()) {
    diagonalize(w, a, reals, task, scale);
  } else {
    if (task.goal != Goal::packed) taus = w.workspace.take<T>(a.rows - 1, 1, a.count);
    hetrd(w, a, reals, taus);
  }
  Scaling<R>::apply(w, reals, Part::all, scale);
  if (task.goal == Goal::diagonals_and_q) form_q_unblocked<T>(w, a, taus);
  if (task.goal == Goal::packed) {
    w.run<T>(ops::InsertDiagonals<T>{a, reals, 0});
  }
}

template <Scalar T>
bool Hermitian<T>::two_stages_are_faster(Worker& w, const HermitianTask& task, Index order,
                                         Index count) {
  const Tuning& tuning = w.tuning();
  Index least = tuning.two_stage_values;
  if (task.gives_matrix())
    least = (task.spectral() ? tuning.two_stage_vectors : tuning.two_stage_reflectors)[dtype_of<T>];
  if (count > 1) least = std::max(least, tuning.two_stage_batches);
  const Bytes resident =
      is_complex<T> && task.gives_matrix() ? tuning.one_stage_complex_vectors : tuning.one_stage;
  return order >= least && order * order * size_of<T> > resident &&
         w.kernels<T>().suit_two_stages(task.gives_matrix());
}

template <class R>
void solve_tridiagonal(Worker& w, MatrixBatch<R> diagonals, Range wanted, MatrixBatch<R> values,
                       MatrixBatch<R> vectors) {
  using S = Scaling<R>;
  const Workspace::Frame frame(w.workspace);
  const Index n = diagonals.rows;
  const Exponents scale =
      S::remove(w, true, diagonals, Part::all, S::Each::member, S::Rule::to_ordinary);
  if (vectors.empty()) {
    w.kernels<R>().bisect(ops::Bisect<R>{values, diagonals, wanted.begin});
  } else if (n <= w.tuning().team_eigh.alone || Small<R>::takes_eigh(w, n, diagonals.count, true)) {
    const auto dense = w.workspace.take<R>(n, n, diagonals.count);
    const auto all = w.workspace.take<R>(n, 1, diagonals.count);
    Blas<R>::set_identity(w, dense, 0);
    w.run<R>(ops::InsertDiagonals<R>{dense, diagonals, 0});
    Small<R>::eigh(w, dense, all, true);
    Blas<R>::copy(w, values, all.take_rows(wanted.begin, wanted.size()));
    Blas<R>::copy(w, vectors, dense.take_cols(wanted.begin, wanted.size()));
  } else {
    const DivideAndConquer<R> solver(w.workspace, Condensed::tridiagonal, diagonals, wanted.size());
    solver.solve(w);
    Blas<R>::copy(w, values, solver.values().take_rows(wanted.begin, wanted.size()));
    solver.form_vectors(w, wanted.begin, vectors);
  }
  S::apply(w, values, Part::all, scale);
}

template struct Hermitian<float>;
template struct Hermitian<double>;
template struct Hermitian<Complex64>;
template struct Hermitian<Complex128>;
template void solve_tridiagonal(Worker&, MatrixBatch<float>, Range, MatrixBatch<float>,
                                MatrixBatch<float>);
template void solve_tridiagonal(Worker&, MatrixBatch<double>, Range, MatrixBatch<double>,
                                MatrixBatch<double>);

}  // namespace lapilli::dense
