// Fits a Gaussian process to samples of sin(x), and predicts between them.

#include <cmath>
#include <cstdio>
#include <lapilli/lapilli.hpp>
#include <numbers>
#include <vector>

namespace {

constexpr lapilli::Index kSamples = 1000;

double point(lapilli::Index i) { return 10.0 * static_cast<double>(i) / kSamples; }
double kernel(double x, double y) { return std::exp(-0.5 * (x - y) * (x - y)); }

void fit(lapilli::Context& context, double noise) {
  std::vector<double> covariance(kSamples * kSamples);
  std::vector<double> weights(kSamples);
  const auto k = lapilli::row_major(covariance.data(), kSamples, kSamples);
  for (lapilli::Index i = 0; i < kSamples; ++i) {
    for (lapilli::Index j = 0; j <= i; ++j) k(i, j) = kernel(point(i), point(j));
    k(i, i) += noise;
    weights[i] = std::sin(point(i));
  }

  const double logdet = lapilli::cholesky(context, k).logdet;
  lapilli::cholesky_solve(context, k, lapilli::col_major(weights.data(), kSamples, 1));

  double misfit = 0;
  double prediction = 0;
  for (lapilli::Index i = 0; i < kSamples; ++i) {
    misfit += weights[i] * std::sin(point(i));
    prediction += weights[i] * kernel(point(i), std::numbers::pi / 6);
  }
  const double likelihood = -0.5 * (misfit + logdet + kSamples * std::log(2 * std::numbers::pi));
  std::printf("noise %g: log likelihood %.1f, sin(pi/6) = %.4f\n", noise, likelihood, prediction);
}

}  // namespace

int main() try {
  lapilli::Context context;
  for (const double noise : {0.0, 1e-6}) {
    try {
      fit(context, noise);
    } catch (const lapilli::NotPositiveDefinite& error) {
      std::printf("noise %g: %s\n", noise, error.what());
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
