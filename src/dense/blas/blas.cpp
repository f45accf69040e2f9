#include "dense/blas/blas.hpp"

#include <limits>

#include "dense/blas/device_group.hpp"
#include "dense/blas/methods.hpp"

namespace lapilli::dense {
namespace {

/// cuBLAS gives a product with a vector to kernels whose 32-bit offsets can overflow in part of a
/// large array. So this halves such a product, and returns whether it did. C is column-major.
template <Scalar T>
// NOLINTNEXTLINE(misc-no-recursion)
bool try_gemm_by_halves(Worker& w, Real<T> alpha, Operand<T> a, Operand<T> b, Real<T> beta,
                        MatrixBatch<T> c) {
  const auto [m, n, k] = std::tuple(c.rows, c.cols, a.matrices.cols);
  if (c.count > 1 || std::min({m, n, k}) > 1) return false;
  const auto is_long = [](MatrixBatch<const T> x, Layout layout) {
    const Index lines = x.storage().cols;
    return x.layout == layout && lines > 1 && lines * x.ld > std::numeric_limits<int>::max();
  };
  if (is_long(a.matrices, Layout::row_major)) {
    for (const auto& [first, count] : {std::pair(Index{0}, m / 2), std::pair(m / 2, m - m / 2)})
      Blas<T>::gemm(w, alpha, a.block(first, 0, count, k), b, beta, c.take_rows(first, count));
  } else if (is_long(a.matrices, Layout::col_major) || is_long(b.matrices, Layout::row_major)) {
    const Index half = k / 2;
    Blas<T>::gemm(w, alpha, a.block(0, 0, m, half), b.block(0, 0, half, n), beta, c);
    Blas<T>::gemm(w, alpha, a.block(0, half, m, k - half), b.block(half, 0, k - half, n), 1, c);
  } else if (is_long(b.matrices, Layout::col_major) || is_long(c, Layout::col_major)) {
    for (const auto& [first, count] : {std::pair(Index{0}, n / 2), std::pair(n / 2, n - n / 2)})
      Blas<T>::gemm(w, alpha, a, b.block(0, first, k, count), beta, c.take_cols(first, count));
  } else {
    return false;
  }
  return true;
}

}  // namespace

template <Scalar T>
void Blas<T>::copy(Worker& w, MatrixBatch<T> to, MatrixBatch<const T> from, ops::Reading reading) {
  if (!w.is_query()) w.kernels<T>().run(ops::Transfer<T>{to, ops::Source<T>::of(from), reading});
}

template <Scalar T>
void Blas<T>::set_identity(Worker& w, MatrixBatch<T> a, int multiple) {
  w.run<T>(ops::Fill<T>{a, Part::all, multiple});
}

template <Scalar T>
void Blas<T>::mirror(Worker& w, MatrixBatch<T> a) {
  copy(w, a, a.transposed(),
       {.part = Part::upper, .conjugate = is_complex<T>, .real_diagonal = is_complex<T>});
}

template <Scalar T>
void Blas<T>::gemm(Worker& w, Real<T> alpha, Operand<T> a, Operand<T> b, Real<T> beta,
                   MatrixBatch<T> c) {
  if (c.empty() || w.is_query()) return;
  constexpr Index kSmall = 8;
  const Index inner = a.matrices.cols;
  if (inner == 0 || std::max({c.rows, c.cols, inner}) <= kSmall) {
    return w.run<T>(
        ops::SmallProduct<T>{c, a.matrices, b.matrices, a.conjugated, b.conjugated, alpha, beta});
  }
  if (c.layout == Layout::row_major) a = std::exchange(b, a.transposed()).transposed();
  if (try_gemm_by_halves(w, alpha, a, b, beta, c.storage())) return;
  w.kernels<T>().gemm(a.op(), b.op(), alpha, a.matrices.storage(), b.matrices.storage(), beta,
                      c.storage());
}

template <Scalar T>
void Blas<T>::trsm(Worker& w, const Triangular<T>& a, MatrixBatch<T> b) {
  if (b.empty() || w.is_query()) return;
  if (w.group != nullptr) return w.group->trsm(w, a, b);
  const Index n = b.rows;
  const bool suits_teams = uses_teams(w, &Tuning::team_substitution, n, b.count);
  const ops::SolveFewColumns<T> few{a.matrix.matrices, b, a.triangle, a.unit_diagonal,
                                    a.matrix.conjugated};
  const bool halves = b.cols == 1 && n > w.tuning().longest_substitution;
  if (!halves && b.cols <= few.kMaxColumns && (n > kLargestUnblocked || !suits_teams) &&
      w.kernels<T>().try_run(few)) {
    return;
  }
  // Our own kernel takes the diagonal blocks of LU's L, and leaves the rest to GEMM.
  const bool is_unit_lower = b.count == 1 && a.unit_diagonal && a.triangle == Triangle::lower &&
                             !a.matrix.conjugated && !w.device().place().on_host();
  if (is_unit_lower && w.kernels<T>().try_solve_unit_lower(a.matrix.matrices[0], b[0])) return;
  if (!halves && !a.may_be_subnormal && !suits_teams && !is_unit_lower) return vendor_trsm(w, a, b);
  if (n <= kLargestUnblocked) {
    return w.run<T>(
        ops::Substitute<T>{a.matrix.matrices, b, a.triangle, a.unit_diagonal, a.matrix.conjugated});
  }

  const Index head = split(n, kLargestUnblocked);
  Range first{0, head};
  Range second{head, n};
  if (a.triangle == Triangle::upper) std::swap(first, second);
  const MatrixBatch<T> solved = b.take_rows(first.begin, first.size());
  const MatrixBatch<T> rest = b.take_rows(second.begin, second.size());
  trsm(w, a.diagonal_block(first.begin, first.size()), solved);
  gemm(w, -1, a.matrix.block(second.begin, first.begin, second.size(), first.size()), solved, 1,
       rest);
  trsm(w, a.diagonal_block(second.begin, second.size()), rest);
}

template <Scalar T>
void Blas<T>::vendor_trsm(Worker& w, const Triangular<T>& a, MatrixBatch<T> b) {
  if (b.empty() || w.is_query()) return;
  const bool left = b.layout == Layout::col_major;
  w.kernels<T>().trsm(left ? Side::left : Side::right,
                      stored_triangle(a.matrix.matrices.layout, a.triangle),
                      (left ? a.matrix : a.matrix.transposed()).op(), a.unit_diagonal,
                      a.matrix.matrices.storage(), b.storage());
}

template <Scalar T>
void Blas<T>::invert_lower(Worker& w, const Triangular<T>& l, MatrixBatch<T> y) {
  const Index n = y.rows;
  const Index step = n > 8192 ? 1024 : n > 2048 ? 512 : 256;
  set_identity(w, y);
  if (w.group != nullptr) return trsm(w, l, y);
  for (Index k = 0; k < n; k += step) {
    const Index end = std::min(n, k + step);
    const MatrixBatch<T> solved = y.block(k, 0, end - k, end);
    trsm(w, l.diagonal_block(k, end - k), solved);
    gemm(w, -1, l.matrix.block(end, k, n - end, end - k), solved, 1, y.block(end, 0, n - end, end));
  }
}

template <Scalar T>
MatrixBatch<double> Blas<T>::sum_squares(Worker& w, MatrixBatch<const T> a, Part part,
                                         MatrixBatch<const Index> skipped) {
  const auto sums = w.workspace.take<double>(a.cols, 1, a.count);
  w.run<T>(ops::SumSquares<T>{a, sums, part, skipped});
  return sums;
}

template struct Blas<float>;
template struct Blas<double>;
template struct Blas<Complex64>;
template struct Blas<Complex128>;

}  // namespace lapilli::dense
