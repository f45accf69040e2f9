// The routines on views give what those on tensors give, and touch nothing around their views.

#include <lapilli/lapilli.hpp>

#include "support/machine.hpp"
#include "support/reference.hpp"
#include "tensor/primitives.hpp"

namespace lapilli::testing {
namespace {

using T = Complex128;
/// Large enough to go to cuSOLVER.
constexpr Index kInPlaceOrder = 110;

class InPlace : public OnPlatform {
 protected:
  /// Calls `check()` for each layout and place.
  template <class Check>
  void for_each_form(const Check& check) {
    machine = std::make_unique<Machine>(GetParam());
    for (const Layout each : {Layout::col_major, Layout::row_major}) {
      for (const bool there : {false, true}) {
        layout = each;
        on_device = there;
        check(machine->context());
      }
    }
  }

  [[nodiscard]] Matrix<T> padded(const Matrix<T>& a) const { return a.copy(Part::all, layout, 3); }
  [[nodiscard]] Matrix<T> blank(Index rows, Index cols) const { return {rows, cols, layout, 3}; }

  /// What `change(view)` makes of a padded copy of `a`.
  template <class Change>
  Matrix<T> changed(const Matrix<T>& a, const Change& change) {
    Matrix<T> copy = padded(a);
    machine->with(copy, on_device, change);
    return copy;
  }

  static void expect_same(const Matrix<T>& a, const Tensor<T>& expected) {
    a.for_each(Part::all,
               [&](Index i, Index j) { ASSERT_LT(std::abs(a(i, j) - expected.at({i, j})), 1e-9); });
    EXPECT_EQ(std::ranges::count_if(a.storage, is_finite<T>), a.rows * a.cols);
  }

  std::unique_ptr<Machine> machine;
  Layout layout = Layout::col_major;
  bool on_device = false;
};

INSTANTIATE_TEST_SUITE_P(Cpu, InPlace, ::testing::Values(Platform::cpu));
INSTANTIATE_TEST_SUITE_P(Gpu, InPlace, ::testing::Values(Platform::gpu));

TEST_P(InPlace, Solves) {
  auto a = Reference<T>::covariance(kInPlaceOrder);
  auto b = Reference<T>::random(kInPlaceOrder, 3);
  const auto whole = tensor_view(a.view());
  for_each_form([&](Context& context) {
    const Tensor<T> x = solve(context, whole, tensor_view(b.view()));
    const Tensor<T> inverse = inv(context, whole);
    for (const bool positive : {false, true}) {
      expect_same(changed(b, [&](auto v) { solve(context, padded(a).view(), v, {positive}); }), x);
      expect_same(changed(a, [&](auto v) { inv(context, v, {positive}); }), inverse);
    }
    std::vector<Index> pivots(kInPlaceOrder);
    auto lu = changed(a, [&](auto v) { EXPECT_FALSE(lu_factor(context, v, pivots)); });
    expect_same(lu, lu_factor(context, whole).lu);
    expect_same(changed(b, [&](auto v) { lu_solve(context, lu.view(), pivots, v); }), x);
    const auto invert_upper = [&](auto v) {
      cholesky(context, v, {Triangle::upper});
      cholesky_inverse(context, v, Triangle::upper);
    };
    expect_same(changed(a, invert_upper), inverse);

    const T determinant = *det(context, whole).data;
    changed(a, [&](auto v) { EXPECT_LT(std::abs(det(context, v) / determinant - 1.0), 1e-10); });
    changed(a, [&](auto v) {
      EXPECT_NEAR(slogdet(context, v).second, std::log(determinant.real()), 1e-10);
    });
  });
}

TEST_P(InPlace, FactorsRectangles) {
  for (const Index cols : {kInPlaceOrder - 7, kInPlaceOrder, kInPlaceOrder + 7}) {
    auto a = Reference<T>::random(kInPlaceOrder, cols);
    auto b = Reference<T>::random(kInPlaceOrder, 2, 1);
    const auto whole = tensor_view(a.view());
    const Index k = std::min(kInPlaceOrder, cols);
    for_each_form([&](Context& context) {
      Matrix<T> left = blank(kInPlaceOrder, k);
      Matrix<T> right = blank(k, cols);
      changed(a, [&](auto v) { qr(context, v, left.view(), right.view()); });
      const QrResult<T> factors = qr(context, whole);
      expect_same(left, factors.q);
      expect_same(right, factors.r);
      std::vector<T> tau(k);
      EXPECT_EQ(changed(a, [&](auto v) { qr(context, v, tau); })(3, 5), right(3, 5));

      std::vector<double> values(k);
      changed(a, [&](auto v) { svd(context, v, left.view(), values, right.view()); });
      const SvdResult<T> singular = svd(context, whole, {false});
      expect_same(left, singular.u);
      expect_same(right, singular.vh);
      changed(a, [&](auto v) { svdvals(context, v, values); });
      EXPECT_NEAR(values.back(), singular.s.at({k - 1}), 1e-12);

      expect_same(
          changed(blank(cols, kInPlaceOrder), [&](auto v) { pinv(context, padded(a).view(), v); }),
          pinv(context, whole));
      const auto fit = [&](auto v) { EXPECT_EQ(lstsq(context, padded(a).view(), b.view(), v), k); };
      expect_same(changed(blank(cols, 2), fit), lstsq(context, whole, tensor_view(b.view())).x);
    });
  }
}

TEST_P(InPlace, FindsEigenvalues) {
  auto a = Reference<T>::random(kInPlaceOrder, kInPlaceOrder);
  const auto whole = tensor_view(a.view());
  for_each_form([&](Context& context) {
    std::vector<double> reals(kInPlaceOrder);
    const EighResult<T> hermitian = eigh(context, whole, {Triangle::upper});
    expect_same(changed(a, [&](auto v) { eigh(context, v, reals, Triangle::upper); }),
                hermitian.eigenvectors);
    changed(a, [&](auto v) { eigvalsh(context, v, reals, Triangle::upper); });
    EXPECT_NEAR(reals[4], hermitian.eigenvalues.at({4}), 1e-12);

    std::vector<T> values(kInPlaceOrder);
    expect_same(changed(a, [&](auto v) { eig(context, padded(a).view(), values, v); }),
                eig(context, whole).eigenvectors);
    changed(a, [&](auto v) { eigvals(context, v, values); });
    EXPECT_EQ(values[4], eigvals(context, whole).at({4}));
  });
}

TEST_P(InPlace, SolvesGeneralizedProblemsAndIntervals) {
  const Matrix<T> a = Reference<T>::random(40, 40);
  const Matrix<T> b = Reference<T>::covariance(40);
  for_each_form([&](Context& context) {
    Matrix<T> given_a = a;
    Matrix<T> given_b = b;
    const auto whole = eigh(context, tensor_view(given_a.view()), tensor_view(given_b.view()));
    std::vector<double> values(40);
    expect_same(changed(a, [&](auto v) { eigh(context, v, padded(b).view(), values); }),
                whole.eigenvectors);

    const EighOptions some{
        .interval = {{(values[9] + values[10]) / 2, (values[12] + values[13]) / 2}}};
    const Matrix<T> vectors = changed(blank(40, 5), [&](auto v) {
      EXPECT_EQ(eigh(context, padded(a).view(), padded(b).view(), values, v, some), 3);
    });
    EXPECT_NEAR(values[2], whole.eigenvalues.at({12}), 1e-9);
    EXPECT_NEAR(std::abs(vectors(7, 2)), std::abs(whole.eigenvectors.at({7, 12})), 1e-9);
    EXPECT_FALSE(is_finite(vectors(0, 3)));
    expect_error<InvalidArgument>(
        [&] {
          eigvalsh(context, padded(a).view(), padded(b).view(), std::span(values).first(2), some);
        },
        "has 3 eigenvalues, but the results can hold only 2");
  });
}

TEST(InPlaceArguments, MustFitAndNotOverlap) {
  Context context({"cpu"});
  auto a = Reference<double>::random(4, 6);
  const auto before = a;
  const auto square = a.view().block(0, 0, 4, 4);
  std::vector<double> three(3);
  expect_error<InvalidArgument>([&] { solve(context, square, a.view().block(0, 3, 4, 2)); },
                                "shares memory");
  expect_error<InvalidArgument>([&] { eigh(context, square, three); }, "has the shape (4), but");
  EXPECT_TRUE(a.same_bits(before));
  EXPECT_EQ(inv(context, tensor_view(square)).shape, (Shape{4, 4}));
}

TEST(Primitives, WriteABatchToTheGivenOutputs) {
  Context context({.devices = "cpu"});
  std::vector<double> a{2, 0, 0, 4, 0, 8, 5, 0};
  std::vector<double> inverse(8);
  const auto invert_into = [&](const Shape& shape, const Shape& strides) {
    tensor::Completion completion;
    const tensor::Invocation call{context, {{inverse.data(), shape, strides}}, &completion};
    EXPECT_EQ(tensor::inv(call, overwritable(a.data(), {2, 2, 2})).data, inverse.data());
    completion.wait();
  };
  expect_error<InvalidArgument>([&] { invert_into({2, 4}, {}); }, "has the shape (2, 4)");
  expect_error<InvalidArgument>([&] { invert_into({2, 2, 2}, {1, 2, 4}); }, "not contiguous");
  invert_into({2, 2, 2}, {4, 1, 2});
  EXPECT_EQ(inverse, (std::vector{0.5, 0.0, 0.0, 0.25, 0.0, 0.125, 0.2, 0.0}));
}

}  // namespace
}  // namespace lapilli::testing
