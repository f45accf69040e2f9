#pragma once

#include <vector>

#include "verify/linear_map.hpp"

// Relative residuals of results, each for the cost of a few passes over the matrices. Norms are
// Frobenius norms, and 0 / 0 is 0. The norm of a difference E is found as ‖E Z‖, with the Z of
// Probes::for_norms(): exact for up to four columns, and otherwise usually within a factor of 3.

namespace lapilli {

using Values = std::vector<Complex128>;

/// ‖B − A X‖ / (‖A‖ ‖X‖ + ‖B‖)
double solve_residual(const LinearMap& a, const LinearMap& x, const LinearMap& b);

/// Random solutions, of a size that keeps them and their right-hand sides within A's own type.
KnownSolutions known_solutions(const LinearMap& a);

/// E is the smaller of I − A X and I − X A, since a stable inversion bounds only one of them.
struct InverseFit {
  /// ‖E‖ / (‖A‖ ‖X‖)
  double residual = 0;
  /// ‖E‖ / ‖I‖, which estimates the relative error of X.
  double error = 0;
};
InverseFit inverse_fit(const LinearMap& a, const LinearMap& x);

struct LeastSquaresFit {
  /// ‖Aᴴ (B − A X)‖ / (‖A‖ (‖A‖ ‖X‖ + ‖B‖))
  double residual = 0;
  /// ‖B − A X‖
  double distance = 0;
};
LeastSquaresFit least_squares_fit(const LinearMap& a, const LinearMap& x, const LinearMap& b);

/// ‖I − Qᴴ Q‖ / ‖I‖
double orthogonality(const LinearMap& q);

/// ‖A − Q R‖ / ‖A‖
double qr_residual(const LinearMap& a, const LinearMap& q, const LinearMap& r);
/// ‖Aᴴ A − Rᴴ R‖ / ‖A‖², which checks R when Q was not computed.
double gram_residual(const LinearMap& a, const LinearMap& r);

/// ‖A − U S Vᴴ‖ / ‖A‖, for reduced or square factors.
double svd_residual(const LinearMap& a, const LinearMap& u, const Values& s, const LinearMap& vh);
/// |‖s‖ − ‖A‖| / ‖A‖, which checks singular values when the vectors were not computed.
double singular_values_residual(const LinearMap& a, const Values& s);

/// ‖A V − V W‖ / ‖A‖, for eigenvectors of length 1.
double eigen_residual(const LinearMap& a, const Values& w, const LinearMap& v);

struct PencilFit {
  /// ‖A V − B V W‖ / ((‖A‖ + ‖B‖ max |w|) ‖V‖)
  double residual = 0;
  /// ‖I − Vᴴ B V‖ / ‖I‖
  double orthogonality = 0;
};
PencilFit pencil_fit(const LinearMap& a, const LinearMap& b, const Values& w, const LinearMap& v);

/// The larger of |Σ w − tr A| / (√n ‖A‖) and |Σ w² − tr A²| / (2 ‖A‖²), which needs no
/// eigenvectors. To first order, each is a lower bound on the backward error.
double eigenvalues_residual(const LinearMap& a, const Values& w);

/// ‖A Q − Q T‖ / ‖A‖, for the symmetric tridiagonal T with diagonal `d` and off-diagonal `e`.
double tridiagonal_residual(const LinearMap& a, const Values& d, const Values& e,
                            const LinearMap& q);
/// eigenvalues_residual() for the tridiagonal T of `d` and `e`, when Q was not computed.
double traces_residual(const LinearMap& a, const Values& d, const Values& e);

}  // namespace lapilli
