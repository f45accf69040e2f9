// The reduction in two stages, forced at sizes around its band and blocks.

#include <lapilli/lapilli.hpp>
#include <random>

#include "dense/blas/arguments.hpp"
#include "dense/blas/distribution.hpp"
#include "support/machine.hpp"
#include "support/reference.hpp"
#include "support/wide.hpp"

namespace lapilli::testing {
namespace {

using TwoStages = OnPlatform;
LAPILLI_ON_EVERY_PLATFORM(TwoStages);

constexpr TuningOverrides kForced{.two_stages_from = 1};

Dense hermitian(Index n, bool complex, std::uint64_t seed = 0) {
  const Dense a = Dense::random(n, n, complex, seed);
  return a + a.adjoint();
}

template <class R>
Dense tridiagonal(const Tensor<R>& d, const Tensor<R>& e) {
  Dense t(d.shape.back(), d.shape.back());
  for (Index i = 0; i < t.rows; ++i) {
    t(i, i) = d.data[i];
    if (i > 0) t(i, i - 1) = t(i - 1, i) = e.data[i - 1];
  }
  return t;
}

/// Q as LAPACK's documentation of hetrd defines it.
template <Scalar T>
Dense product_of(const HetrdResult<T>& result, Triangle triangle) {
  const Dense packed = Dense::of(result.packed, 0);
  const Index n = packed.rows;
  Dense q = Dense::identity(n);
  for (Index turn = 0; turn + 1 < n; ++turn) {
    const bool lower = triangle == Triangle::lower;
    const Index k = lower ? turn : n - 2 - turn;
    Dense v(n, 1);
    v(lower ? k + 1 : k, 0) = 1;
    for (Index i = k + 2; lower && i < n; ++i) v(i, 0) = packed(i, k);
    for (Index i = 0; !lower && i < k; ++i) v(i, 0) = packed(i, k + 1);
    Dense tau(1, 1);
    tau(0, 0) = result.tau.data[k];
    q = q - q * v * tau * v.adjoint();
  }
  return q;
}

template <Scalar T>
void expect_similar(const Dense& a, const Dense& q, const Dense& t) {
  EXPECT_LT(ratio<T>(a * q - q * t, a.norm()), kThreshold);
  EXPECT_LT(orthogonality<T>(q), kThreshold);
}

template <Scalar T>
void check_all(Context& context, const Dense& given, Triangle triangle, Range subset) {
  const Index n = given.rows;
  const Dense a = Members<T>(1, [&](Index) { return given; })[0];
  const Members<T> input(1, [&](Index) {
    Dense spoilt = given;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) {
        if (!contains(part_of(triangle), i, j)) spoilt(i, j) = std::nan("");
      }
    }
    return spoilt;
  });

  const auto [w, v] = eigh(context, input.view(), {triangle});
  const Dense values = Dense::of(w, 0, true);
  EXPECT_TRUE(std::is_sorted(w.data, w.data + n));
  expect_similar<T>(a, Dense::of(v, 0), values.as_diagonal(n, n));
  EXPECT_LT(ratio<T>(Dense::of(eigvalsh(context, input.view(), {triangle}), 0, true) - values,
                     a.norm() * std::sqrt(n)),
            kThreshold);

  const auto [some_w, some_v] =
      eigh(context, input.view(), {triangle, {{subset.begin, subset.end}}});
  EXPECT_TRUE(std::equal(w.data + subset.begin, w.data + subset.end, some_w.data));
  expect_similar<T>(a, Dense::of(some_v, 0),
                    Dense::of(some_w, 0, true).as_diagonal(subset.size(), subset.size()));

  const auto [d, e, q] = tridiagonalize(context, input.view(), {triangle, true});
  expect_similar<T>(a, Dense::of(q, 0), tridiagonal(d, e));
  const auto alone = tridiagonalize(context, input.view(), {triangle});
  EXPECT_EQ(tridiagonal(alone.d, alone.e).entries, tridiagonal(d, e).entries);

  const HetrdResult<T> packed = hetrd(context, input.view(), triangle);
  expect_similar<T>(a, product_of(packed, triangle), tridiagonal(packed.d, packed.e));
}

TEST_P(TwoStages, ReduceAndDiagonalizeOnAnyDevices) {
  int turn = 0;
  for (const Index n : {1, 2, 3, 31, 32, 33, 34, 35, 63, 64, 65, 66, 97, 130}) {
    for (const int devices : {1, 2, 3, 5}) {
      const auto dtype = static_cast<Dtype>((turn + turn / 4) % 4);
      std::mt19937 random(++turn);
      const Triangle triangle = random() % 2 == 0 ? Triangle::lower : Triangle::upper;
      const auto first = static_cast<Index>(random() % n);
      const Range subset{first, first + 1 + static_cast<Index>(random() % (n - first))};
      SCOPED_TRACE(::testing::Message()
                   << "order " << n << ", " << devices << " devices, " << name_of(dtype));
      Machine machine(GetParam(), {.devices = devices, .overrides = kForced, .seed = 1U * turn});
      with_scalar(dtype, [&]<Scalar T>(T) {
        check_all<T>(machine.context(), hermitian(n, is_complex<T>, turn), triangle, subset);
      });
    }
  }
}

/// The order is one at which a block of columns has several panels.
TEST_P(TwoStages, GatherTheUpdatesOfSeveralPanels) {
  constexpr Index kOrder = 1093;
  if (GetParam() == Platform::checked) GTEST_SKIP() << "too large for the checker";
  const Members<float> a(1, [](Index) { return hermitian(kOrder, false); });
  const Dense probe = Dense::random(kOrder, 2, false, 1);
  for (const int devices : {1, 2}) {
    Machine machine(GetParam(), {.devices = devices, .overrides = kForced});
    const auto [w, v] = eigh(machine.context(), a.view());
    const Dense q = Dense::of(v, 0);
    const Dense image = Dense::of(w, 0, true).as_diagonal(kOrder, kOrder) * probe;
    EXPECT_LT(ratio<float>(a[0] * (q * probe) - q * image, image.norm()), 1);
    EXPECT_LT(ratio<float>(q.adjoint() * (q * probe) - probe, probe.norm()), 1);
  }
}

TEST_P(TwoStages, TakeMatricesWithNothingToReduce) {
  constexpr Index kOrder = 70;
  const Dense g = Dense::random(kOrder, 1, true, 3);
  Dense diagonal(kOrder, kOrder);
  for (Index i = 0; i < kOrder; ++i) diagonal(i, i) = std::real(g(i, 0)) * std::pow(0.5, i);
  for (const int devices : {1, 3}) {
    Machine machine(GetParam(), {.devices = devices, .overrides = kForced});
    for (const Dense& a :
         {Dense(kOrder, kOrder), Dense::identity(kOrder), diagonal, g * g.adjoint(),
          1e36 * hermitian(kOrder, true), 1e-34 * hermitian(kOrder, true)}) {
      check_all<Complex64>(machine.context(), a, Triangle::lower, {0, 1});
    }
    const Members<double> exact(1, [&](Index) { return diagonal; });
    std::vector<double> expected(kOrder);
    for (Index i = 0; i < kOrder; ++i) expected[i] = std::real(diagonal(i, i));
    std::ranges::sort(expected);
    for (const auto& w : {eigvalsh(machine.context(), exact.view()),
                          eigh(machine.context(), exact.view()).eigenvalues}) {
      EXPECT_EQ(std::vector(w.data, w.data + kOrder), expected);
    }
  }
}

TEST_P(TwoStages, NameANanWhereverItLies) {
  constexpr Index kOrder = 100;
  for (const int devices : {1, 3}) {
    Machine machine(GetParam(), {.devices = devices, .overrides = kForced});
    for (const auto& [row, col] : {std::pair<Index, Index>{99, 0}, {40, 35}, {70, 70}}) {
      for (const bool upper : {false, true}) {
        Members<double> a(1, [](Index) { return hermitian(kOrder, false); });
        a.storage[upper ? col * kOrder + row : row * kOrder + col] = std::nan("");
        expect_error<NonFinite>(
            [&] { hetrd(machine.context(), a.view(), upper ? Triangle::upper : Triangle::lower); },
            non_finite_message("the matrix", upper ? col : row, upper ? row : col));
      }
    }
    check_all<double>(machine.context(), hermitian(40, false), Triangle::lower, {0, 40});
  }
}

TEST_P(TwoStages, RefuseTooLittleMemoryWithTheInputIntact) {
  constexpr Index kOrder = 260;
  for (const int devices : {1, 4}) {
    Members<float> a(1, [](Index) { return hermitian(kOrder, false); });
    const std::vector<float> before = a.storage;
    const auto under = [&](Bytes cap) {
      Machine machine(GetParam(), {.devices = devices, .cap = cap});
      return eigvalsh(machine.context(), overwritable(a.storage.data(), a.shape));
    };
    const auto error =
        expect_error<OutOfMemory>([&] { under(100 * kKiB); }, "the memory cap allows");
    if (!error) return;
    EXPECT_EQ(a.storage, before);
    EXPECT_LT(under(error->bytes_needed()).at({0, 0}), 0);
  }
}

TEST_P(TwoStages, SpreadTheMembersOfABatchThatFitNoDevice) {
  constexpr Index kOrder = 512;
  if (GetParam() == Platform::checked) GTEST_SKIP() << "the checker runs one thread";
  const Members<double> a(2, [](Index i) { return hermitian(kOrder, false, i); });
  Machine machine(GetParam(), {.devices = 5, .cap = kOrder * kOrder * size_of<double>});
  Context cpu({"cpu"});
  const Tensor<double> w = eigvalsh(machine.context(), a.view());
  EXPECT_LT((Dense::of(w, 1, true) - Dense::of(eigvalsh(cpu, a.view()), 1, true)).norm(), 1e-9);
}

TEST_P(TwoStages, LoseLittleUnderFastMath) {
  if (GetParam() == Platform::gpu) GTEST_SKIP() << "a GPU splits only far larger products";
  const auto check = [&]<Scalar T>(T, int devices, double decay) {
    constexpr Index kOrder = 101;
    Dense a = hermitian(kOrder, is_complex<T>);
    for (Index j = 0; j < kOrder; ++j) {
      for (Index i = 0; i < kOrder; ++i) a(i, j) *= std::pow(decay, static_cast<double>(i + j));
    }
    const Members<T> given(1, [&](Index) { return a; });
    const auto errors = [&](Math math) {
      Machine machine(GetParam(), {.devices = devices, .overrides = kForced, .math = math});
      const auto [w, v] =
          eigh(machine.context(), tensor_view(given.storage.data(), {kOrder, kOrder}));
      const Dense q = Dense::of(v, 0);
      return std::pair((a * q - q * Dense::of(w, 0, true).as_diagonal(kOrder, kOrder)).norm(),
                       orthogonality<T>(q));
    };
    const auto standard = errors(Math::standard);
    const auto fast = errors(Math::fast);
    EXPECT_NE(fast, standard);
    EXPECT_LT(fast.first, 3 * standard.first);
    EXPECT_LT(fast.second, 3 * standard.second);
  };
  check(float{}, 1, 1);
  check(float{}, 2, 0.7);
  check(Complex64{}, 1, 0.9);
}

TEST_P(TwoStages, WorkOnViewsWhereTheyLie) {
  using T = Complex128;
  constexpr Index kOrder = 67;
  Matrix<T> a = Reference<T>::covariance(kOrder);
  for (const int devices : {1, 2}) {
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      Machine machine(GetParam(), {.devices = devices, .overrides = kForced});
      const auto expected = hetrd(machine.context(), tensor_view(a.view()), triangle);
      for (const bool on_device : {false, true}) {
        const Layout layout = on_device ? Layout::col_major : Layout::row_major;
        Matrix<T> packed = a.copy(part_of(triangle), layout, 3);
        std::vector<double> d(kOrder);
        std::vector<double> e(kOrder - 1);
        std::vector<T> tau(kOrder - 1);
        machine.with(packed, on_device, [&](MatrixView<T> view) {
          hetrd(machine.context(), view, std::span(d), std::span(e), tau, triangle);
        });
        packed.for_each(part_of(triangle), [&](Index i, Index j) {
          ASSERT_LT(std::abs(packed(i, j) - expected.packed.at({i, j})), 1e-9);
        });
        EXPECT_EQ(std::ranges::count_if(packed.storage, is_finite<T>), kOrder * (kOrder + 1) / 2);

        Matrix<T> q = a.copy(part_of(triangle), layout, 3);
        machine.with(q, on_device, [&](MatrixView<T> view) {
          tridiagonalize(machine.context(), view, std::span(d), std::span(e), {triangle, true});
        });
        EXPECT_EQ(q(0, 0), T{1});
        std::vector<double> w(kOrder);
        Matrix<double> vectors(kOrder, kOrder, layout, 1);
        machine.with(vectors, on_device, [&](MatrixView<double> view) {
          eigh_tridiagonal(machine.context(), d, e, w, view);
        });
        const Index top = kOrder - 1;
        EXPECT_NEAR(w[top], eigvalsh(machine.context(), tensor_view(a.view())).at({top}), 1e-11);
        EXPECT_NEAR(d[0] * vectors(0, top) + e[0] * vectors(1, top), w[top] * vectors(0, top),
                    1e-11);

        const Subset last_two = std::pair(top - 1, top + 1);
        std::vector<double> two(2);
        const auto expect_the_last_two = [&] {
          EXPECT_NEAR(std::exchange(two[0], 0), w[top - 1], 1e-11);
          EXPECT_NEAR(std::exchange(two[1], 0), w[top], 1e-11);
        };
        eigvalsh_tridiagonal(machine.context(), d, e, std::span(two), last_two);
        expect_the_last_two();
        Matrix<double> some(kOrder, 2, layout, 1);
        machine.with(some, on_device, [&](MatrixView<double> view) {
          eigh_tridiagonal(machine.context(), d, e, two, view, last_two);
        });
        expect_the_last_two();
        EXPECT_NEAR(std::abs(some(0, 1)), std::abs(vectors(0, top)), 1e-9);

        Matrix<T> half = a.copy(part_of(triangle), layout, 3);
        Matrix<T> pair(kOrder, 2, layout, 1);
        machine.with(pair, on_device, [&](MatrixView<T> view) {
          eigh(machine.context(), half.view(), std::span(two), view, triangle, last_two);
        });
        expect_the_last_two();
        // The first column of Q is that of the identity.
        EXPECT_NEAR(std::abs(pair(0, 1)), std::abs(vectors(0, top)), 1e-9);
        eigvalsh(machine.context(), half.view(), std::span(two), triangle, last_two);
        expect_the_last_two();
      }
    }
  }
}

TEST(Distribution, GivesEveryColumnOnePlace) {
  for (const int devices : {1, 2, 5}) {
    const Distribution distribution{103, 4, devices};
    std::vector<Index> held(devices);
    for (Index col = 0; col < distribution.cols; ++col) {
      for (int d = 0; d < devices; ++d) EXPECT_EQ(distribution.before(d, col), held[d]);
      ++held.at(distribution.owner(col));
    }
    for (int d = 0; d < devices; ++d) {
      EXPECT_EQ(distribution.held_by(d), held[d]);
      EXPECT_LE(held[d], distribution.most_held());
    }
  }
}

}  // namespace
}  // namespace lapilli::testing
