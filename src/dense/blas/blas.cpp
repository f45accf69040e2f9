#include "dense/blas/blas.hpp"

#include <limits>

#include "dense/blas/device_group.hpp"
#include "dense/blas/methods.hpp"

namespace lapilli::dense {
namespace {

/// Where to cut a product C = A B into two: between C's rows, its columns, or the terms of its
/// sums.
struct Cut {
  enum class Axis : std::uint8_t { rows, cols, terms } axis;
  Index at;
};

/// Cuts a product for which cuBLAS is wrong or slow. C is column-major.
template <Scalar T>
std::optional<Cut> cut_for_cublas(const Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> b,
                                  MatrixBatch<const T> c) {
  using enum Cut::Axis;
  using enum Layout;
  if (c.count > 1) return {};
  const auto [m, n, k] = std::tuple(c.rows, c.cols, a.cols);
  // The kernels for a product with a vector have 32-bit offsets, which can overflow in part of a
  // large array.
  const auto is_long = [](MatrixBatch<const T> x, Layout layout) {
    const Index lines = x.storage().cols;
    return x.layout == layout && lines > 1 && lines * x.ld > std::numeric_limits<int>::max();
  };
  if (std::min({m, n, k}) == 1) {
    if (is_long(a, row_major)) return Cut{rows, m / 2};
    if (is_long(a, col_major) || is_long(b, row_major)) return Cut{terms, k / 2};
    if (is_long(b, col_major) || is_long(c, col_major)) return Cut{cols, n / 2};
  }
  // The fastest float64 kernels need each operand's contiguous lines to have an even length.
  if (!std::is_same_v<T, double> || w.device().place().on_host() || (a.ld | b.ld | c.ld) % 2 != 0 ||
      std::min({m, n, k}) < 128 || m * n * k <= Index{1} << 29)
    return {};
  if (k % 2 != 0 && (a.layout == row_major || b.layout == col_major)) return Cut{terms, k - 1};
  if (m % 2 != 0) return Cut{rows, m - 1};
  if (n % 2 != 0 && b.layout == row_major) return Cut{cols, n - 1};
  return {};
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
  c = c.storage();
  const std::optional<Cut> cut = cut_for_cublas<T>(w, a.matrices, b.matrices, c);
  if (!cut) {
    return w.kernels<T>().gemm(a.op(), b.op(), alpha, a.matrices.storage(), b.matrices.storage(),
                               beta, c);
  }
  for (const bool is_second : {false, true}) {
    const auto part = [&](Cut::Axis axis, Index size) {
      return axis != cut->axis ? Range{0, size}
             : is_second       ? Range{cut->at, size}
                               : Range{0, cut->at};
    };
    const Range i = part(Cut::Axis::rows, c.rows);
    const Range j = part(Cut::Axis::cols, c.cols);
    const Range k = part(Cut::Axis::terms, inner);
    gemm(w, alpha, a.block(i.begin, k.begin, i.size(), k.size()),
         b.block(k.begin, j.begin, k.size(), j.size()), k.begin > 0 ? 1 : beta,
         c.block(i.begin, j.begin, i.size(), j.size()));
  }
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
