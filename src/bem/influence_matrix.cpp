#include "bem/influence_matrix.hpp"

#include "hmatrix/builders.hpp"
#include "runtime/progress_part.hpp"

namespace lapilli::bem {

hmatrix::Hierarchy compress(Context& context, Collective& ranks, const InfluenceMatrix& matrix) {
  const auto& [layers, targets, quantity, tolerance, diagonal, core_radii] = matrix;
  std::vector<Point> rows;
  for (const Vector target : targets)
    rows.insert(rows.end(), is_field(quantity) ? 3 : 1, mesh::point_of(target));
  std::vector<Point> cols(layers.size());
  std::ranges::transform(layers.centroids(), cols.begin(), mesh::point_of);
  const blocks::Outline outline{Dtype::float64, std::ssize(rows), layers.size()};
  const hmatrix::Clouds clouds({std::move(rows)}, hmatrix::Cloud{std::move(cols)}, layers.boxes());
  const hmatrix::Problem problem{outline, clouds,
                                 layers.source(targets, core_radii, quantity, tolerance), tolerance,
                                 diagonal};
  hmatrix::agree_on(ranks, problem);
  // An entry costs several times as much as a point kernel's, so a GPU pays off at a smaller size.
  const auto call =
      hmatrix::call_for(context, ranks, {Dtype::float64, 2 * outline.rows, 2 * outline.cols}, {});
  return hmatrix::assemble(context, *call, ranks, problem);
}

Table influence_of(Context& context, Collective& ranks, const InfluenceMatrix& matrix,
                   const Table& strengths) {
  const HMatrix<double> influence = compress(context, ranks, matrix).wrapped<double>();
  const ProgressPart done(ContextAccess::state(context), 1, 1);
  Table product(influence.rows(), strengths.cols);
  influence.matvec(strengths.view(), product.view());
  return product;
}

}  // namespace lapilli::bem
