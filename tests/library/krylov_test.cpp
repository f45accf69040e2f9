#include <lapilli/lapilli.hpp>

#include "support/block_set.hpp"
#include "support/machine.hpp"

namespace lapilli::testing {
namespace {

constexpr std::array kMethods{KrylovMethod::gmres, KrylovMethod::bicgstab, KrylovMethod::cg};

template <Scalar T>
BlockMatrix<T> whole(Context& context, const Dense& a) {
  Matrix<T> entries = matrix_of<T>(a);
  return {context, a.rows, a.cols, {{0, 0, entries.view()}}};
}

/// Positive definite, with a condition number of about 20.
Dense well_posed(Index n, bool complex, bool hermitian) {
  const Dense g = (1 / std::sqrt(n)) * Dense::random(n, n, complex, 1);
  return g * g.adjoint() + 0.1 * Dense::identity(n) + (hermitian ? 0 : 0.1) * (g - g.adjoint());
}

/// The largest of any column that is not zero.
double relative_residual(const Dense& a, const Dense& x, const Dense& b) {
  const Dense r = b - a * x;
  const Dense squares = r.adjoint() * r;
  const Dense sizes = b.adjoint() * b;
  double largest = 0;
  for (Index j = 0; j < b.cols; ++j) {
    if (squares(j, j) != 0.0)
      largest = std::max(largest, std::sqrt(squares(j, j).real() / sizes(j, j).real()));
  }
  return largest;
}

class Krylov : public OnPlatform {};
LAPILLI_ON_EVERY_PLATFORM(Krylov);

TEST_P(Krylov, SolveForColumnsOfUnlikeSizes) {
  Machine machine(GetParam(), {.devices = 2});
  for_each_scalar([&]<Scalar T>(T) {
    for (const KrylovMethod method : kMethods) {
      SCOPED_TRACE(::testing::Message()
                   << name_of(dtype_of<T>) << ", method " << static_cast<int>(method));
      const Dense a = well_posed(70, is_complex<T>, method == KrylovMethod::cg);
      Dense b = Dense::random(70, 3, is_complex<T>, 2);
      for (Index i = 0; i < 70; ++i) {
        b(i, 0) *= 1e20;
        b(i, 1) = 0;
      }
      Matrix<T> rhs = matrix_of<T>(b, Layout::row_major, 1);
      std::vector<double> heard{1};
      const auto hear = [&](Index iteration, double residual) {
        EXPECT_EQ(iteration, std::ssize(heard));
        heard.push_back(residual);
      };
      const KrylovResult<T> result =
          whole<T>(machine.context(), a)
              .solve(tensor_view(rhs.view()), {.method = method, .restart = 9, .callback = hear});
      const double tol = sizeof(Real<T>) == 4 ? 1e-5 : 1e-8;
      const double residual = relative_residual(a, Dense::of(result.x, 0), b);
      EXPECT_LT(residual, 1.1 * tol);
      EXPECT_NEAR(result.residuals.back(), residual, 0.1 * tol);
      EXPECT_EQ(result.residuals.front(), 1);
      EXPECT_EQ(result.residuals.size(), heard.size());
      EXPECT_EQ(result.iterations + 1, std::ssize(heard));
      EXPECT_EQ(result.residuals.at(2), heard.at(2));
      EXPECT_LT(result.iterations, 60);
    }
  });
}

TEST_P(Krylov, TakeAnyOperatorPreconditionerAndGuess) {
  Machine machine(GetParam());
  constexpr Index kOrder = 5000;
  const auto diagonal = [](double power) -> LinearOperator<double> {
    return {[=](MatrixView<const double> x, MatrixView<double> y) {
      for (Index i = 0; i < kOrder; ++i) y(i, 0) = x(i, 0) * std::pow(i + 1, power);
    }};
  };
  const std::vector<double> b(kOrder, 1);
  for (const KrylovMethod method : kMethods) {
    KrylovOptions<double> options{.method = method, .tol = 1e-12, .preconditioner = diagonal(-1.9)};
    const auto result =
        krylov_solve(machine.context(), diagonal(2), tensor_view(b.data(), {kOrder}), options);
    EXPECT_NEAR(result.x.data[kOrder - 1] * kOrder * kOrder, 1, 1e-9);
    EXPECT_LT(result.iterations, 20);
    options.x0 = result.x;
    EXPECT_EQ(krylov_solve(machine.context(), diagonal(2), tensor_view(b.data(), {kOrder}), options)
                  .iterations,
              0);

    // Every device rounds as the CPU does, which keeps unlike ranks in step.
    options.x0.reset();
    Context cpu({.devices = "cpu"});
    EXPECT_EQ(krylov_solve(cpu, diagonal(2), tensor_view(b.data(), {kOrder}), options).residuals,
              result.residuals);
  }
}

TEST_P(Krylov, AreBlindToScale) {
  Machine machine(GetParam());
  const Dense a = well_posed(30, false, true);
  const Dense b = Dense::random(30, 1, false, 2);
  for (const KrylovMethod method : kMethods) {
    const auto solve = [&](double of_a, double of_b) {
      Matrix<double> rhs = matrix_of<double>(of_b * b);
      return whole<double>(machine.context(), of_a * a)
                 .solve(tensor_view(rhs.view()), {.method = method})
                 .x.data[3] /
             (of_b / of_a);
    };
    const double plain = solve(1, 1);
    for (const auto& [of_a, of_b] : {std::pair(1e250, 1e308), {1e-250, 1e-305}, {1e-200, 1e90}}) {
      EXPECT_NEAR(solve(of_a, of_b) / plain, 1, 1e-5) << of_a << ", " << of_b;
    }
    expect_error<NonFinite>([&] { solve(1e-200, 1e200); }, "the solution overflows float64");
  }
}

TEST_P(Krylov, SayWhyTheyFail) {
  Machine machine(GetParam());
  constexpr Index kOrder = 40;
  Matrix<double> b = matrix_of<double>(Dense::random(kOrder, 1, false, 2));
  const auto solving = [&](const Dense& a, const KrylovOptions<double>& options) {
    return [=, &machine, &b] {
      std::ignore = whole<double>(machine.context(), a).solve(tensor_view(b.view()), options);
    };
  };
  const Dense a = well_posed(kOrder, false, true);
  Dense singular = Dense::identity(kOrder);
  singular(7, 7) = 0;
  Dense rotation(kOrder, kOrder);
  for (Index i = 0; i < kOrder; ++i) rotation(i, i ^ 1) = i % 2 == 0 ? 1 : -1;
  using enum KrylovMethod;

  expect_error<NoConvergence>(solving(singular, {}), "singular");
  expect_error<NoConvergence>(solving(Dense(kOrder, kOrder), {}), "gmres broke down");
  expect_error<NoConvergence>(solving(singular, {bicgstab}), "singular");
  expect_error<LinAlgError>(solving(singular, {cg}), "cg ");
  expect_error<NoConvergence>(solving(rotation, {bicgstab}), "bicgstab broke down");
  expect_error<NoConvergence>(solving(rotation, {.restart = 1}), "gmres stagnated");
  EXPECT_NO_THROW(solving(rotation, {.restart = 2})());
  expect_error<InvalidArgument>(solving(a + 0.01 * rotation, {cg}),
                                "cg needs a Hermitian operator");
  expect_error<NotPositiveDefinite>(solving(a - 0.5 * Dense::identity(kOrder), {cg}),
                                    "a smaller tol");
  const BlockMatrix<double> negative = whole<double>(machine.context(), -1 * a);
  expect_error<NotPositiveDefinite>(solving(a, {.method = cg, .preconditioner = negative}),
                                    "preconditioner");
  for (const KrylovMethod method : kMethods) {
    expect_error<NoConvergence>(solving(a, {method, 1e-8, 3}),
                                "had not converged after 3 iterations");
    expect_error<NoConvergence>(solving(a, {method, 1e-20, 10'000}), "raise tol");
    const auto spoil = [](MatrixView<const double> /*x*/, MatrixView<double> y) {
      y(0, 0) = kNan<double>;
    };
    expect_error<NonFinite>(solving(a, {.method = method, .preconditioner = {spoil}}),
                            "the preconditioner gave one");
  }
  expect_error<InvalidArgument>(solving(a, {.tol = 0}), "tol must be positive");
  expect_error<InvalidArgument>(solving(a, {.restart = 0}), "restart must be at least 1");
  expect_error<InvalidArgument>(solving(Dense(kOrder, 3), {}), "is not square");
  expect_error<InvalidArgument>(solving(Dense(3, 3), {}), "the operator has order 3");
  expect_error<InvalidArgument>(solving(a, {.x0 = tensor_view(b.storage.data(), {3})}),
                                "the starting guess has the shape");
  expect_error<std::runtime_error>(
      solving(a, {.callback = [](Index, double) { throw std::runtime_error("enough"); }}),
      "enough");
  b(5, 0) = kNan<double>;
  expect_error<NonFinite>(solving(a, {}), "the right-hand side has a NaN or Inf");
}

TEST_P(Krylov, KeepTheirVectorsOnTheDevice) {
  Machine machine(GetParam());
  const BlockMatrix<double> matrix = whole<double>(machine.context(), well_posed(60, false, true));
  const std::vector<double> b(60, 1);
  for (const KrylovMethod method : kMethods) {
    const Stats before = machine.context().stats();
    EXPECT_GT(matrix.solve(tensor_view(b.data(), {60}), {method}).iterations, 5);
    EXPECT_LE(machine.context().stats().bytes_to_host - before.bytes_to_host, 60 * 8);
    EXPECT_LE(machine.context().stats().bytes_to_device - before.bytes_to_device, 60 * 8);
  }
}

}  // namespace
}  // namespace lapilli::testing
