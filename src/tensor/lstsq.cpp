#include "core/temporarily.hpp"
#include "dense/qr/least_squares.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/attempts.hpp"
#include "tensor/pseudo_inverse_spread.hpp"
#include "tensor/svd_spread.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

template <Scalar T>
double fmas_of(const TallMatrix<T>& matrix, const Input<T>& rhs) {
  return matrix.qr_fmas() + 2 * volume(matrix.length, matrix.rank, rhs.cols());
}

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
  LstsqResults<T> results;
  /// If this is given, a problem that needs an SVD is left unsolved, and this says why.
  LeastSquaresOutcome* unsolved = nullptr;

  void run(Routine& routine) const { routine.run_at_any_size(fmas_of(matrix, rhs), *this); }

  void operator()(Chunk& chunk) const {
    if (Small<T>::takes_lstsq(chunk.w, matrix.rows, matrix.cols, rhs.cols(), chunk.count)) {
      return in_one_kernel(chunk);
    }
    const auto project = [&](const CholeskyQr<T>& qr) {
      const LeastSquares<T> problem =
          pose(chunk, {}, chunk.take<T>(matrix.rows, rhs.cols()), false);
      store(chunk, problem, problem.solve(chunk.w, qr));
      return true;
    };
    if (matrix.wide || !matrix.try_cholesky_qr(chunk, project)) by_reflectors(chunk);
  }

 private:
  void in_one_kernel(Chunk& chunk) const {
    const ops::SmallLstsq<T> op{matrix.input.input_view(chunk),
                                rhs.input_view(chunk),
                                rcond,
                                results.x.own_space(chunk),
                                results.residuals.own_space(chunk),
                                results.rank.own_space(chunk),
                                results.values ? results.values->own_space(chunk) : Reals{},
                                chunk.failures()};
    chunk.run_in_one_kernel<T>(op);
    results.x.store(chunk, op.x);
    store_lists(chunk, op.residuals, op.ranks, op.values, {.check_overflow = scale != 1});
  }

  void by_reflectors(Chunk& chunk) const {
    constexpr Index kMaxJoined = 16;
    const bool joined = !matrix.wide && chunk.count == 1 && rhs.cols() <= kMaxJoined &&
                        !matrix.input.expendable() && chunk.w.group == nullptr;
    const Index before = joined ? matrix.cols : 0;
    const MatrixBatch<T> columns = chunk.take<T>(matrix.length, before + rhs.cols());
    const Layout layout = chunk.w.group == nullptr ? matrix.layout()
                          : matrix.wide            ? matrix.input.layout()
                                                   : working_layout(chunk, matrix.input);
    const MatrixBatch<T> tall = joined
                                    ? columns.take_cols(0, before)
                                    : matrix.turned(matrix.input.working_copy(
                                          chunk, chunk.count, layout, {.conjugate = matrix.wide}));
    if (joined) matrix.input.load(chunk, tall);
    const LeastSquares<T> problem =
        pose(chunk, tall, columns.take_cols(before, rhs.cols()), joined);
    store(chunk, problem, problem.solve(chunk.w));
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
            results.residuals.space(chunk),
            results.rank.space(chunk),
            results.values ? results.values->space(chunk) : Reals{},
            unsolved == nullptr};
  }

  void store(Chunk& chunk, const LeastSquares<T>& problem, LeastSquaresOutcome outcome) const {
    if (outcome != LeastSquaresOutcome::solved) {
      *unsolved = outcome;
      return;
    }
    results.x.store(chunk, problem.b.take_rows(0, matrix.cols), kChecked);
    store_lists(chunk, problem.residuals, problem.ranks, problem.singular_values, kChecked);
  }

  void store_lists(Chunk& chunk, Reals squares, MatrixBatch<Index> ranks, Reals singular_values,
                   Storing storing) const {
    using Unscale = ops::MultiplyBy<Real<T>>;
    if (scale != 1) chunk.w.run<Real<T>>(Unscale{singular_values, 1 / scale});
    if (scale != 1 && is_rhs_scaled) chunk.w.run<Real<T>>(Unscale{squares, 1 / (scale * scale)});
    results.residuals.store(chunk, squares);
    results.rank.store(chunk, ranks);
    if (results.values) results.values->store(chunk, singular_values, storing);
  }
};

/// A single problem on all the devices. It starts with QR on one of them, which costs far less than
/// the SVD, and at full rank is more accurate for badly scaled columns.
template <Scalar T>
void fit_on_all_devices(Routine& routine, double rcond, const LstsqResults<T>& results) {
  using enum LeastSquaresOutcome;
  ContextState& state = ContextAccess::state(routine.context());
  const auto by_qr = [&](double cutoff, double progress) {
    // The SVD may need the matrix afterwards.
    std::vector<Argument> arguments = routine.arguments();
    arguments.front().may_overwrite = false;
    const Invocation call{routine.context()};
    Routine step(call, routine.dtype(), std::move(arguments));
    step.may_use_cpu = false;
    step.is_dry_run = routine.is_dry_run;
    const ProgressPart resting(state, progress, progress);
    LeastSquaresOutcome outcome = solved;
    const LstsqResults<T> without_values{results.x, results.residuals, results.rank, nullptr};
    Fit<T>{{{step, 0}}, {step, 1}, cutoff, 1, false, without_values, &outcome}.run(step);
    return outcome;
  };
  const auto by_svd = [&](LeastSquaresOutcome outcome) {
    return SpreadPseudoInverse<T>::solve_if_deficient(routine, rcond, outcome == rank_deficient,
                                                      results);
  };
  {
    const Temporarily dry_run(routine.is_dry_run, true);
    require_all_to_fit({[&] { by_svd(rank_unknown); }, [&] { by_qr(rcond, 0); }});
  }
  routine.note_start();

  const LeastSquaresOutcome outcome = by_qr(rcond, 0);
  if (outcome != solved) {
    if (!by_svd(outcome)) by_qr(0, 1);
  } else if (results.values != nullptr) {
    spread_svd<T>(routine, {false, 0, *results.values});
  } else if (state.progress) {
    state.progress(1);
  }
}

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

  const auto fit = [&](const TallCall<T>::Problem& problem) {
    Routine& own = problem.routine;
    const LstsqResults<T> results{matrix.wide ? *problem.long_result : x, residuals, rank,
                                  values ? &*values : nullptr};
    const auto on_one = [&] {
      Fit<T>{{{own, 0}}, {own, 1}, rcond, problem.scale, !matrix.wide, results}.run(own);
    };
    if (&own != &routine || routine.batch().count() != 1) return on_one();
    OneOrAllDevices{on_one, [&] { fit_on_all_devices(routine, rcond, results); }}.run(routine);
  };
  TallCall<T>{.routine = routine,
              .fmas = fmas_of(matrix, rhs),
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
