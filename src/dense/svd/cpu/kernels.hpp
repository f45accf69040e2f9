#pragma once

// The reductions to bidiagonal form on the CPU, as plain loops. Only logical CPU devices run them.

#include <vector>

#include "dense/eigh/cpu/kernels.hpp"

namespace lapilli::cpu {

/// Makes the reflector H of the first column of the matrix `entry(i, j)`, and multiplies the matrix
/// by Hᴴ. Returns H's vector, with τ in place of its leading 1. With `adjoint`, the matrix is the
/// conjugate of those entries.
template <Scalar T, class Entry>
std::vector<T> clear_first_column(Index rows, Index cols, bool adjoint, Real<T> original_squares,
                                  const Entry& entry) {
  const auto get = [&](Index i, Index j) { return ops::conj_if(adjoint, entry(i, j)); };
  const auto sum = [&](const auto& term) {
    return ops::one_lane().sum(T{}, static_cast<int>(rows) - 1, [&](int i) { return term(i + 1); });
  };
  const auto h = ops::Reflector<T>::after_updates(
      get(0, 0), ops::re(sum([&](Index i) { return ops::square(get(i, 0)); })), original_squares);
  std::vector<T> v(rows, T{1});
  for (Index i = 1; i < rows; ++i) v[i] = get(i, 0) * h.scale;
  for (Index j = 1; j < cols; ++j) {
    const T weight =
        conj(h.tau) * (get(0, j) + sum([&](Index i) { return conj(v[i]) * get(i, j); }));
    for (Index i = 0; i < rows; ++i) entry(i, j) -= ops::conj_if(adjoint, v[i] * weight);
  }
  for (Index i = 0; i < rows; ++i) entry(i, 0) = i == 0 ? h.beta : 0;
  v[0] = h.tau;
  return v;
}

template <Scalar T>
class SvdKernels : public HermitianKernels<T> {
 public:
  using HermitianKernels<T>::HermitianKernels;
  using HermitianKernels<T>::try_run;

  bool try_run(ops::ResidentBidiagonalization<T> op) override {
    // Refuse large matrices as a small GPU does, so that tests reach the two stages.
    constexpr Index kMaxOrder = 160;
    const Index n = op.a.rows;
    if (n > kMaxOrder) return false;
    if (!this->starts_on(op)) return true;
    for_each_index(op.a.count, op.a.entries() * n, [&](Index member) {
      const MatrixView<T> a = op.a[member];
      for (Index k = 0; k < n; ++k) {
        const auto original = static_cast<Real<T>>(op.squares(member, k));
        const std::vector<T> u = clear_first_column<T>(
            n - k, n - k, false, original, [&](Index i, Index j) -> T& { return a(k + i, k + j); });
        op.diagonals(member, k, 0) = ops::re(a(k, k));
        op.diagonals(member, k, 1) = 0;
        op.taus(member, k, 0) = u[0];
        std::ranges::copy(u, &a(k, k));
        if (k + 1 == n) break;
        const std::vector<T> v =
            clear_first_column<T>(n - k - 1, n - k, true, original,
                                  [&](Index i, Index j) -> T& { return a(k + j, k + 1 + i); });
        op.diagonals(member, k, 1) = ops::re(a(k, k + 1));
        op.taus(member, k, 1) = v[0];
        if (!op.right.empty()) std::ranges::copy(v, &op.right(member, k + 1, k));
      }
    });
    return true;
  }

  void chase_triangular_band(MatrixBatch<T> band, const ops::SweepPair<T>& sweeps) override {
    if (!this->starts_on(band, sweeps)) return;
    const Index n = sweeps.order;
    const auto adjoint_of_b = [&](Index i, Index j) -> T& {
      return band(0, ops::kDiagonalRow + i - j, j);
    };
    for (Index sweep = sweeps.numbers().begin; sweep < sweeps.numbers().end; ++sweep) {
      for (Index first = sweep; first < n; first += kBand) {
        const Index size = std::min<Index>(kBand, n - first);
        const auto keep = [&](bool is_left, const std::vector<T>& v) {
          if (!sweeps.left.empty())
            std::ranges::copy(v, sweeps.side(is_left).of(sweep) + (first - sweep));
        };
        const Index cleared = std::max(first - kBand, sweep - 1);
        keep(false, clear_first_column<T>(size, first + size - cleared, false, 0,
                                          [&](Index i, Index j) -> T& {
                                            return adjoint_of_b(first + i, cleared + j);
                                          }));
        keep(true, clear_first_column<T>(
                       size, std::min<Index>(ops::kBandRows, n - first), true, 0,
                       [&](Index i, Index j) -> T& { return adjoint_of_b(first + j, first + i); }));
      }
    }
  }
};

}  // namespace lapilli::cpu
