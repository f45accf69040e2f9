#include "tensor/influence.hpp"

#include <fmt/core.h>

#include "tensor/collectively.hpp"
#include "tensor/hmatrix_builders.hpp"
#include "tensor/progress_part.hpp"
#include "tensor/vectors.hpp"

namespace lapilli {
namespace tensor {

hmatrix::Hierarchy influence_at(bem::Solution& solution, Collective& ranks,
                                std::span<const bem::Vector> targets, bool of_field) {
  std::vector<hmatrix::Point> rows;
  for (const bem::Vector target : targets)
    rows.insert(rows.end(), of_field ? 3 : 1, bem::point_of(target));
  const std::vector<bem::Panel>& panels = solution.panels.all();
  const blocks::Outline outline{Dtype::float64, std::ssize(rows), std::ssize(panels)};
  const hmatrix::Clouds clouds(std::move(rows), bem::centroids_of(panels), bem::boxes_of(panels));
  const hmatrix::Problem problem{outline,
                                 clouds,
                                 solution.panels.source(targets, of_field, solution.tolerance),
                                 solution.tolerance,
                                 {}};
  agree_on(ranks, problem);
  // An entry takes several times as long as a point kernel's, so a card pays from fewer of them.
  const auto call = hmatrix::call_for(solution.context, ranks,
                                      {Dtype::float64, 2 * outline.rows, 2 * outline.cols}, {});
  return hmatrix::assemble(solution.context, *call, ranks, problem);
}

namespace {

std::vector<double> evaluate(const std::shared_ptr<bem::Solution>& solution, const Points& points,
                             bool of_field) {
  if (!solution) throw InvalidArgument("nothing has been solved");
  std::vector<double> values;
  collectively(solution->context, "evaluating a potential or a field", [&](Collective& ranks) {
    if (points.shape.size() != 2 || points.shape[1] != 3)
      throw InvalidArgument(
          fmt::format("the points must have the shape (m, 3), not {}", text_of(points.shape)));
    std::vector<bem::Vector> targets;
    std::vector<Index> numbers;
    Index number = 0;
    for (const auto& point :
         fetch_points(ContextAccess::state(solution->context), vectors_of(points, "the points"))) {
      const bem::Vector place = solution->panels.place_of(point);
      // So far away that its square would overflow, the potential is nothing.
      if (!solution->panels.is_shielded(place) && place.length() < 1e100) {
        targets.push_back(place);
        numbers.push_back(number);
      }
      ++number;
    }
    const HMatrix<double> influence =
        influence_at(*solution, ranks, targets, of_field).wrapped<double>();
    const ProgressPart done(ContextAccess::state(solution->context), 1, 1);
    const Index each = (of_field ? 3 : 1) * solution->cases;
    std::vector<double> seen(targets.size() * each);
    influence.matvec(row_major(solution->charges.data(), influence.cols(), solution->cases),
                     row_major(seen.data(), influence.rows(), solution->cases));
    values.resize(number * each);
    for (Index i = 0; i < std::ssize(seen); ++i)
      values[numbers[i / each] * each + i % each] =
          seen[i] / (of_field ? solution->panels.unit() : 1);
  });
  return values;
}

}  // namespace
}  // namespace tensor

std::vector<double> Electrostatics::potential(const Points& points) const {
  return tensor::evaluate(solution, points, false);
}

std::vector<double> Electrostatics::field(const Points& points) const {
  return tensor::evaluate(solution, points, true);
}

}  // namespace lapilli
