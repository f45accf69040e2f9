// The SVD on tensors, and the pseudo-inverse.

#include <fmt/core.h>

#include "dense/qr/least_squares.hpp"
#include "dense/svd/driver.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

Form form_for(bool hermitian) { return hermitian ? Form::square : Form::matrix; }

/// The SVD on one device. Transposing A = U Σ Vᴴ makes the two factors change places.
template <Scalar T>
void find_triplets(Routine& routine, bool hermitian, const Output<T>& u, const Output<Real<T>>& s,
                   const Output<T>& vh) {
  const TallMatrix<T> matrix{{routine, 0}};
  const Output<T>& longer = matrix.wide ? vh : u;
  const Output<T>& shorter = matrix.wide ? u : vh;
  const Index columns = matrix.turned(longer.matrices()).cols;

  routine.run(matrix.svd_fmas(true), [&](Chunk& chunk) {
    if (matrix.is_small(chunk, columns)) {
      const ops::SmallSvd<T> op{matrix.input_view(chunk, hermitian), chunk.failures(),
                                s.own_space(chunk), u.own_space(chunk), vh.own_space(chunk)};
      chunk.run_in_one_kernel<T>(op);
      u.store(chunk, op.u);
      vh.store(chunk, op.vh);
      return s.store(chunk, op.values);
    }
    const auto decompose = [&](const auto& a, Layout layout, Exponents scale) {
      const MatrixBatch<T> left = longer.space(chunk, layout);
      const MatrixBatch<T> right =
          shorter.space(chunk, matrix.wide ? Layout::col_major : Layout::row_major);
      const MatrixBatch<Real<T>> values = s.space(chunk);
      Svd<T>::solve(chunk.w, a, values, matrix.turned(left), matrix.turned(right).transposed());
      Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
      longer.store(chunk, left, kChecked);
      shorter.store(chunk, right, {{.conjugate = true}, true});
      s.store(chunk, values, kChecked);
      return true;
    };
    const auto from_qr = [&](const CholeskyQr<T>& qr) {
      return decompose(qr, longer.matrices().layout, {});
    };
    if (columns == matrix.rank && matrix.try_cholesky_qr(chunk, from_qr)) return;
    const auto [tall, scale] = matrix.load_scaled(chunk, hermitian);
    decompose(tall, matrix.layout(), scale);
  });
}

/// The singular values on one device.
template <Scalar T>
void find_singular_values(Routine& routine, bool hermitian, const Output<Real<T>>& s) {
  const TallMatrix<T> matrix{{routine, 0}};
  routine.run(matrix.svd_fmas(false), [&](Chunk& chunk) {
    if (matrix.is_small(chunk, 0)) {
      const ops::SmallSvd<T> op{matrix.input_view(chunk, hermitian), chunk.failures(),
                                s.own_space(chunk)};
      chunk.run_in_one_kernel<T>(op);
      return s.store(chunk, op.values);
    }
    const auto decompose = [&](const auto& a, Exponents scale) {
      const MatrixBatch<Real<T>> values = s.space(chunk);
      const MatrixBatch<T> none = chunk.take<T>(matrix.rank, 0);
      Svd<T>::solve(chunk.w, a, values, none, none);
      Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
      s.store(chunk, values, kChecked);
      return true;
    };
    if (matrix.try_cholesky_qr(chunk, [&](const CholeskyQr<T>& qr) { return decompose(qr, {}); }))
      return;
    const auto [tall, scale] = matrix.load_scaled(chunk, hermitian);
    decompose(tall, scale);
  });
}

template <Scalar T>
double pinv_fmas(const TallMatrix<T>& matrix) {
  return matrix.svd_fmas(true) + volume(matrix.rows, matrix.cols, matrix.rank);
}

/// The pseudo-inverse on one device. A second argument gives each member its own `rcond`.
template <Scalar T>
void find_pseudo_inverse(Routine& routine, bool hermitian, double rcond, const Output<T>& result) {
  const TallMatrix<T> matrix{{routine, 0}};
  routine.run(pinv_fmas(matrix), [&](Chunk& chunk) {
    const auto rconds = routine.arguments().size() > 1 ? Input<double>(routine, 1).borrow(chunk)
                                                       : MatrixBatch<double>{};
    const MatrixBatch<T> inverse = result.own_space(chunk);
    if (matrix.is_small(chunk, matrix.rank)) {
      chunk.run_in_one_kernel<T>(ops::SmallSvd<T>{.a = matrix.input_view(chunk, hermitian),
                                                  .failures = chunk.failures(),
                                                  .inverse = inverse,
                                                  .rcond = rcond,
                                                  .rconds = rconds});
      return result.store(chunk, inverse);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, hermitian);
    LeastSquares<T>::pseudo_invert(chunk.w, tall, rcond, rconds,
                                   matrix.turned(inverse).transposed());
    Scaling<T>::apply(chunk.w, inverse, Part::all, -scale);
    result.store(chunk, inverse, {{.conjugate = true}, true});
  });
}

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

  const auto decompose = [&](const TallCall<T>::Problem& problem) {
    const Output<T>& longer = *problem.long_result;
    find_triplets<T>(problem.routine, options.hermitian, matrix.wide ? u : longer, s,
                     matrix.wide ? longer : vh);
  };
  TallCall<T>{.routine = routine,
              .fmas = matrix.svd_fmas(true),
              .solve = decompose,
              .may_reduce = !full,
              .long_result = matrix.wide ? &vh : &u,
              .is_transposed = matrix.wide}
      .run();
  return {u.release(), s.release(), vh.release()};
}

template <Scalar T>
Tensor<RealOf<T>> tensor::svdvals(const Invocation& call, const TensorView<T>& a,
                                  const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const TallMatrix<T> matrix{{routine, 0}};
  Output<Real<T>> s(routine, {matrix.rank});

  const auto decompose = [&](const TallCall<T>::Problem& problem) {
    find_singular_values<T>(problem.routine, options.hermitian, s);
  };
  TallCall<T>{routine, matrix.svd_fmas(false), decompose}.run();
  return s.release();
}

template <Scalar T>
Tensor<T> tensor::pinv(const Invocation& call, const TensorView<T>& a, const PinvOptions& options) {
  std::vector<Argument> arguments = list_of(Argument(a, form_for(options.hermitian), kMatrix));
  std::ranges::for_each(options.rcond, require_number);
  if (options.rcond.size() > 1) {
    Shape shape = arguments.front().batch_shape;
    const Index members = bytes_of(shape, 1, kMatrix);
    if (members != std::ssize(options.rcond)) {
      throw InvalidArgument(fmt::format("rcond has {} values, but the batch has {} members",
                                        options.rcond.size(), members));
    }
    shape.push_back(1);
    arguments.emplace_back(tensor_view(options.rcond.data(), shape), Form::list, "rcond");
  }
  Routine routine(call, dtype_of<T>, std::move(arguments));
  const TallMatrix<T> matrix{{routine, 0}};
  const double fallback = sizeof(Real<T>) == 4 ? default_rcond<T>(matrix.rows, matrix.cols) : 1e-15;
  const double rcond = options.rcond.empty() ? fallback : options.rcond.front();
  Output<T> result(routine, {matrix.cols, matrix.rows});

  const auto invert = [&](const TallCall<T>::Problem& problem) {
    find_pseudo_inverse<T>(problem.routine, options.hermitian, rcond, *problem.long_result);
  };
  TallCall<T>{.routine = routine,
              .fmas = pinv_fmas(matrix),
              .solve = invert,
              .long_result = &result,
              .is_transposed = !matrix.wide,
              .inverts = true}
      .run();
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
