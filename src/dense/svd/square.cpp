// The SVD A = U Σ Vᴴ of square matrices: by Golub-Kahan iteration for small ones, and otherwise by
// a reduction to bidiagonal form in one stage or two, and divide and conquer. The CPU calls LAPACK.

#include "dense/svd/square.hpp"

#include "dense/blas/methods.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/eigh/block_reflectors.hpp"
#include "dense/svd/two_stage.hpp"

namespace lapilli::dense {
namespace {

template <Scalar T>
struct SquareProblem {
  using B = Blas<T>;
  using R = Real<T>;

  Worker& w;
  MatrixBatch<T> a;
  MatrixBatch<R> values;
  MatrixBatch<T> u;
  MatrixBatch<T> v;
  Index first;
  Index n = a.rows;

  /// Calls `method(values, u, v)`, which finds all the triplets, and keeps the wanted ones.
  template <class Method>
  void select_from_all(const Method& method) const {
    const Workspace::Frame frame(w.workspace);
    if (values.rows == n) return method(values, u, v);
    const auto all_values = w.workspace.take<R>(n, 1, a.count);
    const auto all_u = w.workspace.take<T>(n, u.empty() ? 0 : n, a.count);
    const auto all_v = w.workspace.take<T>(n, all_u.cols, a.count);
    method(all_values, all_u, all_v);
    Blas<R>::copy(w, values, all_values.take_rows(first, values.rows));
    if (u.empty()) return;
    B::copy(w, u, all_u.take_cols(first, u.cols));
    B::copy(w, v, all_v.take_cols(first, v.cols));
  }

  void by_teams() const {
    select_from_all([&](MatrixBatch<R> all_values, MatrixBatch<T> all_u, MatrixBatch<T> all_v) {
      w.run<T>(ops::DiagonalizeSquare<T>{a, all_values, all_v, &w.status().unconverged});
      B::copy(w, all_u, a);
    });
  }

  void by_lapack() const {
    select_from_all([&](MatrixBatch<R> all_values, MatrixBatch<T> all_u, MatrixBatch<T> all_v) {
      const auto copy = w.workspace.take<T>(n, n, 1);
      for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i) {
        const auto own = [i](auto batch) { return batch.members(i, 1); };
        B::copy(w, copy, own(a));
        if (!w.kernels<T>().try_gesdd(copy, own(all_values), own(all_u), own(all_v)) ||
            w.is_query())
          w.kernels<T>().gesvd(own(a), own(all_values), own(all_u), own(all_v), i);
      }
    });
  }

  /// Returns false if the device cannot hold the matrix. `a` is then unchanged.
  [[nodiscard]] bool try_one_stage() const {
    using S = Scaling<T>;
    const Workspace::Frame frame(w.workspace);
    const Exponents scale =
        S::remove(w, true, a, Part::all, S::Each::member, S::Rule::for_reduction);
    const auto diagonals = w.workspace.take<R>(n, 2, a.count);
    const auto taus = w.workspace.take<T>(n, 2, a.count);
    const MatrixBatch<T> right =
        v.cols == n ? v : w.workspace.take<T>(n, v.empty() ? 0 : n, a.count);
    if (!w.kernels<T>().try_run(
            ops::ResidentBidiagonalization<T>{a, right, diagonals, taus, B::sum_squares(w, a)})) {
      S::apply(w, a, Part::all, scale);
      return false;
    }

    // The right reflectors may be in V, and so move to A's place once the left ones are copied.
    std::optional<BlockReflectors<T>> q;
    if (!v.empty()) {
      q.emplace(w, a, taus.take_cols(0, 1), 0);
      B::copy(w, a, right, {.part = Part::strictly_lower});
    }
    {
      const Workspace::Frame for_solver(w.workspace);
      const DivideAndConquer<R> solver(w.workspace, Condensed::bidiagonal, diagonals, v.cols, 2);
      solver.solve(w);
      Blas<R>::copy(w, values, solver.values().take_rows(first, values.rows));
      Scaling<R>::apply(w, values, Part::all, scale);
      if (!q) return true;
      solver.template form_vectors_in<T>(w, first, u, ops::VectorSide::left);
      solver.template form_vectors_in<T>(w, first, v, ops::VectorSide::right);
    }
    q->apply(w, u);
    BlockReflectors<T>(w, a, taus.block(0, 1, n - 1, 1), 1).apply(w, v);
    return true;
  }

  void in_two_stages() const {
    for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i) {
      const auto columns = [&](MatrixBatch<T> x) {
        return Columns<T>{n, distribution_for(x.cols, 1), {x.members(i, 1)}};
      };
      TaskFlow::within(w, false, [&](TaskFlow& flow) {
        Blas<R>::copy(w, values.members(i, 1),
                      TwoStageSvd<T>::solve(flow, columns(a), {first, first + values.rows},
                                            columns(u), columns(v)));
      });
    }
  }
};

}  // namespace

template <Scalar T>
void SquareSvd<T>::solve(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                         MatrixBatch<T> v, Index first) {
  if (values.empty()) return;
  const Index n = a.rows;
  const SquareProblem<T> problem{w, a, values, u, v, first};
  if (uses_teams(w, &Tuning::team_svd, n, a.count)) return problem.by_teams();
  if (leaves_to_lapack(w, n)) return problem.by_lapack();
  const bool may_be_resident =
      w.device().place().on_host() || n * n * size_of<T> <= w.tuning().one_stage_bidiagonal;
  if (!may_be_resident || !problem.try_one_stage()) problem.in_two_stages();
}

template struct SquareSvd<float>;
template struct SquareSvd<double>;
template struct SquareSvd<Complex64>;
template struct SquareSvd<Complex128>;

}  // namespace lapilli::dense
