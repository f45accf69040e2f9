#pragma once

// The nonsymmetric eigenproblem A V = V Λ on one team, in the steps of LAPACK's geev: balancing,
// Hessenberg reduction, the QR algorithm and back substitution. As in LAPACK, a real matrix has
// real "packed" vectors: a conjugate pair's columns hold the first one's real and imaginary parts.

#include "dense/eig/ops/balance.hpp"
#include "dense/eig/ops/hessenberg_qr.hpp"

namespace lapilli::ops {

/// One packed vector, as complex numbers.
template <class N>
struct PackedVector {
  using R = RealPart<N>;

  StridedMatrix<N> columns;
  int col;
  bool paired;

  /// The vector of `eigenvalue`, whose index is `col`. For the second of a conjugate pair, this
  /// returns the first one's vector.
  LAPILLI_PORTABLE static PackedVector of(StridedMatrix<N> columns, int col,
                                          Complex<R> eigenvalue) {
    const R side = has_imaginary_part<N> ? 0 : im(eigenvalue);
    const int first = side < 0 ? col - 1 : col;
    const bool paired = side != 0 && first >= 0 && first + 1 < columns.cols;
    return {columns, paired ? first : col, paired};
  }

  LAPILLI_PORTABLE Complex<R> operator[](int i) const {
    return paired ? Complex<R>(re(columns(i, col)), re(columns(i, col + 1)))
                  : Complex<R>(columns(i, col));
  }

  LAPILLI_PORTABLE void set(int i, Complex<R> x) const {
    columns(i, col) = from_parts<N>(re(x), im(x));
    if (paired) columns(i, col + 1) = N(im(x));
  }
};

/// Estimates the rounding error in a row of the Schur form Zᴴ A Z, from that row's column of Z and
/// the 1-norms of A's rows. Unlike ε ‖A‖, it is small for the small part of a graded matrix.
template <class N>
LAPILLI_PORTABLE RealPart<N> schur_row_error(StridedVector<N> z, const RealPart<N>* row_norms) {
  using R = RealPart<N>;
  R sum = 0;
  R largest = 0;
  for (int k = 0; k < z.size; ++k) {
    sum += square(z[k]) * square(row_norms[k]);
    largest = max(largest, row_norms[k]);
  }
  // The margin is for the errors that a small row takes on from larger ones during the iteration.
  return 8 * Limits<R>::kRoundoff * min(largest, 64 * std::sqrt(sum));
}

/// Back substitution for one eigenvector of a Schur form whose entries are at most about 1.
///
/// Rounding errors couple the copies of a repeated eigenvalue as if it were defective, and LAPACK's
/// trevc then makes their vectors parallel. Here a coupling within the rounding error is dropped.
template <class N>
struct SchurVector {
  using R = RealPart<N>;
  using C = Complex<R>;

  StridedMatrix<N> t;
  const C* values;
  /// The rounding error in each row of `t`, from schur_row_error().
  const R* row_errors;
  PackedVector<N> x;

  LAPILLI_PORTABLE void find() const {
    const int j = x.col;
    for (int i = 0; i < t.rows; ++i) x.set(i, C(i == j ? 1 : 0));
    if (x.paired) {
      const C top = values[j] - t(j + 1, j + 1);
      const R size = max(magnitude(top), magnitude(t(j + 1, j)));
      const R block = max(size, magnitude(t(j, j + 1)));
      // Any vector suits a 2 × 2 block of rounding noise, whose true one would be nearly real.
      const bool noise = block <= block_error(j) && block > 4 * im(values[j]);
      x.set(j, noise ? C(0, 1) : top / size);
      x.set(j + 1, noise ? C(1) : C(t(j + 1, j)) / size);
    }
    for (int i = j - 1; i >= 0; --i) {
      R grown = 0;
      if (!has_imaginary_part<N> && im(values[i]) < 0) {
        grown = solve_block(--i);
      } else {
        x.set(i, divide(right_side(i, i + 1), t(i, i) - values[j], row_errors[i]));
        grown = magnitude(x[i]);
      }
      for (int k = i; grown > 1 && k < end(); ++k) x.set(k, x[k] / grown);
    }
  }

 private:
  [[nodiscard]] LAPILLI_PORTABLE int end() const { return x.col + (x.paired ? 2 : 1); }

  [[nodiscard]] LAPILLI_PORTABLE C right_side(int row, int first) const {
    C sum{};
    for (int k = first; k < end(); ++k) sum -= t(row, k) * x[k];
    return sum;
  }

  /// Perturbs a tiny pivot, which a repeated eigenvalue gives, to the size of a rounding error.
  [[nodiscard]] LAPILLI_PORTABLE C away_from_zero(C pivot) const {
    const R least = Limits<R>::kRoundoff * magnitude(values[x.col]) + Limits<R>::kMinSquare;
    return magnitude(pivot) < least ? C(least) : pivot;
  }

  [[nodiscard]] LAPILLI_PORTABLE R block_error(int i) const {
    return max(row_errors[i], row_errors[i + 1]);
  }

  /// Returns sum / pivot, or zero if the sum is within `error` and the quotient is not harmless.
  [[nodiscard]] LAPILLI_PORTABLE C divide(C sum, C pivot, R error) const {
    if (magnitude(sum) <= error && 4 * magnitude(sum) > magnitude(pivot)) return {};
    return quotient(sum, away_from_zero(pivot));
  }

  /// Solves for entries i and i + 1 with complete pivoting, and returns their larger magnitude.
  [[nodiscard]] LAPILLI_PORTABLE R solve_block(int i) const {
    const auto entry = [&](int row, int col) {
      return C(t(i + row, i + col)) - (row == col ? values[x.col] : C{});
    };
    int p = 0;
    int q = 0;
    for (int k = 1; k < 4; ++k) {
      if (magnitude(entry(k % 2, k / 2)) > magnitude(entry(p, q))) {
        p = k % 2;
        q = k / 2;
      }
    }
    const C pivot = away_from_zero(entry(p, q));
    const C multiplier = quotient(entry(1 - p, q), pivot);
    const C top = right_side(i + p, i + 2);
    const C second = divide(right_side(i + 1 - p, i + 2) - multiplier * top,
                            entry(1 - p, 1 - q) - multiplier * entry(p, 1 - q), block_error(i));
    const C first = divide(top - entry(p, 1 - q) * second, pivot, block_error(i));
    x.set(i + q, first);
    x.set(i + 1 - q, second);
    return max(magnitude(first), magnitude(second));
  }
};

/// The eigenvalues of `a`, which is destroyed. Unless they are empty, `basis` times `coordinates`
/// becomes the packed eigenvectors.
template <Scalar T>
struct DiagonalizeGeneral {
  using N = Number<T>;
  using R = Real<T>;

  MatrixBatch<T> a;
  MatrixBatch<std::complex<R>> values;
  MatrixBatch<T> basis;
  MatrixBatch<T> coordinates;
  StatusFlag* unconverged;

  [[nodiscard]] auto operands() const { return std::tie(a, values, basis, coordinates); }

  static constexpr Spread kSpread = Spread::rows_and_columns;

  [[nodiscard]] TeamNeeds needs() const {
    const Bytes integers = a.rows * size_of<int>;
    // The eigenvalues get one extra entry, so that they can be aligned when T is real.
    return {a.count,
            kSpread,
            size_of<T>,
            {{{a.rows, a.cols}, {basis.rows, basis.cols}}},
            scratch_for(size_of<T>, {a.rows * size_of<T>, (a.rows + 1) * 2 * size_of<R>,
                                     a.rows * size_of<R>, integers, integers})};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index member) const {
    const StridedMatrix<N> h = team.stage(strided_matrix(a[member]));
    const StridedMatrix<N> home = strided_matrix(basis[member]);
    const StridedMatrix<N> z = team.working_matrix(home);
    const int n = h.rows;
    N* const taus = team.template take<N>(n);
    Complex<R>* const found = aligned(team.template take<Complex<R>>(n + 1));
    R* const row_norms = team.template take<R>(n);
    Balance<N> balance{team.template take<int>(n), team.template take<int>(n)};

    balance.apply(team, h);
    const int exponent = normalize(team, h, row_norms);
    reduce_to_hessenberg(team, h, z, taus);
    if (!HessenbergQr<N>{h, z, found}.run(team)) {
      if (team.is_leader()) report(unconverged, member);
      return;
    }
    team.each(0, n, [&](int j) { at(values, member, j) = ldexp(found[j], exponent); });
    if (basis.empty()) return;
    R* const row_errors = reinterpret_cast<R*>(taus);
    team.each(0, n, [&](int j) {
      row_errors[j] = schur_row_error(z.column(j), row_norms);
      balance.undo(z.column(j));
    });
    team.sync();
    team.each(0, n, [&](int j) {
      const auto x = PackedVector<N>::of(strided_matrix(coordinates[member]), j, found[j]);
      if (x.col == j) SchurVector<N>{h, found, row_errors, x}.find();
    });
    team.unstage(home, z);
  }

 private:
  LAPILLI_PORTABLE static Complex<R>* aligned(Complex<R>* pointer) {
    const auto excess = reinterpret_cast<std::uintptr_t>(pointer) % sizeof(Complex<R>);
    return reinterpret_cast<Complex<R>*>(reinterpret_cast<std::byte*>(pointer) + excess);
  }

  /// Scales the largest 1-norm of a row to about 1, and returns the exponent that was taken out.
  template <class Team>
  LAPILLI_PORTABLE static int normalize(const Team& team, StridedMatrix<N> h, R* row_norms) {
    team.each(0, h.rows, [&](int i) {
      row_norms[i] = one_lane().sum(R{}, h.cols, [&](int j) { return magnitude(h(i, j)); });
    });
    team.sync();
    const int exponent = exponent_of(one_lane().largest(StridedVector<R>{row_norms, h.rows, 1}));
    team.sync();
    team.each(0, h.rows, [&](int i) { row_norms[i] = std::ldexp(row_norms[i], -exponent); });
    team.each_entry(h, [&](int i, int j) { h(i, j) = ldexp(h(i, j), -exponent); });
    return exponent;
  }

  template <class Team>
  LAPILLI_PORTABLE static void reduce_to_hessenberg(const Team& team, StridedMatrix<N> h,
                                                    StridedMatrix<N> z, N* taus) {
    for (int k = 0; k + 1 < h.rows; ++k) {
      eliminate_column(team, h, k + 1, k, taus + k);
      team.sync();
      team.each(0, h.rows, [&](int i) {
        reflect<true>(one_lane(), h.row(i, k + 1), taus[k], h.column(k, k + 2));
      });
    }
    form_q_unblocked(team, z, h, taus, 1);
    team.each_entry(h, [&](int i, int j) {
      if (i > j + 1) h(i, j) = N{};
    });
    team.sync();
  }
};

/// Makes packed eigenvectors complex, of length 1, and with their largest entry real.
template <Scalar T>
struct UnpackEigenvectors {
  using R = Real<T>;
  using C = Complex<R>;

  MatrixBatch<const T> packed;
  MatrixBatch<const std::complex<R>> values;
  MatrixBatch<std::complex<R>> vectors;

  [[nodiscard]] auto operands() const { return std::tie(packed, values, vectors); }

  static constexpr Spread kSpread = Spread::vector;

  /// A team is at most one warp, however long the vectors are.
  [[nodiscard]] TeamNeeds needs() const {
    return {vectors.count * vectors.cols,
            kSpread,
            size_of<T>,
            {{{std::min<Index>(vectors.rows, Index{8} * kWarpSize), 1}}}};
  }

  template <class Team>
  LAPILLI_PORTABLE void operator()(Team& team, Index item) const {
    const Index member = item / vectors.cols;
    const auto col = static_cast<int>(item % vectors.cols);
    const auto x = PackedVector<const Number<T>>::of(strided_matrix(packed[member]), col,
                                                     at(values, member, col));
    const StridedVector<C> result = strided_matrix(vectors[member]).column(col);
    team.first_lanes([&](const auto& lanes) {
      const Peak<R> peak =
          lanes.find_peak(result.size, [&](int i) { return length(re(x[i]), im(x[i])); });
      const R norm =
          std::sqrt(lanes.sum(R{}, result.size, [&](int i) { return square(x[i] / peak.size); }));
      const bool real = !is_complex<T> && !x.paired;
      const C phase = real ? C(1) : conj(x[peak.at]) / peak.size;
      lanes.assign(result, [&](int i) {
        const C entry = x[i] / peak.size * phase / norm;
        return real || i == peak.at ? C(re(entry)) : conj_if(x.col < col, entry);
      });
    });
  }
};

}  // namespace lapilli::ops
