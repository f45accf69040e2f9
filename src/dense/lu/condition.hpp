#pragma once

// Tests whether a square matrix is singular to working precision after row and column scaling.

#include <functional>
#include <optional>

#include "dense/blas/scaling.hpp"
#include "dense/blas/worker.hpp"

namespace lapilli::dense {

/// A batch of factored square matrices, which is column-major unless the worker has a group.
template <Scalar T>
struct Factors {
  enum class Method : std::uint8_t { lu, qr, cholesky };

  Method method = Method::lu;
  MatrixBatch<const T> a;
  /// Only LU has pivots.
  MatrixBatch<const Index> pivots{};
  /// Only QR has the reflectors' τ.
  MatrixBatch<const T> taus{};

  /// B = op(A)⁻¹ B, where `op` is none or the adjoint. One factorisation is broadcast over `b`.
  void solve(Worker& w, Op op, MatrixBatch<T> b) const;
};

/// The original matrix is diag(2^`rows`) times the scaled one times diag(2^`cols`).
struct Equilibration {
  Exponents rows{};
  Exponents cols{};
};

/// The weights and exponents that these functions return are allocated in the workspace.
template <Scalar T>
struct Condition {
  using Weights = ops::Weights<Real<T>>;
  using Solver = std::function<void(Op, MatrixBatch<T>)>;
  /// The first member that is singular to working precision, if any is.
  using Verdict = std::optional<ops::ConditionReport>;

  /// Computes the weights of matrices whose entries are far from overflow. The flag
  /// `imbalanced`, if not null, is set if they should be equilibrated before LU.
  static Weights weigh(Worker& w, MatrixBatch<const T> a, StatusFlag* imbalanced);
  /// Whether the weights of one balanced matrix, in host memory, show that its rows and columns are
  /// finite and need no scaling.
  static bool are_ordinary(const Weights& weights);
  static Weights weights_from_diagonal(Worker& w, MatrixBatch<const T> diagonal,
                                       MatrixBatch<const T> first_column);

  /// Scales rows and columns by powers of two, so that the largest entry of each is about 1.
  /// `thorough` takes several times as long, and also finds scales that only small entries show, as
  /// in a saddle-point matrix.
  static Equilibration equilibrate(Worker& w, MatrixBatch<T> a, bool thorough);

  /// Estimates the condition numbers, and waits for the device.
  static Verdict estimate(Worker& w, const Weights& weights, const Solver& solve);
  static Verdict estimate(Worker& w, const Weights& weights, const Factors<T>& factors);

  /// Estimates the condition numbers and, unless a member is singular, sets B = A⁻¹ B.
  static Verdict solve(Worker& w, const Weights& weights, const Factors<T>& factors,
                       MatrixBatch<T> b);
  /// The solver's first call has Op::none, and at most kMostCarriedColumns columns.
  static Verdict solve(Worker& w, const Weights& weights, const Solver& solve, MatrixBatch<T> b);
};

}  // namespace lapilli::dense
