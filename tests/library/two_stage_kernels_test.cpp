// The kernels of the two-stage reduction and its back-transformation, run on the CPU.

#include "dense/eigh/ops/bulge_chase.hpp"
#include "dense/eigh/ops/resident_chase.hpp"
#include "dense/eigh/ops/sweep_columns.hpp"
#include "dense/eigh/ops/sweep_product.hpp"
#include "dense/eigh/ops/symmetric_product.hpp"
#include "dense/qr/ops/panel_qr.hpp"
#include "support/fiber_block.hpp"
#include "support/two_stage.hpp"

namespace lapilli::testing {
namespace {

/// Aᴴ A in extended precision. In BLAS, the rounding errors of equal terms would add up.
Dense accurate_gram(const Dense& a) {
  using Long = std::complex<long double>;
  Dense gram(a.cols, a.cols);
  for (Index i = 0; i < a.cols; ++i) {
    for (Index j = 0; j < a.cols; ++j) {
      Long sum = 0;
      for (Index k = 0; k < a.rows; ++k) sum += std::conj(Long(a(k, i))) * Long(a(k, j));
      gram(i, j) = static_cast<Complex128>(sum);
    }
  }
  return gram;
}

/// Factors a random panel after `change(panel)`, and returns τ. Running forwards, one block takes
/// all the tiles.
template <Scalar T, class Change>
std::vector<T> check_panel(Index rows, bool backwards, Change change) {
  Array<T> panel(rows, kBand, 1);
  change(panel.matrices()[0]);
  const Dense a = panel.dense();
  Array<T> expected = panel;
  Array<T> taus(kBand, 1, 2);
  Array<T> v(rows, kBand, 3);
  Array<T> vt(rows, kBand, 4);
  with_cpu_kernels<T>([&](auto& cpu) {
    cpu.factor_panel({expected.matrices(), taus.matrices(), v.matrices(), vt.matrices()});
  });
  for (Array<T>* result : {&taus, &v, &vt}) std::ranges::fill(result->entries, T{7});
  ops::FactorPanel<T> op{
      {panel.matrices(), taus.matrices(), v.matrices(), vt.matrices(), true, backwards ? 2 : 1}};
  Array<T> exchange(kBand, op.exchanged(), 5);
  op.exchange = exchange.matrices();
  run_blocks(op, op.blocks(), op.kWarps, backwards);

  Dense r = panel.dense();
  for (Index j = 0; j < std::min<Index>(rows, kBand); ++j) {
    if (j < 4) {
      EXPECT_EQ(r(j, j).real() < 0, std::real(expected.matrices()(0, j, j)) < 0);
    }
    for (Index i = 0; i < rows; ++i) {
      EXPECT_EQ(v.matrices()(0, i, j), i > j ? panel.matrices()(0, i, j) : T(i == j ? 1 : 0));
      if (i > j) r(i, j) = 0;
    }
  }
  EXPECT_LT(ratio<T>(r - vt.dense() * (v.dense().adjoint() * r) - a, a.norm()), 2);
  EXPECT_LT(ratio<T>(r.adjoint() * r - a.adjoint() * a, a.norm() * a.norm()), 2);
  // The defect is Qᴴ Q - I.
  const Dense overlaps = accurate_gram(vt.dense());
  const Dense both = vt.dense() * v.dense().adjoint();
  const Dense defect = v.dense() * overlaps * v.dense().adjoint() - both - both.adjoint();
  EXPECT_LT(defect.norm(), 250 * std::numeric_limits<Real<T>>::epsilon());
  for (Index j = 0; j < kBand; ++j) {
    double length = 0;
    for (Index i = 0; i < rows; ++i) length += std::norm(v.matrices()(0, i, j));
    const Complex128 tau = taus.entries[j];
    EXPECT_NEAR(2 * tau.real(), std::norm(tau) * length,
                40 * std::numeric_limits<Real<T>>::epsilon());
  }
  return taus.entries;
}

TEST(Blocks, FactorARankDeficientPanel) {
  const auto repeat = [](auto a) {
    for (Index i = 0; i < a.rows; ++i) {
      a(i, 3) = 0;
      for (const Index j : {4, 5, 6}) a(i, j) = i < 2 ? a(i, 0) : 1;
    }
  };
  for (const bool backwards : {false, true}) {
    check_panel<float>(7, backwards, repeat);
    check_panel<Complex128>(300, backwards, repeat);
  }
}

TEST(Blocks, FactorAPanelOfAnyCondition) {
  for (const double share : {0.0, 0.9, 1.3, 1e3}) {
    const auto mix = [share]<class T>(MatrixView<T> a) {
      for (Index k = a.rows; k < a.rows * kBand; ++k)
        a(k % a.rows, k / a.rows) += static_cast<Real<T>>(share) * a(k % a.rows, k / a.rows - 1);
    };
    check_panel<double>(270, share < 1, mix);
    if (share < 1) check_panel<float>(270, false, mix);
    if (share < 10) check_panel<Complex64>(70, share >= 1, mix);
  }
}

TEST(Blocks, FactorATriangularPanelWithNoReflectors) {
  const auto clear = [](auto a) {
    for (Index j = 0; j < kBand; ++j) {
      a(j, j) = 10;
      for (Index i = j + 1; i < a.rows; ++i) a(i, j) = 0;
    }
  };
  EXPECT_EQ(check_panel<double>(40, false, clear), std::vector<double>(kBand, 0));
}

TEST(Blocks, ChaseBulges) {
  using Z = Complex128;
  constexpr Index kOrder = 36;
  std::vector<Chase<Z>> runs(2, Chase<Z>(kOrder));
  for (const bool backwards : {false, true}) {
    Chase<Z>& chase = runs.at(backwards ? 1 : 0);
    for (const Range cols : {Range{20, kOrder}, Range{0, 20}}) {
      ops::ChaseBulges<Z> op{
          chase.band.matrices(),
          {kOrder, cols, chase.stored.matrices().take_cols(cols.begin, cols.size())},
          nullptr};
      std::vector<int> counters(op.counter_count());
      op.counters = counters.data();
      run_blocks(op, 1, op.kWarps, backwards);
    }
    chase.expect_reduced();
  }
  EXPECT_EQ(runs[0].band.entries, runs[1].band.entries);
}

template <Scalar T>
void check_resident_chase(Index n, bool backwards) {
  Chase<T> chase(n);
  const ops::Sweeps<T> all{n, {0, n}, chase.stored.matrices()};
  // The plain loops do the middle sweeps, so both must leave the band in the same form.
  for (const Range cols : {Range{n - 9, n}, Range{n / 2, n - 9}, Range{0, n / 2}}) {
    ops::ResidentChase<T> op{chase.band.matrices(), all.part(cols), nullptr};
    std::vector<typename ops::ResidentChase<T>::Mail> mail(op.mail_count());
    op.mail = mail.data();
    if (cols.end == n - 9) {
      with_cpu_kernels<T>([&](auto& cpu) { cpu.chase_bulges(op.band, op.sweeps); });
    } else {
      run_blocks(op, op.blocks(), op.kWarps, backwards);
    }
  }
  chase.expect_reduced();
}

TEST(Blocks, ResidentChase) {
  check_resident_chase<float>(20, false);
  check_resident_chase<double>(133, true);
  check_resident_chase<Complex128>(76, false);
}

template <Scalar T>
void check_bundles(Index n, Index columns, bool backwards) {
  using Bundles = ops::Bundles<T>;
  Chase<T> chase(n);
  chase.run_on_cpu();
  const Range cols{n - 67, n};
  Array<T> expected(n, columns, 3);
  Array<T> z = expected;
  if (n % 2 == 1) z.entries[n] = std::numeric_limits<Real<T>>::quiet_NaN();
  chase.multiply_on_cpu(cols, expected);

  const ops::Sweeps<const T> sweeps{n, cols,
                                    chase.stored.matrices().take_cols(cols.begin, cols.size())};
  const Index end = round_up(sweeps.numbers().end, Bundles::kSweeps);
  const Index groups = end / Bundles::kSweeps;
  const auto run_wavefront = [&](auto op) {
    std::vector<int> counters(op.wavefront.counter_count());
    op.wavefront.counters = counters.data();
    run_blocks(op, static_cast<int>(op.wavefront.blocks()), op.wavefront.warps, backwards);
  };
  Array<T> by_columns = z;
  run_wavefront(ops::ApplySweeps<T>{sweeps, end, by_columns.matrices(),
                                    ops::ApplySweeps<T>::wavefront_for(groups, columns)});
  EXPECT_LT(ratio<T>(by_columns.dense() - expected.dense(), expected.dense().norm()), 1);

  ops::ApplyBundles<T> op{{nullptr, end, groups, n},
                          z.matrices(),
                          ops::ApplyBundles<T>::wavefront_for(groups, columns, 1)};
  std::vector<typename Bundles::Bundle> memory(op.bundles.count());
  op.bundles.data = memory.data();
  for (Index index = 0; index < op.bundles.count(); ++index) {
    run_team(kBand, backwards, [&](FiberThreads threads) {
      ops::MakeBundles<T>{sweeps, op.bundles}(FiberBlock{threads, 1}, index);
    });
  }
  run_wavefront(op);
  EXPECT_LT(ratio<T>(z.dense() - expected.dense(), expected.dense().norm()), 1);
}

TEST(Blocks, MultiplyBySweeps) {
  check_bundles<double>(291, 19, false);
  check_bundles<Complex64>(70, 25, true);
}

template <class R>
void check_symmetric_product(Index n, Index count, bool backwards) {
  Array<R> a(n, n, 1);
  const Dense whole = from_lower_triangle(a.dense(), n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < j; ++i)
      a.matrices()(0, i, j) =
          i / kBand == j / kBand ? a.matrices()(0, j, i) : std::numeric_limits<R>::quiet_NaN();
  }
  Array<R> u(n, kBand, 2);
  const Index height = round_up(n, 2);
  Array<R> terms(height, count * kBand, 3);
  const ops::SymmetricProduct<R> op{
      a.matrices(), u.matrices(),
      MatrixBatch<R>::of(terms.matrices().take_cols(0, kBand)[0], count, kBand * height)};
  run_blocks(op, static_cast<int>(op.blocks()), op.kWarps, backwards);
  const Dense expected = whole * u.dense();
  Dense errors = expected;
  for (Index k = 0; k < n * kBand * count; ++k)
    errors(k % n, k / n % kBand) -= terms.matrices()(0, k % n, k / n);
  EXPECT_LT(ratio<R>(errors, expected.norm()), 1);
}

TEST(Blocks, SymmetricProduct) {
  check_symmetric_product<double>(138, 2, false);
  check_symmetric_product<float>(6, 1, true);
  check_symmetric_product<float>(70, 1, true);
  check_symmetric_product<double>(97, 2, true);
}

}  // namespace
}  // namespace lapilli::testing
