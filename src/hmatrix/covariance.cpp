#include "hmatrix/covariance.hpp"

#include <algorithm>
#include <numeric>

#include "core/thread_pool.hpp"
#include "hmatrix/closest_pair.hpp"
#include "hmatrix/sample_points.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr Index kSampledRows = 24;
/// A column of A⁻¹ is estimated from the submatrix of this many nearest points.
constexpr Index kNeighbours = 128;

double covariance_at(const Radial& radial, double squared) {
  return radial.kind == Radial::Kind::gaussian ? radial.at<double, Radial::Kind::gaussian>(squared)
                                               : radial.at<double, Radial::Kind::matern>(squared);
}

/// Returns the index of one of the two closest points, whose rows are the most nearly dependent.
Index closest_point(const ClusterTree& tree, const Cloud& cloud) {
  const std::span points(cloud.points);
  std::vector<std::pair<double, Index>> closest(tree.clusters().size(),
                                                {std::numeric_limits<double>::infinity(), 0});
  constexpr Index kPieces = 64;
  run_on_thread_pool(kPieces, [&](Index piece) {
    for (Index number = piece; number < std::ssize(closest); number += kPieces) {
      const auto compare = [&](Index i, Index j) {
        closest[number] = std::min(
            closest[number], {cloud.squared_distance(tree.order()[i], cloud, tree.order()[j]), i});
      };
      const Cluster& cluster = tree.clusters()[number];
      if (!cluster.is_leaf()) {
        const auto [i, j] =
            closest_pair({tree, points, cluster.children}, {tree, points, cluster.children + 1});
        compare(i, j);
        continue;
      }
      for (Index i = cluster.points.begin; i < cluster.points.end; ++i) {
        for (Index j = cluster.points.begin; j < i; ++j) compare(i, j);
      }
    }
  });
  return tree.order()[std::ranges::min(closest).second];
}

/// One row of K, and the Cholesky factor of A on the points that are nearest to the row's.
class Neighbourhood {
 public:
  Neighbourhood(const Problem& problem, const Radial& radial)
      : problem_(problem),
        radial_(radial),
        size_(std::min(kNeighbours, problem.outline.rows)),
        factor_(size_ * size_),
        column_(size_) {
    nearest_.reserve(size_ + 1);
  }

  /// Measures one row. It allocates nothing, and so cannot throw.
  void measure(Index row) {
    scan(row);
    inverse_norm = std::numeric_limits<double>::infinity();
    if (!factorize()) return;
    // Further points can only make the submatrix worse conditioned. The growth from a quarter of
    // the neighbours to all of them is taken to happen twice more.
    const double norm = inverse_column_norm(size_);
    const bool is_whole = size_ == problem_.outline.rows;
    const double growth = is_whole ? 1 : norm / inverse_column_norm(size_ / 4);
    inverse_norm = norm * ops::square(std::max(growth, 1.0));
  }

  double row_sum = 0;
  double row_squares = 0;
  /// An estimate of the 2-norm of column `row` of A⁻¹.
  double inverse_norm = 0;

 private:
  /// Sums the row, and lists the nearest points by distance, starting with the row's own.
  void scan(Index row) {
    const Cloud& cloud = problem_.clouds.sides.front();
    for (Index col = 0; col < std::ssize(cloud.points); ++col) {
      const double squared = cloud.squared_distance(row, cloud, col);
      const double entry = covariance_at(radial_, squared);
      row_sum += entry;
      row_squares += entry * entry;
      const std::pair candidate(col == row ? -1 : squared, col);
      if (std::ssize(nearest_) == size_ && candidate > nearest_.back()) continue;
      nearest_.insert(std::ranges::upper_bound(nearest_, candidate), candidate);
      if (std::ssize(nearest_) > size_) nearest_.pop_back();
    }
  }

  double* factor_row(Index i) { return factor_.data() + i * size_; }

  /// Returns whether the submatrix is positive definite to working precision.
  bool factorize() {
    const Cloud& cloud = problem_.clouds.sides.front();
    for (Index i = 0; i < size_; ++i) {
      const Index row = nearest_[i].second;
      double* const l = factor_row(i);
      for (Index j = 0; j < i; ++j) {
        const double entry =
            covariance_at(radial_, cloud.squared_distance(row, cloud, nearest_[j].second));
        l[j] = (entry - std::transform_reduce(l, l + j, factor_row(j), 0.0)) / factor_row(j)[j];
      }
      const double pivot =
          1 + problem_.diagonal[row].real() - std::transform_reduce(l, l + i, l, 0.0);
      if (pivot <= 0) return false;
      l[i] = std::sqrt(pivot);
    }
    return true;
  }

  /// ‖(L Lᵀ)⁻¹ e₁‖ for the leading `order` rows of the factor.
  double inverse_column_norm(Index order) {
    double* const x = column_.data();
    for (Index i = 0; i < order; ++i) {
      const double* const l = factor_row(i);
      x[i] = ((i == 0 ? 1 : 0) - std::transform_reduce(l, l + i, x, 0.0)) / l[i];
    }
    double norm = 0;
    for (Index i = order - 1; i >= 0; --i) {
      const double* const l = factor_row(i);
      x[i] /= l[i];
      for (Index j = 0; j < i; ++j) x[j] -= l[j] * x[i];
      norm = ops::length(norm, x[i]);
    }
    return norm;
  }

  const Problem& problem_;
  Radial radial_;
  Index size_;
  /// The squared distance and the index of each nearest point.
  std::vector<std::pair<double, Index>> nearest_;
  /// The Cholesky factor L, row-major.
  std::vector<double> factor_;
  std::vector<double> column_;
};

}  // namespace

// The constants in the next two functions are empirical. Over kernels, lengths and clouds of 1 to 3
// dimensions, ‖A⁻¹ E‖₂ reached 0.21 tol row_sum inverse.largest, and the error for ordinary
// right-hand sides 1.8 tol row_norm inverse.typical. The rest of the 1e-3 is left to the solver.

double Conditioning::safe_tolerance() const { return 2e-3 / (row_sum * inverse.largest); }

double Conditioning::expected_error(double tolerance) const {
  return 1.8 * tolerance * row_norm * inverse.typical;
}

bool is_covariance(const Problem& problem) {
  const std::optional<Radial>& radial = problem.source.radial;
  return radial &&
         (radial->kind == Radial::Kind::gaussian || radial->kind == Radial::Kind::matern) &&
         problem.clouds.same_points() && !problem.diagonal.empty() &&
         std::ranges::all_of(problem.diagonal,
                             [](Complex128 term) { return term.real() > 0 && term.imag() == 0; });
}

Conditioning estimate_conditioning(const Problem& problem) {
  const Cloud& cloud = problem.clouds.sides.front();
  const Index n = std::ssize(cloud.points);
  const ClusterTree tree(cloud.points, kLeafSize);
  const auto least =
      std::ranges::min_element(problem.diagonal, {}, [](Complex128 term) { return term.real(); });
  // The first rows are spread evenly over the cloud. The last two are the likeliest to be worst,
  // and each stands only for itself.
  const Index spread = std::min(n, kSampledRows);
  std::vector<Index> rows(spread);
  for (Index i = 0; i < spread; ++i) rows[i] = tree.order()[(2 * i + 1) * n / (2 * spread)];
  rows.insert(rows.end(), {closest_point(tree, cloud), least - problem.diagonal.begin()});

  std::vector<Neighbourhood> samples;
  samples.reserve(rows.size());
  while (samples.size() < rows.size())
    samples.emplace_back(problem, problem.source.radial.value_or(Radial{}));
  run_on_thread_pool(std::ssize(rows), [&](Index i) { samples[i].measure(rows[i]); });

  // K is positive semidefinite, so this bounds ‖A⁻¹‖₂.
  const double bound = 1 / least->real();
  Conditioning found{};
  // The search for the closest points sees only three coordinates.
  if (problem.clouds.is_beyond_3d()) found.inverse.largest = bound;
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const Neighbourhood& sample = samples[i];
    found.row_sum = std::max(found.row_sum, sample.row_sum);
    found.row_norm = std::max(found.row_norm, std::sqrt(sample.row_squares));
    // An eigenvector that is spread over several points shows only in part in one column.
    constexpr double kSpread = 4;
    found.inverse.largest =
        std::max(found.inverse.largest, std::min(bound, kSpread * sample.inverse_norm));
    const double weight = std::sqrt(1 / static_cast<double>(i < spread ? spread : n));
    found.inverse.typical =
        std::hypot(found.inverse.typical, weight * std::min(bound, sample.inverse_norm));
  }
  found.inverse.typical = std::min(found.inverse.typical, found.inverse.largest);
  return found;
}

}  // namespace lapilli::hmatrix
