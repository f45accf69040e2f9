// The residuals of every driver, at sizes on both sides of each choice of method. The Python tests
// compare with NumPy and hold the hard inputs; these also run under the sanitizers.

#include <lapilli/lapilli.hpp>

#include "support/machine.hpp"
#include "support/reference.hpp"
#include "support/wide.hpp"

namespace lapilli::testing {
namespace {

enum class Where : std::uint8_t { lapack, logical_cpu, gpu };

struct Size {
  Index count;
  Index rows;
  Index cols;
};

class Linalg : public NeedsGpu, public ::testing::WithParamInterface<Where> {
 protected:
  void SetUp() override {
    if (GetParam() == Where::gpu) NeedsGpu::SetUp();
  }

  /// Calls `check(context, a)` for random batches of each type and size.
  template <class Check>
  void for_each_batch(bool rectangular, const Check& check) {
    std::vector<Size> sizes{{3, 0, 0},   {2, 1, 1},   {70, 3, 3},  {5, 7, 7},     {3, 17, 17},
                            {3, 32, 32}, {1, 50, 50}, {2, 64, 64}, {3, 100, 100}, {1, 150, 150}};
    if (rectangular) {
      sizes.insert(sizes.end(), {{2, 4, 0},
                                 {2, 0, 4},
                                 {9, 4, 2},
                                 {9, 2, 5},
                                 {2, 70, 1},
                                 {2, 1, 70},
                                 {2, 150, 40},
                                 {2, 40, 150},
                                 {1, 300, 110},
                                 {1, 110, 300}});
    }
    if (GetParam() == Where::gpu) sizes.insert(sizes.end(), {{4, 170, 170}, {2, 200, 200}});
    const bool logical = GetParam() == Where::logical_cpu;
    Machine machine(GetParam() == Where::gpu ? Platform::gpu : Platform::cpu,
                    {.cap = logical ? std::optional(kGiB) : std::nullopt});
    for_each_scalar([&]<Scalar T>(T) {
      for (const Size size : sizes) {
        SCOPED_TRACE(::testing::Message() << name_of(dtype_of<T>) << ", " << size.count << " of "
                                          << size.rows << " x " << size.cols);
        check(machine.context(), random<T>(size, 1));
      }
    });
  }

  template <Scalar T>
  static Members<T> random(Size size, Index seed) {
    return {size.count, [&](Index i) {
              return Dense::random(size.rows, size.cols, is_complex<T>, 1000 * seed + i);
            }};
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Linalg, ::testing::Values(Where::lapack, Where::logical_cpu));
INSTANTIATE_TEST_SUITE_P(Gpu, Linalg, ::testing::Values(Where::gpu));

/// The largest of `measure(member)`, or NaN.
template <Scalar T, class Measure>
double worst(const Members<T>& a, const Measure& measure) {
  double largest = 0;
  for (Index i = 0; i < a.shape[0] && !std::isnan(largest); ++i) {
    const double value = measure(i);
    if (!(value <= largest)) largest = value;
  }
  return largest;
}

template <Scalar T>
double solve_ratio(const Members<T>& a, const Tensor<T>& x, const Members<T>& b) {
  return worst(a, [&](Index i) {
    const Dense solution = Dense::of(x, i);
    return ratio<T>(a[i] * solution - b[i], a[i].norm() * solution.norm());
  });
}

template <Scalar T>
Members<T> identities(const Members<T>& a) {
  return {a.shape[0], [&](Index) { return Dense::identity(a.shape[1]); }};
}

TEST_P(Linalg, LuReproducesTheMatrix) {
  for_each_batch(true, []<Scalar T>(Context& context, const Members<T>& a) {
    const LuResult<T> result = lu_factor(context, a.view());
    EXPECT_FALSE(result.zero_pivot);
    const auto measure = [&](Index member) {
      const Dense lu = Dense::of(result.lu, member);
      const Index k = std::min(lu.rows, lu.cols);
      Dense l(lu.rows, k);
      Dense u(k, lu.cols);
      Dense permuted = a[member];
      for (Index p = 0; p < k; ++p) {
        for (Index i = p; i < lu.rows; ++i) l(i, p) = i == p ? 1 : lu(i, p);
        for (Index j = 0; j < lu.cols; ++j) {
          if (j >= p) u(p, j) = lu(p, j);
          std::swap(permuted(p, j), permuted(result.pivots.at({member, p}), j));
        }
      }
      return ratio<T>(l * u - permuted, permuted.norm());
    };
    EXPECT_LT(worst(a, measure), kThreshold);
  });
}

TEST_P(Linalg, SolvesAndInverts) {
  for_each_batch(false, []<Scalar T>(Context& context, const Members<T>& a) {
    const Members<T> adjoints(a.shape[0], [&](Index i) { return a[i].adjoint(); });
    const LuResult<T> f = lu_factor(context, a.view());
    for (const Index columns : {1, 70}) {
      const auto b = random<T>({a.shape[0], a.shape[1], columns}, 2);
      EXPECT_LT(solve_ratio(a, solve(context, a.view(), b.view()), b), kThreshold);
      EXPECT_LT(solve_ratio(a, lu_solve(context, f.lu, f.pivots, b.view()), b), kThreshold);
      const Tensor<T> x = lu_solve(context, f.lu, f.pivots, b.view(), Transpose::adjoint);
      EXPECT_LT(solve_ratio(adjoints, x, b), kThreshold);
    }
    EXPECT_LT(solve_ratio(a, inv(context, a.view()), identities(a)), kThreshold);
  });
}

TEST_P(Linalg, PositiveRoutinesReadOneTriangle) {
  for_each_batch(false, []<Scalar T>(Context& context, const Members<T>& g) {
    const Index count = g.shape[0];
    const Index n = g.shape[1];
    const Members<T> a(count, [&](Index i) { return g[i] * g[i].adjoint() + Dense::identity(n); });
    const auto b = random<T>({count, n, 3}, 2);
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      const bool lower = triangle == Triangle::lower;
      Members<T> half = a;
      for (Index i = 0; i < count * n * n; ++i) {
        if (!contains(part_of(triangle), i / n % n, i % n)) half.storage[i] = kNan<T>;
      }
      const Tensor<T> factor = cholesky(context, half.view(), triangle);
      const auto measure = [&](Index i) {
        const Dense l = lower ? Dense::of(factor, i) : Dense::of(factor, i).adjoint();
        return ratio<T>(l * l.adjoint() - a[i], a[i].norm());
      };
      EXPECT_LT(worst(a, measure), kThreshold);
      EXPECT_LT(solve_ratio(a, cholesky_solve(context, factor, b.view(), triangle), b), kThreshold);
      EXPECT_LT(solve_ratio(a, cholesky_inverse(context, factor, triangle), identities(a)),
                kThreshold);
      if (!lower) continue;
      EXPECT_LT(solve_ratio(a, solve(context, half.view(), b.view(), {true}), b), kThreshold);
      EXPECT_LT(solve_ratio(a, inv(context, half.view(), {true}), identities(a)), kThreshold);
    }
  });
}

TEST_P(Linalg, DeterminantIsTheProductOfTheEigenvalues) {
  for_each_batch(false, []<Scalar T>(Context& context, const Members<T>& g) {
    const Index n = g.shape[1];
    // Near a multiple of a permutation, so that it is well conditioned and rows are swapped.
    const Members<T> a(g.shape[0], [&](Index member) {
      Dense m = 0.1 / std::sqrt(n + 1) * g[member];
      for (Index i = 0; i < n; ++i) m(i, (i + 1) % n) -= 1.25;
      return m;
    });
    const Tensor<T> value = det(context, a.view());
    const auto [sign, logarithm] = slogdet(context, a.view());
    const auto eigenvalues = eigvals(context, a.view());
    const auto measure = [&](Index i) {
      Complex128 product = 1;
      for (const Complex128 x : Dense::of(eigenvalues, i, true).entries) product *= x;
      const Complex128 rebuilt = Complex128(sign.at({i})) * std::exp(double{logarithm.at({i})});
      return std::max(std::abs(Complex128(value.at({i})) / product - 1.0),
                      std::abs(rebuilt / product - 1.0));
    };
    EXPECT_LT(worst(a, measure), 10 * kThreshold * static_cast<double>(n + 1) * kEpsilon<T>);
  });
}

TEST_P(Linalg, QrIsOrthogonal) {
  for_each_batch(true, []<Scalar T>(Context& context, const Members<T>& a) {
    for (const QrMode mode : {QrMode::reduced, QrMode::complete}) {
      const QrResult<T> result = qr(context, a.view(), mode);
      const auto q = [&](Index i) { return Dense::of(result.q, i); };
      const auto residual = [&](Index i) {
        return ratio<T>(q(i) * Dense::of(result.r, i) - a[i], a[i].norm());
      };
      EXPECT_LT(worst(a, residual), kThreshold);
      EXPECT_LT(worst(a, [&](Index i) { return orthogonality<T>(q(i)); }), kThreshold);
    }
  });
}

TEST_P(Linalg, SvdReproducesTheMatrix) {
  for_each_batch(true, []<Scalar T>(Context& context, const Members<T>& a) {
    const auto alone = svdvals(context, a.view());
    for (const bool full : {false, true}) {
      const SvdResult<T> result = svd(context, a.view(), {full});
      const auto measure = [&](Index i) {
        const Dense u = Dense::of(result.u, i);
        const Dense s = Dense::of(result.s, i, true);
        const Dense vh = Dense::of(result.vh, i);
        EXPECT_TRUE(std::ranges::is_sorted(s.entries, {}, [](Complex128 x) { return -x.real(); }));
        return ratio<T>(u * s.as_diagonal(u.cols, vh.rows) * vh - a[i], a[i].norm()) +
               orthogonality<T>(u) + orthogonality<T>(vh.adjoint()) +
               ratio<T>(s - Dense::of(alone, i, true), s.norm());
      };
      EXPECT_LT(worst(a, measure), kThreshold);
    }
  });
}

TEST_P(Linalg, LeastSquaresGivesTheShortestSolutionAtAnyRank) {
  for_each_batch(true, []<Scalar T>(Context& context, const Members<T>& g) {
    const Index m = g.shape[1];
    const Index n = g.shape[2];
    // With an odd count, the even members have half the rank.
    const auto rank = [&](Index i) { return std::min(m, n) / (g.shape[0] % 2 > i % 2 ? 2 : 1); };
    const auto orthonormal = [&](Index rows, Index i) {
      Context cpu({"cpu"});
      const Members<Wide<T>> x(
          1, [&](Index) { return Dense::random(rows, rank(i), is_complex<T>, i + rows); });
      return Dense::of(qr(cpu, x.view()).q, 0);
    };
    // A partial isometry, whose pseudo-inverse is its adjoint.
    const Members<T> a(g.shape[0],
                       [&](Index i) { return orthonormal(m, i) * orthonormal(n, i).adjoint(); });
    const auto b = random<T>({g.shape[0], m, 2}, 2);
    const double rcond = 1000 * kEpsilon<T>;
    const LstsqResult<T> fit = lstsq(context, a.view(), b.view(), {rcond});
    const Tensor<T> inverse = pinv(context, a.view(), {{rcond}});
    const auto measure = [&](Index i) {
      EXPECT_EQ(fit.rank.at({i}), rank(i));
      const Dense x = a[i].adjoint() * b[i];
      const Dense left = b[i] - a[i] * x;
      const Dense squares = left.adjoint() * left;
      EXPECT_NEAR(fit.residuals.at({i, 1}), squares(1, 1).real(), 100 * m * kEpsilon<T>);
      return ratio<T>(Dense::of(fit.x, i) - x, b[i].norm()) +
             ratio<T>(Dense::of(inverse, i) - a[i].adjoint(), a[i].adjoint().norm());
    };
    EXPECT_LT(worst(a, measure), kThreshold);
  });
}

TEST_P(Linalg, ConditionNumbersAndRanksAgreeWithTheSingularValues) {
  for_each_batch(false, []<Scalar T>(Context& context, const Members<T>& a) {
    const Index n = a.shape[1];
    const Index last = a.shape[0] - 1;
    EXPECT_EQ(matrix_rank(context, a.view(), {.rtol = {0}}).at({last}), n);
    if (n == 0) return;
    const Tensor<Real<T>> s = svdvals(context, a.view());
    const double ratio = s.at({last, 0}) / s.at({last, n - 1});
    double inverse_squares = 0;
    double squares = 0;
    for (Index i = 0; i < n; ++i) {
      squares += std::pow(s.at({last, i}), 2);
      inverse_squares += std::pow(s.at({last, i}), -2);
    }
    const double tolerance = kThreshold * ratio * kEpsilon<T>;
    EXPECT_NEAR(cond(context, a.view()).at({last}) / ratio, 1, tolerance);
    EXPECT_NEAR(
        cond(context, a.view(), Norm::frobenius).at({last}) / std::sqrt(squares * inverse_squares),
        1, tolerance);
    const double one = cond(context, a.view(), Norm::one).at({last});
    EXPECT_LE(std::abs(std::log(one / ratio)), std::log(n) + tolerance);

    std::vector<double> tol(a.shape[0], 0);
    tol.back() = 2 * s.at({last, 0});
    const Tensor<Index> ranks = matrix_rank(context, a.view(), {tol});
    EXPECT_EQ(ranks.at({last}), 0);
    EXPECT_EQ(ranks.at({0}), last == 0 ? 0 : n);
  });
}

TEST_P(Linalg, HermitianEigenvectorsAreOrthonormal) {
  for_each_batch(false, []<Scalar T>(Context& context, const Members<T>& g) {
    const Members<T> a(g.shape[0], [&](Index i) { return g[i] + g[i].adjoint(); });
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      const EighResult<T> result = eigh(context, a.view(), {triangle});
      const auto alone = eigvalsh(context, a.view(), {triangle});
      const auto measure = [&](Index i) {
        const Dense v = Dense::of(result.eigenvectors, i);
        const Dense w = Dense::of(result.eigenvalues, i, true);
        EXPECT_TRUE(std::ranges::is_sorted(w.entries, {}, [](Complex128 x) { return x.real(); }));
        return ratio<T>(a[i] * v - v * w.as_diagonal(w.rows, w.rows), a[i].norm()) +
               orthogonality<T>(v) + ratio<T>(w - Dense::of(alone, i, true), w.norm());
      };
      EXPECT_LT(worst(a, measure), kThreshold);
    }
  });
}

TEST_P(Linalg, GeneralEigenvectorsHaveSmallResiduals) {
  for_each_batch(false, []<Scalar T>(Context& context, const Members<T>& a) {
    const EigResult<T> result = eig(context, a.view());
    const auto measure = [&](Index i) {
      const Dense v = Dense::of(result.eigenvectors, i);
      const Dense w = Dense::of(result.eigenvalues, i, true);
      const Dense gram = v.adjoint() * v;
      for (Index j = 0; j < v.cols; ++j) EXPECT_NEAR(gram(j, j).real(), 1, 30 * kEpsilon<T>);
      return ratio<T>(a[i] * v - v * w.as_diagonal(w.rows, w.rows), a[i].norm() * v.norm());
    };
    EXPECT_LT(worst(a, measure), kThreshold);
  });
}

}  // namespace
}  // namespace lapilli::testing
