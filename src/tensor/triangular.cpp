// Triangular systems op(A) X = B on tensors, by substitution (LAPACK's trtrs).

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/cholesky/tiled_solve.hpp"
#include "tensor/common.hpp"
#include "tensor/tiled.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

Part part_read(const TriangularOptions& options) {
  if (!options.unit_diagonal) return part_of(options.triangle);
  return options.triangle == Triangle::lower ? Part::strictly_lower : Part::strictly_upper;
}

template <Scalar T>
void substitute(Worker& w, MatrixBatch<const T> a, const TriangularOptions& options,
                MatrixBatch<T> b, bool may_be_subnormal) {
  const Triangular<T> matrix{{a.repeated(b.count), options.transpose == Transpose::adjoint},
                             options.triangle,
                             options.unit_diagonal,
                             may_be_subnormal};
  Blas<T>::trsm(w, options.transpose == Transpose::none ? matrix : matrix.transposed(), b);
}

/// Solves with scaled operands, for inputs that are close to overflow or underflow. A matrix whose
/// diagonal is implied cannot be scaled.
template <Scalar T>
void substitute_scaled(Worker& w, MatrixBatch<const T> a, const TriangularOptions& options,
                       MatrixBatch<T> b) {
  using S = Scaling<T>;
  Exponents scale;
  if (!options.unit_diagonal) {
    const Part part = part_read(options);
    const auto copy = w.workspace.take<T>(a.rows, a.cols, a.count, a.layout);
    Blas<T>::copy(w, copy, a, {.part = part});
    scale = S::remove(w, true, copy, part, S::Each::member, S::Rule::for_elimination);
    a = copy;
  }
  S::solve_without_overflow(w, b, [&] { substitute<T>(w, a, options, b, true); }, scale);
}

}  // namespace

template <Scalar T>
Tensor<T> tensor::solve_triangular(const Invocation& call, const TensorView<T>& a,
                                   const TensorView<T>& b, const TriangularOptions& options) {
  Routine routine = routine_on(call, a, Form::square, b);
  routine.require_matching_rows(1);
  routine.bad_pivot = BadPivot::zero_diagonal;
  routine.scales = Scales::near_range_ends;
  const Input<T> given(routine, 0);
  const Input<T> rhs(routine, 1);
  const Index n = given.rows();
  auto x = Output<T>::solution(routine, n, rhs.argument());

  const auto body = [&](Chunk& chunk) {
    Worker& w = chunk.w;
    const MatrixBatch<const T> matrix = given.borrow(chunk, part_read(options));
    const MatrixBatch<T> solution =
        space_to_solve_in(chunk, x, matrix, options.transpose == Transpose::adjoint);
    rhs.load(chunk, solution);
    if (!options.unit_diagonal)
      w.run<T>(ops::CheckDiagonal<T>{matrix.diagonal(), &w.status().pivot, nullptr});
    if (!w.is_query() && w.found(w.status().extreme)) {
      w.with_lazy_workspace([&] { substitute_scaled<T>(w, matrix, options, solution); });
    } else {
      substitute<T>(w, matrix, options, solution, false);
    }
    x.store(chunk, solution, kChecked);
  };
  const auto by_tiles = [&](Index member) {
    const auto matrix = Tiled<T>::borrow(routine, given, member, part_read(options));
    Tiled<T>::solve(
        [&](MatrixView<T> columns, bool is_retry) {
          solve_triangular_by_tiles<T>(call.context, matrix.view, columns, options, is_retry);
        },
        rhs, member, x);
  };
  in_chunks_or_by_tiles(
      routine, [&] { routine.run(volume(n, n, rhs.cols()) / 2, body); }, by_tiles);
  return x.release();
}

template <Scalar T>
Tensor<T> solve_triangular(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                           const TriangularOptions& options) {
  return tensor::solve_triangular(Invocation{context}, a, b, options);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_TRIANGULAR(T)                                                                 \
  LAPILLI_BOTH_FORMS(Tensor<T>, solve_triangular, const TensorView<T>&, const TensorView<T>&, \
                     const TriangularOptions&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_TRIANGULAR)

}  // namespace lapilli
