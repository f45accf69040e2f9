#pragma once

#include <vector>

#include "krylov/methods.hpp"

namespace lapilli::krylov {

inline constexpr std::string_view kNonFiniteCauses =
    "the operator or the preconditioner gave one, or the iteration overflowed";

struct Control {
  Index maxiter;
  /// Whether kSolution holds a guess.
  bool has_guess;
  /// Hears of each iteration, with the largest relative residual.
  std::function<void(Index, double)> report;
};

/// Runs cycles until kSolution solves for kRhs, which is destroyed. Returns the residuals as
/// KrylovResult has them, and throws as krylov_solve does.
std::vector<double> solve(Space& space, const Cycle::Problem& problem, const Control& control);

}  // namespace lapilli::krylov
