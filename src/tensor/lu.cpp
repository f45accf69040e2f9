// The routines on tensors that go by LU.

#include <fmt/core.h>

#include "tensor/common.hpp"

namespace lapilli {
namespace {

using namespace stacks;
using namespace tensor;

template <Scalar T>
struct Factored {
  Stack<T> lu;
  Stack<Index> pivots;
  /// The matrix is 2^scale times the one that was factored.
  Exponents scale;
};

/// A zero pivot goes to `zero`, unless that is null. One that has overflowed is an error.
template <Scalar T>
Factored<T> factor(Chunk& chunk, Stack<T> a, Stack<Index> pivots, bool extreme, Finding* zero) {
  using S = Scaling<T>;
  Worker& w = chunk.w;
  const Exponents scale =
      S::remove(w, extreme, a, Part::all, S::Each::member, S::Rule::for_elimination);
  Lu<T>::factor(w, a, pivots);
  w.each_entry<T>(
      ops::CheckDiagonal<T>{a.diagonal(), zero, &w.findings().non_finite.at(Routine::kOverflow)});
  return {a, pivots, scale};
}

/// B takes the matrix's scale too, so that X is scaled only if B would then be out of range.
template <Scalar T>
void solve_scaled(Worker& w, Stack<const T> lu, Stack<const Index> pivots, Exponents scale, Op op,
                  Stack<T> b) {
  using S = Scaling<T>;
  const Exponents own = scale.data == nullptr ? scale
                                              : S::choose(w, b, Part::all, S::Each::column,
                                                          S::Rule::for_elimination, -scale);
  S::apply(w, b, Part::all, -scale, -own);
  Lu<T>::solve(w, lu, pivots, op, b);
  S::apply(w, b, Part::all, own);
}

/// The determinant, or if `logarithm` is given, its sign and logarithm.
template <Scalar T>
void find_determinant(Routine& routine, const Output<T>& value, const Output<Real<T>>* logarithm) {
  const Input<T> a(routine, 0);
  routine.run(cube(a.rows()) / 3, [&](Chunk& chunk) {
    const Stack<T> copy = a.working_copy(chunk, chunk.count, Layout::col_major);
    const auto [lu, pivots, scale] =
        factor(chunk, copy, chunk.take<Index>(a.rows()), chunk.inspect_inputs(), nullptr);
    const Stack<T> values = value.space(chunk);
    const auto logarithms = logarithm != nullptr ? logarithm->space(chunk) : Stack<Real<T>>{};
    chunk.w.in_teams<T>(ops::Determinant<T>{lu, pivots, scale, values, logarithms});
    value.store(chunk, values);
    if (logarithm != nullptr) logarithm->store(chunk, logarithms);
  });
}

}  // namespace

template <Scalar T>
LuResult<T> lu_factor(Context& context, const TensorView<T>& a) {
  Routine routine = routine_on(context, a, Form::matrix);
  const Input<T> input(routine, 0);
  const Index steps = std::min(input.rows(), input.cols());
  auto factors = Output<T>::replacing(routine, input);
  Output<Index> swaps(routine, {steps});
  Finding first_zero;

  routine.run(volume(input.rows(), input.cols(), steps) / 2 - cube(steps) / 6, [&](Chunk& chunk) {
    const bool as_it_lies =
        Lu<T>::takes_any_layout(chunk.w, input.rows(), input.cols(), chunk.count);
    const Stack<T> space =
        factors.space(chunk, as_it_lies ? factors.stack().layout : Layout::col_major);
    input.load(chunk, space);
    Finding& zero = chunk.w.findings().doubt;
    const auto [lu, pivots, scale] =
        factor(chunk, space, swaps.space(chunk), chunk.inspect_inputs(), &zero);
    Scaling<T>::apply(chunk.w, lu, Part::upper, scale);
    factors.store(chunk, lu, kChecked);
    swaps.store(chunk, pivots);
    if (const auto found = chunk.w.finding(zero)) first_zero.report(chunk.first * steps + *found);
  });

  LuResult<T> result{factors.release(), swaps.release()};
  if (const auto found = first_zero.get()) {
    result.zero_pivot = {*found % steps + 1, routine.batch().index_of(*found / steps)};
  }
  return result;
}

template <Scalar T>
Tensor<T> lu_solve(Context& context, const TensorView<T>& lu, const TensorView<Index>& pivots,
                   const TensorView<T>& b, Transpose transpose) {
  Routine routine(context, dtype_of<T>,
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

  routine.run(volume(n, n, rhs.cols()), [&](Chunk& chunk) {
    Worker& w = chunk.w;
    Findings& findings = w.findings();
    const Stack<const T> a = factors.borrow(chunk);
    const Stack<const Index> rows = swaps.borrow(chunk);
    const Stack<T> solution = space_to_solve_in(chunk, x, a, op == Op::adjoint);
    rhs.load(chunk, solution);
    w.each_entry<T>(ops::CheckPivots{rows, &findings.doubt});
    w.each_entry<T>(ops::CheckDiagonal<T>{a.diagonal(), &findings.pivot, nullptr});
    if (!w.rehearsing() && w.found(findings.extreme)) {
      w.rarely([&] {
        using S = Scaling<T>;
        const auto copy = w.workspace.take<T>(n, n, a.count, a.layout);
        Basics<T>::copy(w, copy, a);
        const Exponents scale =
            S::remove(w, true, copy, Part::upper, S::Each::member, S::Rule::for_elimination);
        solve_scaled<T>(w, copy, rows, scale, op, solution);
      });
    } else {
      Lu<T>::solve(w, a, rows, op, solution);
    }
    x.store(chunk, solution, kChecked);
    if (const auto found = w.finding(findings.doubt)) {
      throw InvalidArgument(routine.batch().about(
          chunk.first + *found / n,
          fmt::format("pivots[{}] is not a row from 0 to {}", *found % n, n - 1)));
    }
  });
  return x.release();
}

template <Scalar T>
Tensor<T> solve(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                const SolveOptions& options) {
  if (options.positive) return solve_positive(context, a, b);
  Routine routine = routine_on(context, a, Form::square, b);
  routine.require_matching_rows(1);
  const Input<T> matrix(routine, 0);
  const Input<T> rhs(routine, 1);
  const Index n = matrix.rows();
  auto x = Output<T>::solution(routine, n, rhs.argument());

  routine.run(cube(n) / 3 + volume(n, n, rhs.cols()), [&](Chunk& chunk) {
    Worker& w = chunk.w;
    const Stack<T> copy = matrix.working_copy(chunk, matrix.distinct(chunk), Layout::col_major);
    const Stack<T> solution = space_to_solve_in(chunk, x, copy, false);
    rhs.load(chunk, solution);
    const bool extreme = chunk.inspect_inputs();
    const auto [lu, pivots, scale] = factor(chunk, copy, w.workspace.take<Index>(n, 1, copy.count),
                                            extreme, &w.findings().pivot);
    solve_scaled<T>(w, lu, pivots, scale, Op::none, solution);
    x.store(chunk, solution, kChecked);
  });
  return x.release();
}

template <Scalar T>
Tensor<T> inv(Context& context, const TensorView<T>& a, const SolveOptions& options) {
  if (options.positive) return invert_positive(context, a);
  Routine routine = routine_on(context, a, Form::square);
  const Input<T> matrix(routine, 0);
  auto result = Output<T>::replacing(routine, matrix);

  routine.run(cube(matrix.rows()), [&](Chunk& chunk) {
    Worker& w = chunk.w;
    Stack<T> space = result.space(chunk);
    matrix.load(chunk, space);
    const auto [lu, pivots, scale] = factor(chunk, space, chunk.take<Index>(matrix.rows()),
                                            chunk.inspect_inputs(), &w.findings().pivot);
    space.layout = result.stack().layout;
    Lu<T>::invert(w, lu, pivots, space);
    Scaling<T>::apply(w, space, Part::all, -scale);
    result.store(chunk, space, kChecked);
  });
  return result.release();
}

template <Scalar T>
Tensor<T> det(Context& context, const TensorView<T>& a) {
  Routine routine = routine_on(context, a, Form::square);
  Output<T> value(routine, {});
  find_determinant<T>(routine, value, nullptr);
  return value.release();
}

template <Scalar T>
SlogdetResult<T> slogdet(Context& context, const TensorView<T>& a) {
  Routine routine = routine_on(context, a, Form::square);
  Output<T> sign(routine, {});
  Output<Real<T>> logarithm(routine, {});
  find_determinant<T>(routine, sign, &logarithm);
  return {sign.release(), logarithm.release()};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_LU(T)                                                                   \
  template LuResult<T> lu_factor(Context&, const TensorView<T>&);                       \
  template Tensor<T> lu_solve(Context&, const TensorView<T>&, const TensorView<Index>&, \
                              const TensorView<T>&, Transpose);                         \
  template Tensor<T> solve(Context&, const TensorView<T>&, const TensorView<T>&,        \
                           const SolveOptions&);                                        \
  template Tensor<T> inv(Context&, const TensorView<T>&, const SolveOptions&);          \
  template Tensor<T> det(Context&, const TensorView<T>&);                               \
  template SlogdetResult<T> slogdet(Context&, const TensorView<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_LU)

}  // namespace lapilli
