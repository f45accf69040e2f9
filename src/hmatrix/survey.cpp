#include "hmatrix/survey.hpp"

#include <fmt/core.h>

#include <numeric>

#include "lapilli/error.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr Index kColumns = 16;

double excess_error(Complex128 found, Complex128 exact, double roundoff) {
  return std::max(ops::magnitude(found - exact) - roundoff * ops::magnitude(exact), 0.0);
}

}  // namespace

Survey::Survey(const Problem& problem, Device& worker) : problem_(problem) {
  const auto [dtype, rows, cols, symmetric] = problem.outline;
  const Index count = rows == 0 ? 0 : std::min(cols, kColumns);
  for (Index i = 0; i < count; ++i) {
    const double place = static_cast<double>(i) + (RandomTable(0, 0)(i) + 1) / 2;
    columns_.push_back(
        static_cast<std::int32_t>(place / static_cast<double>(count) * static_cast<double>(cols)));
  }
  if (count > 0) entries_ = read(worker, Layout::col_major);
}

std::vector<double> Survey::read(Device& worker, Layout layout) const {
  const auto [dtype, rows, cols, symmetric] = problem_.outline;
  const Index count = std::ssize(columns_);
  const bool by_rows = layout == Layout::row_major;
  const Bytes column_bytes = rows * problem_.outline.element(blocks::Precision::float64);
  std::vector<double> lines(count * column_bytes / size_of<double>);
  std::vector<std::int32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  numbers.insert(numbers.end(), columns_.begin(), columns_.end());

  const Fill fill = problem_.source.on(worker);
  const Buffer lists = blocks::upload(worker, std::as_bytes(std::span(numbers)));
  const Buffer column = worker.allocate(column_bytes + size_of<EntryRequest>);
  const auto* const all_rows = reinterpret_cast<const std::int32_t*>(lists.get());
  blocks::Filler filler(worker, std::min(column_bytes, kMiB));
  for (Index i = 0; i < count; ++i) {
    EntryRequest request{all_rows, all_rows + rows + i, static_cast<std::int32_t>(rows),
                         1,        column.get(),        rows,
                         layout};
    if (by_rows) {
      std::swap(request.rows, request.cols);
      std::swap(request.row_count, request.col_count);
    }
    filler.copy(column.get() + column_bytes, std::as_bytes(std::span(&request, 1)));
    start_filling(
        worker, fill,
        {reinterpret_cast<const EntryRequest*>(column.get() + column_bytes), 1, rows, nullptr});
    filler.fetch(std::as_writable_bytes(std::span(lines)).subspan(i * column_bytes, column_bytes),
                 column.get());
    for (Index row = 0; row < rows; ++row) {
      if (is_finite(entry(lines, row, i))) continue;
      refuse_non_finite(by_rows ? columns_[i] : row, by_rows ? row : columns_[i], dtype);
    }
  }
  return lines;
}

Complex128 Survey::entry(const std::vector<double>& lines, Index row, Index number) const {
  const Index at = number * problem_.outline.rows + row;
  return problem_.is_complex() ? Complex128(lines[2 * at], lines[2 * at + 1]) : lines[at];
}

std::optional<SupportRadius> Survey::reach() const {
  if (problem_.clouds.is_beyond_3d()) return {};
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
  SupportRadius reach{0, std::numeric_limits<double>::infinity(), false};
  double largest = 0;
  each_entry([&](double distance, double size) {
    if (size > 0) reach.least = std::max(reach.least, distance);
    if (size == 0) reach.most = std::min(reach.most, distance);
    largest = std::max(largest, size);
  });
  // On a lattice, rounding puts some equal distances inside the support and others outside.
  if (largest == 0 || std::isinf(reach.most) || reach.least > 1.001 * reach.most) return {};
  bool is_abrupt = false;
  each_entry([&](double distance, double size) {
    is_abrupt = is_abrupt || (distance > 0.8 * reach.least && size > 1e-20 * largest);
  });
  const auto [least, most] = std::minmax(reach.least, reach.most);
  return SupportRadius{least * 0.999, most * 1.001, is_abrupt};
}

double Survey::error_of(blocks::BlockOperator& matrix, const Call& call, Collective& ranks,
                        double roundoff) const {
  const auto [dtype, rows, cols, symmetric] = problem_.outline;
  // In a block that is stored in single precision, entries far below the others underflow.
  const double largest =
      entries_.empty()
          ? 0
          : std::abs(std::ranges::max(entries_, {}, [](double x) { return std::abs(x); }));
  const double underflow = std::min<double>(std::numeric_limits<float>::min(), 1e-10 * largest);
  double error = 0;
  with_scalar(dtype, [&]<Scalar T>(T) {
    std::vector<T> unit(cols);
    std::vector<T> stored(rows);
    const auto vector_of = [](std::vector<T>& x) {
      return Strided{reinterpret_cast<std::byte*>(x.data()), std::ssize(x), 1, 1, std::ssize(x)};
    };
    for (Index number = 0; number < std::ssize(columns_); ++number) {
      const Index col = columns_[number];
      unit[col] = 1;
      matrix.multiply(call, ranks,
                      {.x = vector_of(unit), .y = vector_of(stored), .reports = false});
      unit[col] = 0;
      // Entries with an added term are skipped, as it may be far larger and hide them in rounding.
      std::vector<bool> has_term(stored.size());
      if (col < std::ssize(problem_.diagonal)) has_term[col] = true;
      for (const SparseEntry& term : problem_.plus) {
        if (term.col == col) has_term[term.row] = true;
      }
      for (Index row = 0; row < problem_.outline.rows; ++row) {
        const double excess = excess_error(stored[row], entry(row, number), roundoff);
        if (!has_term[row] && !(excess <= underflow)) error = ops::length(error, excess);
      }
    }
  });
  return error;
}

void Survey::require_symmetry(Device& worker, double allowed, double roundoff) const {
  const std::vector<double> mirrored = read(worker, Layout::row_major);
  double norm = 0;
  double largest = 0;
  std::array<Index, 2> worst{};
  for (Index number = 0; number < std::ssize(columns_); ++number) {
    for (Index row = 0; row < problem_.outline.rows; ++row) {
      const double skew = excess_error(entry(mirrored, row, number), entry(row, number), roundoff);
      norm = ops::length(norm, skew);
      if (skew > largest) worst = {row, columns_[number]};
      largest = std::max(largest, skew);
    }
  }
  if (norm > allowed) refuse_asymmetric(worst[0], worst[1]);
}

}  // namespace lapilli::hmatrix
