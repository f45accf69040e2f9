#include "dense/eigh/pencil.hpp"

#include "dense/blas/blas.hpp"

namespace lapilli::dense {
namespace {

/// X = F X, through a copy.
template <Scalar T>
void multiply_in_place(Worker& w, Operand<T> factor, MatrixBatch<T> x) {
  const Workspace::Frame frame(w.workspace);
  const auto copy = w.workspace.take<T>(x.rows, x.cols, x.count, x.layout);
  Blas<T>::copy(w, copy, x);
  Blas<T>::gemm(w, 1, factor, copy, 0, x);
}

/// The lower triangle of X L⁻ᴴ, in place. It needs only that of X, and so a third of the flops.
template <Scalar T>
void solve_for_lower_triangle(Worker& w, MatrixBatch<const T> l, MatrixBatch<T> x) {
  const Index n = x.rows;
  const Index step = n > 8192 ? 1024 : n > 2048 ? 512 : 256;
  for (Index k = 0; k < n; k += step) {
    const Index width = std::min(step, n - k);
    const MatrixBatch<T> columns = x.block(k, k, n - k, width);
    if (k > 0)
      Blas<T>::gemm(w, -1, x.block(k, 0, n - k, k), adjoint(l.block(k, 0, width, k)), 1, columns);
    Blas<T>::trsm(w, {{l.block(k, k, width, width), true}, Triangle::lower}, columns.transposed());
  }
}

}  // namespace

/// A is scaled before each of its two factors, since either may change it by the square root of the
/// range of numbers.
template <Scalar T>
Exponents Pencil<T>::reduce(Worker& w, MatrixBatch<T> a, bool needs_scaling) const {
  using S = Scaling<T>;
  Blas<T>::mirror(w, a);
  const Exponents first =
      S::remove(w, needs_scaling, a, Part::all, S::Each::member, S::Rule::towards_one);
  if (type == PencilType::usual) {
    Blas<T>::trsm(w, {l, Triangle::lower}, a);
  } else {
    multiply_in_place<T>(w, adjoint(l), a);
  }
  const Exponents total =
      needs_scaling ? S::choose(w, a, Part::all, S::Each::member, S::Rule::towards_one, first)
                    : first;
  S::apply(w, a, Part::all, first, -total);
  if (type == PencilType::usual) {
    solve_for_lower_triangle(w, l, a);
  } else {
    multiply_in_place<T>(w, l.transposed(), a.transposed());
  }
  return total;
}

template <Scalar T>
void Pencil<T>::back_transform(Worker& w, MatrixBatch<T> vectors) const {
  if (type == PencilType::b_times_a) return multiply_in_place<T>(w, l, vectors);
  Blas<T>::trsm(w, {adjoint(l), Triangle::upper}, vectors);
}

template struct Pencil<float>;
template struct Pencil<double>;
template struct Pencil<Complex64>;
template struct Pencil<Complex128>;

}  // namespace lapilli::dense
