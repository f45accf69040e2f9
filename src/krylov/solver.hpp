#pragma once

#include <vector>

#include "krylov/methods.hpp"
#include "krylov/solve.hpp"

namespace lapilli::krylov {

inline constexpr std::string_view kNonFiniteCauses =
    "the operator or the preconditioner gave one, or the iteration overflowed";

struct Control {
  Index maxiter;
  /// Whether kSolution holds a guess.
  bool has_guess;
  /// Called after each iteration, with its number and the largest relative residual.
  std::function<void(Index, double)> report;
  /// If this is set, the solve goes past the tolerance until the error of x is small too, and
  /// accepts a residual that stagnates above the tolerance if that error is small.
  std::optional<InverseNorm> inverse_norm{};
  /// Called when GMRES's basis is full, with a longer restart. Returns the one to use. If this is
  /// empty, the cycle ends there.
  std::function<Index(Index)> lengthen{};
  Effort effort{};
};

struct Outcome {
  /// As KrylovResult has them.
  std::vector<double> residuals;
  Failure failure{};
};

/// Runs cycles until kSolution solves for kRhs, which is destroyed. After a NoConvergence it holds
/// the best iterate.
Outcome solve(Space& space, const Cycle::Problem& problem, const Control& control);

}  // namespace lapilli::krylov
