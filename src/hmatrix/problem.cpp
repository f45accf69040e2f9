#include "hmatrix/problem.hpp"

#include <fmt/core.h>

#include "lapilli/error.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::hmatrix {

Clouds::Clouds(std::vector<Point> of_rows, std::optional<std::vector<Point>> of_cols,
               std::vector<Box> of_sources)
    : supports(std::move(of_sources)) {
  sides.push_back(std::move(of_rows));
  if (of_cols && *of_cols != sides.front()) sides.push_back(std::move(*of_cols));
  double largest = 0;
  for (const auto& side : sides) {
    for (const auto& [x, y, z] : side)
      largest = std::max({largest, std::abs(x), std::abs(y), std::abs(z)});
  }
  unit = std::ldexp(1.0, std::clamp(ops::exponent_of(largest), -1000, 1000));
  const auto shrink = [&](Point& point) {
    for (double& coordinate : point) coordinate /= unit;
  };
  for (auto& side : sides) std::ranges::for_each(side, shrink);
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
