#pragma once

// Householder QR of a wide matrix A = [A₁ A₂], whose reflectors all come from the square block A₁.
// So Q is formed from them, and R₂ = Qᴴ A₂ is a GEMM, which may take any columns at a time.

#include "tensor/operands.hpp"

namespace lapilli::tensor {

/// Where a QR factorisation goes. `q` and `tau` are null unless the mode has them. With `tau`, `r`
/// receives the transpose of geqrf's output.
template <Scalar T>
struct QrResults {
  const Output<T>* q;
  const Output<T>& r;
  const Output<T>* tau;
};

template <Scalar T>
struct WideQr {
  /// Whether the matrix is wide enough to pay for forming Q.
  static bool suits(Index rows, Index cols);

  /// Like Qr::factor.
  static void factor(dense::Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus);

  /// Calls `whole()` to factor the routine's single matrix. If that does not fit, blocks of its
  /// columns pass through one device instead.
  static void whole_or_streamed(Routine& routine, double fmas, const QrResults<T>& results,
                                const std::function<void()>& whole);
};

}  // namespace lapilli::tensor
