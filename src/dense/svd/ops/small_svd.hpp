#pragma once

// The whole SVD or pseudo-inverse of a small matrix in one kernel, by Golub-Kahan on one team.

#include "dense/blas/ops/input_view.hpp"
#include "dense/qr/ops/rank.hpp"
#include "dense/svd/ops/golub_kahan.hpp"

namespace lapilli::ops {

/// Computes A = U diag(values) Vᴴ, or the pseudo-inverse. Each result may be empty, but U and Vᴴ
/// are wanted together or not at all.
template <Scalar T>
struct SmallSvd {
  using N = Number<T>;
  using R = Real<T>;

  InputView<T> a;
  Failures failures;
  MatrixBatch<R> values{};
  /// U and Vᴴ may be thin or full.
  MatrixBatch<T> u{};
  MatrixBatch<T> vh{};
  MatrixBatch<T> inverse{};
  /// The relative cutoff for singular values. Unless empty, `rconds` overrides it for each member.
  double rcond = 0;
  MatrixBatch<const double> rconds{};

  [[nodiscard]] auto operands() const { return std::tie(a, values, u, vh, inverse, rconds); }

  /// The longer factor has `columns` columns, or 0 if only the values are wanted.
  static TeamNeeds needs_for(Index rows, Index cols, Index columns, Index count) {
    const Index n = std::min(rows, cols);
    return {count,
            Spread::sweeps,
            size_of<T>,
            {{{std::max(rows, cols), std::max(n, columns)}, {n, columns > 0 ? n : 0}}},
            Scales<T>::scratch(n) + GolubKahan<T>::scratch(n)};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.cols, columns(), a.count); }

  /// A wide matrix is transposed, which makes the two factors change places.
  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const bool wide = a.rows < a.cols;
    const auto turned = [wide](StridedMatrix<N> matrix_view) {
      return wide ? matrix_view.transposed() : matrix_view;
    };
    const int n = static_cast<int>(wide ? a.rows : a.cols);
    const int length = static_cast<int>(wide ? a.cols : a.rows);
    const auto left = team.template take_matrix<N>(length, max(n, static_cast<int>(columns())));
    const auto right = team.template take_matrix<N>(n, columns() > 0 ? n : 0);
    a.load(team, member, turned(left.first_cols(n)));
    const int exponent = Scales<N>(team, left.first_cols(n)).remove_from_whole(team, true);
    const auto spectrum = GolubKahan<T>::run(team, left, n, right);
    if (team.is_leader() && !spectrum.converged) report(failures.unconverged, member);

    team.each(0, static_cast<int>(values.rows), [&](int i) {
      values(member, i) = failures.scaled_back(member, spectrum.values[i], exponent);
    });
    const StridedMatrix<N> longer = turned(strided_matrix((wide ? vh : u)[member]));
    const StridedMatrix<N> shorter = turned(strided_matrix((wide ? u : vh)[member]));
    team.each_entry(longer, [&](int i, int j) { longer(i, j) = left(i, j); });
    team.each_entry(shorter, [&](int i, int j) { shorter(i, j) = conj(right(j, i)); });
    if (inverse.empty()) return;

    const int rank = spectrum.rank(n, rconds.empty() ? rcond : rconds(member, 0));
    team.each_entry(right.first_cols(rank),
                    [&](int i, int j) { right(i, j) /= spectrum.values[j]; });
    team.sync();
    const StridedMatrix<N> to = turned(strided_matrix(inverse[member]));
    team.each_entry(to, [&](int i, int j) {
      const N sum =
          one_lane().sum(N{}, rank, [&](int k) { return right(i, k) * conj(left(j, k)); });
      to(i, j) = failures.scaled_back(member, sum, -exponent);
    });
  }

 private:
  [[nodiscard]] constexpr Index columns() const {
    if (!inverse.empty()) return a.rows < a.cols ? a.rows : a.cols;
    return a.rows < a.cols ? vh.rows : u.cols;
  }
};

}  // namespace lapilli::ops
