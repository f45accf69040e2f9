// solve, inv and the determinants, by LU with partial pivoting, or by QR if pivot growth is large.

#include <exception>

#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/lu/driver.hpp"
#include "dense/qr/driver.hpp"
#include "tensor/common.hpp"
#include "tensor/refined.hpp"
#include "tensor/regularity.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

class PivotGrowth : public LinAlgError {
 public:
  using LinAlgError::LinAlgError;
};

/// How a call factors its matrices.
struct Attempt {
  bool fast_math = true;
  bool by_qr = false;
  bool scales_thoroughly = false;
  /// The largest allowed ratio of an LU pivot to the 1-norm of its column.
  double growth_limit = 0;
};

/// Calls `body(chunk, attempt)`, and if the inputs are kept, retries after two kinds of failure.
/// Pivot growth is retried by QR, since partial pivoting lets the entries of some matrices, and
/// their rounding errors, double at each step. A matrix that seems singular is retried with
/// thorough scaling and standard math, since it may only be badly scaled.
template <class Body>
void run_with_retries(Routine& routine, double fmas, bool inputs_are_kept, const Body& body) {
  // When no retry is possible, slight growth is not worth an error.
  Attempt attempt{.growth_limit = inputs_are_kept ? 16.0 : 256.0};
  std::exception_ptr singular;
  while (true) {
    try {
      return run_fast_if_it_fits(
          routine, attempt.by_qr ? 2 * fmas : fmas, [&](Chunk& chunk, bool fits) {
            Attempt own = attempt;
            own.fast_math =
                own.fast_math && fits && chunk.has_fast_math(routine.arguments().front().rows);
            body(chunk, own);
          });
    } catch (const PivotGrowth&) {
      if (!inputs_are_kept) throw;
      attempt.by_qr = true;
    } catch (const Singular&) {
      if (!inputs_are_kept) throw;
      // The first error has LAPACK's `info`, which scaling may change.
      if (singular) std::rethrow_exception(singular);
      singular = std::current_exception();
      attempt.scales_thoroughly = true;
      attempt.fast_math = false;
    }
  }
}

/// Factors by LU or QR, as `attempt` says. A zero pivot of LU is reported to `zero`, unless that is
/// null. Without weights, only growth that overflows is detected.
template <Scalar T>
Factors<T> factor_square(Worker& w, MatrixBatch<T> a, Attempt attempt,
                         const ops::Weights<Real<T>>& weights, StatusFlag* zero) {
  if (attempt.by_qr) {
    const auto taus = w.workspace.take<T>(a.rows, 1, a.count);
    Qr<T>::factor(w, a, taus);
    return {.method = Factors<T>::Method::qr, .a = a, .taus = taus};
  }
  const auto pivots = w.workspace.take<Index>(a.rows, 1, a.count);
  Lu<T>::factor(w, a, pivots, {attempt.fast_math});
  w.run<T>(
      ops::CheckGrowth<T>{a.diagonal(), weights, attempt.growth_limit, &w.status().unstable, zero});
  return {Factors<T>::Method::lu, a, pivots};
}

/// Waits for the device, and throws PivotGrowth if a member's LU was unstable.
void require_no_growth(const Chunk& chunk) {
  const std::optional<Index> found = chunk.w.take_flag(chunk.w.status().unstable);
  if (!found) return;
  const Index member = chunk.first + *found;
  const Batch& batch = chunk.routine.batch();
  throw PivotGrowth(batch.about(member,
                                "the entries grow too far in LU with partial pivoting: call it "
                                "without overwriting the input, and it will use QR"),
                    {}, batch.index_of(member));
}

/// The loaded matrices of a call, scaled if they need it, and factored.
template <Scalar T>
struct System {
  System(Chunk& own_chunk, MatrixBatch<T> a, Attempt attempt) : chunk(own_chunk) {
    Worker& w = chunk.w;
    weights = Condition<T>::weigh(w, a, &w.status().extreme);
    if (chunk.inspect_inputs() || attempt.scales_thoroughly) {
      scale = Condition<T>::equilibrate(w, a, attempt.scales_thoroughly);
      weights = Condition<T>::weigh(w, a, nullptr);
    }
    factors = factor_square(w, a, attempt, weights, &w.status().pivot);
  }

  /// Pivot growth can make a nonsingular matrix look singular, so it is reported first.
  void require(const typename Condition<T>::Verdict& verdict) const {
    require_no_growth(chunk);
    require_regular(chunk, verdict);
  }

  /// Solves with the scaled matrix, and checks its growth and condition.
  void solve(MatrixBatch<T> b) const { require(Condition<T>::solve(chunk.w, weights, factors, b)); }

  Chunk& chunk;
  ops::Weights<Real<T>> weights;
  Equilibration scale;
  Factors<T> factors;
};

/// The determinant, or if `logarithm` is given, its sign and logarithm.
template <Scalar T>
void find_determinant(Routine& routine, const Output<T>& value, const Output<Real<T>>* logarithm) {
  using S = Scaling<T>;
  const Input<T> a(routine, 0);
  const auto body = [&](Chunk& chunk, Attempt attempt) {
    Worker& w = chunk.w;
    const MatrixBatch<T> copy = a.working_copy(chunk, chunk.count, working_layout(chunk, a));
    // Scaling the rows to the same size keeps the multipliers from underflowing.
    const bool extreme = chunk.inspect_inputs();
    const Exponents rows = S::remove(w, extreme, copy.transposed(), Part::all, S::Each::column,
                                     S::Rule::with_headroom);
    const Exponents cols = S::remove(w, extreme, copy, Part::all, S::Each::column,
                                     attempt.by_qr ? S::Rule::to_one : S::Rule::with_headroom);
    // Entries at most double at each step, so a small matrix cannot exceed the growth limit.
    const auto weights =
        a.rows() > 5 ? Condition<T>::weigh(w, copy, nullptr) : ops::Weights<Real<T>>{};
    const Factors<T> f = factor_square<T>(w, copy, attempt, weights, nullptr);
    const MatrixBatch<T> values = value.space(chunk);
    const auto logarithms = logarithm != nullptr ? logarithm->space(chunk) : MatrixBatch<Real<T>>{};
    w.run<T>(ops::Determinant<T>{f.a, f.pivots, f.taus, rows, cols, values, logarithms});
    value.store(chunk, values);
    if (logarithm != nullptr) logarithm->store(chunk, logarithms);
    require_no_growth(chunk);
  };
  run_with_retries(routine, cube(a.rows()) / 3, !a.expendable(), body);
}

}  // namespace

template <Scalar T>
Tensor<T> tensor::solve(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b,
                        const SolveOptions& options) {
  using S = Scaling<T>;
  if (options.positive) return solve_positive(call, a, b);
  Routine routine = routine_on(call, a, Form::square, b);
  routine.require_matching_rows(1);
  const Input<T> matrix(routine, 0);
  const Input<T> rhs(routine, 1);
  const Index n = matrix.rows();
  auto x = Output<T>::solution(routine, n, rhs.argument());
  if (try_refined_lu(routine, x)) return x.release();

  const auto body = [&](Chunk& chunk, Attempt attempt) {
    Worker& w = chunk.w;
    const MatrixBatch<T> copy =
        matrix.working_copy(chunk, matrix.distinct(chunk), working_layout(chunk, matrix));
    const MatrixBatch<T> solution = attempt.by_qr && w.group == nullptr
                                        ? x.space(chunk)
                                        : space_to_solve_in(chunk, x, copy, false);
    rhs.load(chunk, solution);
    const System<T> system(chunk, copy, attempt);
    const auto [rows, cols] = system.scale;
    const Exponents own = rows.data == nullptr ? Exponents{}
                                               : S::choose(w, solution, Part::all, S::Each::column,
                                                           S::Rule::with_headroom, -rows);
    S::apply(w, solution, Part::all, -rows, -own);
    system.solve(solution);
    S::apply(w, solution, Part::all, -cols.transposed(), own);
    x.store(chunk, solution, kChecked);
  };
  run_with_retries(routine, cube(n) / 3 + volume(n, n, rhs.cols()),
                   !matrix.expendable() && !x.replaces(rhs), body);
  return x.release();
}

template <Scalar T>
Tensor<T> tensor::inv(const Invocation& call, const TensorView<T>& a, const SolveOptions& options) {
  if (options.positive) return invert_positive(call, a);
  Routine routine = routine_on(call, a, Form::square);
  const Input<T> matrix(routine, 0);
  const Index n = matrix.rows();
  auto result = Output<T>::replacing(routine, matrix);

  const auto body = [&](Chunk& chunk, Attempt attempt) {
    Worker& w = chunk.w;
    // Solving for the identity is one kernel for a small matrix, but more work for a large one.
    const bool solves = attempt.by_qr || n <= kLargestUnblocked;
    const bool keeps_layout = (solves && !attempt.by_qr) || w.group != nullptr;
    MatrixBatch<T> inverse = keeps_layout ? result.own_space(chunk) : result.space(chunk);
    const MatrixBatch<T> copy = solves ? chunk.take<T>(n, n) : inverse;
    matrix.load(chunk, copy);
    const System<T> system(chunk, copy, attempt);
    if (solves) {
      Blas<T>::set_identity(w, inverse);
      system.solve(inverse);
    } else {
      system.require(Condition<T>::estimate(w, system.weights, system.factors));
      inverse.layout = result.matrices().layout;
      Lu<T>::invert(w, copy, system.factors.pivots, inverse);
    }
    const auto [rows, cols] = system.scale;
    Scaling<T>::apply(w, inverse, Part::all, -cols.transposed(), -rows.transposed());
    result.store(chunk, inverse, kChecked);
  };
  run_with_retries(routine, cube(n), !result.replaces(matrix), body);
  return result.release();
}

template <Scalar T>
Tensor<T> tensor::det(const Invocation& call, const TensorView<T>& a) {
  Routine routine = routine_on(call, a, Form::square);
  Output<T> value(routine, {});
  find_determinant<T>(routine, value, nullptr);
  return value.release();
}

template <Scalar T>
SlogdetResult<T> tensor::slogdet(const Invocation& call, const TensorView<T>& a) {
  Routine routine = routine_on(call, a, Form::square);
  Output<T> sign(routine, {});
  Output<Real<T>> logarithm(routine, {});
  find_determinant<T>(routine, sign, &logarithm);
  return {sign.release(), logarithm.release()};
}

template <Scalar T>
Tensor<T> solve(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                const SolveOptions& options) {
  return tensor::solve(Invocation{context}, a, b, options);
}

template <Scalar T>
Tensor<T> inv(Context& context, const TensorView<T>& a, const SolveOptions& options) {
  return tensor::inv(Invocation{context}, a, options);
}

template <Scalar T>
Tensor<T> det(Context& context, const TensorView<T>& a) {
  return tensor::det(Invocation{context}, a);
}

template <Scalar T>
SlogdetResult<T> slogdet(Context& context, const TensorView<T>& a) {
  return tensor::slogdet(Invocation{context}, a);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_SQUARE(T)                                                          \
  LAPILLI_BOTH_FORMS(Tensor<T>, solve, const TensorView<T>&, const TensorView<T>&, \
                     const SolveOptions&)                                          \
  LAPILLI_BOTH_FORMS(Tensor<T>, inv, const TensorView<T>&, const SolveOptions&)    \
  LAPILLI_BOTH_FORMS(Tensor<T>, det, const TensorView<T>&)                         \
  LAPILLI_BOTH_FORMS(SlogdetResult<T>, slogdet, const TensorView<T>&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_SQUARE)

}  // namespace lapilli
