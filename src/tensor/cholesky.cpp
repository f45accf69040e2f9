// The routines on tensors that use the Cholesky factorisation A = L Lᴴ (potrf, potrs and potri).

#include "lapilli/cholesky.hpp"
#include "core/fast_math_retry.hpp"
#include "core/temporarily.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/cholesky/driver.hpp"
#include "tensor/common.hpp"
#include "tensor/refined.hpp"
#include "tensor/regularity.hpp"
#include "tensor/tiled.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// The transpose of Uᴴ U is Uᵀ (Uᵀ)ᴴ, so the upper case is the lower one on the transposed view.
template <class T>
MatrixBatch<T> as_lower(MatrixBatch<T> a, Triangle triangle) {
  return triangle == Triangle::lower ? a : a.transposed();
}

template <Scalar T>
void check_for_zeros(Chunk& chunk, MatrixBatch<const T> factor) {
  chunk.w.run<T>(ops::CheckDiagonal<T>{factor.diagonal(), &chunk.w.status().pivot, nullptr});
}

/// Calls `factor()`, and retries in standard math if fast math fails and the input is kept.
/// `factor()` must start from the input each time.
void with_fast_math_retry(Context& context, bool input_is_kept,
                          const std::function<void()>& factor) {
  Math& math = ContextAccess::state(context).math;
  retry_in_standard_math([&] { return input_is_kept; },
                         [&](bool is_retry) {
                           const Temporarily chosen(math, is_retry ? Math::standard : math);
                           factor();
                         });
}

/// Factors the loaded matrices, and returns the weights and factors for the condition estimate.
template <Scalar T>
auto weigh_and_factor(Worker& w, MatrixBatch<T> a) {
  const auto weights = Condition<T>::weights_from_diagonal(
      w, a.diagonal(), a.take_cols(0, std::min<Index>(a.cols, 1)));
  Cholesky<T>::factor(w, a);
  return std::pair(weights, Factors<T>{Factors<T>::Method::cholesky, a});
}

/// Stores `solution`. Intermediate sums may have overflowed although the true solution does not, so
/// an overflow is retried with `rhs` scaled down.
template <Scalar T>
void store_solution(Chunk& chunk, ConstMatrixBatch<T> factor, Triangle triangle,
                    const Input<T>& rhs, MatrixBatch<T> solution, const Output<T>& x) {
  Worker& w = chunk.w;
  x.store(chunk, solution, kChecked);
  if (x.replaces(rhs) || !w.found(w.status().non_finite.at(Routine::kOverflow))) return;
  rhs.load(chunk, solution);
  Scaling<T>::solve_without_overflow(w, solution,
                                     [&] { Cholesky<T>::solve(w, factor, triangle, solution); });
  x.store(chunk, solution, kChecked);
}

}  // namespace

template <Scalar T>
Tensor<T> tensor::cholesky(const Invocation& call, const TensorView<T>& a, Triangle triangle) {
  Routine routine = routine_on(call, a, Form::square);
  routine.bad_pivot = BadPivot::indefinite;
  routine.scales = Scales::none;
  const Input<T> matrix(routine, 0);
  auto factor = Output<T>::replacing(routine, matrix);
  const Part part = part_of(triangle);

  const auto body = [&](Chunk& chunk) {
    Layout layout = triangle == Triangle::lower ? Layout::col_major : Layout::row_major;
    if (Cholesky<T>::takes_any_layout(chunk.w, matrix.rows(), chunk.count)) {
      layout = factor.matrices().layout;
      chunk.uses_libraries = matrix.rows() > kLargestUnblocked;
    }
    const MatrixBatch<T> space = factor.space(chunk, layout);
    matrix.load(chunk, space, {.part = part, .zero_rest = true});
    Cholesky<T>::factor(chunk.w, as_lower(space, triangle));
    factor.store(chunk, space);
  };
  in_chunks_or_by_tiles(
      routine, [&] { routine.run(cube(matrix.rows()) / 6, body); },
      [&](Index member) {
        with_fast_math_retry(call.context, !factor.replaces(matrix), [&] {
          Tiled<T>::copy(matrix, member, part, factor);
          lapilli::cholesky(call.context, factor.matrices()[member], {triangle, true});
        });
      });
  return factor.release();
}

template <Scalar T>
Tensor<T> tensor::cholesky_solve(const Invocation& call, const TensorView<T>& factor,
                                 const TensorView<T>& b, Triangle triangle) {
  Routine routine = routine_on(call, factor, Form::square, b, kFactor);
  routine.require_matching_rows(1);
  routine.bad_pivot = BadPivot::zero_diagonal;
  routine.scales = Scales::none;
  const Input<T> given(routine, 0);
  const Input<T> rhs(routine, 1);
  const Index n = given.rows();
  auto x = Output<T>::solution(routine, n, rhs.argument());

  const auto body = [&](Chunk& chunk) {
    const MatrixBatch<const T> f = given.borrow(chunk, part_of(triangle));
    const MatrixBatch<T> solution = space_to_solve_in(chunk, x, f, true);
    rhs.load(chunk, solution);
    check_for_zeros(chunk, f);
    Cholesky<T>::solve(chunk.w, f, triangle, solution);
    store_solution(chunk, f, triangle, rhs, solution, x);
  };
  in_chunks_or_by_tiles(
      routine, [&] { routine.run(volume(n, n, rhs.cols()), body); },
      [&](Index member) {
        const auto f = Tiled<T>::borrow(routine, given, member, part_of(triangle));
        Tiled<T>::solve(call.context, f.view, triangle, rhs, member, x);
      });
  return x.release();
}

template <Scalar T>
Tensor<T> tensor::cholesky_inverse(const Invocation& call, const TensorView<T>& factor,
                                   Triangle triangle) {
  Routine routine = routine_on(call, factor, Form::square, kFactor);
  routine.bad_pivot = BadPivot::zero_diagonal;
  routine.scales = Scales::none;
  const Input<T> given(routine, 0);
  auto result = Output<T>::replacing(routine, given);

  routine.run(cube(given.rows()) / 3, [&](Chunk& chunk) {
    const MatrixBatch<T> inverse = result.own_space(chunk);
    // A factor that has to be copied anyway goes into the memory of its inverse.
    const bool borrowed = given.is_usable_in_place(chunk);
    if (!borrowed) given.load(chunk, inverse, {.part = part_of(triangle)});
    const MatrixBatch<const T> f =
        borrowed ? given.borrow(chunk, part_of(triangle)).repeated(chunk.count) : inverse;
    check_for_zeros(chunk, f);
    Cholesky<T>::invert(chunk.w, as_lower(f, triangle), as_lower(inverse, triangle));
    result.store(chunk, inverse, kChecked);
  });
  return result.release();
}

template <Scalar T>
Tensor<T> tensor::solve_positive(const Invocation& call, const TensorView<T>& a,
                                 const TensorView<T>& b) {
  Routine routine = routine_on(call, a, Form::square, b);
  routine.require_matching_rows(1);
  routine.bad_pivot = BadPivot::indefinite;
  routine.scales = Scales::none;
  const Input<T> matrix(routine, 0);
  const Input<T> rhs(routine, 1);
  const Index n = matrix.rows();
  auto x = Output<T>::solution(routine, n, rhs.argument());

  const auto body = [&](Chunk& chunk) {
    const MatrixBatch<T> l = matrix.working_copy(chunk, matrix.distinct(chunk), Layout::col_major,
                                                 {.part = Part::lower, .zero_rest = true});
    const MatrixBatch<T> solution = space_to_solve_in(chunk, x, l, true);
    rhs.load(chunk, solution);
    const auto [weights, factors] = weigh_and_factor(chunk.w, l);
    require_regular(chunk, Condition<T>::solve(chunk.w, weights, factors, solution));
    store_solution(chunk, l, Triangle::lower, rhs, solution, x);
  };
  std::unique_ptr<SinglePrecisionFactor<T>> narrow;
  typename Tiled<T>::Member l;
  const T* factored = nullptr;
  const auto by_tiles = [&](Index member) {
    if (const T* own = matrix.source(member).member(0); own != std::exchange(factored, own)) {
      l = {};
      narrow.reset();
      narrow = SinglePrecisionFactor<T>::attempt(routine, matrix, member);
    }
    if (narrow && narrow->try_solve(rhs, member, x)) return;
    narrow.reset();
    if (l.view.data != nullptr)
      return Tiled<T>::solve(call.context, l.view, Triangle::lower, rhs, member, x);
    const PositiveCondition<T> condition(matrix.source(member), n, matrix.argument().place);
    with_fast_math_retry(call.context, !matrix.expendable(), [&] {
      l = {};
      l = Tiled<T>::working_copy(routine, matrix, member, Part::lower);
      lapilli::cholesky(call.context, l.view);
    });
    Tiled<T>::solve_checked(call.context, l.view, condition, rhs, member, x);
  };
  in_chunks_or_by_tiles(
      routine, [&] { routine.run(cube(n) / 6 + volume(n, n, rhs.cols()), body); }, by_tiles);
  return x.release();
}

template <Scalar T>
Tensor<T> tensor::invert_positive(const Invocation& call, const TensorView<T>& a) {
  Routine routine = routine_on(call, a, Form::square);
  routine.bad_pivot = BadPivot::indefinite;
  routine.scales = Scales::none;
  const Input<T> matrix(routine, 0);
  auto result = Output<T>::replacing(routine, matrix);

  routine.run(cube(matrix.rows()) / 2, [&](Chunk& chunk) {
    const MatrixBatch<T> l = result.space(chunk);
    matrix.load(chunk, l, {.part = Part::lower, .zero_rest = true});
    const auto [weights, factors] = weigh_and_factor(chunk.w, l);
    require_regular(chunk, Condition<T>::estimate(chunk.w, weights, factors));
    MatrixBatch<T> inverse = l;
    inverse.layout = result.matrices().layout;
    Cholesky<T>::invert(chunk.w, l, inverse);
    result.store(chunk, inverse, kChecked);
  });
  return result.release();
}

template <Scalar T>
Tensor<T> cholesky(Context& context, const TensorView<T>& a, Triangle triangle) {
  return tensor::cholesky(Invocation{context}, a, triangle);
}

template <Scalar T>
Tensor<T> cholesky_solve(Context& context, const TensorView<T>& factor, const TensorView<T>& b,
                         Triangle triangle) {
  return tensor::cholesky_solve(Invocation{context}, factor, b, triangle);
}

template <Scalar T>
Tensor<T> cholesky_inverse(Context& context, const TensorView<T>& factor, Triangle triangle) {
  return tensor::cholesky_inverse(Invocation{context}, factor, triangle);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_POSITIVE(T)                                                                 \
  LAPILLI_BOTH_FORMS(Tensor<T>, cholesky, const TensorView<T>&, Triangle)                   \
  LAPILLI_BOTH_FORMS(Tensor<T>, cholesky_solve, const TensorView<T>&, const TensorView<T>&, \
                     Triangle)                                                              \
  LAPILLI_BOTH_FORMS(Tensor<T>, cholesky_inverse, const TensorView<T>&, Triangle)           \
  template Tensor<T> tensor::solve_positive(const Invocation&, const TensorView<T>&,        \
                                            const TensorView<T>&);                          \
  template Tensor<T> tensor::invert_positive(const Invocation&, const TensorView<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_POSITIVE)

}  // namespace lapilli
