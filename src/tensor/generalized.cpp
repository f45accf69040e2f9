#include "tensor/generalized.hpp"

#include <fmt/core.h>

#include "core/temporarily.hpp"
#include "lapilli/cholesky.hpp"
#include "tensor/common.hpp"
#include "tensor/tiled.hpp"
#include "tensor/views.hpp"

namespace lapilli::tensor {
namespace {

/// Looks for NaN and Inf a few columns at a time, since later steps would blame their own
/// arguments.
template <Scalar T>
void check_triangles(const Routine& routine, Triangle triangle) {
  constexpr Index kWidth = 64;
  const Invocation call{routine.context()};
  Routine scan(call, routine.dtype(), routine.arguments());
  scan.scales = Scales::none;
  const Index n = routine.arguments().front().rows;
  scan.run(0, [&](Chunk& chunk) {
    chunk.uses_libraries = false;
    const MatrixBatch<T> buffer = chunk.take<T>(n, kWidth);
    for (const std::size_t index : {0, 1}) {
      for (Index col = 0; col < n; col += kWidth) {
        Input<T>(scan, index)
            .load_block(chunk, 0, col, buffer.take_cols(0, std::min(kWidth, n - col)),
                        {.part = part_of(triangle), .real_diagonal = true});
      }
    }
  });
}

/// Copies `part` of the Hermitian matrix that `triangle` of a member defines.
template <Scalar T>
void copy_hermitian(const Input<T>& input, Index member, Triangle triangle, Triangle part,
                    MatrixView<T> to, Place place) {
  ops::Source<T> source = input.source(member);
  if (part != triangle) std::swap(source.row_stride, source.col_stride);
  Staging<T>::copy({MatrixBatch<T>::of(to), source, {part_of(part), false, part != triangle, true}},
                   place, input.argument().place);
}

template <Scalar T>
void factor_checked(Context& context, MatrixView<T> b, Place place) {
  const PositiveCondition<T> condition(ops::Source<T>::of(MatrixBatch<T>::of(b)), b.rows, place);
  try {
    const Temporarily standard(ContextAccess::state(context).math, Math::standard);
    lapilli::cholesky(context, b);
  } catch (const NotPositiveDefinite& failure) {
    throw NotPositiveDefinite(indefinite_message(failure.info().value_or(0), kSecondMatrix),
                              failure.info());
  }
  const auto verdict = condition.estimate(
      [&](MatrixView<T> probes) { lapilli::cholesky_solve<T>(context, b, probes); });
  if (verdict) throw NotPositiveDefinite(nearly_singular_message(verdict->estimate, dtype_of<T>));
}

}  // namespace

std::string nearly_singular_message(double condition, Dtype dtype) {
  return fmt::format(
      "{} is not positive definite to the precision of {}: with its rows and columns scaled, its "
      "condition number is {}. Remove its nearly dependent rows and columns",
      kSecondMatrix, name_of(dtype),
      std::isfinite(condition) ? fmt::format("about {:.1e}", condition) : "too large to estimate");
}

template <Scalar T>
void solve_pencil_in_steps(Routine& routine, Triangle triangle, const dense::HermitianTask& task,
                           bool b_is_factor, Place place, const HermitianCall<T>& call) {
  Context& context = routine.context();
  const Input<T> a(routine, 0);
  const Input<T> b(routine, 1);
  const Index n = a.rows();
  const TempMatrix<T> l(context, place, n, n);
  const TempMatrix<T> c(context, place, n, n);
  const auto substitute = [&](MatrixView<T> matrix, TriangularOptions options, MatrixView<T> x) {
    solve_triangular(into(context, {{x, kVectors}}), tensor_view(matrix), tensor_view(x), options);
  };
  const auto diagonalize_standard = [&](Index member, bool is_dry_run) {
    // Cholesky leaves more scratch than the dry run saw.
    for (const auto& device : ContextAccess::state(context).devices()) device->release_scratch();
    const MatrixBatch<Real<T>> values = call.reals.front().matrices();
    std::vector<CheckedView> results{{std::span(&values(member, 0), values.rows), kValues}};
    if (call.matrix) results.emplace_back(call.matrix->matrices()[member], kVectors);
    const Invocation invocation = into(context, results);
    Routine inner = routine_on(invocation, overwritable(c.view), Form::square);
    inner.is_dry_run = is_dry_run;
    HermitianCall<T> standard(inner, Triangle::lower, task);
    standard.run();
    call.selected = standard.selected;
  };
  // The standard problem needs the most memory, so an OutOfMemory comes first and names enough.
  diagonalize_standard(0, true);
  check_triangles<T>(routine, triangle);
  member_by_member(routine, [&](Index member) {
    copy_hermitian(b, member, triangle, Triangle::lower, l.view, place);
    if (!b_is_factor) factor_checked(context, l.view, place);
    for (const Triangle part : {Triangle::lower, Triangle::upper})
      copy_hermitian(a, member, triangle, part, c.view, place);
    substitute(l.view, {Triangle::lower}, c.view);
    // The transpose of X L⁻ᴴ is conj(L)⁻¹ Xᵀ.
    substitute(l.view.transposed(), {Triangle::upper, Transpose::adjoint}, c.view.transposed());

    diagonalize_standard(member, false);
    if (!call.matrix) return;
    MatrixBatch<T> vectors = call.matrix->matrices();
    if (task.interval) vectors = vectors.take_cols(call.selected.begin, call.selected.size());
    substitute(l.view, {Triangle::lower, Transpose::adjoint}, vectors[member]);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_IN_STEPS(T)                                                                  \
  template void solve_pencil_in_steps(Routine&, Triangle, const dense::HermitianTask&, bool, \
                                      Place, const HermitianCall<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_IN_STEPS)

}  // namespace lapilli::tensor
