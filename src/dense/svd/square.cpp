// The SVD A = U Σ Vᴴ: by Golub-Kahan for small matrices, by QDWH for batches of larger ones on a
// GPU, and otherwise by the vendor's routines. The fast methods are checked with random probes.

#include <algorithm>
#include <array>
#include <cmath>

#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/svd/qdwh.hpp"
#include "dense/svd/square.hpp"

namespace lapilli::dense {
namespace {

/// Whether U Σ Vᴴ acts on a few random vectors as A does, and Uᴴ U as the identity, to within
/// `roundings` √n rounding errors.
template <Scalar T>
bool is_svd_of(Worker& w, MatrixBatch<const T> a, MatrixBatch<const Real<T>> values,
               MatrixBatch<const T> u, MatrixBatch<const T> v, double roundings) {
  using B = Blas<T>;
  constexpr Index kProbes = 4;
  const Workspace::Frame frame(w.workspace);
  const auto take = [&] { return w.workspace.take<T>(a.rows, kProbes, a.count); };
  const MatrixBatch<T> probes = take();
  const MatrixBatch<T> image = take();
  const MatrixBatch<T> inner = take();
  const double tolerance =
      roundings * std::sqrt(static_cast<double>(a.rows)) * ops::Limits<Real<T>>::kRoundoff;
  const auto check_residual = [&](MatrixBatch<T> exact, Operand<T> left, MatrixBatch<T> right) {
    const MatrixBatch<double> size = B::sum_squares(w, exact);
    B::gemm(w, -1, left, right, 1, exact);
    const MatrixBatch<double> error = B::sum_squares(w, exact);
    w.run<T>(ops::CheckNorms{error.take_rows(0, 1), error, 0.5, size, -0.5, tolerance,
                             &w.status().inaccurate});
  };

  w.run<T>(ops::FillWithProbes<T>{probes});
  B::gemm(w, 1, a, probes, 0, image);
  B::gemm(w, 1, adjoint(v), probes, 0, inner);
  w.run<T>(ops::ScaleRowsByReals<T>{inner, values});
  check_residual(image, u, inner);
  B::gemm(w, 1, u, probes, 0, inner);
  check_residual(probes, adjoint(u), inner);
  return !w.found(w.status().inaccurate);
}

template <Scalar T>
void vendor_svd(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                MatrixBatch<T> v, Index member) {
  const Workspace::Frame frame(w.workspace);
  const Index n = a.rows;
  // A GPU's fast SVD is checked through its singular vectors, which cost it little extra.
  const bool checked = w.has_teams();
  // cuSOLVER writes to the gaps between the columns of its results.
  const auto without_gaps = [&](MatrixBatch<T> result) {
    const bool fit = result.empty() ? !checked : result.ld == n;
    return fit ? result : w.workspace.take<T>(n, n, 1);
  };
  const MatrixBatch<T> left = without_gaps(u);
  const MatrixBatch<T> right = without_gaps(v);
  const auto spare = w.workspace.take<T>(n, n, 1);
  Blas<T>::copy(w, spare, a);
  const bool done = w.kernels<T>().try_fast_svd(spare, values, left, right) &&
                    (!checked || is_svd_of<T>(w, a, values, left, right, 16));
  if (!done || w.is_query()) {
    Blas<T>::copy(w, spare, a);
    w.kernels<T>().gesvd(spare, values, u.empty() ? u : left, v.empty() ? v : right, member);
  }
  if (left.data != u.data) Blas<T>::copy(w, u, left);
  if (right.data != v.data) Blas<T>::copy(w, v, right);
}

/// Tries QDWH, and then QDWH on mixed columns. Returns whether all members pass their check.
template <Scalar T>
bool try_polar_svd(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                   MatrixBatch<T> v) {
  const Workspace::Frame frame(w.workspace);
  for (MatrixBatch<T>* vectors : {&u, &v}) {
    if (vectors->empty()) *vectors = w.workspace.take<T>(a.rows, a.cols, a.count);
  }
  return std::ranges::any_of(std::array{Qdwh<T>::svd, Qdwh<T>::mixed_svd}, [&](auto method) {
    method(w, a, values, u, v);
    return is_svd_of<T>(w, a, values, u, v, 6);
  });
}

}  // namespace

template <Scalar T>
void SquareSvd<T>::solve(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                         MatrixBatch<T> v) {
  if (uses_teams(w, &Tuning::team_svd, a.rows, a.count)) {
    w.run<T>(ops::DiagonalizeSquare<T>{a, values, v, &w.status().unconverged});
    return Blas<T>::copy(w, u, a);
  }
  if (a.count > 1 && w.has_teams() && try_polar_svd(w, a, values, u, v)) return;
  for (Index i = 0; i < w.workspace.members_to_visit(a.count); ++i) {
    vendor_svd(w, a.members(i, 1), values.members(i, 1), u.members(i, 1), v.members(i, 1), i);
  }
}

template struct SquareSvd<float>;
template struct SquareSvd<double>;
template struct SquareSvd<Complex64>;
template struct SquareSvd<Complex128>;

}  // namespace lapilli::dense
