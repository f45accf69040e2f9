// Tall matrices: the substitution kernel as fibers, and blocks of rows under the ordering checker.

#include <lapilli/lapilli.hpp>

#include "dense/qr/ops/solve_rows.hpp"
#include "support/fiber_block.hpp"
#include "support/machine.hpp"
#include "support/reference.hpp"
#include "support/wide.hpp"

namespace lapilli::testing {
namespace {

Dense entries_of_matrix(const Matrix<double>& a) {
  Dense copy(a.rows, a.cols);
  a.for_each(Part::all, [&](Index i, Index j) { copy(i, j) = a(i, j); });
  return copy;
}

void check_solve_rows(Index rows, Index cols, Layout layout, bool in_place) {
  Matrix<double> l =
      Reference<double>::lapack_factor(Reference<double>::covariance(cols), Triangle::lower)
          .copy(Part::lower, Layout::row_major);
  Dense factor(cols, cols);
  l.for_each(Part::lower, [&](Index i, Index j) { factor(i, j) = l(i, j); });
  Matrix<double> a = Reference<double>::random(rows, cols).copy(Part::all, layout, 1);
  const Dense given = entries_of_matrix(a);
  Matrix<double> apart(rows, cols, Layout::row_major, 2);
  Matrix<double>& x = in_place ? a : apart;

  using Pack = ops::PackTriangle;
  constexpr Index kEach = Index{Pack::kPairs} * Pack::kTile;
  std::vector<ops::DoublePair> tiles(Pack::tiles_for(cols) * kEach);
  const Pack pack{
      MatrixBatch<ops::DoublePair>::of(col_major(tiles.data(), Pack::kPairs, Pack::kTile),
                                       Pack::tiles_for(cols), kEach),
      l.view()};
  for (Index k = 0; k < std::ssize(tiles); ++k)
    pack(k / kEach, k % Pack::kPairs, k % kEach / Pack::kPairs);
  const ops::SolveRows op{tiles.data(), a.view(), x.view()};
  run_blocks(op, static_cast<int>(op.blocks()), ops::SolveRows::kWarps, in_place);
  const Dense found = entries_of_matrix(x);
  EXPECT_LT(ratio<double>(found * factor.adjoint() - given, found.norm() * factor.norm()), 1);
  EXPECT_EQ(std::ranges::count_if(x.storage, [](double entry) { return !std::isnan(entry); }),
            rows * cols);
}

TEST(Blocks, SolveRows) {
  check_solve_rows(137, 13, Layout::col_major, false);
  check_solve_rows(5, 64, Layout::row_major, false);
  check_solve_rows(20, 139, Layout::col_major, true);
}

class TallMatrices : public OnPlatform {};
LAPILLI_ON_EVERY_PLATFORM(TallMatrices);

TEST_P(TallMatrices, UploadsAndFactorisationsAreOrdered) {
  Matrix<double> a = Reference<double>::random(3100, 5);
  const Dense given = entries_of_matrix(a);
  for (const int devices : {1, 3}) {
    const Bytes cap = GetParam() == Platform::gpu ? 160 * kKiB : 24 * kKiB;
    Machine machine(GetParam(), {.devices = devices, .cap = cap});
    const QrResult<double> factors = qr(machine.context(), tensor_view(a.view()));
    const Dense q = Dense::of(factors.q, 0);
    const Dense r = Dense::of(factors.r, 0);
    EXPECT_LT(ratio<double>(q * r - given, given.norm()), 1);
    EXPECT_LT(orthogonality<double>(q), 1);
    const Dense alone = Dense::of(qr(machine.context(), tensor_view(a.view()), QrMode::r).r, 0);
    EXPECT_LT(ratio<double>(alone - r, r.norm()), 30);
  }
}

TEST_P(TallMatrices, RawModeMayOverwriteItsInput) {
  Context plain({"cpu"});
  Machine machine(GetParam(), {.cap = 160 * kKiB});
  for (const auto& [m, n, on_device] :
       {std::tuple{9000, 4, false}, {9000, 4, true}, {4, 9000, false}, {4, 9000, true}}) {
    Matrix<double> whole = Reference<double>::random(m, n);
    std::vector<double> expected(4);
    qr(plain, whole.view(), expected);
    Matrix<double> a = Reference<double>::random(m, n);
    std::vector<double> taus(4);
    machine.with(a, on_device, [&](MatrixView<double> view) { qr(machine.context(), view, taus); });
    EXPECT_LT((entries_of_matrix(a) - entries_of_matrix(whole)).norm(), 1e-12);
    for (std::size_t k = 0; k < taus.size(); ++k) EXPECT_NEAR(taus[k], expected[k], 1e-14);
  }
}

TEST_P(TallMatrices, AStreamedWideMatrixWithANanIsNotOverwritten) {
  Matrix<double> a = Reference<double>::random(4, 9000);
  a.view()(2, 8990) = std::numeric_limits<double>::quiet_NaN();
  const double first = a.view()(0, 0);
  std::vector<double> taus(4);
  Machine machine(GetParam(), {.cap = 160 * kKiB});
  EXPECT_THROW(qr(machine.context(), a.view(), taus), NonFinite);
  EXPECT_EQ(a.view()(0, 0), first);
}

TEST_P(TallMatrices, ProgressRisesAndItsCallbackMayCancel) {
  Matrix<double> a = Reference<double>::random(40000, 4);
  Machine machine(GetParam(), {.devices = 2, .cap = 160 * kKiB});
  Context& context = machine.context();
  std::vector<double> shares;
  context.set_progress([&](double share) { shares.push_back(share); });
  const SvdResult<double> first = svd(context, tensor_view(a.view()), {.full_matrices = false});
  EXPECT_GT(shares.size(), 8);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);

  context.set_progress([](double share) {
    if (share > 0.2) throw std::runtime_error("cancelled");
  });
  EXPECT_THROW(svdvals(context, tensor_view(a.view())), std::runtime_error);
  context.set_progress({});
  EXPECT_NEAR(svdvals(context, tensor_view(a.view())).at({0}), first.s.at({0}), 1e-11);
}

}  // namespace
}  // namespace lapilli::testing
