#pragma once

#include <functional>

#include "krylov/space.hpp"
#include "lapilli/krylov.hpp"

namespace lapilli::krylov {

/// The vector slots that all methods use. A method's own slots start at kCommonSlots.
enum Slot : std::uint8_t { kRhs, kSolution, kResidual, kPreconditioned, kBest, kCommonSlots };

/// Sets slot `to` to a matrix times slot `from`. The two slots must differ.
using Apply = std::function<void(Index from, Index to)>;

/// One restart cycle of a Krylov method. It starts from the true residual, and may overwrite it.
class Cycle {
 public:
  struct Problem {
    KrylovMethod method;
    double tolerance;
    Apply multiply;
    /// Empty if there is no preconditioner.
    Apply precondition;
  };

  static Index slots_for(KrylovMethod method, Index restart);

  Cycle(Space& space, const Problem& problem) : space_(space), problem_(problem) {}

  /// The unit roundoff of the vectors' type.
  [[nodiscard]] double roundoff() const;
  void follow(Rule::Kind kind);
  /// Tests whether the operator is Hermitian, and leaves the result in kStatus.
  void test_symmetry();

  /// Starts a cycle from kResidual, and leaves its relative norm in kStatus.
  void begin();
  /// Takes one iteration, and leaves an estimate of the relative residual in kStatus.
  void iterate();
  [[nodiscard]] bool is_full() const;
  /// Brings kSolution up to date.
  void end();

 private:
  /// Applies the preconditioner, if there is one, and returns the slot that holds the result.
  Index preconditioned(Index slot);
  void iterate_cg();
  void iterate_bicgstab();
  void iterate_gmres();

  Space& space_;
  const Problem& problem_;
  Index step_ = 0;
};

}  // namespace lapilli::krylov
