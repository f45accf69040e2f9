#include "dense/blas/products.hpp"

namespace lapilli::dense {
namespace {

template <Scalar T>
constexpr Index kParts = is_complex<T> ? 2 : 1;

template <Scalar T, class Operation>
void run_split(Worker& w, const Operation& op) {
  if (!w.is_query()) w.kernels<T>().run_split(op);
}

/// Splits the columns of `vectors`. The kernel needs them contiguous.
template <Scalar T>
void split_columns(Worker& w, Operand<T> vectors, bool is_left, float sign,
                   const SplitOperand<T>& to) {
  const Workspace::Frame frame(w.workspace);
  MatrixBatch<const T> a = vectors.matrices;
  if (a.layout == Layout::row_major) {
    const auto copy = w.workspace.take<T>(a.rows, a.cols, 1);
    Blas<T>::copy(w, copy, a);
    a = copy;
  }
  if constexpr (std::is_same_v<Real<T>, float>)
    run_split<T>(
        w, ops::SplitColumns<T>{a, vectors.conjugated, is_left, sign, to.planes, to.exponents});
}

/// The planes of -α A, since ops::MultiplyPlanes subtracts. They are in the workspace.
template <Scalar T>
SplitOperand<T> split_left(Worker& w, Real<T> alpha, Operand<T> a) {
  const auto left =
      SplitOperand<T>::take(w.workspace, a.matrices.cols, kParts<T> * a.matrices.rows);
  split_columns(w, a.transposed(), true, static_cast<float>(-alpha), left);
  return left;
}

template <Scalar T>
MatrixView<float> as_floats(MatrixBatch<T> c) {
  return col_major(reinterpret_cast<float*>(c.data), kParts<T> * c.rows, c.cols, kParts<T> * c.ld);
}

template <Scalar T>
void multiply_planes(Worker& w, const SplitOperand<T>& left, const SplitOperand<T>& right,
                     bool adds, MatrixBatch<T> c) {
  const Workspace::Frame frame(w.workspace);
  const MatrixBatch<T> scaled = adds ? w.workspace.take<T>(c.rows, c.cols, 1) : c;
  if constexpr (std::is_same_v<Real<T>, float>) {
    run_split<T>(w, ops::MultiplyPlanes{left.planes.read_only()[0], right.planes.read_only()[0], 0,
                                        as_floats(scaled)});
    run_split<T>(
        w, ops::UnscaleProduct<T>{c, scaled, adds, left.exponents.data, right.exponents.data});
  }
}

/// C = α A B + β C for Products::is_equilibrated. The planes have no exponents of their own.
template <Scalar T>
void multiply_equilibrated(Worker& w, Real<T> alpha, Operand<T> a, Operand<T> b, Real<T> beta,
                           MatrixBatch<T> c) {
  const Index depth = 3 * ops::Planes<T>::depth_for(a.matrices.cols);
  const SplitOperand<T> left{w.workspace.take<ops::Half>(depth, kParts<T> * c.rows, 1)};
  const SplitOperand<T> right{w.workspace.take<ops::Half>(depth, c.cols, 1)};
  split_columns(w, a.transposed(), true, static_cast<float>(-alpha), left);
  right.assign(w, b);
  run_split<T>(
      w, ops::MultiplyPlanes{left.planes.read_only()[0], right.planes.read_only()[0],
                             static_cast<float>(beta), as_floats(c), -2 * ops::kCommonExponent});
}

/// A column-major complex matrix is a real one with twice the rows.
template <class T>
auto as_reals(MatrixBatch<T> a) {
  using R = std::conditional_t<std::is_const_v<T>, const double, double>;
  return MatrixBatch<R>::of(col_major(reinterpret_cast<R*>(a.data), 2 * a.rows, a.cols, 2 * a.ld));
}

}  // namespace

template <Scalar T>
SplitOperand<T> SplitOperand<T>::take(Workspace& workspace, Index inner, Index cols) {
  return {workspace.take<ops::Half>(3 * ops::Planes<T>::depth_for(inner), cols, 1),
          workspace.take<int>(cols, 1, 1)};
}

template <Scalar T>
SplitOperand<T> SplitOperand<T>::part(Index inner, Range cols) const {
  return {planes.block(0, cols.begin, 3 * ops::Planes<T>::depth_for(inner), cols.size()),
          exponents.take_rows(cols.begin, cols.size())};
}

/// Planes multiply one vector by the conjugate of another.
template <Scalar T>
void SplitOperand<T>::assign(Worker& w, Operand<T> b) const {
  split_columns(w, {b.matrices, !b.conjugated}, false, 1, *this);
}

template <Scalar T>
void SplitOperand<T>::multiply(Worker& w, Real<T> alpha, Operand<T> a, Real<T> beta,
                               MatrixBatch<T> c) const {
  const Workspace::Frame frame(w.workspace);
  multiply_planes(w, split_left(w, alpha, a), *this, beta != 0, c);
}

template <Scalar T>
void Products<T>::gemm(Worker& w, Real<T> alpha, Operand<T> a, Operand<T> b, Real<T> beta,
                       MatrixBatch<T> c) const {
  if (may_split() && c.layout == Layout::row_major)
    return gemm(w, alpha, b.transposed(), a.transposed(), beta, c.transposed());
  const Workspace::Frame frame(w.workspace);
  const Index inner = a.matrices.cols;
  const bool is_plain = c.count == 1 && c.layout == Layout::col_major;
  if (is_plain && splits(w, std::min({c.rows, c.cols, inner}))) {
    if (is_equilibrated) return multiply_equilibrated(w, alpha, a, b, beta, c);
    // Blocks of this size bound the workspace, and still fill the device.
    constexpr Index kBlock = 2048;
    const Index height = inner > kBlock ? kBlock : c.rows;
    // With several blocks both ways, B would be split again for each block of rows.
    const bool keeps_b = height < c.rows && 2 * c.cols <= inner + 512;
    const Index width =
        keeps_b ? c.cols : std::min(c.cols, std::max(round_up(ceil_div(c.cols, 4), 256), kBlock));
    const auto all = SplitOperand<T>::take(w.workspace, inner, width);
    for (Index row = 0; row < c.rows; row += height) {
      const Workspace::Frame for_left(w.workspace);
      const Index rows = std::min(height, c.rows - row);
      const SplitOperand<T> left = split_left(w, alpha, a.block(row, 0, rows, inner));
      for (Index col = 0; col < c.cols; col += width) {
        const Index cols = std::min(width, c.cols - col);
        const SplitOperand<T> right = all.part(inner, {0, cols});
        if (row == 0 || width < c.cols) right.assign(w, b.block(0, col, inner, cols));
        multiply_planes(w, left, right, beta != 0, c.block(row, col, rows, cols));
      }
    }
    return;
  }
  if constexpr (std::is_same_v<T, Complex128>) {
    if (is_plain && c.cols >= w.tuning().real_product_from &&
        b.matrices.layout == Layout::col_major && !b.conjugated) {
      const auto expanded = w.workspace.take<double>(2 * c.rows, 2 * inner, 1, a.matrices.layout);
      w.run<T>(ops::ExpandToReals<T>{expanded, a.matrices, a.conjugated});
      return Blas<double>::gemm(w, alpha, expanded, as_reals(b.matrices), beta, as_reals(c));
    }
  }
  Blas<T>::gemm(w, alpha, a, b, beta, c);
}

template <Scalar T>
void Products<T>::subtract_split(Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> b,
                                 MatrixBatch<T> c, Index width) const {
  const Workspace::Frame frame(w.workspace);
  const SplitOperand<T> left = split_left<T>(w, -1, a);
  const auto right = SplitOperand<T>::take(w.workspace, a.cols, c.cols);
  right.assign(w, adjoint(b));
  for (Index col = 0; col < c.cols; col += width) {
    const Range cols{col, std::min(c.cols, col + width)};
    // A complex row has two columns of planes, but one exponent.
    const Index rows = c.rows - col;
    const SplitOperand<T> lower{left.planes.take_cols(kParts<T> * col, kParts<T> * rows),
                                left.exponents.take_rows(col, rows)};
    multiply_planes(w, lower, right.part(a.cols, cols), true, c.block(col, col, rows, cols.size()));
  }
}

template struct SplitOperand<float>;
template struct SplitOperand<double>;
template struct SplitOperand<Complex64>;
template struct SplitOperand<Complex128>;
template struct Products<float>;
template struct Products<double>;
template struct Products<Complex64>;
template struct Products<Complex128>;

}  // namespace lapilli::dense
