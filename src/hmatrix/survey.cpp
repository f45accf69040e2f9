#include "hmatrix/survey.hpp"

#include <fmt/core.h>

#include <numeric>

#include "lapilli/error.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr Index kColumns = 16;

}  // namespace

Survey::Survey(const Problem& problem, Device& worker) : problem_(problem) {
  const auto [dtype, rows, cols, symmetric] = problem.outline;
  const Index count = rows == 0 ? 0 : std::min(cols, kColumns);
  for (Index i = 0; i < count; ++i) {
    const double place = static_cast<double>(i) + (RandomTable(0, 0)(i) + 1) / 2;
    columns_.push_back(
        static_cast<std::int32_t>(place / static_cast<double>(count) * static_cast<double>(cols)));
  }
  if (count == 0) return;
  const Bytes column_bytes = rows * problem.outline.element(blocks::Precision::float64);
  entries_.resize(count * column_bytes / size_of<double>);
  std::vector<std::int32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  numbers.insert(numbers.end(), columns_.begin(), columns_.end());

  const Fill fill = problem.source.on(worker);
  const Buffer lists = blocks::upload(worker, std::as_bytes(std::span(numbers)));
  const Buffer column = worker.allocate(column_bytes + size_of<EntryRequest>);
  const auto* const all_rows = reinterpret_cast<const std::int32_t*>(lists.get());
  blocks::Filler filler(worker, std::min(column_bytes, kMiB));
  for (Index i = 0; i < count; ++i) {
    const EntryRequest request{
        all_rows, all_rows + rows + i, static_cast<std::int32_t>(rows), 1, column.get(),
        rows,     Layout::col_major};
    filler.copy(column.get() + column_bytes, std::as_bytes(std::span(&request, 1)));
    start_filling(
        worker, fill,
        {reinterpret_cast<const EntryRequest*>(column.get() + column_bytes), 1, rows, nullptr});
    filler.fetch(
        std::as_writable_bytes(std::span(entries_)).subspan(i * column_bytes, column_bytes),
        column.get());
    for (Index row = 0; row < rows; ++row) {
      if (!is_finite(entry(row, i))) refuse_non_finite(row, columns_[i], dtype);
    }
  }
}

Complex128 Survey::entry(Index row, Index number) const {
  const Index at = number * problem_.outline.rows + row;
  return problem_.is_complex() ? Complex128(entries_[2 * at], entries_[2 * at + 1]) : entries_[at];
}

std::optional<Reach> Survey::reach() const {
  const auto each_entry = [&](const auto& visit) {
    for (Index number = 0; number < std::ssize(columns_); ++number) {
      const auto [x, y, z] = problem_.clouds.cols()[columns_[number]];
      Index row = 0;
      for (const Point& p : problem_.clouds.rows()) {
        const double distance =
            std::sqrt(ops::square(p[0] - x) + ops::square(p[1] - y) + ops::square(p[2] - z));
        const double size = ops::magnitude(entry(row++, number));
        if (distance > 0) visit(distance, size);
      }
    }
  };
  Reach reach{0, std::numeric_limits<double>::infinity(), false};
  double largest = 0;
  each_entry([&](double distance, double size) {
    if (size > 0) reach.least = std::max(reach.least, distance);
    if (size == 0) reach.most = std::min(reach.most, distance);
    largest = std::max(largest, size);
  });
  // On a lattice, rounding decides on which side of the reach some distances fall.
  if (largest == 0 || std::isinf(reach.most) || reach.least > 1.001 * reach.most) return {};
  bool is_abrupt = false;
  each_entry([&](double distance, double size) {
    is_abrupt = is_abrupt || (distance > 0.8 * reach.least && size > 1e-20 * largest);
  });
  const auto [least, most] = std::minmax(reach.least, reach.most);
  return Reach{least * 0.999, most * 1.001, is_abrupt};
}

void Survey::audit(blocks::BlockOperator& matrix, const Call& call, Collective& ranks,
                   double allowed, double roundoff) const {
  const auto [dtype, rows, cols, symmetric] = problem_.outline;
  double error = 0;
  with_scalar(dtype, [&]<Scalar T>(T) {
    std::vector<T> unit(cols);
    std::vector<T> stored(rows);
    const auto vector_of = [](std::vector<T>& x) {
      return blocks::Strided{reinterpret_cast<std::byte*>(x.data()), std::ssize(x), 1, 1,
                             std::ssize(x)};
    };
    for (Index number = 0; number < std::ssize(columns_); ++number) {
      const Index col = columns_[number];
      unit[col] = 1;
      matrix.multiply(call, ranks,
                      {.x = vector_of(unit), .y = vector_of(stored), .reports = false});
      unit[col] = 0;
      for (Index row = 0; row < problem_.outline.rows; ++row) {
        const Complex128 exact = entry(row, number);
        const double excess =
            ops::magnitude(Complex128(stored[row]) - exact) - roundoff * ops::magnitude(exact);
        if (excess > 0 && (row != col || problem_.diagonal.empty()))
          error = ops::length(error, excess);
      }
    }
  });
  if (error <= allowed) return;
  throw NoConvergence(fmt::format(
      "the H-matrix misses its tol: {} columns alone are off by {:.1e}, where all may be by "
      "{:.1e}. Far blocks "
      "are sampled, so the entries must vary smoothly with the points{}. If they have rounding "
      "errors above tol, "
      "as in float32, raise tol or form them in float64",
      columns_.size(), error, allowed, symmetric ? ", and symmetric as they are said to be" : ""));
}

}  // namespace lapilli::hmatrix
