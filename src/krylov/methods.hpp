#pragma once

#include <functional>

#include "krylov/space.hpp"
#include "lapilli/krylov.hpp"

namespace lapilli::krylov {

/// The slots that every method has. Its own follow.
enum Slot : std::uint8_t { kRhs, kSolution, kResidual, kPreconditioned, kCommonSlots };

/// Sets one slot to a matrix times another, which are not the same.
using Apply = std::function<void(Index from, Index to)>;

/// The vector steps of each method. A cycle starts from the true residual, which it may destroy.
class Cycle {
 public:
  struct Problem {
    KrylovMethod method;
    double tolerance;
    Apply multiply;
    /// It may be empty.
    Apply precondition;
  };

  static Index slots_for(KrylovMethod method, Index restart);

  Cycle(Space& space, const Problem& problem) : space_(space), problem_(problem) {}

  /// Of the vectors' type.
  [[nodiscard]] double roundoff() const;
  void follow(Rule::Kind kind);
  /// Leaves the verdict in kStatus.
  void test_symmetry();

  /// kStatus then has the norm of kResidual.
  void begin();
  /// kStatus then has an estimate.
  void iterate();
  [[nodiscard]] bool is_full() const;
  /// Brings kSolution up to date.
  void end();

 private:
  /// The slot of the result.
  Index preconditioned(Index slot);
  void iterate_cg();
  void iterate_bicgstab();
  void iterate_gmres();

  Space& space_;
  const Problem& problem_;
  Index step_ = 0;
};

}  // namespace lapilli::krylov
