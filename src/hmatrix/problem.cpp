#include "hmatrix/problem.hpp"

#include <fmt/core.h>

#include "lapilli/error.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::hmatrix {

double Cloud::squared_distance(Index i, const Cloud& other, Index j) const {
  const auto square = [](const Point& p, const Point& q) {
    return ops::square(p[0] - q[0]) + ops::square(p[1] - q[1]) + ops::square(p[2] - q[2]);
  };
  double sum = square(points[i], other.points[j]);
  const Index count = further.empty() ? 0 : groups();
  for (Index group = 0; group < count; ++group)
    sum += square(further[i * count + group], other.further[j * count + group]);
  return sum;
}

Clouds::Clouds(Cloud of_rows, std::optional<Cloud> of_cols, std::vector<Box> of_sources)
    : supports(std::move(of_sources)) {
  sides.push_back(std::move(of_rows));
  if (of_cols && *of_cols != sides.front()) sides.push_back(std::move(*of_cols));
  double largest = 0;
  const auto for_each_point = [&](const auto& visit) {
    for (Cloud& side : sides) {
      std::ranges::for_each(side.points, visit);
      std::ranges::for_each(side.further, visit);
    }
  };
  for_each_point([&](const Point& p) {
    largest = std::max({largest, std::abs(p[0]), std::abs(p[1]), std::abs(p[2])});
  });
  unit = std::ldexp(1.0, std::clamp(ops::exponent_of(largest), -1000, 1000));
  const auto shrink = [&](Point& point) {
    for (double& coordinate : point) coordinate /= unit;
  };
  for_each_point(shrink);
  for (auto& [low, high] : supports) {
    shrink(low);
    shrink(high);
  }
}

void start_filling(Device& worker, const Fill& fill, EntryRequests requests) {
  worker.run_now([&](Engine& engine) {
    if (!worker.place().on_host()) requests.cuda_stream = gpu::back_end().stream_of(engine);
    fill(requests);
  });
}

void refuse_non_finite(Index row, Index col, Dtype dtype) {
  throw NonFinite(
      fmt::format("the entry in row {}, column {} (counting from 1) is NaN or Inf in {}", row + 1,
                  col + 1, name_of(dtype)));
}

void refuse_asymmetric(Index row, Index col) {
  throw InvalidArgument(fmt::format(
      "the matrix is said to be symmetric, but the entry in row {}, column {} (counting from 1) "
      "differs from its mirror image",
      row + 1, col + 1));
}

}  // namespace lapilli::hmatrix
