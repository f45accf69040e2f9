#pragma once

// The whole Hermitian eigenproblem A = Z Λ Zᴴ of a small matrix in one kernel, on one team.

#include "dense/blas/ops/input_view.hpp"
#include "dense/eigh/ops/small_merge.hpp"
#include "dense/eigh/ops/unblocked.hpp"

namespace lapilli::ops {

/// Above this order, DividedQr replaces HermitianQr.
inline constexpr Index kLargestUndivided = 32;

template <Scalar T, bool kDivided = false>
struct SmallEigh {
  using N = Number<T>;

  InputView<T> a;
  /// The eigenpairs from index `first` on. `vectors` may be empty.
  MatrixBatch<Real<T>> values;
  MatrixBatch<T> vectors;
  Index first;
  Failures failures;

  [[nodiscard]] auto operands() const { return std::tie(a, values, vectors); }

  static TeamNeeds needs_for(Index n, Index count) {
    const Bytes own = n > kLargestUndivided ? DividedQr<T>::scratch(n) : HermitianQr<T>::scratch(n);
    return {count, Spread::sweeps, size_of<T>, {{{n, n}}}, Scales<T>::scratch(n) + own};
  }
  [[nodiscard]] TeamNeeds needs() const { return needs_for(a.rows, a.count); }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const int n = static_cast<int>(a.rows);
    const int skipped = static_cast<int>(first);
    const auto m = team.template take_matrix<N>(n, n);
    a.load(team, member, m);
    const int exponent = Scales<N>(team, m).remove_from_whole(team, false);
    const StridedMatrix<N> to = strided_matrix(vectors[member]);
    Spectrum<Real<T>> spectrum{};
    if constexpr (kDivided) {
      const DividedQr<T> solver(team, m, !vectors.empty());
      solver.form_vectors(team, to, skipped);
      spectrum = solver.spectrum();
    } else {
      spectrum = HermitianQr<T>::run(team, m, !vectors.empty());
      team.each_entry(to, [&](int i, int j) { to(i, j) = m(i, skipped + j); });
    }
    if (team.is_leader() && !spectrum.converged) report(failures.unconverged, member);
    team.each(0, static_cast<int>(values.rows), [&](int i) {
      values(member, i) = failures.scaled_back(member, spectrum.values[skipped + i], exponent);
    });
  }
};

}  // namespace lapilli::ops
