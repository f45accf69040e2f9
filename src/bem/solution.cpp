#include "bem/solution.hpp"

#include <fmt/core.h>

#include "bem/interface_field.hpp"
#include "core/thread_pool.hpp"
#include "hmatrix/builders.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/collectively.hpp"
#include "tensor/vectors.hpp"

namespace lapilli {
namespace bem {
namespace {

/// Evaluates fields by Solution::Direct where that is the more accurate, and by the total charges
/// elsewhere.
class DirectField {
 public:
  DirectField(Solution& solution, const Solution::Direct& direct, Collective& ranks)
      : solution_(solution),
        direct_(direct),
        ranks_(ranks),
        potentials_(interface_potentials()),
        interfaces_(solution.layers, potentials_, direct.unit_moments) {}

  [[nodiscard]] Table at(std::span<const Vector> targets) const {
    Samples high;
    Samples low;
    const Samples all = samples_of(targets);
    const Table excess = sum(all, Quantity::mixed_potential, direct_.unit_moments, {0, 0.2});
    for (Index i = 0; i < std::ssize(all); ++i) {
      const double permittivity = 1 + excess(i, 0);
      if (permittivity < direct_.threshold) {
        low.push_back(all[i]);
      } else {
        high.push_back(all[i]);
        high.back().weight /= permittivity;
      }
    }
    Table fields(3 * std::ssize(targets), potentials_.cols);
    if (!high.empty()) add(high, fluxes_at(high), fields);
    if (!low.empty()) add(low, sum(low, Quantity::field, solution_.charges, {0.6, 1}), fields);
    if (const auto& progress = ContextAccess::state(solution_.context).progress) progress(1);
    return fields;
  }

 private:
  /// A point clear of the interfaces, whose field times `weight` is a term of a target's field.
  struct Sample {
    Index target;
    Vector place;
    double weight;
    std::optional<InterfaceField::Nearest> nearest;
  };
  using Samples = std::vector<Sample>;

  [[nodiscard]] Table interface_potentials() const {
    Table potentials(direct_.unknowns.rows, direct_.unknowns.cols);
    for (Index i = 0; i < potentials.rows; ++i) {
      for (Index j = 0; solution_.layers.is_interface(i) && j < potentials.cols; ++j)
        potentials(i, j) = direct_.unknowns(i, j) / direct_.unit_moments(i, 0);
    }
    return potentials;
  }

  /// A target on an interface gets a sample on each side. One that is too close to an interface for
  /// mixed_potential to tell its side is moved off it.
  [[nodiscard]] Samples samples_of(std::span<const Vector> targets) const {
    const Frame& frame = solution_.layers.frame();
    const double clearance = 2 * frame.coplanar_tolerance(Quantity::mixed_potential);
    std::vector<std::optional<InterfaceField::Nearest>> found(targets.size());
    run_on_thread_pool(std::ssize(targets),
                       [&](Index i) { found[i] = interfaces_.nearest_to(targets[i]); });
    Samples samples;
    for (Index i = 0; i < std::ssize(targets); ++i) {
      const auto& nearest = found[i];
      if (!nearest || nearest->distance >= clearance) {
        samples.push_back({i, targets[i], 1, nearest});
        continue;
      }
      const bool is_on = std::abs(nearest->height) <= frame.coplanar_tolerance(Quantity::field);
      for (const double height : {-clearance, clearance}) {
        if (!is_on && height * nearest->height < 0) continue;
        samples.push_back({i, targets[i] + nearest->normal * (height - nearest->height),
                           is_on ? 0.5 : 1, nearest});
      }
    }
    return samples;
  }

  /// `share` is the part of the call's progress that this sum makes.
  [[nodiscard]] Table sum(const Samples& samples, Quantity quantity, const Table& table,
                          std::pair<double, double> share) const {
    const ProgressPart part(ContextAccess::state(solution_.context), share.first, share.second);
    std::vector<Vector> places;
    std::vector<double> core_radii;
    for (const Sample& sample : samples) {
      places.push_back(sample.place);
      core_radii.push_back(sample.nearest ? sample.nearest->core_radius : 0);
    }
    return influence_of(solution_.context, ranks_,
                        {solution_.layers, places, quantity, solution_.tolerance, {}, core_radii},
                        table);
  }

  /// ε E at each sample, in three rows.
  [[nodiscard]] Table fluxes_at(const Samples& samples) const {
    // A constant potential has no field. Subtracting its computed one, from the last column,
    // cancels the compression error of the potential's large constant part.
    const Index cases = potentials_.cols;
    Table strengths(potentials_.rows, cases + 1);
    for (Index i = 0; i < strengths.rows; ++i) {
      for (Index j = 0; j < cases; ++j) strengths(i, j) = direct_.unknowns(i, j);
      strengths(i, cases) = direct_.unit_moments(i, 0);
    }
    Table fluxes = sum(samples, Quantity::mixed_field, strengths, {0.2, 0.6});
    run_on_thread_pool(std::ssize(samples), [&](Index i) {
      const auto& nearest = samples[i].nearest;
      if (!nearest) return;
      const std::vector<Vector> corrections =
          interfaces_.correction_at(samples[i].place, nearest->core_radius);
      for (Index row = 3 * i; row < 3 * i + 3; ++row) {
        for (Index j = 0; j < cases; ++j) {
          fluxes(row, j) += mesh::point_of(corrections[j]).at(row % 3) -
                            potentials_(nearest->cell, j) * fluxes(row, cases);
        }
      }
    });
    return fluxes;
  }

  static void add(const Samples& samples, const Table& terms, Table& fields) {
    for (Index row = 0; row < terms.rows; ++row) {
      const Sample& sample = samples[row / 3];
      for (Index j = 0; j < fields.cols; ++j)
        fields(3 * sample.target + row % 3, j) += sample.weight * terms(row, j);
    }
  }

  Solution& solution_;
  const Solution::Direct& direct_;
  Collective& ranks_;
  Table potentials_;
  InterfaceField interfaces_;
};

std::vector<double> evaluate(const std::shared_ptr<Solution>& solution, const Points& points,
                             bool of_field) {
  if (!solution) throw InvalidArgument("nothing has been solved");
  std::vector<double> values;
  tensor::collectively(
      solution->context, "evaluating a potential or a field", [&](Collective& ranks) {
        if (points.shape.size() != 2 || points.shape[1] != 3)
          throw InvalidArgument(fmt::format("the points must have the shape (m, 3), not {}",
                                            tensor::text_of(points.shape)));
        const Frame& frame = solution->layers.frame();
        std::vector<Vector> targets;
        std::vector<Index> numbers;
        Index number = 0;
        for (const auto& point : hmatrix::fetch_points(ContextAccess::state(solution->context),
                                                       tensor::vectors_of(points, "the points"))
                                     .points) {
          const Vector place = frame.to_frame(mesh::vector_of(point));
          // Beyond 1e100 the squared distance could overflow, and the potential is taken as zero.
          if (!frame.is_shielded(place) && place.length() < 1e100) {
            targets.push_back(place);
            numbers.push_back(number);
          }
          ++number;
        }
        const Quantity quantity = of_field ? Quantity::field : Quantity::potential;
        const Table seen =
            of_field && solution->direct && !targets.empty()
                ? DirectField(*solution, *solution->direct, ranks).at(targets)
                : influence_of(solution->context, ranks,
                               {solution->layers, targets, quantity, solution->tolerance},
                               solution->charges);
        const Index each = (of_field ? 3 : 1) * solution->charges.cols;
        values.resize(number * each);
        for (Index i = 0; i < std::ssize(seen.values); ++i)
          values[numbers[i / each] * each + i % each] =
              seen.values[i] / (of_field ? frame.unit() : 1);
      });
  return values;
}

}  // namespace
}  // namespace bem

std::vector<double> Electrostatics::potential(const Points& points) const {
  return bem::evaluate(solution, points, false);
}

std::vector<double> Electrostatics::field(const Points& points) const {
  return bem::evaluate(solution, points, true);
}

}  // namespace lapilli
