#include "dense/qr/least_squares.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// A least-squares problem on one device.
template <Scalar T>
struct Fit {
  using Reals = MatrixBatch<Real<T>>;

  TallMatrix<T> matrix;
  Input<T> rhs;
  double rcond;
  /// What A has been multiplied by, and for a tall problem B too.
  Real<T> scale;
  bool is_rhs_scaled;
  const Output<T>& x;
  const Output<Real<T>>& residuals;
  const Output<Index>& rank;
  const std::optional<Output<Real<T>>>& values;

  void operator()(Chunk& chunk) const {
    if (Small<T>::takes_lstsq(chunk.w, matrix.rows, matrix.cols, rhs.cols(), chunk.count)) {
      return in_one_kernel(chunk);
    }
    const auto project = [&](const CholeskyQr<T>& qr) {
      const LeastSquares<T> problem =
          pose(chunk, {}, chunk.take<T>(matrix.rows, rhs.cols()), false);
      problem.solve(chunk.w, qr);
      store(chunk, problem);
      return true;
    };
    if (matrix.wide || !matrix.try_cholesky_qr(chunk, project)) by_reflectors(chunk);
  }

 private:
  void in_one_kernel(Chunk& chunk) const {
    const ops::SmallLstsq<T> op{matrix.input.input_view(chunk),
                                rhs.input_view(chunk),
                                rcond,
                                x.own_space(chunk),
                                residuals.own_space(chunk),
                                rank.own_space(chunk),
                                values ? values->own_space(chunk) : Reals{},
                                chunk.failures()};
    chunk.run_in_one_kernel<T>(op);
    x.store(chunk, op.x);
    store_lists(chunk, op.residuals, op.ranks, op.values, {.check_overflow = scale != 1});
  }

  void by_reflectors(Chunk& chunk) const {
    constexpr Index kMaxJoined = 16;
    const bool joined =
        !matrix.wide && chunk.count == 1 && rhs.cols() <= kMaxJoined && !matrix.input.expendable();
    const Index before = joined ? matrix.cols : 0;
    const MatrixBatch<T> columns = chunk.take<T>(matrix.length, before + rhs.cols());
    const MatrixBatch<T> tall =
        joined ? columns.take_cols(0, before) : matrix.load(chunk, {.conjugate = matrix.wide});
    if (joined) matrix.input.load(chunk, tall);
    const LeastSquares<T> problem =
        pose(chunk, tall, columns.take_cols(before, rhs.cols()), joined);
    problem.solve(chunk.w);
    store(chunk, problem);
  }

  /// Loads B into `b`.
  LeastSquares<T> pose(Chunk& chunk, MatrixBatch<T> tall, MatrixBatch<T> b, bool joined) const {
    rhs.load(chunk, b.take_rows(0, matrix.rows));
    return {tall,
            matrix.wide,
            b,
            joined,
            rcond,
            chunk.inspect_inputs(),
            residuals.space(chunk),
            rank.space(chunk),
            values ? values->space(chunk) : Reals{}};
  }

  void store(Chunk& chunk, const LeastSquares<T>& problem) const {
    x.store(chunk, problem.b.take_rows(0, matrix.cols), kChecked);
    store_lists(chunk, problem.residuals, problem.ranks, problem.singular_values, kChecked);
  }

  void store_lists(Chunk& chunk, Reals squares, MatrixBatch<Index> ranks, Reals singular_values,
                   Storing storing) const {
    using Unscale = ops::MultiplyBy<Real<T>>;
    if (scale != 1) chunk.w.run<Real<T>>(Unscale{singular_values, 1 / scale});
    if (scale != 1 && is_rhs_scaled) chunk.w.run<Real<T>>(Unscale{squares, 1 / (scale * scale)});
    residuals.store(chunk, squares);
    rank.store(chunk, ranks);
    if (values) values->store(chunk, singular_values, storing);
  }
};

}  // namespace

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

  const auto fmas_of = [&](const TallMatrix<T>& part) {
    return part.qr_fmas() + 2 * volume(part.length, part.rank, rhs.cols());
  };
  const auto fit = [&](const TallCall<T>::Problem& problem) {
    const TallMatrix<T> part{{problem.routine, 0}};
    problem.routine.run(fmas_of(part), Fit<T>{part,
                                              {problem.routine, 1},
                                              rcond,
                                              problem.scale,
                                              !matrix.wide,
                                              matrix.wide ? *problem.long_result : x,
                                              residuals,
                                              rank,
                                              values});
  };
  TallCall<T>{.routine = routine,
              .fmas = fmas_of(matrix),
              .solve = fit,
              .long_result = matrix.wide ? &x : nullptr,
              .inverts = true,
              .joins_right_hand_side = !matrix.wide}
      .run();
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
