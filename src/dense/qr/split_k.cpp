#include "dense/qr/split_k.hpp"

#include "dense/blas/blas.hpp"

namespace lapilli::dense {
namespace {

/// The edge of the tile of C that a thread block of cuBLAS computes.
constexpr Index kProductTile = 128;
/// Shorter slabs would spend their time on the terms, and longer ones lose accuracy.
constexpr Index kShortestSlab = 512;
constexpr Index kLongestSlab = 4096;

/// Sets `sum` to the sum of the members of `terms`, which are destroyed.
template <Scalar T>
void sum_in_tree(Worker& w, MatrixBatch<T> terms, MatrixBatch<T> sum) {
  while (terms.count > ops::kSummationRun) {
    const MatrixBatch<T> fewer = terms.members(0, ceil_div(terms.count, ops::kSummationRun));
    w.run<T>(ops::SumTerms<T>{fewer, terms});
    terms = fewer;
  }
  w.run<T>(ops::SumTerms<T>{sum, terms});
}

/// How many slabs to multiply at once so that the device is full. A product that is bound by
/// memory needs more of them, to keep enough loads in flight.
Index slabs_at_once(const Worker& w, Index height, Index rows, Index cols) {
  const Index tiles = ceil_div(rows, kProductTile) * ceil_div(cols, kProductTile);
  const Index wanted = w.tuning().busy_members * (2 * cols <= kProductTile ? 4 : 1) / tiles;
  return std::max<Index>(std::min(wanted, height / kShortestSlab), 1);
}

}  // namespace

template <Scalar T>
void SplitK<T>::multiply(Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> b,
                         MatrixBatch<T> c) {
  if (c.empty()) return;
  const Workspace::Frame frame(w.workspace);
  const Index at_once = slabs_at_once(w, a.rows, c.rows, c.cols);
  const Index rounds = ceil_div(a.rows, at_once * kLongestSlab);
  const Index height = std::min(a.rows, round_up(ceil_div(a.rows, at_once * rounds), 16));
  const Index slabs = a.rows / height;
  // BLAS can conjugate A only if the product has its layout.
  const auto terms = w.workspace.take<T>(c.rows, c.cols, std::min(at_once, slabs), a.layout);
  const auto add_slabs = [&](Index first, Index rows, Index count) {
    const auto cut = [&](MatrixBatch<const T> x) {
      return MatrixBatch<const T>::of(x.take_rows(first, rows)[0], count, rows * x[0].row_stride());
    };
    Blas<T>::gemm(w, 1, adjoint(cut(a)), cut(b), first == 0 ? 0 : 1, terms.members(0, count));
  };
  for (Index slab = 0; slab < slabs; slab += terms.count)
    add_slabs(slab * height, height, std::min(terms.count, slabs - slab));
  if (a.rows % height != 0) add_slabs(slabs * height, a.rows % height, 1);
  sum_in_tree(w, terms, c);
}

template <Scalar T>
void SplitK<T>::gram(Worker& w, MatrixBatch<const T> a, MatrixBatch<T> gram) {
  for (Index first = 0; first < a.cols; first += kProductTile) {
    const Index rest = a.cols - first;
    const Index width = std::min(kProductTile, rest);
    multiply(w, a.take_cols(first, rest), a.take_cols(first, width),
             gram.block(first, first, rest, width));
  }
}

template <Scalar T>
MatrixBatch<double> SplitK<T>::sum_squares(Worker& w, MatrixBatch<const T> a) {
  const auto sums = w.workspace.take<double>(a.cols, 1, 1);
  if (sums.empty()) return sums;
  const Workspace::Frame frame(w.workspace);
  const Index count = ceil_div(a.rows, Index{ops::kSummationRun} * ops::kSummationRun);
  const auto partial = w.workspace.take<double>(count, a.cols, 1, a.layout);
  w.run<T>(ops::SumSquaresOfRows<T>{partial, a});
  sum_in_tree(w,
              MatrixBatch<double>::of(partial.take_rows(0, 1)[0], count, partial[0].row_stride()),
              sums.transposed());
  return sums;
}

template struct SplitK<float>;
template struct SplitK<double>;
template struct SplitK<Complex64>;
template struct SplitK<Complex128>;

}  // namespace lapilli::dense
