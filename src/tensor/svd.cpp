// The SVD on tensors, and the pseudo-inverse.

#include "dense/qr/least_squares.hpp"
#include "dense/svd/driver.hpp"
#include "tensor/member_values.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

Form form_for(bool hermitian) { return hermitian ? Form::square : Form::matrix; }

}  // namespace

template <Scalar T>
SvdResult<T> tensor::svd(const Invocation& call, const TensorView<T>& a,
                         const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const TallMatrix<T> matrix{{routine, 0}};
  const bool full = options.full_matrices;
  Output<T> u(routine, {matrix.rows, full ? matrix.rows : matrix.rank});
  Output<Real<T>> s(routine, {matrix.rank});
  Output<T> vh(routine, {full ? matrix.cols : matrix.rank, matrix.cols});
  // Transposing A = U Σ Vᴴ makes the two factors change places.
  const Output<T>& longer = matrix.wide ? vh : u;
  const Output<T>& shorter = matrix.wide ? u : vh;

  routine.run(matrix.svd_fmas(true), [&](Chunk& chunk) {
    if (matrix.is_small(chunk, full ? matrix.length : matrix.rank)) {
      const ops::SmallSvd<T> op{matrix.input_view(chunk, options.hermitian), chunk.failures(),
                                s.own_space(chunk), u.own_space(chunk), vh.own_space(chunk)};
      chunk.run_in_one_kernel<T>(op);
      u.store(chunk, op.u);
      vh.store(chunk, op.vh);
      return s.store(chunk, op.values);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, options.hermitian);
    const MatrixBatch<T> left = longer.space(chunk, matrix.layout());
    const MatrixBatch<T> right =
        shorter.space(chunk, matrix.wide ? Layout::col_major : Layout::row_major);
    const MatrixBatch<Real<T>> values = s.space(chunk);
    Svd<T>::solve(chunk.w, tall, values, matrix.turned(left), matrix.turned(right).transposed());
    Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
    longer.store(chunk, left, kChecked);
    shorter.store(chunk, right, {{.conjugate = true}, true});
    s.store(chunk, values, kChecked);
  });
  return {u.release(), s.release(), vh.release()};
}

template <Scalar T>
Tensor<RealOf<T>> tensor::svdvals(const Invocation& call, const TensorView<T>& a,
                                  const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const TallMatrix<T> matrix{{routine, 0}};
  Output<Real<T>> s(routine, {matrix.rank});

  routine.run(matrix.svd_fmas(false), [&](Chunk& chunk) {
    if (matrix.is_small(chunk, 0)) {
      const ops::SmallSvd<T> op{matrix.input_view(chunk, options.hermitian), chunk.failures(),
                                s.own_space(chunk)};
      chunk.run_in_one_kernel<T>(op);
      return s.store(chunk, op.values);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, options.hermitian);
    const MatrixBatch<Real<T>> values = s.space(chunk);
    const MatrixBatch<T> none = tall.take_cols(0, 0);
    Svd<T>::solve(chunk.w, tall, values, none, none);
    Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
    s.store(chunk, values, kChecked);
  });
  return s.release();
}

template <Scalar T>
Tensor<T> tensor::pinv(const Invocation& call, const TensorView<T>& a, const PinvOptions& options) {
  std::vector<Argument> arguments = list_of(Argument(a, form_for(options.hermitian), kMatrix));
  std::ranges::for_each(options.rcond, require_number);
  const bool each_its_own = options.rcond.size() > 1;
  if (each_its_own)
    arguments.push_back(one_for_each_member(arguments.front(), options.rcond, "rcond"));
  Routine routine(call, dtype_of<T>, std::move(arguments));
  const TallMatrix<T> matrix{{routine, 0}};
  const double fallback = sizeof(Real<T>) == 4 ? default_rcond<T>(matrix.rows, matrix.cols) : 1e-15;
  const double rcond = options.rcond.empty() ? fallback : options.rcond.front();
  Output<T> result(routine, {matrix.cols, matrix.rows});

  const double fmas = matrix.svd_fmas(true) + volume(matrix.rows, matrix.cols, matrix.rank);
  routine.run(fmas, [&](Chunk& chunk) {
    const auto rconds =
        each_its_own ? Input<double>(routine, 1).borrow(chunk) : MatrixBatch<double>{};
    const MatrixBatch<T> inverse = result.own_space(chunk);
    if (matrix.is_small(chunk, matrix.rank)) {
      chunk.run_in_one_kernel<T>(ops::SmallSvd<T>{.a = matrix.input_view(chunk, options.hermitian),
                                                  .failures = chunk.failures(),
                                                  .inverse = inverse,
                                                  .rcond = rcond,
                                                  .rconds = rconds});
      return result.store(chunk, inverse);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, options.hermitian);
    LeastSquares<T>::pseudo_invert(chunk.w, tall, rcond, rconds,
                                   matrix.turned(inverse).transposed());
    Scaling<T>::apply(chunk.w, inverse, Part::all, -scale);
    result.store(chunk, inverse, {{.conjugate = true}, true});
  });
  return result.release();
}

template <Scalar T>
SvdResult<T> svd(Context& context, const TensorView<T>& a, const SvdOptions& options) {
  return tensor::svd(Invocation{context}, a, options);
}

template <Scalar T>
Tensor<RealOf<T>> svdvals(Context& context, const TensorView<T>& a, const SvdOptions& options) {
  return tensor::svdvals(Invocation{context}, a, options);
}

template <Scalar T>
Tensor<T> pinv(Context& context, const TensorView<T>& a, const PinvOptions& options) {
  return tensor::pinv(Invocation{context}, a, options);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_SVD_ENTRIES(T)                                                            \
  LAPILLI_BOTH_FORMS(SvdResult<T>, svd, const TensorView<T>&, const SvdOptions&)          \
  LAPILLI_BOTH_FORMS(Tensor<RealOf<T>>, svdvals, const TensorView<T>&, const SvdOptions&) \
  LAPILLI_BOTH_FORMS(Tensor<T>, pinv, const TensorView<T>&, const PinvOptions&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_SVD_ENTRIES)

}  // namespace lapilli
