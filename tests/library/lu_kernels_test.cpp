// LU's kernels for a Block, run on the CPU.

#include "dense/lu/ops/few_columns.hpp"
#include "dense/lu/ops/panel.hpp"
#include "support/fiber_block.hpp"
#include "support/two_stage.hpp"

namespace lapilli::testing {
namespace {

/// Small integers make ties, and the zero column a zero pivot. They are only in the first columns,
/// since later ties would depend on the order of the sums.
template <Scalar T, int kRowsEach>
void check_lu_panel(Index rows, Index cols, bool is_cluster, bool backwards) {
  Array<T> expected(rows, cols, 1);
  for (Index i = 0; i < rows; ++i) {
    for (const Index j : {0, 1, 2})
      expected.matrices()(0, i, j) =
          j == 1 ? 0 : std::round(3 * std::real(expected.matrices()(0, i, j)));
  }
  Array<T> storage = expected;
  const MatrixBatch<T> found = storage.matrices();
  std::vector<Index> expected_pivots(cols);
  std::vector<Index> pivots(cols);
  const auto list = [cols](std::vector<Index>& x) {
    return MatrixBatch<Index>::of(col_major(x.data(), cols, 1));
  };
  const ops::FactorLu<T> general{expected.matrices(), list(expected_pivots), 64};
  std::array<std::byte, 64> scratch{};
  ops::Team<ops::OneThread, false> team({}, ops::plan_one_thread(general.needs()), scratch.data());
  general(team, 0);

  std::vector<std::byte> mail(ops::FactorLuPanel<T>::mail_bytes(rows));
  Array<T> u(cols, cols, 3);
  const ops::FactorLuPanelBy<T, kRowsEach> op{
      {found, list(pivots), 64, mail.data(), u.matrices(), is_cluster}};
  run_blocks(op, op.blocks(), op.kWarps, backwards);
  EXPECT_EQ(pivots, expected_pivots);
  Dense errors = expected.dense();
  for (Index k = 0; k < rows * cols; ++k)
    errors(k % rows, k / rows) -= found(0, k % rows, k / rows);
  EXPECT_LT(ratio<T>(errors, expected.dense().norm()), 1);
}

TEST(Blocks, FactorAPanelOfLuAsATeamDoes) {
  for (const bool backwards : {false, true}) {
    check_lu_panel<float, 4>(7, 5, false, backwards);
    check_lu_panel<double, 2>(530, 37, backwards, backwards);
    check_lu_panel<Complex128, 1>(520, 19, !backwards, backwards);
  }
  check_lu_panel<double, 1>(128, 128, false, true);
}

TEST(Blocks, SolveForAFewColumns) {
  constexpr Index kOrder = 300;
  for (const bool upper : {false, true}) {
    Array<Complex128> a(kOrder, kOrder, 1);
    Dense triangle(kOrder, kOrder);
    for (Index j = 0; j < kOrder; ++j) {
      for (Index i = 0; i < kOrder; ++i) {
        Complex128& entry = a.matrices()(0, i, j);
        entry = i == j ? entry + 3.0 : 0.05 * entry;
        if (upper ? i < j : i >= j) triangle(i, j) = upper ? entry : std::conj(entry);
      }
      if (upper) triangle(j, j) = 1;
    }
    Array<Complex128> x(kOrder, upper ? 8 : 3, 2);
    const Dense b = x.dense();
    int tickets = 0;
    std::vector<ops::Message<ops::Number<Complex128>>> solved(x.matrices().entries());
    const ops::SolveFewColumns<Complex128> op{
        a.matrices(), x.matrices(), upper ? Triangle::upper : Triangle::lower, upper, !upper,
        &tickets,     solved.data()};
    run_blocks(op, 2, op.kWarps, upper);
    EXPECT_LT((triangle * x.dense() - b).norm(), 1e-14 * b.norm());
  }
}

}  // namespace
}  // namespace lapilli::testing
