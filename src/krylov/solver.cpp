// The outer loop of a Krylov solve. It scales b by a power of two, and restarts the method from the
// true residual b − A x until that meets its target, stagnates or reaches maxiter.

#include "krylov/solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "lapilli/error.hpp"

namespace lapilli::krylov {
namespace {

/// A right-hand side has stagnated when kMaxIdleCycles cycles in a row fail to get below
/// kStagnationRatio times its best residual. Cycles cut short by a restart may be slow, so there
/// any true gain counts.
constexpr int kMaxIdleCycles = 3;
constexpr double kStagnationRatio = 0.999;
/// The relative error of x that a solve with an InverseNorm aims for, and the most that it accepts
/// from a residual that has stagnated. The rest of 1e-3 is left to the error of the operator.
constexpr double kSolutionError = 3e-4;
constexpr double kMaxSolutionError = 7e-4;

/// Ends a solve. It is no exception of Lapilli's, so that an operator's own is not taken for it.
struct Stop : std::exception {
  template <class Error>
  Stop(Failure::Kind kind, const Error& error) : failure{kind, std::make_exception_ptr(error)} {}

  Failure failure;
};

State state_of(Number status) { return static_cast<State>(status.im); }

class Solver {
 public:
  Solver(Space& space, const Cycle::Problem& problem, const Control& control)
      : space_(space),
        problem_(problem),
        tolerance_(problem.tolerance),
        control_(control),
        maxiter_(control.maxiter),
        cycle_(space, problem_),
        records_(space.size().columns),
        name_(std::array{"gmres", "bicgstab", "cg"}.at(static_cast<std::size_t>(problem.method))) {}

  Outcome run() {
    try {
      iterate();
      return {std::move(history_)};
    } catch (const Stop& stop) {
      return {std::move(history_), stop.failure};
    }
  }

 private:
  void iterate() {
    scale();
    if (problem_.method == KrylovMethod::cg) {
      cycle_.test_symmetry();
      read_status();
    }
    history_.emplace_back();
    for (bool is_zero = !control_.has_guess; !has_converged(is_zero); is_zero = false) run_cycle();
    unscale();
  }

  struct Record {
    double best = std::numeric_limits<double>::infinity();
    /// The residual of the iterate in kBest.
    double kept = std::numeric_limits<double>::infinity();
    int idle_cycles = 0;
    /// The number of cycles whose estimate met the target while the true residual did not.
    int false_finishes = 0;
    /// The state in which the last cycle ended.
    State state = State::running;
    /// The relative residual that this right-hand side must reach.
    double target = 0;
    /// ‖x‖ / ‖b‖, if there is an InverseNorm.
    double solution_norm = 0;
  };

  [[nodiscard]] Index iterations() const { return std::max<Index>(std::ssize(history_) - 1, 0); }
  [[nodiscard]] std::string of_column(Index column) const {
    return space_.size().columns == 1 ? ""
                                      : fmt::format(" in column {} (counting from 1)", column + 1);
  }

  /// Throws NonFinite unless the slot is finite, and leaves its column norms in kNorm.
  void require_finite(Index slot, std::string_view complaint) {
    space_.norm(slot, kNorm);
    const std::span norms = space_.fetch(kNorm);
    const auto bad =
        std::ranges::find_if(norms, [](Number norm) { return !std::isfinite(norm.re); });
    if (bad != norms.end())
      throw NonFinite(fmt::format("{}{}", complaint, of_column(bad - norms.begin())));
  }

  void scale() {
    if (control_.has_guess) require_finite(kSolution, "the starting guess has a NaN or Inf");
    require_finite(kRhs, "the right-hand side has a NaN or Inf");
    cycle_.follow(Rule::Kind::choose_scale);
    space_.run(Combine{kRhs, kScale});
    space_.run(Combine{kSolution, control_.has_guess ? kScale : kZero});
    if (control_.has_guess)
      require_finite(kSolution, "the starting guess is too large beside the right-hand side");
    space_.norm(kRhs, kRhsNorm);
  }

  /// Undoes scale(). If the solution then loses bits to underflow, its residual is checked again.
  void unscale() {
    const std::string_view type = name_of(space_.size().dtype);
    space_.copy(kResidual, kSolution);
    space_.run(Combine{kSolution, kUnscale});
    require_finite(kSolution, fmt::format("the solution overflows {}", type));
    space_.copy(kPreconditioned, kSolution);
    space_.run(Combine{kPreconditioned, kScale});
    space_.add(kResidual, kPreconditioned, kOne, -1);
    space_.norm(kResidual, kNorm);
    if (largest(space_.fetch(kNorm)) == 0) return;
    problem_.multiply(kPreconditioned, kResidual);
    space_.add(kResidual, kRhs, kOne, -1);
    cycle_.begin();
    const double confirmed = std::exchange(history_.back(), largest(read_status()));
    if (history_.back() <= std::max(tolerance_, confirmed)) return;
    throw Stop(
        Failure::Kind::rounding,
        NoConvergence(fmt::format(
            "the solution underflows {}, which leaves a relative residual of {:.2e}: scale the "
            "right-hand side up",
            type, history_.back())));
  }

  /// Fetches kStatus, and throws for any state that a restart cannot mend.
  std::span<const Number> read_status() {
    const std::span statuses = space_.fetch(kStatus);
    for (Index column = 0; column < std::ssize(statuses); ++column) {
      switch (state_of(statuses[column])) {
        case State::not_finite:
          throw NonFinite(
              fmt::format("{} met a NaN or Inf{}: {}", name_, of_column(column), kNonFiniteCauses));
        case State::not_hermitian:
          throw InvalidArgument(
              "cg needs a Hermitian operator, and this one is not: use gmres or bicgstab");
        case State::indefinite:
          throw Stop(Failure::Kind::indefinite,
                     NotPositiveDefinite(fmt::format(
                         "cg met negative or zero curvature{} in iteration {}, so the operator is "
                         "not positive definite. If it is compressed from one that is, build it "
                         "with a smaller tol; otherwise use gmres",
                         of_column(column), control_.effort.earlier + iterations() + 1)));
        case State::indefinite_preconditioner:
          throw Stop(
              Failure::Kind::indefinite,
              NotPositiveDefinite(
                  "cg needs a positive definite preconditioner, and this one is not: use gmres"));
        default:
          break;
      }
    }
    return statuses;
  }

  static double largest(std::span<const Number> statuses) {
    return std::ranges::max(statuses, {}, &Number::re).re;
  }

  /// The error of x is at most ‖A⁻¹‖ ‖r‖, so a solution that is small relative to its right-hand
  /// side needs a residual below the tolerance. The cycles work towards the smallest target.
  void choose_targets(bool solution_is_zero) {
    for (Record& record : records_) record.target = tolerance_;
    if (!control_.inverse_norm || solution_is_zero) return;
    space_.norm(kSolution, kNorm);
    const std::span fetched = space_.fetch(kNorm);
    const std::vector solution_norms(fetched.begin(), fetched.end());
    const std::span rhs_norms = space_.fetch(kRhsNorm);
    for (std::size_t column = 0; column < records_.size(); ++column) {
      if (solution_norms[column].re == 0) continue;
      Record& record = records_[column];
      record.solution_norm = solution_norms[column].re / rhs_norms[column].re;
      record.target = std::min(
          tolerance_, kSolutionError * record.solution_norm / control_.inverse_norm->largest);
    }
    problem_.tolerance = std::ranges::min(records_, {}, &Record::target).target;
  }

  /// Whether a residual that rounding keeps from falling still gives an accurate solution.
  [[nodiscard]] bool is_accurate(const Record& record, double residual) const {
    return control_.inverse_norm &&
           residual * control_.inverse_norm->typical <= kMaxSolutionError * record.solution_norm;
  }

  /// Returns whether every true residual is small enough. If not, it has begun the next cycle.
  bool has_converged(bool solution_is_zero) {
    choose_targets(solution_is_zero);
    space_.copy(kResidual, kRhs);
    if (!solution_is_zero) {
      problem_.multiply(kSolution, kPreconditioned);
      space_.add(kResidual, kPreconditioned, kOne, -1);
    }
    cycle_.begin();
    const std::span statuses = read_status();
    history_.back() = largest(statuses);
    bool all_done = true;
    std::optional<Index> failed;
    std::vector<Index> improved;
    for (Index column = 0; column < std::ssize(statuses); ++column) {
      Record& record = records_[column];
      const double residual = statuses[column].re;
      // CG's error falls with each step, even where its residual rises.
      if (problem_.method == KrylovMethod::cg || residual <= record.kept) {
        improved.push_back(column);
        record.kept = residual;
      }
      if (residual <= record.target) continue;
      const double less =
          record.state == State::running ? 1 - 16 * cycle_.roundoff() : kStagnationRatio;
      record.idle_cycles = residual < less * record.best ? 0 : record.idle_cycles + 1;
      record.best = std::min(record.best, residual);
      // The estimate has met the target, and a restart has not brought the true residual there.
      const bool is_rounding = record.state == State::finished && ++record.false_finishes > 1;
      const bool has_stagnated = record.idle_cycles >= kMaxIdleCycles;
      if ((is_rounding || has_stagnated) && is_accurate(record, residual)) continue;
      if (!failed && (has_stagnated || iterations() == maxiter_)) failed = column;
      all_done = false;
    }
    if (!all_done) keep_best(improved);
    if (failed) give_up(*failed);
    return all_done;
  }

  void keep_best(std::span<const Index> columns) {
    if (columns.size() == records_.size()) return space_.copy(kBest, kSolution);
    for (const Index column : columns) space_.copy_column(kBest, kSolution, column);
  }

  /// The factor by which the residual has fallen since the iteration halfway to this one.
  [[nodiscard]] double recent_gain() const {
    const std::span all(history_);
    return std::ranges::min(all.first(all.size() / 2)) / std::ranges::min(all);
  }

  /// Doubles a full basis, unless many iterations have gained nothing, as on a singular matrix.
  bool try_to_lengthen() {
    constexpr Index kLongestPlateau = 512;
    const Index restart = space_.size().restart;
    if (!control_.lengthen || (restart >= kLongestPlateau && kStagnationRatio * recent_gain() < 1))
      return false;
    const Index longer = control_.lengthen(std::min({2 * restart, space_.size().rows, maxiter_}));
    if (longer > restart) space_.lengthen(longer);
    return longer > restart;
  }

  [[nodiscard]] bool is_too_slow() const {
    constexpr Index kLeastEvidence = 24;
    const Index patience = control_.effort.patience.value_or(0);
    if (patience == 0 || iterations() < std::min(kLeastEvidence, patience)) return false;
    const double halves =
        std::log(std::ranges::min(history_) / problem_.tolerance) / std::log(recent_gain());
    return iterations() >= patience ||
           halves * static_cast<double>(iterations()) / 2 > static_cast<double>(patience);
  }

  void run_cycle() {
    for (bool running = true;
         running && iterations() < maxiter_ && (!cycle_.is_full() || try_to_lengthen());) {
      cycle_.iterate();
      const std::span statuses = read_status();
      running = false;
      for (std::size_t column = 0; column < statuses.size(); ++column) {
        records_[column].state = state_of(statuses[column]);
        running = running || records_[column].state == State::running;
      }
      history_.push_back(largest(statuses));
      control_.report(control_.effort.earlier + iterations(), history_.back());
      if (running && is_too_slow()) maxiter_ = iterations();
    }
    cycle_.end();
  }

  [[noreturn]] void give_up(Index column) {
    space_.copy(kSolution, kBest);
    history_.back() = std::ranges::max(records_, {}, &Record::kept).kept;
    space_.run(Combine{kSolution, kUnscale});
    space_.wait();
    auto kind = maxiter_ < control_.maxiter ? Failure::Kind::slow : Failure::Kind::stuck;
    const Record& record = records_[column];
    const bool is_gmres = problem_.method == KrylovMethod::gmres;
    std::string_view what = "stagnated";
    const std::string_view remedy = !problem_.precondition ? "add a preconditioner"
                                    : problem_.method == KrylovMethod::cg
                                        ? "use a better preconditioner, which must be Hermitian"
                                        : "use a better preconditioner";
    std::string advice =
        fmt::format("The operator may be singular; if it is not, raise restart or {}", remedy);
    if (kind == Failure::Kind::slow) {
      what = "converged too slowly";
      advice = "The matrix may be singular to within its tol";
    } else if (record.idle_cycles < kMaxIdleCycles) {
      what = "had not converged";
      advice = fmt::format("Raise maxiter, or {}; or the operator may be singular", remedy);
    } else if (record.state == State::broken) {
      what = "broke down";
      advice = is_gmres ? "The operator or the preconditioner is singular to working precision"
                        : "The operator may be singular; if it is not, use gmres";
    } else if (record.state == State::finished) {
      kind = Failure::Kind::rounding;
      advice =
          fmt::format("Rounding in {} allows no less: {}", name_of(space_.size().dtype),
                      control_.inverse_norm ? "use a larger diagonal or a wider type, or give a tol"
                                            : "raise tol, unless the operator is singular");
    }
    throw Stop(
        kind,
        NoConvergence(fmt::format(
            "{} {}{} after {} iterations, with a relative residual of {:.2e} where {} {:.2e}. {}",
            name_, what, of_column(column), control_.effort.earlier + iterations(), record.kept,
            record.target < tolerance_ ? "an x within 1e-3 needs" : "tol is", record.target,
            advice)));
  }

  Space& space_;
  /// `problem_.tolerance` is the current cycle's target, and `tolerance_` is the caller's.
  Cycle::Problem problem_;
  double tolerance_;
  const Control& control_;
  /// It is cut short when the patience runs out.
  Index maxiter_;
  Cycle cycle_;
  std::vector<Record> records_;
  std::string_view name_;
  std::vector<double> history_;
};

}  // namespace

Outcome solve(Space& space, const Cycle::Problem& problem, const Control& control) {
  return Solver(space, problem, control).run();
}

}  // namespace lapilli::krylov
