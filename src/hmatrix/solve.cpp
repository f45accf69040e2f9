// How an H-matrix solves by default. It starts with the cheapest preconditioner, and gives that up
// when the iterations still needed would cost more than a factorisation. It gives a factorisation
// up for a tighter one by the same rule.
//
// Each attempt starts from the caller's guess. So a second solve, which finds the factors ready,
// gives the same bits as the first.

#include "hmatrix/solve.hpp"

#include <fmt/core.h>

#include "blocks/complexified.hpp"
#include "core/temporarily.hpp"
#include "hmatrix/factoring.hpp"
#include "krylov/solve.hpp"
#include "runtime/context_lock.hpp"
#include "runtime/progress_part.hpp"
#include "tensor/collectively.hpp"

namespace lapilli::hmatrix {
namespace {

using FailureKind = krylov::Failure::Kind;

/// A factorisation that costs no more than so many iterations is made at once.
constexpr Index kFewIterations = 48;

/// Estimates how many iterations on so many columns take as long as a factorisation.
Index iterations_worth_factors(const blocks::BlockOperator& matrix, Index columns) {
  const FactorTuning& tuning = matrix.devices().front()->tuning().factor;
  const auto bytes = static_cast<double>(matrix.bytes());
  const auto n = static_cast<double>(matrix.outline().rows);
  const double dense_flops = (matrix.outline().is_complex() ? 8 : 2) * n * n * n / 3;
  const double factoring =
      std::min(dense_flops / tuning.flops_per_byte + tuning.row_bytes * n,
               tuning.products * bytes + 8 * tuning.level_flops / tuning.flops_per_byte);
  // A pass over the matrix serves eight vectors, in about three times the time of one.
  const double passes = std::max(1.0, 0.375 * static_cast<double>(columns));
  return static_cast<Index>(factoring / (tuning.iteration_bytes + passes * bytes));
}

/// A series of attempts at one system.
template <Scalar B>
class Attempts {
 public:
  /// Returns the inverses of the diagonal blocks as an operator, which may be empty.
  using BlockDiagonal = std::function<LinearOperator<B>(Preconditioning)>;

  Attempts(Hierarchy& matrix, LinearOperator<B> a, BlockDiagonal block_diagonal, bool adjoint,
           const TensorView<B>& b, const KrylovOptions<B>& options)
      : matrix_(matrix),
        a_(std::move(a)),
        block_diagonal_(std::move(block_diagonal)),
        adjoint_(adjoint),
        b_(b),
        options_(options),
        is_covariance_(a_.inverse_norm.has_value()) {}

  KrylovResult<B> run(Preconditioning preconditioning) {
    Index patience = 0;
    collectively([&](Collective& ranks) {
      krylov::check_arguments(a_, b_, options_);
      ranks.agree(
          {{"the preconditioner",
            options_.preconditioner.apply ? -1 : static_cast<Index>(preconditioning), true}});
      patience = ranks.of_first_rank(
          iterations_worth_factors(*matrix_.blocks, b_.shape.size() == 2 ? b_.shape[1] : 1));
    });
    if (options_.preconditioner.apply) {
      attempt(options_.preconditioner, false);
    } else if (preconditioning != Preconditioning::automatic || options_.maxiter == 0 ||
               std::ranges::count(b_.shape, 0) > 0) {
      attempt(block_diagonal_(preconditioning), is_covariance_);
    } else {
      choose_preconditioners(patience);
    }
    krylov::Attempt<B> all{std::move(best_), std::move(failure_)};
    if (!all.result.residuals.empty()) residuals_.back() = all.result.residuals.back();
    all.result.iterations = iterations();
    all.result.residuals = std::move(residuals_);
    try {
      return std::move(all).value();
    } catch (const Unsolved<B>& error) {
      if (shortage_.empty()) throw;
      throw Unsolved<B>(
          fmt::format("{}. A better preconditioner needs more memory: {}", error.what(), shortage_),
          error.best());
    }
  }

 private:
  void collectively(const std::function<void(Collective&)>& body) {
    tensor::collectively(matrix_.blocks->context(), krylov::kSolving, body);
  }
  [[nodiscard]] bool is_cg() const { return options_.method == KrylovMethod::cg; }
  [[nodiscard]] Index iterations() const { return std::max<Index>(std::ssize(residuals_) - 1, 0); }
  /// Each step takes half of the progress that is left, since any may be the last.
  [[nodiscard]] ProgressPart next_step() {
    const double begin = std::exchange(progress_, (1 + progress_) / 2);
    return {ContextAccess::state(matrix_.blocks->context()), begin, progress_};
  }

  bool has_factors(const Factorization::Outcome& outcome) {
    if (const std::optional<OutOfMemory> shortage = outcome.shortage())
      shortage_ = shortage->what();
    return outcome.factors != nullptr;
  }

  void choose_preconditioners(Index patience) {
    // Most eigenvalues of a covariance matrix equal its noise. A Krylov method resolves such a
    // cluster in one step, and the inverses of the diagonal blocks would break it up.
    const auto cheapest = [&] {
      return block_diagonal_(is_covariance_ ? Preconditioning::none : Preconditioning::automatic);
    };
    if (options_.maxiter) patience = std::min(patience, *options_.maxiter / 2);
    if (!matrix_.factors && patience > kFewIterations &&
        attempt(cheapest(), is_covariance_, patience))
      return;
    if (with_factors(std::max(patience, kFewIterations))) return;
    if (failure_.kind == FailureKind::out_of_memory) matrix_.drop_factors();
    if (const LinearOperator<B> inverse = cheapest(); inverse.apply && attempt(inverse, false))
      return;
    if (failure_.kind == FailureKind::out_of_memory) matrix_.keep_inverse(nullptr);
    attempt({}, is_covariance_);
  }

  // Like attempt(), the next three return whether the solve is settled.

  bool with_factors(Index patience) {
    const auto are_usable = [&] { return !is_cg() || matrix_.factors->facts().is_cholesky != 0; };
    collectively([&](Collective& ranks) {
      const ProgressPart part = next_step();
      if (!matrix_.factors && !has_factors(ensure_factors(matrix_, ranks)) && ranks.ranks() > 1)
        std::ignore = ensure_factors(matrix_, ranks, Extent::diagonal_blocks);
      // An earlier solve may have replaced Cholesky's factors by LU's.
      if (matrix_.factors && !are_usable()) std::ignore = tighten_factors(matrix_, ranks, true);
    });
    if (!matrix_.factors || !are_usable()) return false;
    if (matrix_.factors->extent() == Extent::whole) return with_tightening(patience);
    // What slows the factors of diagonal blocks is the coupling between them, not their tolerance.
    if (with_present_factors({})) return true;
    // A diagonal block can be nearly singular where the matrix is not.
    matrix_.keep_factors(nullptr);
    return false;
  }

  bool with_tightening(Index patience) {
    // No factorisation helps a singular matrix, so a solve tries only so many.
    constexpr int kMostTightenings = 5;
    bool is_tighter = true;
    for (int tightenings = 0; is_tighter; ++tightenings) {
      if (with_present_factors(patience)) return true;
      if (failure_.kind == FailureKind::out_of_memory) return false;
      if (tightenings == kMostTightenings) return true;
      collectively([&](Collective& ranks) {
        const ProgressPart part = next_step();
        is_tighter = has_factors(tighten_factors(matrix_, ranks, is_cg()));
      });
    }
    if (failure_.kind != FailureKind::slow || matrix_.factors->facts().levels == 0) return true;
    // Only memory is lacking, so the factors that there are get all the iterations they need.
    return with_present_factors({}) || failure_.kind != FailureKind::out_of_memory;
  }

  bool with_present_factors(std::optional<Index> patience) {
    const LinearOperator<B> inverse =
        inverse_operator<B>(matrix_.factors, adjoint_ ? Inverse::adjoint : Inverse::whole);
    if (attempt(inverse, may_be_definite_ && matrix_.factors->facts().is_cholesky != 0, patience))
      return true;
    if (failure_.kind != FailureKind::indefinite) return false;
    may_be_definite_ = false;
    return is_cg() || attempt(inverse, false, patience);
  }

  /// Returns whether it has solved the system, or shown that no other attempt would.
  bool attempt(const LinearOperator<B>& preconditioner, bool is_definite,
               std::optional<Index> patience = {}) {
    KrylovOptions<B> options = options_;
    options.preconditioner = preconditioner;
    if (options.method == KrylovMethod::automatic && is_definite) options.method = KrylovMethod::cg;
    if (options.maxiter) *options.maxiter -= iterations();
    krylov::Attempt<B> own;
    try {
      collectively([&](Collective& ranks) {
        const ProgressPart part = next_step();
        own = krylov::attempt(matrix_.blocks->context(), ranks, matrix_.blocks->devices().front(),
                              a_, b_, options, {iterations(), patience});
      });
    } catch (const OutOfMemory&) {
      // The preconditioner's workspace is allocated when it is first applied.
      if (options_.preconditioner.apply) throw;
      own.failure = {FailureKind::out_of_memory, std::current_exception()};
    }
    failure_ = own.failure;
    const std::vector<double>& residuals = own.result.residuals;
    if (!residuals.empty())
      residuals_.insert(residuals_.end(), residuals.begin() + (residuals_.empty() ? 0 : 1),
                        residuals.end());
    if (failure_.kind == FailureKind::indefinite || failure_.kind == FailureKind::out_of_memory)
      return false;
    if (failure_.kind == FailureKind::none || best_.residuals.empty() ||
        residuals.back() <= best_.residuals.back())
      best_ = std::move(own.result);
    return failure_.kind == FailureKind::none || failure_.kind == FailureKind::rounding ||
           iterations() == options_.maxiter;
  }

  Hierarchy& matrix_;
  LinearOperator<B> a_;
  BlockDiagonal block_diagonal_;
  bool adjoint_;
  const TensorView<B>& b_;
  const KrylovOptions<B>& options_;
  bool is_covariance_;
  /// False once CG has found otherwise.
  bool may_be_definite_ = matrix_.is_hermitian();
  /// The residuals of all attempts, the result of the best, and the failure of the last.
  std::vector<double> residuals_;
  KrylovResult<B> best_;
  krylov::Failure failure_;
  /// The error of the last factorisation that did not fit.
  std::string shortage_;
  double progress_ = 0;
};

}  // namespace

template <Scalar T, Scalar B>
KrylovResult<B> solve(const HMatrix<T>& a, const TensorView<B>& b, const KrylovOptions<B>& options,
                      Preconditioning preconditioning, bool adjoint) {
  Hierarchy& matrix = Hierarchy::of(a);
  const ContextLock lock(matrix.blocks->context());
  // A factorisation that starts again must not take the progress back.
  ProgressCallback& progress = ContextAccess::state(matrix.blocks->context()).progress;
  const auto forwards = [report = progress, reached = std::make_shared<double>()](double share) {
    report(*reached = std::max(*reached, share));
  };
  const Temporarily monotonic(progress, progress ? ProgressCallback(forwards) : nullptr);
  const auto block_diagonal = [&](Preconditioning wanted) {
    const std::optional<BlockMatrix<T>> inverse = a.preconditioner(wanted);
    return inverse ? blocks::as_operator<B>(*inverse, adjoint) : LinearOperator<B>{};
  };
  KrylovResult<B> result = Attempts<B>(matrix, blocks::as_operator<B, T>(a, adjoint),
                                       block_diagonal, adjoint, b, options)
                               .run(preconditioning);
  if (progress) progress(1);
  return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_SOLVE(T, B)                                                                        \
  template KrylovResult<B> solve(const HMatrix<T>&, const TensorView<B>&, const KrylovOptions<B>&, \
                                 Preconditioning, bool);
#define LAPILLI_SOLVE_IN_OWN_TYPE(T) LAPILLI_SOLVE(T, T)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_SOLVE_IN_OWN_TYPE)
LAPILLI_SOLVE(float, Complex64)
LAPILLI_SOLVE(double, Complex128)

}  // namespace lapilli::hmatrix
