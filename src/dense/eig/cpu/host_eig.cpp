// The nonsymmetric eigenproblem on the host, from the Schur form B = Z T Zᴴ of the balanced matrix
// (LAPACK's gebal, gehrd and hseqr), with our own back substitution in place of trevc.

#include "dense/eig/host_eig.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "dense/blas/cpu/lapack_calls.hpp"
#include "dense/blas/cpu/loops.hpp"
#include "dense/blas/ops/exponents.hpp"
#include "dense/eig/cpu/inverse_iteration.hpp"
#include "dense/eig/ops/eigenpair_checks.hpp"

namespace lapilli {
namespace cpu {
namespace {

/// Divides by the power of two that brings the largest entry's exponent within ±`limit`, and
/// returns that power.
template <Scalar W>
int limit_exponent(OwnedMatrix<W>& a, int limit) {
  const std::span entries(a.data(), a.rows() * a.cols());
  double largest = 0;
  for (const W entry : entries) largest = std::max(largest, ops::magnitude(entry));
  const int exponent = ops::exponent_of(largest);
  const int excess = exponent - std::clamp(exponent, -limit, limit);
  for (W& entry : entries) entry = ops::ldexp(entry, -excess);
  return excess;
}

/// Rounds 2^`exponent` `value` to R. A nonzero imaginary part is kept from underflowing to zero,
/// since it marks a real matrix's conjugate pairs.
template <class R>
std::complex<R> rounded_eigenvalue(Complex128 value, int exponent) {
  std::complex<R> rounded(ops::ldexp(value, exponent));
  constexpr R kLeast = std::numeric_limits<R>::denorm_min();
  if (rounded.imag() == 0 && value.imag() != 0) rounded.imag(value.imag() > 0 ? kLeast : -kLeast);
  return rounded;
}

template <Scalar W>
OwnedMatrix<Complex128> unit_vectors(OwnedMatrix<W>& packed, std::span<const Complex128> values) {
  const Index n = packed.rows();
  OwnedMatrix<Complex128> vectors(n, n);
  const auto list = MatrixBatch<const Complex128>::of(col_major(values.data(), n, 1));
  run_in_teams(ops::UnpackEigenvectors<W>{packed.matrices(), list, vectors.matrices()});
  return vectors;
}

/// B = 2^`exponent` Z T Zᴴ, for the balanced form B of a matrix. W is double or Complex128.
template <Scalar W>
class BalancedSchurForm {
 public:
  /// With `scale` false, balancing only permutes. Returns nothing if the QR iteration fails.
  static std::optional<BalancedSchurForm> of(OwnedMatrix<W> a, bool scale) {
    BalancedSchurForm form(std::move(a), scale);
    if (!form.triangularize()) return {};
    return form;
  }

  [[nodiscard]] std::vector<Complex128> eigenvalues() const {
    std::vector<Complex128> scaled = values_;
    for (Complex128& value : scaled) value = rounded_eigenvalue<double>(value, exponent_);
    return scaled;
  }

  /// `error_scale` is the unit roundoff of the matrix's own type over that of W.
  [[nodiscard]] OwnedMatrix<Complex128> eigenvectors(Side side, double error_scale) const {
    // With J the reversal, Bᴴ = (Z J) (J Tᴴ J) (Z J)ᴴ is a Schur form too, and its right
    // eigenvectors are B's left ones in reverse order.
    const bool left = side == Side::left;
    const Index n = t_.rows();
    const auto source = [&](Index k) { return left ? n - 1 - k : k; };
    OwnedMatrix<W> z(n, n, [&](Index i, Index j) { return z_(i, source(j)); });
    // Back substitution runs along the rows of T, so they are stored as columns.
    OwnedMatrix<W> t_transposed(n, n, [&](Index i, Index j) {
      return left ? ops::conj(t_(source(i), source(j))) : t_(j, i);
    });
    std::vector<Complex128> values(n);
    std::vector<double> row_errors(n);
    for (int j = 0; j < n; ++j) {
      values[j] = ops::conj_if(left, values_[source(j)]);
      row_errors[j] =
          error_scale * ops::schur_row_error(ops::strided_matrix(z.view()).column(j),
                                             (left ? column_norms_ : row_norms_).data());
    }

    OwnedMatrix<W> coordinates(n, n);
    const ops::StridedMatrix<W> t = ops::strided_matrix(t_transposed.view()).transposed();
    for_each_index(n, n * n * n, [&](Index j) {
      const auto x =
          ops::PackedVector<W>::of(ops::strided_matrix(coordinates.view()), narrow(j), values[j]);
      if (x.col == j) ops::SchurVector<W>{t, values.data(), row_errors.data(), x}.find();
    });
    OwnedMatrix<W> packed(n, n);
    const W one{1};
    const W zero{};
    gemm<W>(CblasColMajor, CblasNoTrans, CblasNoTrans, order(), order(), order(), factor(one),
            z.data(), order(), coordinates.data(), order(), factor(zero), packed.data(), order());
    succeeded(pick(LAPACKE_dgebak_work, LAPACKE_zgebak_work)(
                  LAPACK_COL_MAJOR, job_, left ? 'L' : 'R', order(), first_, last_,
                  balancing_.data(), order(), packed.data(), order()),
              "gebak");
    const OwnedMatrix<Complex128> vectors = unit_vectors(packed, values);
    return {n, n, [&](Index i, Index j) { return vectors(i, source(j)); }};
  }

 private:
  BalancedSchurForm(OwnedMatrix<W> a, bool scale)
      : t_(std::move(a)),
        z_(0, 0),
        values_(order()),
        balancing_(order()),
        row_norms_(order()),
        column_norms_(order()),
        job_(scale ? 'B' : 'P') {
    succeeded(
        pick(LAPACKE_dgebal_work, LAPACKE_zgebal_work)(LAPACK_COL_MAJOR, job_, order(), t_.data(),
                                                       order(), &first_, &last_, balancing_.data()),
        "gebal");
    exponent_ = limit_exponent(t_, 0);
    for (Index j = 0; j < order(); ++j) {
      for (Index i = 0; i < order(); ++i) {
        row_norms_[i] += ops::magnitude(t_(i, j));
        column_norms_[j] += ops::magnitude(t_(i, j));
      }
    }
  }

  static constexpr auto pick(auto for_real, auto for_complex) {
    return by_scalar<W>(nullptr, for_real, nullptr, for_complex);
  }

  [[nodiscard]] int order() const { return narrow(t_.rows()); }

  [[nodiscard]] bool triangularize() {
    const int n = order();
    std::vector<W> taus(n);
    const auto reflect = [&](const char* name, auto routine, OwnedMatrix<W>& a) {
      with_workspace<W>(
          name,
          [&](W* work, int size) {
            return routine(LAPACK_COL_MAJOR, n, first_, last_, a.data(), n, taus.data(), work,
                           size);
          },
          n);
    };
    reflect("gehrd", pick(LAPACKE_dgehrd_work, LAPACKE_zgehrd_work), t_);
    z_ = t_;
    reflect("unghr", pick(LAPACKE_dorghr_work, LAPACKE_zunghr_work), z_);

    const auto iterate = [&](auto... spectrum) {
      return with_workspace<W>("hseqr", [&](W* work, int size) {
        return pick(LAPACKE_dhseqr_work, LAPACKE_zhseqr_work)(LAPACK_COL_MAJOR, 'S', 'V', n, first_,
                                                              last_, t_.data(), n, spectrum...,
                                                              z_.data(), n, work, size);
      });
    };
    if constexpr (is_complex<W>) {
      return iterate(values_.data());
    } else {
      OwnedMatrix<double> parts(n, 2);
      const bool converged = iterate(&parts(0, 0), &parts(0, 1));
      for (int k = 0; k < n; ++k) values_[k] = {parts(k, 0), parts(k, 1)};
      return converged;
    }
  }

  OwnedMatrix<W> t_;
  OwnedMatrix<W> z_;
  std::vector<Complex128> values_;
  /// gebal's permutation and scale factors, which gebak needs with `first_` and `last_`.
  std::vector<double> balancing_;
  /// The 1-norms of the rows and columns of Z T Zᴴ.
  std::vector<double> row_norms_;
  std::vector<double> column_norms_;
  char job_;
  int first_ = 0;
  int last_ = 0;
  int exponent_ = 0;
};

/// Stores the eigenvectors of one side, and returns whether their residuals are small.
template <Scalar T>
bool store_eigenvectors(const OwnedMatrix<Wide<T>>& a, const BalancedSchurForm<Wide<T>>& form,
                        Side side, MatrixView<std::complex<Real<T>>> result) {
  if (result.cols == 0) return true;
  const Index n = a.rows();
  const bool left = side == Side::left;
  std::vector<Complex128> values = form.eigenvalues();
  for (Complex128& value : values) value = ops::conj_if(left, value);
  OwnedMatrix<Complex128> vectors =
      form.eigenvectors(side, ops::Limits<Real<T>>::kRoundoff / ops::Limits<double>::kRoundoff);
  const bool accurate = refine_eigenvectors(
      {n, n, [&](Index i, Index j) { return left ? ops::conj(a(j, i)) : a(i, j); }}, values,
      vectors, ops::eigenpair_tolerance<Real<T>>(n));

  vectors = unit_vectors(vectors, values);
  for (Index j = 0; j < n; ++j) {
    const bool second_of_pair = !is_complex<T> && ops::conj_if(left, values[j]).imag() < 0;
    for (Index i = 0; i < n; ++i) {
      result(i, j) =
          std::complex<Real<T>>(second_of_pair ? std::conj(vectors(i, j - 1)) : vectors(i, j));
    }
  }
  return accurate;
}

}  // namespace
}  // namespace cpu

template <Scalar T>
bool eig_on_host(MatrixView<const T> a, std::complex<Real<T>>* values,
                 MatrixView<std::complex<Real<T>>> left, MatrixView<std::complex<Real<T>>> right) {
  // LAPACK's drivers scale into the same range, in which squares are safe.
  constexpr int kSafeExponent = 459;
  const cpu::SystemLapack system;
  cpu::OwnedMatrix<Wide<T>> wide(a.rows, a.cols, a);
  const int exponent = cpu::limit_exponent(wide, kSafeExponent);
  for (const bool scale : {true, false}) {
    const auto form = cpu::BalancedSchurForm<Wide<T>>::of(wide, scale);
    if (!form) continue;
    std::ranges::transform(form->eigenvalues(), values, [&](Complex128 value) {
      return cpu::rounded_eigenvalue<Real<T>>(value, exponent);
    });
    const bool left_is_accurate = cpu::store_eigenvectors<T>(wide, *form, Side::left, left);
    const bool right_is_accurate = cpu::store_eigenvectors<T>(wide, *form, Side::right, right);
    // Without scaling the method is backward stable, and nothing better is left to try.
    if (!scale || (left_is_accurate && right_is_accurate)) return true;
  }
  return false;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_EIG_ON_HOST(T)                                           \
  template bool eig_on_host(MatrixView<const T>, std::complex<Real<T>>*, \
                            MatrixView<std::complex<Real<T>>>, MatrixView<std::complex<Real<T>>>);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_EIG_ON_HOST)

}  // namespace lapilli
