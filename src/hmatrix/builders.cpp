#include "hmatrix/builders.hpp"

#include <fmt/core.h>

#include <bit>

#include "hmatrix/assembly.hpp"
#include "hmatrix/covariance.hpp"
#include "hmatrix/sources.hpp"
#include "hmatrix/sparse_terms.hpp"
#include "tensor/collectively.hpp"
#include "tensor/vectors.hpp"

namespace lapilli::hmatrix {
namespace {

constexpr double kDefaultTolerance = 1e-6;

template <Scalar T>
constexpr bool kIsSingle = sizeof(Real<T>) == sizeof(float);
template <Scalar T>
constexpr double kMinTolerance = kIsSingle<T> ? 1e-6 : 1e-13;

template <Scalar T>
void check_options(const HMatrixOptions<T>& options, Index rows, Index cols) {
  const double tol = options.tol.value_or(kDefaultTolerance);
  if (tol <= 0 || tol >= 1 || std::isnan(tol))
    throw InvalidArgument(fmt::format("tol must be between 0 and 1, not {}", tol));
  if (tol < kMinTolerance<T>) {
    throw InvalidArgument(fmt::format("{} cannot reach a tol of {}: the least is {}{}",
                                      name_of(dtype_of<T>), tol, kMinTolerance<T>,
                                      kIsSingle<T> ? ", or use double precision" : ""));
  }
  const Index length = std::min(rows, cols);
  if (options.diagonal.size() > 1 && std::ssize(options.diagonal) != length) {
    throw InvalidArgument(
        fmt::format("the diagonal has {} entries, but that of the {} x {} matrix has {}",
                    options.diagonal.size(), rows, cols, length));
  }
  const auto bad = std::ranges::find_if_not(options.diagonal, is_finite<T>);
  if (bad != options.diagonal.end()) {
    throw NonFinite(fmt::format("the diagonal has a NaN or Inf in entry {} (counting from 1)",
                                bad - options.diagonal.begin() + 1));
  }
}

template <Scalar T>
std::vector<SparseEntry> checked_entries(const SparseEntries<T>& plus, Index rows, Index cols) {
  if (plus.rows.size() != plus.values.size() || plus.cols.size() != plus.values.size()) {
    throw InvalidArgument(
        fmt::format("plus has {} rows, {} columns and {} values, but needs as many of each",
                    plus.rows.size(), plus.cols.size(), plus.values.size()));
  }
  std::vector<SparseEntry> entries;
  entries.reserve(plus.values.size());
  for (std::size_t k = 0; k < plus.values.size(); ++k) {
    const Index row = plus.rows[k];
    const Index col = plus.cols[k];
    if (row < 0 || row >= rows || col < 0 || col >= cols) {
      throw InvalidArgument(
          fmt::format("entry {} of plus lies outside the {} x {} matrix, in row {}, column {} (all "
                      "counting from 0)",
                      k, rows, cols, row, col));
    }
    entries.push_back({row, col, plus.values[k]});
  }
  return entries;
}

/// Rounds down to 1, 2 or 5 times a power of ten.
double round_tolerance(double tolerance) {
  double power = 1;
  while (power * tolerance < 1) power *= 10;
  const double digits = power * tolerance;
  return (digits >= 5 ? 5 : digits >= 2 ? 2 : 1) / power;
}

/// Tightens the default tolerance of a covariance matrix as far as its solutions need. Returns the
/// norm of its inverse, unless the caller's own tolerance is too coarse for accurate solutions.
template <Scalar T>
std::optional<InverseNorm> prepare_covariance(Collective& ranks, Problem& problem,
                                              bool is_default) {
  constexpr double kSolutionError = 1e-3;
  // A built-in kernel is evaluated in double precision, so it can be compressed to nearly the
  // rounding error of float32, although that cannot be promised as a tol.
  constexpr double kFinest = kIsSingle<T> ? 2e-7 : kMinTolerance<T>;
  ranks.agree({{"whether tol is given", is_default ? 1 : 0, true}});
  // Ranks on unlike hosts may round differently.
  const Conditioning conditioning = ranks.of_first_rank(estimate_conditioning(problem));
  const double safe = conditioning.safe_tolerance();
  if (is_default) problem.tolerance = round_tolerance(std::clamp(safe, kFinest, kDefaultTolerance));
  const double error = conditioning.expected_error(problem.tolerance);
  if (problem.tolerance <= safe || error <= kSolutionError) return conditioning.inverse;
  if (!is_default) return {};
  throw InvalidArgument(fmt::format(
      "{} cannot hold this covariance matrix precisely enough for solve to give x to 1e-3: its "
      "diagonal is so small that the error could reach {:.1e}. Use {}a larger diagonal, or give a "
      "tol if only products are needed",
      name_of(dtype_of<T>), error,
      !kIsSingle<T>   ? ""
      : is_complex<T> ? "complex128 or "
                      : "float64 or "));
}

class Hash {
 public:
  void add(double x) { value_ = RandomTable::mix(value_ + std::bit_cast<std::uint64_t>(x)) + 1; }
  void add(std::initializer_list<double> all) {
    for (const double x : all) add(x);
  }
  [[nodiscard]] Index value() const { return static_cast<Index>(value_); }

 private:
  std::uint64_t value_ = 0;
};

}  // namespace

Cloud fetch_points(ContextState& state, const tensor::Argument& given,
                   std::span<const double> units) {
  if (given.cols < 1) {
    throw InvalidArgument(
        fmt::format("{} must have at least one coordinate each, but their shape is ({}, {})",
                    given.name, given.rows, given.cols));
  }
  const Index groups = ceil_div(given.cols, 3);
  std::vector<Point> all(given.rows * groups);
  const Strided coordinates{reinterpret_cast<std::byte*>(all.data()), given.rows, given.cols,
                            3 * groups, 1};
  Call::wait_for_stream(state, std::array{given.place});
  tensor::copy_vectors<double>(state, coordinates, tensor::strided(given));
  for (Index i = 0; i < given.rows; ++i) {
    for (Index axis = 0; axis < given.cols; ++axis) {
      auto& x = coordinates.at<double>(i, axis);
      if (!units.empty()) x /= units[axis];
      if (is_finite(x)) continue;
      throw NonFinite(fmt::format("{}{} have a NaN or Inf in point {} (counting from 1)",
                                  given.name, units.empty() ? "" : ", divided by the lengths,",
                                  i + 1));
    }
  }
  if (groups == 1) return {std::move(all)};
  Cloud cloud;
  for (Index i = 0; i < std::ssize(all); ++i)
    (i % groups == 0 ? cloud.points : cloud.further).push_back(all[i]);
  return cloud;
}

void agree_on(Collective& ranks, const Problem& problem) {
  if (ranks.ranks() == 1) return;
  const auto [dtype, rows, cols, symmetric] = problem.outline;
  ranks.agree({{"the number of rows", rows},
               {"the number of columns", cols},
               {"the scalar type", static_cast<Index>(dtype), true},
               {"tol", std::bit_cast<Index>(problem.tolerance), true}});
  Hash points;
  points.add(problem.clouds.unit);
  for (const Cloud& side : problem.clouds.sides) {
    for (const auto& [x, y, z] : side.points) points.add({x, y, z});
    for (const auto& [x, y, z] : side.further) points.add({x, y, z});
  }
  Hash kernel;
  kernel.add(symmetric ? 1 : 0);
  if (const auto& radial = problem.source.radial)
    kernel.add({static_cast<double>(radial->kind), radial->decay, radial->frequency, radial->linear,
                radial->quadratic});
  Hash diagonal;
  for (const Complex128 term : problem.diagonal) diagonal.add({term.real(), term.imag()});
  Hash plus;
  for (const auto& [row, col, value] : problem.plus)
    plus.add({static_cast<double>(row), static_cast<double>(col), value.real(), value.imag()});
  ranks.agree({{"the points, which must be whole and the same on every rank", points.value(), true},
               {"the kernel", kernel.value(), true},
               {"the diagonal", diagonal.value(), true},
               {"plus", plus.value(), true}});
}

template <Scalar T, class Entries>
Hierarchy build_hmatrix(Context& context, const Entries& entries, const Points& row_points,
                        const Points* col_points, const HMatrixOptions<T>& options) {
  constexpr bool kBuiltIn = std::is_same_v<Entries, Kernel>;
  Hierarchy result{};
  tensor::collectively(context, "building an H-matrix", [&](Collective& ranks) {
    const tensor::Argument rows = tensor::vectors_of(row_points, !col_points ? "the points"
                                                                 : kBuiltIn  ? "the targets"
                                                                             : "the row points");
    const tensor::Argument cols =
        col_points ? tensor::vectors_of(*col_points, kBuiltIn ? "the sources" : "the column points")
                   : rows;
    check_options(options, rows.rows, cols.rows);
    if (rows.cols != cols.cols) {
      throw InvalidArgument(fmt::format("{} have {} coordinates each, but {} have {}", rows.name,
                                        rows.cols, cols.name, cols.cols));
    }
    ContextState& state = ContextAccess::state(context);
    std::vector<double> units;
    if constexpr (kBuiltIn) units = units_of(entries, rows.cols);
    const Clouds clouds{
        fetch_points(state, rows, units),
        col_points ? std::optional(fetch_points(state, cols, units)) : std::nullopt};
    if (options.symmetric && !clouds.same_points())
      throw InvalidArgument(
          "a symmetric matrix must have the same points for its rows and its columns");
    const blocks::Outline outline{dtype_of<T>, rows.rows, cols.rows,
                                  clouds.same_points() && (kBuiltIn || options.symmetric)};

    std::unique_ptr<Call> call;
    Source source{};
    if constexpr (kBuiltIn) {
      if (!options.plus.values.empty()) throw InvalidArgument("plus is only for from_entries");
      source = built_in_source(entries, clouds, is_complex<T>);
    } else if constexpr (std::is_same_v<Entries, DeviceEntries<T>>) {
      if (!entries.fill) throw InvalidArgument("the entries have no function");
      source = functor_source(entries);
    } else {
      if (!entries) throw InvalidArgument("the entries have no function");
      source = callback_source<T>([&](auto of_rows, auto of_cols, MatrixView<T> block) {
        const Call::Pause pause(*call);
        const Collective::Alone alone;
        entries(of_rows, of_cols, block);
      });
    }
    Problem problem{outline,
                    clouds,
                    source,
                    options.tol.value_or(kDefaultTolerance),
                    {options.diagonal.begin(), options.diagonal.end()}};
    if (options.diagonal.size() == 1)
      problem.diagonal.assign(std::min(rows.rows, cols.rows), options.diagonal.front());
    add_sparse_terms(problem, checked_entries(options.plus, rows.rows, cols.rows));
    agree_on(ranks, problem);
    std::optional<InverseNorm> inverse_norm;
    if (is_covariance(problem)) inverse_norm = prepare_covariance<T>(ranks, problem, !options.tol);
    const std::array places{rows.place, cols.place};
    call = source.runs == Source::Runs::on_gpu ? call_for_functor(context, dtype_of<T>, places)
                                               : call_for(context, ranks, outline, places);
    result = assemble(context, *call, ranks, problem);
    result.tolerance = std::max(result.tolerance, kMinTolerance<T>);
    if (inverse_norm) result.blocks->set_inverse_norm(*inverse_norm);
  });
  return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_BUILDER(T, Entries)                                                        \
  template Hierarchy build_hmatrix(Context&, const Entries&, const Points&, const Points*, \
                                   const HMatrixOptions<T>&);
#define LAPILLI_BUILDERS(T) \
  LAPILLI_BUILDER(T, Kernel) LAPILLI_BUILDER(T, HostEntries<T>) LAPILLI_BUILDER(T, DeviceEntries<T>)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_BUILDERS)

}  // namespace lapilli::hmatrix
