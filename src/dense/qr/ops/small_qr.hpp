#pragma once

#include "dense/blas/ops/input_view.hpp"
#include "dense/qr/ops/householder.hpp"

namespace lapilli::ops {

/// Householder QR, A = Q R, fused into one kernel, with the signs of LAPACK's geqrf. `q` may be
/// empty. If `taus` is not empty, `r` has A's shape and keeps the reflectors below its diagonal.
template <Scalar T>
struct SmallQr {
  using N = Number<T>;

  InputView<T> a;
  MatrixBatch<T> q;
  MatrixBatch<T> r;
  MatrixBatch<T> taus;
  Failures failures;

  [[nodiscard]] auto operands() const { return std::tie(a, q, r, taus); }

  /// Q has `columns` columns.
  static TeamNeeds needs_for(Index rows, Index cols, Index columns, Index count) {
    return {
        count,
        Spread::columns,
        size_of<T>,
        {{{rows, std::max(cols, columns)}}},
        Scales<T>::scratch(cols) + scratch_for(size_of<T>, {std::min(rows, cols) * size_of<T>})};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.cols, q.cols, a.count); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const auto work = team.template take_matrix<N>(static_cast<int>(a.rows),
                                                   static_cast<int>(max(a.cols, q.cols)));
    const StridedMatrix<N> m = work.first_cols(static_cast<int>(a.cols));
    const int steps = min(m.rows, m.cols);
    N* const tau = team.template take<N>(steps);
    a.load(team, member, m);
    const Scales<N> scales(team, m);
    scales.remove_from_columns(team);
    for (int k = 0; k < steps; ++k) eliminate_column(team, m, k, k, tau + k);
    team.sync();

    team.each(0, static_cast<int>(taus.rows), [&](int k) { at(taus, member, k) = tau[k]; });
    const StridedMatrix<N> upper = strided_matrix(r[member]);
    team.each_entry(upper, [&](int i, int j) {
      upper(i, j) = i <= j         ? failures.scaled_back(member, m(i, j), scales.of_column(j))
                    : taus.empty() ? N{}
                                   : m(i, j);
    });
    if (q.empty()) return;
    const StridedMatrix<N> to = strided_matrix(q[member]);
    form_q_unblocked(team, work.first_cols(to.cols), m, tau, 0, steps);
    team.each_entry(to, [&](int i, int j) { to(i, j) = work(i, j); });
  }
};

}  // namespace lapilli::ops
