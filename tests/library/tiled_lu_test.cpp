// What the Python tests of streamed LU and QR cannot reach: progress, and fast math off the GPU.

#include <lapilli/lapilli.hpp>

#include "support/reference.hpp"
#include "support/scenario.hpp"

namespace lapilli::testing {
namespace {

constexpr Index kUnknowns = 200;

using Streamed = OnPlatform;

TEST_P(Streamed, ProgressRisesToOneAndCanStopTheCall) {
  auto a = Reference<double>::random(600, 600);
  Machine machine(GetParam(), {.cap = 2 * kMiB});
  std::vector<double> shares;
  machine.context().set_progress([&](double share) { shares.push_back(share); });
  const Tensor<double> inverse = inv(machine.context(), tensor_view(a.view()));
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  ASSERT_GT(shares.size(), 20);
  EXPECT_EQ(shares.back(), 1);

  machine.context().set_progress([](double share) {
    if (share > 0.1) throw DeviceError("on purpose");
  });
  expect_error<DeviceError>([&] { inv(machine.context(), tensor_view(a.view())); }, "on purpose");
  machine.context().set_progress({});
  EXPECT_EQ(inv(machine.context(), tensor_view(a.view())).at({7, 9}), inverse.at({7, 9}));
}

TEST_P(Streamed, AnInverseOverwritesItsFactorsOverSeveralSlabs) {
  constexpr Index kOrder = 530;
  const auto a = Reference<double>::random(kOrder, kOrder);
  Matrix<double> identity(kOrder, kOrder);
  identity.for_each(Part::all, [&](Index i, Index j) { identity(i, j) = i == j ? 1 : 0; });
  for (const int devices : {1, 2}) {
    auto given = a.copy(Part::all, devices == 1 ? Layout::col_major : Layout::row_major);
    Machine machine(GetParam(), {devices, 1500 * kKiB, {.tile = 32}});
    const Tensor<double> inverse = inv(machine.context(), tensor_view(given.view()));
    given.for_each(Part::all, [&](Index i, Index j) { given(i, j) = inverse.at({i, j}); });
    EXPECT_LT(Reference<double>::solve_ratio(a, given, identity), 3);
  }
}

LAPILLI_ON_EVERY_PLATFORM(Streamed);

template <Scalar T>
Matrix<T> solve_with(MachineOptions options, Math math, Matrix<T> a, Matrix<T> b) {
  options.math = math;
  Machine machine(Platform::checked, options);
  const Tensor<T> x = solve(machine.context(), tensor_view(a.view()), tensor_view(b.view()));
  b.for_each(Part::all, [&](Index i, Index j) { b(i, j) = x.at({i, j}); });
  return b;
}

/// Fails if fast math fell back, or if its residual is not as small as that of standard math.
template <Scalar T>
void expect_fast_solution(const MachineOptions& options, const Matrix<T>& a, Layout layout) {
  const auto b = Reference<T>::random(kUnknowns, 2, 1);
  const auto found = solve_with(options, Math::fast, a.copy(Part::all, layout), b);
  const auto plain = solve_with(options, Math::standard, a.copy(Part::all, layout), b);
  EXPECT_FALSE(found.same_bits(plain));
  EXPECT_LE(Reference<T>::solve_ratio(a, found, b), 3 * Reference<T>::solve_ratio(a, plain, b));
}

TEST(FastLu, HasTheResidualOfStandardMath) {
  for_each_scalar([]<Scalar T>(T) {
    for (const Layout layout : {Layout::col_major, Layout::row_major}) {
      expect_fast_solution({}, Reference<T>::random(kUnknowns, kUnknowns), layout);
      if constexpr (std::is_same_v<Real<T>, float>) {
        expect_fast_solution({2, 100 * kKiB * size_of<T>, {.tile = 32}},
                             Reference<T>::random(kUnknowns, kUnknowns), layout);
      }
    }
  });
}

TEST(FastLu, RefinesAMatrixWithGradedRowsAndColumns) {
  const auto a = Reference<double>::random(kUnknowns, kUnknowns);
  const auto b = Reference<double>::random(kUnknowns, 1, 1);
  const auto of_row = [](Index i) { return std::ldexp(1.0, static_cast<int>(i * 37 % 61) - 30); };
  const auto of_col = [](Index j) { return std::ldexp(1.0, static_cast<int>(j * 23 % 41) - 300); };
  for (const Layout layout : {Layout::col_major, Layout::row_major}) {
    auto graded = a.copy(Part::all, layout);
    auto sides = b;
    graded.for_each(Part::all, [&](Index i, Index j) { graded(i, j) *= of_row(i) * of_col(j); });
    for (Index i = 0; i < kUnknowns; ++i) sides(i, 0) *= of_row(i);
    auto x = solve_with({}, Math::fast, graded, sides);
    EXPECT_FALSE(x.same_bits(solve_with({}, Math::standard, graded, sides)));
    for (Index j = 0; j < kUnknowns; ++j) x(j, 0) *= of_col(j);
    EXPECT_LT(Reference<double>::solve_ratio(a, x, b), 3);
  }
}

/// The last row is nearly a multiple of another, and the right-hand side is a column.
TEST(FastLu, FallsBackWhereSinglePrecisionIsNotEnough) {
  const auto with_gap = [](double gap) {
    auto a = Reference<double>::random(kUnknowns, kUnknowns);
    for (Index j = 0; j < kUnknowns; ++j)
      a(kUnknowns - 1, j) = gap * a(kUnknowns - 1, j) + 0.7 * a(5, j);
    Matrix<double> b(kUnknowns, 1);
    for (Index i = 0; i < kUnknowns; ++i) b(i, 0) = a(i, 50);
    return std::pair(a, b);
  };
  const auto [a, b] = with_gap(1e-9);
  EXPECT_TRUE(solve_with({}, Math::fast, a, b).same_bits(solve_with({}, Math::standard, a, b)));
  const auto [singular, in_range] = with_gap(0);
  EXPECT_THROW(solve_with({}, Math::fast, singular, in_range), Singular);
}

TEST(FastLu, RefusesASingularComplexMatrixInEitherLayout) {
  auto a = Reference<Complex128>::random(kUnknowns, kUnknowns);
  for (Index j = 0; j < kUnknowns; ++j) a(kUnknowns - 1, j) = 0.7 * a(5, j);
  const auto b = Reference<Complex128>::random(kUnknowns, 1, 1);
  for (const Layout layout : {Layout::col_major, Layout::row_major})
    EXPECT_THROW(solve_with({}, Math::fast, a.copy(Part::all, layout), b), Singular);
}

}  // namespace
}  // namespace lapilli::testing
