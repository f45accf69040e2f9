#include "verify/residuals.hpp"

#include <algorithm>

#include "verify/squares.hpp"

namespace lapilli {
namespace {

double ratio(long double error, long double size) {
  return error == 0 ? 0 : static_cast<double>(error / size);
}

long double norm_of_identity(Index n) { return std::sqrt(static_cast<long double>(n)); }

/// ‖I − `left` `right`‖
long double distance_from_identity(const LinearMap& left, const LinearMap& right) {
  const Probes z = Probes::for_norms(right.cols());
  return (z - left * (right * z)).norm();
}

/// (B − A X) Z, for the probes Z of Probes::for_norms().
Probes residual_times_probes(const LinearMap& a, const LinearMap& x, const LinearMap& b) {
  const Probes z = Probes::for_norms(b.cols());
  return b * z - a * (x * z);
}

}  // namespace

// An empty matrix may have any number of rows or columns, so it gets no probes.

double solve_residual(const LinearMap& a, const LinearMap& x, const LinearMap& b) {
  if (b.empty()) return 0;
  return ratio(residual_times_probes(a, x, b).norm(), a.norm() * x.norm() + b.norm());
}

KnownSolutions known_solutions(const LinearMap& a) {
  const Probes x(verify::random_probes(a.cols(), 1), {},
                 1 / power_of_two_near(std::sqrt(a.norm())));
  return {x, a * x};
}

InverseFit inverse_fit(const LinearMap& a, const LinearMap& x) {
  const long double error = std::min(distance_from_identity(a, x), distance_from_identity(x, a));
  return {ratio(error, a.norm() * x.norm()), ratio(error, norm_of_identity(a.rows()))};
}

LeastSquaresFit least_squares_fit(const LinearMap& a, const LinearMap& x, const LinearMap& b) {
  if (a.empty() || b.empty()) return {0, static_cast<double>(b.norm())};
  Probes left_over = residual_times_probes(a, x, b);
  const auto distance = static_cast<double>(left_over.norm());
  const long double gradient = (a.adjoint() * std::move(left_over)).norm();
  return {ratio(gradient, a.norm() * (a.norm() * x.norm() + b.norm())), distance};
}

double orthogonality(const LinearMap& q) {
  if (q.empty()) return 0;
  return ratio(distance_from_identity(q.adjoint(), q), norm_of_identity(q.cols()));
}

double qr_residual(const LinearMap& a, const LinearMap& q, const LinearMap& r) {
  if (a.empty()) return 0;
  return ratio(residual_times_probes(q, r, a).norm(), a.norm());
}

double gram_residual(const LinearMap& a, const LinearMap& r) {
  if (a.empty()) return 0;
  const Probes z = Probes::for_norms(a.cols());
  return ratio((a.adjoint() * (a * z) - r.adjoint() * (r * z)).norm(), a.norm() * a.norm());
}

double svd_residual(const LinearMap& a, const LinearMap& u, const Values& s, const LinearMap& vh) {
  if (a.empty()) return 0;
  const Probes z = Probes::for_norms(a.cols());
  return ratio((a * z - u * (vh * z).times_diagonal(s, u.cols())).norm(), a.norm());
}

double singular_values_residual(const LinearMap& a, const Values& s) {
  return ratio(std::abs(std::sqrt(verify::sum_of_squares<Complex128>(s)) - a.norm()), a.norm());
}

double eigen_residual(const LinearMap& a, const Values& w, const LinearMap& v) {
  const Probes z = Probes::for_norms(v.cols());
  return ratio((a * (v * z) - v * z.times_diagonal(w, v.cols())).norm(), a.norm());
}

PencilFit pencil_fit(const LinearMap& a, const LinearMap& b, const Values& w, const LinearMap& v) {
  if (v.empty()) return {};
  const Probes z = Probes::for_norms(v.cols());
  const long double largest = std::max(std::abs(w.front()), std::abs(w.back()));
  return {ratio((a * (v * z) - b * (v * z.times_diagonal(w, v.cols()))).norm(),
                (a.norm() + b.norm() * largest) * v.norm()),
          ratio((z - v.adjoint() * (b * (v * z))).norm(), norm_of_identity(v.cols()))};
}

double eigenvalues_residual(const LinearMap& a, const Values& w) {
  return traces_residual(a, w, {});
}

double tridiagonal_residual(const LinearMap& a, const Values& d, const Values& e,
                            const LinearMap& q) {
  const Index n = a.rows();
  const Probes z = Probes::for_norms(n);
  // Form T Z as a sum over T's three diagonals, so that each has a scale of its own.
  const auto moved = [&](const Probes& x, Index down) {
    std::vector<Complex128> entries(n * verify::kProbes);
    const std::vector<Complex128> given = x.complex_entries();
    for (Index i = std::max<Index>(down, 0); i < n + std::min<Index>(down, 0); ++i) {
      std::copy_n(given.begin() + (i - down) * verify::kProbes, verify::kProbes,
                  entries.begin() + i * verify::kProbes);
    }
    return Probes(entries, x.scale());
  };
  Values beside(n);
  std::ranges::transform(e, beside.begin(), std::negate{});
  const Probes image = z.times_diagonal(d, n) - moved(z, -1).times_diagonal(beside, n) -
                       moved(z.times_diagonal(beside, n), 1);
  return ratio((a * (q * z) - q * image).norm(), a.norm());
}

double traces_residual(const LinearMap& a, const Values& d, const Values& e) {
  auto [first, second] = a.traces();
  for (const std::complex<long double> value : d) {
    first -= value;
    second -= value * value;
  }
  second -= 2 * verify::sum_of_squares<Complex128>(e);
  return std::max(ratio(std::abs(first), norm_of_identity(a.rows()) * a.norm()),
                  ratio(std::abs(second), 2 * a.norm() * a.norm()));
}

}  // namespace lapilli
