#include "dense/qr/least_squares.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {

using namespace dense;
using namespace tensor;

template <Scalar T>
LstsqResult<T> tensor::lstsq(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b,
                             const LstsqOptions& options) {
  Routine routine = routine_on(call, a, Form::matrix, b);
  routine.require_matching_rows(1);
  const TallMatrix<T> matrix{{routine, 0}};
  const Input<T> rhs(routine, 1);
  double rcond = options.rcond.value_or(default_rcond<T>(matrix.rows, matrix.cols));
  require_number(rcond);
  // As in gelsd, which NumPy calls: LAPACK's "machine precision" is the unit roundoff.
  if (rcond < 0) rcond = ops::Limits<Real<T>>::kRoundoff;
  auto x = Output<T>::solution(routine, matrix.cols, rhs.argument());
  Output<Real<T>> residuals(routine, {rhs.cols()});
  Output<Index> rank(routine, {});
  std::optional<Output<Real<T>>> values;
  if (options.singular_values) values.emplace(Output<Real<T>>(routine, {matrix.rank}));

  const double fmas = matrix.qr_fmas() + 2 * volume(matrix.length, matrix.rank, rhs.cols());
  routine.run(fmas, [&](Chunk& chunk) {
    if (Small<T>::takes_lstsq(chunk.w, matrix.rows, matrix.cols, rhs.cols(), chunk.count)) {
      const ops::SmallLstsq<T> op{matrix.input.input_view(chunk),
                                  rhs.input_view(chunk),
                                  rcond,
                                  x.own_space(chunk),
                                  residuals.own_space(chunk),
                                  rank.own_space(chunk),
                                  values ? values->own_space(chunk) : MatrixBatch<Real<T>>{},
                                  chunk.failures()};
      chunk.run_in_one_kernel<T>(op);
      x.store(chunk, op.x);
      residuals.store(chunk, op.residuals);
      if (values) values->store(chunk, op.values);
      return rank.store(chunk, op.ranks);
    }
    constexpr Index kMaxJoined = 16;
    const bool joined =
        !matrix.wide && chunk.count == 1 && rhs.cols() <= kMaxJoined && !matrix.input.expendable();
    const Index before = joined ? matrix.cols : 0;
    const MatrixBatch<T> columns = chunk.take<T>(matrix.length, before + rhs.cols());
    const MatrixBatch<T> tall =
        joined ? columns.take_cols(0, before) : matrix.load(chunk, {.conjugate = matrix.wide});
    const MatrixBatch<T> both = columns.take_cols(before, rhs.cols());
    if (joined) matrix.input.load(chunk, tall);
    rhs.load(chunk, both.take_rows(0, matrix.rows));
    const LeastSquares<T> problem{tall,
                                  matrix.wide,
                                  both,
                                  joined,
                                  rcond,
                                  chunk.inspect_inputs(),
                                  residuals.space(chunk),
                                  rank.space(chunk),
                                  values ? values->space(chunk) : MatrixBatch<Real<T>>{}};
    problem.solve(chunk.w);
    x.store(chunk, both.take_rows(0, matrix.cols), kChecked);
    residuals.store(chunk, problem.residuals);
    rank.store(chunk, problem.ranks);
    if (values) values->store(chunk, problem.singular_values, kChecked);
  });
  return {x.release(), residuals.release(), rank.release(),
          values ? values->release() : Tensor<Real<T>>{}};
}

template <Scalar T>
LstsqResult<T> lstsq(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                     const LstsqOptions& options) {
  return tensor::lstsq(Invocation{context}, a, b, options);
}

#define LAPILLI_LSTSQ_ENTRY(T)                                                          \
  LAPILLI_BOTH_FORMS(LstsqResult<T>, lstsq, const TensorView<T>&, const TensorView<T>&, \
                     const LstsqOptions&)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_LSTSQ_ENTRY)

}  // namespace lapilli
