#include "hmatrix/factor/diagonal_blocks.hpp"

#include "dense/cholesky/driver.hpp"
#include "dense/lu/driver.hpp"
#include "lapilli/error.hpp"

namespace lapilli::hmatrix {
namespace {

template <Scalar W>
Determinant product_of(const std::vector<W>& pivots) {
  Determinant product;
  for (const W pivot : pivots) {
    if (pivot == W{} || !is_finite(pivot))
      throw Singular("the H-matrix has no factorisation, as one of its blocks is singular");
    product *= {std::log(std::abs(pivot)), pivot / std::abs(pivot)};
  }
  return product;
}

}  // namespace

template <Scalar W>
FactoredBlocks<W> FactoredBlocks<W>::cholesky(Executor& executor, Owned<W> a) {
  dense::Worker& w = executor.w;
  const Owned<W> diagonal = executor.allocate<W>(a.rows, 1, a.count);
  executor.dense([&] {
    dense::Cholesky<W>::factor(w, a);
    dense::Blas<W>::copy(w, diagonal, a.diagonal());
  });
  if (w.take_flag(w.status().pivot))
    throw NotPositiveDefinite("the H-matrix is not positive definite");
  const std::vector<W> pivots = executor.download<W>(diagonal);
  double ratio = 0;
  for (Index i = 0; i < a.count; ++i) {
    const auto [least, most] = std::ranges::minmax(std::span(pivots).subspan(i * a.rows, a.rows),
                                                   {}, [](W pivot) { return std::real(pivot); });
    ratio = std::max(ratio, std::real(most) / std::real(least));
  }
  return {std::move(a), {}, {2 * product_of(pivots).log_abs}, ratio};
}

template <Scalar W>
FactoredBlocks<W> FactoredBlocks<W>::lu(Executor& executor, Owned<W> a,
                                        std::optional<PivotFloor> floor) {
  dense::Worker& w = executor.w;
  const Owned<W> diagonal = executor.allocate<W>(a.rows, 1, a.count);
  Owned<Index> pivots = executor.allocate<Index>(a.rows, 1, a.count);
  executor.dense([&] {
    dense::Lu<W>::factor(w, a, pivots);
    if (!floor) return dense::Blas<W>::copy(w, diagonal, a.diagonal());
    executor.run<W>(RaisePivots<W>{diagonal, a, *floor});
    dense::Blas<W>::copy(w, a.diagonal(), diagonal);
  });
  Determinant determinant = product_of(executor.download<W>(diagonal));
  const std::vector<Index> swaps = executor.download<Index>(pivots);
  for (Index i = 0; i < std::ssize(swaps); ++i) {
    if (swaps[i] != i % a.rows) determinant.phase = -determinant.phase;
  }
  return {std::move(a), std::move(pivots), determinant};
}

template <Scalar W>
Owned<W> FactoredBlocks<W>::scaling(Executor& executor) const {
  Owned<W> result = executor.allocate<W>(factors.rows, factors.rows, factors.count);
  const MatrixBatch<W> lower = pivots.empty() ? factors.storage() : factors.transposed();
  executor.dense(
      [&] { dense::Blas<W>::invert_lower(executor.w, {lower, Triangle::lower}, result); });
  if (!pivots.empty()) executor.run<W>(ScaleByRootOfPivot<W>{result, factors});
  return result;
}

template <Scalar W>
Owned<W> FactoredBlocks<W>::inverse(Executor& executor) const {
  Owned<W> result = executor.allocate<W>(factors.rows, factors.rows, factors.count);
  executor.dense([&] { dense::Lu<W>::invert(executor.w, factors, pivots, result); });
  return result;
}

template struct FactoredBlocks<double>;
template struct FactoredBlocks<Complex128>;

}  // namespace lapilli::hmatrix
