#include "krylov/solver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lapilli/error.hpp"

namespace lapilli::krylov {
namespace {

/// A right-hand side has stagnated when this many cycles in a row leave this share of its best
/// residual. Cycles that a restart cuts short may be slow, so for them any true gain counts.
constexpr int kPatience = 3;
constexpr double kHardlyLess = 0.999;

State state_of(Number status) { return static_cast<State>(status.im); }

class Solver {
 public:
  Solver(Space& space, const Cycle::Problem& problem, const Control& control)
      : space_(space),
        problem_(problem),
        control_(control),
        cycle_(space, problem),
        records_(space.size().columns),
        name_(std::array{"gmres", "bicgstab", "cg"}.at(static_cast<std::size_t>(problem.method))) {}

  std::vector<double> run() {
    scale();
    if (problem_.method == KrylovMethod::cg) {
      cycle_.test_symmetry();
      read_status();
    }
    history_.emplace_back();
    for (bool is_zero = !control_.has_guess; !confirms(is_zero); is_zero = false) run_cycle();
    unscale();
    return std::move(history_);
  }

 private:
  struct Record {
    double best = std::numeric_limits<double>::infinity();
    int idle_cycles = 0;
    /// How its last cycle ended.
    State state = State::running;
  };

  [[nodiscard]] Index iterations() const { return std::max<Index>(std::ssize(history_) - 1, 0); }
  [[nodiscard]] std::string of_column(Index column) const {
    return space_.size().columns == 1 ? ""
                                      : fmt::format(" in column {} (counting from 1)", column + 1);
  }

  /// It leaves the norms in kNorm.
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

  /// If the solution loses bits to underflow, what is left of it must be confirmed anew.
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
    history_.back() = largest(read_status());
    if (history_.back() <= problem_.tolerance) return;
    throw NoConvergence(fmt::format(
        "the solution underflows {}, which leaves a relative residual of {:.2e}: scale the "
        "right-hand side up",
        type, history_.back()));
  }

  /// Throws for a state that no new cycle can mend.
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
          throw NotPositiveDefinite(
              fmt::format("cg met negative or zero curvature{} in iteration {}, so the operator is "
                          "not positive definite. If it is compressed from one that is, build it "
                          "with a smaller tol; otherwise use gmres",
                          of_column(column), iterations() + 1));
        case State::indefinite_preconditioner:
          throw NotPositiveDefinite(
              "cg needs a positive definite preconditioner, and this one is not: use gmres");
        default:
          break;
      }
    }
    return statuses;
  }

  static double largest(std::span<const Number> statuses) {
    return std::ranges::max(statuses, {}, &Number::re).re;
  }

  /// Whether the true residual is within the tolerance. If it is not, a cycle has begun.
  bool confirms(bool solution_is_zero) {
    space_.copy(kResidual, kRhs);
    if (!solution_is_zero) {
      problem_.multiply(kSolution, kPreconditioned);
      space_.add(kResidual, kPreconditioned, kOne, -1);
    }
    cycle_.begin();
    const std::span statuses = read_status();
    history_.back() = largest(statuses);
    for (Index column = 0; column < std::ssize(statuses); ++column) {
      if (state_of(statuses[column]) == State::finished) continue;
      Record& record = records_[column];
      const double residual = statuses[column].re;
      const double less = record.state == State::running ? 1 - 16 * cycle_.roundoff() : kHardlyLess;
      record.idle_cycles = residual < less * record.best ? 0 : record.idle_cycles + 1;
      record.best = std::min(record.best, residual);
      if (record.idle_cycles == kPatience || iterations() == control_.maxiter) give_up(column);
    }
    return history_.back() <= problem_.tolerance;
  }

  void run_cycle() {
    for (bool running = true; running && !cycle_.is_full() && iterations() < control_.maxiter;) {
      cycle_.iterate();
      const std::span statuses = read_status();
      running = false;
      for (std::size_t column = 0; column < statuses.size(); ++column) {
        records_[column].state = state_of(statuses[column]);
        running = running || records_[column].state == State::running;
      }
      history_.push_back(largest(statuses));
      control_.report(iterations(), history_.back());
    }
    cycle_.end();
  }

  [[noreturn]] void give_up(Index column) const {
    const Record& record = records_[column];
    const bool is_gmres = problem_.method == KrylovMethod::gmres;
    std::string_view what = "stagnated";
    const std::string_view remedy = !problem_.precondition ? "add a preconditioner"
                                    : problem_.method == KrylovMethod::cg
                                        ? "use a better preconditioner, which must be Hermitian"
                                        : "use a better preconditioner";
    std::string advice =
        fmt::format("The operator may be singular; if it is not, raise restart or {}", remedy);
    if (record.idle_cycles < kPatience) {
      what = "had not converged";
      advice = fmt::format("Raise maxiter, or {}; or the operator may be singular", remedy);
    } else if (record.state == State::broken) {
      what = "broke down";
      advice = is_gmres ? "The operator or the preconditioner is singular to working precision"
                        : "The operator may be singular; if it is not, use gmres";
    } else if (record.state == State::finished) {
      advice =
          fmt::format("Rounding in {} allows no less: raise tol, unless the operator is singular",
                      name_of(space_.size().dtype));
    }
    throw NoConvergence(fmt::format(
        "{} {}{} after {} iterations, with a relative residual of {:.2e} where tol is {:.2e}. {}",
        name_, what, of_column(column), iterations(), record.best, problem_.tolerance, advice));
  }

  Space& space_;
  const Cycle::Problem& problem_;
  const Control& control_;
  Cycle cycle_;
  std::vector<Record> records_;
  std::string_view name_;
  std::vector<double> history_;
};

}  // namespace

std::vector<double> solve(Space& space, const Cycle::Problem& problem, const Control& control) {
  return Solver(space, problem, control).run();
}

}  // namespace lapilli::krylov
