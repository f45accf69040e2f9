#pragma once

#include <exception>

#include "comm/collective.hpp"
#include "lapilli/krylov.hpp"
#include "runtime/device.hpp"

namespace lapilli::krylov {

inline constexpr std::string_view kSolving = "solving by a Krylov method";

/// A solve's place in a series of attempts.
struct Effort {
  /// The iterations of the attempts before.
  Index earlier = 0;
  /// If this is given, the solve gives up once it has taken that many iterations, or its rate of
  /// convergence shows that it needs that many more.
  std::optional<Index> patience{};
};

/// A failure that all ranks share, and that another method or preconditioner may get round.
struct Failure {
  enum class Kind : std::uint8_t {
    none,
    /// Effort::patience has run out.
    slow,
    /// Stagnation, a breakdown or too many iterations.
    stuck,
    /// Rounding allows no better solution.
    rounding,
    indefinite,
    out_of_memory,
  };

  Kind kind = Kind::none;
  std::exception_ptr error{};
};

template <Scalar T>
struct Attempt {
  KrylovResult<T> result{};
  Failure failure{};

  /// Returns the result, or throws as krylov_solve does.
  [[nodiscard]] KrylovResult<T> value() &&;
};

// The next two must run inside a collective call.

/// Throws InvalidArgument unless the arguments of a solve fit together.
template <Scalar T>
void check_arguments(const LinearOperator<T>& a, const TensorView<T>& rhs,
                     const KrylovOptions<T>& options);

/// Like solve_on(), but takes checked arguments, and returns a Failure instead of throwing it.
template <Scalar T>
Attempt<T> attempt(Context& context, Collective& ranks, Device* device, const LinearOperator<T>& a,
                   const TensorView<T>& rhs, const KrylovOptions<T>& options, Effort effort);

/// Runs krylov_solve on `device`, or if that is null on the device that the context chooses.
template <Scalar T>
KrylovResult<T> solve_on(Context& context, Device* device, const LinearOperator<T>& a,
                         const TensorView<T>& b, const KrylovOptions<T>& options);

}  // namespace lapilli::krylov
