// lu_factor and lu_solve, which keep LAPACK's behaviour on a singular matrix.

#include <fmt/core.h>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/lu/driver.hpp"
#include "tensor/common.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// Solves with a scaled copy of the factors, for inputs that are close to overflow or underflow.
template <Scalar T>
void solve_scaled(Worker& w, MatrixBatch<const T> lu, MatrixBatch<const Index> pivots, Op op,
                  MatrixBatch<T> b) {
  using S = Scaling<T>;
  constexpr auto kRule = S::Rule::for_elimination;
  const auto copy = w.workspace.take<T>(lu.rows, lu.cols, lu.count, lu.layout);
  Blas<T>::copy(w, copy, lu);
  const Exponents scale = S::remove(w, true, copy, Part::upper, S::Each::member, kRule);
  S::solve_without_overflow(w, b, [&] { Lu<T>::solve(w, copy, pivots, op, b, true); }, scale);
}

}  // namespace

template <Scalar T>
LuResult<T> tensor::lu_factor(const Invocation& call, const TensorView<T>& a) {
  using S = Scaling<T>;
  Routine routine = routine_on(call, a, Form::matrix);
  const Input<T> input(routine, 0);
  const Index steps = std::min(input.rows(), input.cols());
  auto factors = Output<T>::replacing(routine, input);
  Output<Index> swaps(routine, {steps});
  StatusFlag first_zero;

  const auto factor = [&](Chunk& chunk, bool fast_math) {
    const bool keeps_layout =
        Lu<T>::takes_any_layout(chunk.w, input.rows(), input.cols(), chunk.count);
    const MatrixBatch<T> space =
        factors.space(chunk, keeps_layout ? factors.matrices().layout : Layout::col_major);
    input.load(chunk, space);
    StatusFlag& zero = chunk.w.status().zero_pivot;
    const MatrixBatch<Index> pivots = swaps.space(chunk);
    const Exponents scale = S::remove(chunk.w, chunk.inspect_inputs(), space, Part::all,
                                      S::Each::member, S::Rule::for_elimination);
    Lu<T>::factor(chunk.w, space, pivots, {fast_math && chunk.has_fast_math(steps)});
    chunk.w.run<T>(ops::CheckDiagonal<T>{space.diagonal(), &zero, nullptr});
    S::apply(chunk.w, space, Part::upper, scale);
    factors.store(chunk, space, kChecked);
    swaps.store(chunk, pivots);
    if (const auto found = chunk.w.take_flag(zero)) first_zero.report(chunk.first * steps + *found);
  };
  run_fast_if_it_fits(routine, volume(input.rows(), input.cols(), steps) / 2 - cube(steps) / 6,
                      factor);

  LuResult<T> result{factors.release(), swaps.release()};
  if (const auto found = first_zero.get()) {
    result.zero_pivot = {*found % steps + 1, routine.batch().index_of(*found / steps)};
  }
  return result;
}

template <Scalar T>
Tensor<T> tensor::lu_solve(const Invocation& call, const TensorView<T>& lu,
                           const TensorView<Index>& pivots, const TensorView<T>& b,
                           Transpose transpose) {
  Routine routine(call, dtype_of<T>,
                  list_of(Argument(lu, Form::square, kFactor),
                          Argument(b, Form::right_hand_side, kRightHandSide),
                          Argument(pivots, Form::list, kPivots)));
  routine.require_matching_rows(1);
  routine.require_matching_rows(2);
  routine.scales = Scales::near_range_ends;

  const Input<T> factors(routine, 0);
  const Input<T> rhs(routine, 1);
  const Input<Index> swaps(routine, 2);
  const Index n = factors.rows();
  auto x = Output<T>::solution(routine, n, rhs.argument());
  const Op op = transpose == Transpose::none        ? Op::none
                : transpose == Transpose::transpose ? Op::transpose
                                                    : Op::adjoint;

  routine.run_at_any_size(volume(n, n, rhs.cols()), [&](Chunk& chunk) {
    Worker& w = chunk.w;
    DeviceStatus& status = w.status();
    const MatrixBatch<const T> a = factors.borrow(chunk);
    const MatrixBatch<const Index> rows = swaps.borrow(chunk);
    const MatrixBatch<T> solution = space_to_solve_in(chunk, x, a, op == Op::adjoint);
    rhs.load(chunk, solution);
    w.run<T>(ops::CheckPivots{rows, &status.invalid_pivot});
    w.run<T>(ops::CheckDiagonal<T>{a.diagonal(), &status.pivot, nullptr});
    if (!w.is_query() && w.found(status.extreme)) {
      w.with_lazy_workspace([&] { solve_scaled<T>(w, a, rows, op, solution); });
    } else {
      Lu<T>::solve(w, a, rows, op, solution);
    }
    x.store(chunk, solution, kChecked);
    if (const auto found = w.take_flag(status.invalid_pivot)) {
      throw InvalidArgument(routine.batch().about(
          chunk.first + *found / n,
          fmt::format("pivots[{}] is not a row from 0 to {}", *found % n, n - 1)));
    }
  });
  return x.release();
}

template <Scalar T>
LuResult<T> lu_factor(Context& context, const TensorView<T>& a) {
  return tensor::lu_factor(Invocation{context}, a);
}

template <Scalar T>
Tensor<T> lu_solve(Context& context, const TensorView<T>& lu, const TensorView<Index>& pivots,
                   const TensorView<T>& b, Transpose transpose) {
  return tensor::lu_solve(Invocation{context}, lu, pivots, b, transpose);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_LU(T)                                                                     \
  LAPILLI_BOTH_FORMS(LuResult<T>, lu_factor, const TensorView<T>&)                        \
  LAPILLI_BOTH_FORMS(Tensor<T>, lu_solve, const TensorView<T>&, const TensorView<Index>&, \
                     const TensorView<T>&, Transpose)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_LU)

}  // namespace lapilli
