#pragma once

#include <variant>

#include "dense/eigh/ops/column_steps.hpp"
#include "dense/eigh/ops/unblocked.hpp"

namespace lapilli::ops {

/// LAPACK's hetrd on the lower triangle, by one team. The diagonal and subdiagonal are stored only
/// in the two columns of `diagonals`.
template <Scalar T>
struct ReduceHermitian {
  using N = Number<T>;

  MatrixBatch<T> a;
  MatrixBatch<Real<T>> diagonals;
  MatrixBatch<T> taus;

  [[nodiscard]] auto operands() const { return std::tie(a, diagonals, taus); }

  static constexpr Spread kSpread = Spread::columns;

  [[nodiscard]] TeamNeeds needs() const {
    const Bytes numbers = a.rows * size_of<T>;
    return {a.count, kSpread, size_of<T>, {{{a.rows, a.cols}}}, scratch_for(size_of<T>, {numbers})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const StridedMatrix<N> home = strided_matrix(a[member]);
    const StridedMatrix<N> m = team.stage(home, Part::lower);
    reduce_to_tridiagonal(team, m, &at(taus, member, 0), team.template take<N>(m.rows),
                          &diagonals(member, 0, 0), &diagonals(member, 0, 1));
    team.unstage(home, m, Part::lower);
  }
};

template <Scalar T>
using OneStageOp = std::variant<ReduceHermitian<T>, StartColumnStep<T>, FinishColumnStep<T>>;

}  // namespace lapilli::ops
