// The SVD by QDWH, the QR-based dynamically weighted Halley iteration (Nakatsukasa and Higham,
// 2013). It finds the polar decomposition A = X H, and then H = V Σ Vᴴ gives U = X V. The steps are
// fixed beforehand and are all QR, Cholesky and GEMM, so a batch's members run in parallel.

#include <cmath>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/cholesky/driver.hpp"
#include "dense/eigh/driver.hpp"
#include "dense/qr/driver.hpp"
#include "dense/svd/qdwh.hpp"

namespace lapilli::dense {
namespace {

/// A step takes each singular value x to x (a + b x²) / (1 + c x²).
struct Weights {
  double a;
  double b;
  double c;

  /// The optimal weights for singular values in [`least`, 1].
  static Weights best_from(double least) {
    const double square = least * least;
    const double d = std::cbrt(4 * (1 - square) / (square * square));
    const double root = std::sqrt(1 + d);
    const double a = root + std::sqrt(8 - 4 * d + 8 * (2 - square) / (square * root)) / 2;
    const double b = (a - 1) * (a - 1) / 4;
    return {a, b, a + b - 1};
  }

  [[nodiscard]] double image_of(double x) const { return x * (a + b * x * x) / (1 + c * x * x); }
};

/// With [√c X; I] = [Q₁; Q₂] R, the product √c X (I + c Xᴴ X)⁻¹ is Q₁ Q₂ᴴ.
template <Scalar T>
void step_by_qr(Worker& w, Weights weights, MatrixBatch<T> x) {
  using B = Blas<T>;
  using R = Real<T>;
  const Workspace::Frame frame(w.workspace);
  const auto [a, b, c] = weights;
  const Index n = x.rows;
  const auto tall = w.workspace.take<T>(2 * n, n, x.count);
  const auto taus = w.workspace.take<T>(n, 1, x.count);
  const auto q = w.workspace.take<T>(2 * n, n, x.count);
  B::copy(w, tall.take_rows(0, n), x);
  w.run<T>(ops::MultiplyBy<T>{tall.take_rows(0, n), static_cast<R>(std::sqrt(c))});
  B::set_identity(w, tall.take_rows(n, n));
  Qr<T>::factor(w, tall, taus);
  Qr<T>::form(w, tall, taus, q);
  B::gemm(w, static_cast<R>((a - b / c) / std::sqrt(c)), q.take_rows(0, n),
          adjoint(q.take_rows(n, n)), static_cast<R>(b / c), x);
}

template <Scalar T>
void step_by_cholesky(Worker& w, Weights weights, MatrixBatch<T> x) {
  using B = Blas<T>;
  using R = Real<T>;
  const Workspace::Frame frame(w.workspace);
  const auto [a, b, c] = weights;
  const auto z = w.workspace.take<T>(x.rows, x.cols, x.count);
  const auto before = w.workspace.take<T>(x.rows, x.cols, x.count);
  B::set_identity(w, z);
  B::gemm(w, static_cast<R>(c), adjoint(x), x, 1, z);
  Cholesky<T>::factor(w, z);
  Cholesky<T>::invert(w, z, z);
  B::copy(w, before, x);
  B::gemm(w, static_cast<R>(a - b / c), before, z, static_cast<R>(b / c), x);
}

/// Replaces X with its polar factor. Singular values that are lost in the rounding error of the
/// largest may not reach 1.
template <Scalar T>
void polar_factor(Worker& w, MatrixBatch<T> x) {
  const Workspace::Frame frame(w.workspace);
  const auto exponents = w.workspace.take<int>(1, 1, x.count);
  w.run<T>(ops::ExponentOfNorm{exponents, Blas<T>::sum_squares(w, x)});
  Scaling<T>::apply(w, x, Part::all, -Exponents{exponents.data, exponents.stride});

  // The condition number of I + c Xᴴ X is up to c.
  constexpr double kMaxForCholesky = 100;
  constexpr double kRoundoff = ops::Limits<Real<T>>::kRoundoff;
  double least = kRoundoff / 8 / std::sqrt(static_cast<double>(x.rows));
  while (1 - least > 4 * kRoundoff) {
    const Weights weights = Weights::best_from(least);
    (weights.c > kMaxForCholesky ? step_by_qr<T> : step_by_cholesky<T>)(w, weights, x);
    least = weights.image_of(least);
  }
}

}  // namespace

template <Scalar T>
void Qdwh<T>::svd(Worker& w, MatrixBatch<const T> a, MatrixBatch<Real<T>> values, MatrixBatch<T> u,
                  MatrixBatch<T> v) {
  using B = Blas<T>;
  const MatrixBatch<T> x = u;
  B::copy(w, x, a);
  polar_factor(w, x);
  B::gemm(w, -1, adjoint(x), a, 0, v);
  B::mirror(w, v);
  Hermitian<T>::eigh(w, v, values);

  // U is X V, except in the columns of negligible singular values, which QR makes orthonormal.
  const Workspace::Frame frame(w.workspace);
  const auto product = w.workspace.take<T>(a.rows, a.cols, a.count);
  const auto taus = w.workspace.take<T>(a.rows, 1, a.count);
  B::gemm(w, 1, x, v, 0, product);
  Qr<T>::factor(w, product, taus);
  Qr<T>::form(w, product, taus, u);
  w.run<T>(ops::FinishQdwh<T>{u, product.diagonal(), values});
}

template <Scalar T>
void Qdwh<T>::mixed_svd(Worker& w, MatrixBatch<const T> a, MatrixBatch<Real<T>> values,
                        MatrixBatch<T> u, MatrixBatch<T> v) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const Index n = a.rows;
  const auto reflectors = w.workspace.take<T>(n, n, 1);
  const auto taus = w.workspace.take<T>(n, 1, 1);
  const auto mixer = w.workspace.take<T>(n, n, 1);
  w.run<T>(ops::FillWithProbes<T>{reflectors});
  Qr<T>::factor(w, reflectors, taus);
  Qr<T>::form(w, reflectors, taus, mixer);

  const auto mixed = w.workspace.take<T>(n, n, a.count);
  B::gemm(w, 1, a, mixer.repeated(a.count), 0, mixed);
  svd(w, mixed, values, u, v);
  B::copy(w, mixed, v);
  B::gemm(w, 1, mixer.repeated(a.count), mixed, 0, v);
}

template struct Qdwh<float>;
template struct Qdwh<double>;
template struct Qdwh<Complex64>;
template struct Qdwh<Complex128>;

}  // namespace lapilli::dense
