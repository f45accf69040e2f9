// solve, inv and the determinants, by LU with partial pivoting, or by QR if pivot growth is large.

#include <exception>

#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/lu/driver.hpp"
#include "dense/lu/tiled.hpp"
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

/// Loads `count` matrices to be factored. weigh_and_inspect() looks for NaN in a streamed one, so
/// that is not read here if it is in place.
template <Scalar T>
MatrixBatch<T> load_matrices(Chunk& chunk, const Input<T>& input, Index count) {
  const std::optional<MatrixBatch<T>> own = chunk.w.streams() ? input.expendable() : std::nullopt;
  if (own && input.is_usable_in_place(chunk)) return own->members(chunk.first, count);
  return input.working_copy(chunk, count, working_layout(chunk, input));
}

/// Returns the weights of the loaded matrices, and whether they or the other inputs need scaling.
/// The weights of a streamed matrix decide that alone, since they take a pass over it anyway.
template <Scalar T>
std::pair<ops::Weights<Real<T>>, bool> weigh_and_inspect(Chunk& chunk, const Input<T>& input,
                                                         MatrixBatch<T> a) {
  Worker& w = chunk.w;
  if (w.streams()) std::ignore = chunk.inspect_inputs();
  const auto weights = Condition<T>::weigh(w, a, &w.status().extreme);
  const bool is_suspect = w.streams() && !w.is_query() && !Condition<T>::are_ordinary(weights);
  if (is_suspect) input.load(chunk, a);
  return {weights, chunk.inspect_inputs() || is_suspect};
}

/// Reports a zero pivot to `zero`, unless that is null. Without weights, only growth that overflows
/// is detected.
template <Scalar T>
void check_pivots(Worker& w, MatrixBatch<T> lu, Attempt attempt,
                  const ops::Weights<Real<T>>& weights, StatusFlag* zero) {
  w.run<T>(ops::CheckGrowth<T>{lu.diagonal(), weights, attempt.growth_limit, &w.status().unstable,
                               zero});
}

/// Factors by LU or QR, as `attempt` says.
template <Scalar T>
Factors<T> factor_square(Worker& w, MatrixBatch<T> a, Attempt attempt, bool needs_l) {
  if (attempt.by_qr) {
    const auto taus = w.workspace.take<T>(a.rows, 1, a.count);
    Qr<T>::factor(w, a, taus);
    return {.method = Factors<T>::Method::qr, .a = a, .taus = taus};
  }
  const auto pivots = w.workspace.take<Index>(a.rows, 1, a.count);
  if (w.streams() && !needs_l) {
    TiledLu<T>(w, a, pivots, {attempt.fast_math}).eliminate();
  } else {
    Lu<T>::factor(w, a, pivots, {attempt.fast_math});
  }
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

/// The loaded matrices of a call, scaled if they need it.
template <Scalar T>
struct System {
  System(Chunk& own_chunk, const Input<T>& input, MatrixBatch<T> loaded, Attempt own_attempt)
      : chunk(own_chunk), a(loaded), attempt(own_attempt) {
    bool needs_scaling = false;
    std::tie(weights, needs_scaling) = weigh_and_inspect(chunk, input, a);
    if (needs_scaling || attempt.scales_thoroughly) {
      scale = Condition<T>::equilibrate(chunk.w, a, attempt.scales_thoroughly);
      weights = Condition<T>::weigh(chunk.w, a, nullptr);
    }
  }

  [[nodiscard]] Factors<T> factor() const {
    const Factors<T> factors = factor_square(chunk.w, a, attempt, true);
    if (!attempt.by_qr) check_pivots(chunk.w, a, attempt, weights, &chunk.w.status().pivot);
    return factors;
  }

  /// Pivot growth can make a nonsingular matrix look singular, so it is reported first.
  void require(const typename Condition<T>::Verdict& verdict) const {
    require_no_growth(chunk);
    require_regular(chunk, verdict);
  }

  /// Factors the scaled matrix and solves with it, and checks its growth and condition.
  void solve(MatrixBatch<T> b) const {
    Worker& w = chunk.w;
    if (!w.streams() || attempt.by_qr) return require(Condition<T>::solve(w, weights, factor(), b));
    TiledLu<T> lu(w, a, w.workspace.take<Index>(a.rows, 1, 1), {attempt.fast_math});
    const auto verdict =
        Condition<T>::solve(w, weights, std::bind_front(&TiledLu<T>::solve, &lu), b);
    check_pivots(w, a, attempt, weights, &w.status().pivot);
    require(verdict);
  }

  Chunk& chunk;
  MatrixBatch<T> a;
  Attempt attempt;
  ops::Weights<Real<T>> weights;
  Equilibration scale;
};

/// The determinant, or if `logarithm` is given, its sign and logarithm.
template <Scalar T>
void find_determinant(Routine& routine, const Output<T>& value, const Output<Real<T>>* logarithm) {
  using S = Scaling<T>;
  const Input<T> a(routine, 0);
  const auto body = [&](Chunk& chunk, Attempt attempt) {
    Worker& w = chunk.w;
    const MatrixBatch<T> copy = load_matrices(chunk, a, chunk.count);
    auto [weights, extreme] = w.streams()
                                  ? weigh_and_inspect(chunk, a, copy)
                                  : std::pair(ops::Weights<Real<T>>{}, chunk.inspect_inputs());
    // Scaling the rows to the same size keeps the multipliers from underflowing.
    const Exponents rows = S::remove(w, extreme, copy.transposed(), Part::all, S::Each::column,
                                     S::Rule::with_headroom);
    const Exponents cols = S::remove(w, extreme, copy, Part::all, S::Each::column,
                                     attempt.by_qr ? S::Rule::to_one : S::Rule::with_headroom);
    // Entries at most double at each step, so a small matrix cannot exceed the growth limit.
    if (a.rows() > 5 && (extreme || !w.streams())) weights = Condition<T>::weigh(w, copy, nullptr);
    const Factors<T> f = factor_square<T>(w, copy, attempt, false);
    if (!attempt.by_qr) check_pivots(w, copy, attempt, weights, nullptr);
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
    const MatrixBatch<T> copy = load_matrices(chunk, matrix, matrix.distinct(chunk));
    const MatrixBatch<T> solution = attempt.by_qr && w.group == nullptr
                                        ? x.space(chunk)
                                        : space_to_solve_in(chunk, x, copy, false);
    rhs.load(chunk, solution);
    const System<T> system(chunk, matrix, copy, attempt);
    const auto [rows, cols] = system.scale;
    const bool is_scaled = rows.data != nullptr;
    // If the matrix streams, B's own scale has not been considered yet.
    const Exponents own =
        is_scaled || w.streams()
            ? S::choose(w, solution, Part::all, S::Each::column,
                        is_scaled ? S::Rule::with_headroom : S::Rule::to_ordinary, -rows)
            : Exponents{};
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
    const System<T> system(chunk, matrix, copy, attempt);
    if (solves) {
      Blas<T>::set_identity(w, inverse);
      system.solve(inverse);
    } else {
      const Factors<T> factors = system.factor();
      system.require(Condition<T>::estimate(w, system.weights, factors));
      if (w.group == nullptr) inverse.layout = result.matrices().layout;
      Lu<T>::invert(w, copy, factors.pivots, inverse);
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
