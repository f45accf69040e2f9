#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "lapilli/context.hpp"
#include "lapilli/error.hpp"
#include "lapilli/export.hpp"
#include "lapilli/tensor.hpp"

namespace lapilli {

/// Estimates of ‖A⁻¹ r‖ / ‖r‖, the factor between a residual r and the error of the solution.
struct InverseNorm {
  /// The factor for the worst r.
  double largest;
  /// The factor for a random r, such as rounding leaves.
  double typical;
};

/// A square matrix that is known by its products. A BlockMatrix converts to one.
template <Scalar T>
struct LinearOperator {
  /// Sets y to A x. Both are column-major without gaps, with a column for each right-hand side, and
  /// are placed where the right-hand side is. The function may use the context, and may leave work
  /// pending on the context's stream. An exception from it stops the solve and reaches the caller.
  std::function<void(MatrixView<const T> x, MatrixView<T> y)> apply{};
  /// Whether `apply` takes vectors in the memory of the solver's device instead, which saves two
  /// copies if the right-hand side is elsewhere.
  bool takes_any_memory = false;
  /// The order of A. If given, it is checked against the right-hand side.
  std::optional<Index> order{};
  /// If this is given, the default tolerance keeps the relative error of x under 1e-3. A covariance
  /// H-matrix has one.
  std::optional<InverseNorm> inverse_norm{};
};

enum class KrylovMethod : std::uint8_t {
  gmres,
  bicgstab,
  /// For Hermitian positive definite operators and preconditioners.
  cg,
  /// In an H-matrix's solve(), CG if the matrix is known to be positive definite and the caller
  /// gives no preconditioner. Otherwise GMRES.
  automatic,
};

template <Scalar T>
struct KrylovOptions {
  KrylovMethod method = KrylovMethod::automatic;
  /// The bound on ‖b − A x‖ / ‖b‖ for each right-hand side. Default: 1e-8, or 1e-5 in single
  /// precision; see also LinearOperator::inverse_norm.
  std::optional<double> tol{};
  /// The most iterations. Default: 10 n, but from 100 to 10000.
  std::optional<Index> maxiter{};
  /// The iterations between restarts of GMRES, each of which keeps a vector. Default: as many as
  /// memory allows.
  std::optional<Index> restart{};
  /// A starting guess, in the shape of the right-hand side.
  std::optional<TensorView<T>> x0{};
  /// A fixed approximation to the inverse of A.
  LinearOperator<T> preconditioner{};
  /// Called for each iteration, counting from 1, with the largest estimate of a relative residual.
  /// It may do what LinearOperator::apply may.
  std::function<void(Index iteration, double residual)> callback{};
};

template <Scalar T>
struct KrylovResult {
  Tensor<T> x;
  Index iterations = 0;
  /// The largest relative residual at the start and after each iteration. The first and the last
  /// are true residuals, and most of the others are the method's estimates.
  std::vector<double> residuals{};
};

/// The NoConvergence of a Krylov solve, with the best iterate that it found.
template <Scalar T>
class LAPILLI_API Unsolved : public NoConvergence {
 public:
  Unsolved(const std::string& message, KrylovResult<T> best)
      : NoConvergence(message), best_(std::make_shared<KrylovResult<T>>(std::move(best))) {}

  /// Its last residual is that of its x.
  [[nodiscard]] const KrylovResult<T>& best() const { return *best_; }

 private:
  /// Shared, so that copying the exception cannot throw.
  std::shared_ptr<const KrylovResult<T>> best_;
};

/// Solves A x = b for a vector, or for all the columns of a matrix together, on the context's first
/// device; under `auto`, where b is. It returns only when the true residual is within the
/// tolerance. With a communicator it is collective.
///
/// Throws Unsolved for a breakdown, stagnation or too many iterations. CG throws
/// NotPositiveDefinite on negative curvature, and InvalidArgument if A is not Hermitian.
template <Scalar T>
LAPILLI_API KrylovResult<T> krylov_solve(
    Context& context, const std::type_identity_t<LinearOperator<T>>& a, const TensorView<T>& b,
    const std::type_identity_t<KrylovOptions<T>>& options = {});

}  // namespace lapilli
