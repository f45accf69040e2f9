// Mixed-precision iterative refinement for positive definite systems (compare LAPACK's dsposv): X
// += (L Lᴴ)⁻¹ (B - A X), with L in single precision and the residual in double.

#include "dense/cholesky/split/refinement.hpp"

#include <algorithm>
#include <cmath>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/cholesky/driver.hpp"

namespace lapilli::split {
namespace {

using namespace dense;

template <Scalar T>
void run(Worker& w, const std::type_identity_t<ops::SplitOp<T>>& op) {
  if (!w.is_query()) w.kernels<T>().run_split(op);
}

/// R -= A X, for the Hermitian A in the lower triangle.
template <Scalar T>
void subtract_hermitian_product(Worker& w, MatrixBatch<const T> a, MatrixBatch<const T> x,
                                MatrixBatch<T> r) {
  using B = Blas<T>;
  const Workspace::Frame frame(w.workspace);
  const Index n = a.rows;
  const Index step = std::min(n, w.device().tuning().efficient_tile);
  const auto square = w.workspace.take<T>(step, step, 1, a.layout);
  for (Index first = 0; first < n; first += step) {
    const Index width = std::min(step, n - first);
    const Index end = first + width;
    const MatrixBatch<T> corner = square.block(0, 0, width, width);
    B::copy(w, corner, a.block(first, first, width, width), {.part = Part::lower});
    B::mirror(w, corner);
    B::gemm(w, -1, corner, x.take_rows(first, width), 1, r.take_rows(first, width));
    if (end == n) break;
    const MatrixBatch<const T> below = a.block(end, first, n - end, width);
    B::gemm(w, -1, below, x.take_rows(first, width), 1, r.take_rows(end, n - end));
    B::gemm(w, -1, adjoint(below), x.take_rows(end, n - end), 1, r.take_rows(first, width));
  }
}

/// Decides when refinement stops, from the result of ops::CountCorrectBits after each step.
class Convergence {
 public:
  enum class Verdict : std::uint8_t { go_on, converged, failed };

  Verdict after(Index bits) {
    const Index gain = bits - std::exchange(bits_, bits);
    // A step that gains far less than the last has reached the rounding error of the residual.
    const bool stalled = gain < std::max<Index>(std::exchange(gain_, gain) / 2, 1);
    if (bits >= kEnough && (stalled || bits == ops::CountCorrectBits::kAll)) {
      return Verdict::converged;
    }
    const bool slow = bits < kEnough && gain < kMinGain;
    return slow || ++steps_ == kMaxSteps ? Verdict::failed : Verdict::go_on;
  }

 private:
  static constexpr Index kEnough = 49;
  /// With less gain or more steps than these, a factorisation in double precision is quicker.
  static constexpr Index kMinGain = 4;
  static constexpr int kMaxSteps = 12;

  Index bits_ = 0;
  Index gain_ = 0;
  int steps_ = 0;
};

}  // namespace

template <Scalar T>
void Refinement<T>::narrow(Worker& w) const {
  const Exponents d{exponents.data, 0, 1, 0};
  run<T>(w, ops::ExponentsFromDiagonal<Wide<T>>{exponents, a, 0});
  run<T>(w, ops::ScaleInto<T, Wide<T>>{factor, a, false, Part::lower, d, d.transposed()});
}

/// Solves (D A D) Y = D B, with the columns of D B scaled to about 1, and then sets X = D Y.
template <Scalar T>
bool Refinement<T>::solve(Worker& w, MatrixBatch<Wide<T>> b, MatrixBatch<Wide<T>> x) const {
  using W = Wide<T>;
  using B = Blas<W>;
  using S = Scaling<W>;
  const Exponents d{exponents.data, 0, 1, 0};
  const auto copy_times_d = [&](MatrixBatch<W> to, MatrixBatch<W> from) {
    B::copy(w, to, from);
    S::apply(w, to, Part::all, d);
  };
  const auto y = w.workspace.take<W>(b.rows, b.cols, 1, b.layout);
  const auto r = w.workspace.take<W>(b.rows, b.cols, 1, b.layout);
  const auto correction = w.workspace.take<T>(b.rows, b.cols, 1, b.layout);
  copy_times_d(r, b);
  const Exponents size = S::choose(w, r, Part::all, S::Each::column, S::Rule::always_to_one);
  S::apply(w, b, Part::all, -size);
  copy_times_d(r, b);
  const MatrixBatch<double> given = B::sum_squares(w, r);
  B::set_identity(w, y, 0);

  Convergence convergence;
  auto verdict = Convergence::Verdict::go_on;
  while (verdict == Convergence::Verdict::go_on) {
    const Workspace::Frame frame(w.workspace);
    run<T>(w, ops::ScaleInto<T, W>{correction, r});
    Cholesky<T>::solve(w, factor, Triangle::lower, correction);
    run<T>(w, ops::ScaleInto<W, T>{y, correction, true});
    copy_times_d(x, y);
    B::copy(w, r, b);
    subtract_hermitian_product<W>(w, a, x, r);
    S::apply(w, r, Part::all, d);
    StatusFlag& bits = w.status().correct_bits;
    run<T>(w, ops::CountCorrectBits{B::sum_squares(w, r), B::sum_squares(w, y), given,
                                    std::sqrt(static_cast<double>(a.rows)), &bits});
    verdict = convergence.after(w.take_flag(bits).value_or(0));
  }
  S::apply(w, x, Part::all, size);
  return verdict == Convergence::Verdict::converged;
}

template struct Refinement<float>;
template struct Refinement<Complex64>;

}  // namespace lapilli::split
