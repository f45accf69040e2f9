#include "dense/blas/refinement.hpp"

#include <algorithm>
#include <cmath>

#include "dense/blas/blas.hpp"

namespace lapilli::dense {
namespace {

/// Decides when refinement stops, from the result of ops::CountCorrectBits after each step.
class Convergence {
 public:
  enum class Verdict : std::uint8_t { go_on, converged, failed };

  explicit Convergence(Index max_steps) : max_steps_(max_steps) {}

  Verdict after(Index bits) {
    if (steps_++ == 0) goal_ = std::min<Index>(bits + kFurtherBits, ops::CountCorrectBits::kAll);
    const Index gain = bits - std::exchange(bits_, bits);
    // A step that gains far less than the last has reached the rounding error of the residual.
    const bool stalled = gain < std::max<Index>(std::exchange(gain_, gain) / 2, 1);
    if (bits >= kEnough && (stalled || bits >= goal_)) return Verdict::converged;
    const bool slow = bits < kEnough && gain < kEnough / max_steps_;
    return slow || steps_ == max_steps_ ? Verdict::failed : Verdict::go_on;
  }

 private:
  static constexpr Index kEnough = 49;
  /// The first residual is that of a solve in single precision. One in double has 29 more bits, and
  /// two more allow for fast math's larger error.
  static constexpr Index kFurtherBits = 31;

  Index max_steps_;
  Index steps_ = 0;
  Index goal_ = 0;
  Index bits_ = 0;
  Index gain_ = 0;
};

}  // namespace

/// Solves (R A C) Y = R B, with the columns of R B scaled to about 1, and then sets X = C Y.
template <Scalar T>
bool Refinement<T>::run(Worker& w, MatrixBatch<Wide<T>> b, MatrixBatch<Wide<T>> x) const {
  using W = Wide<T>;
  using B = Blas<W>;
  using S = Scaling<W>;
  const auto run_split = [&](const ops::SplitOp<T>& op) {
    if (!w.is_query()) w.kernels<T>().run_split(op);
  };
  const auto copy_times = [&](Exponents d, MatrixBatch<W> to, MatrixBatch<W> from) {
    B::copy(w, to, from);
    S::apply(w, to, Part::all, d);
  };
  const auto y = w.workspace.take<W>(b.rows, b.cols, 1, b.layout);
  const auto r = w.workspace.take<W>(b.rows, b.cols, 1, b.layout);
  const auto correction = w.workspace.take<T>(b.rows, b.cols, 1, b.layout);
  copy_times(rows, r, b);
  const Exponents size = S::choose(w, r, Part::all, S::Each::column, S::Rule::always_to_one);
  S::apply(w, b, Part::all, -size);
  copy_times(rows, r, b);
  const MatrixBatch<double> given = B::sum_squares(w, r);
  B::set_identity(w, y, 0);

  Convergence convergence(Tuning::most_refinement_steps(b.rows));
  auto verdict = Convergence::Verdict::go_on;
  while (verdict == Convergence::Verdict::go_on) {
    const Workspace::Frame frame(w.workspace);
    run_split(ops::ScaleInto<T, W>{correction, r});
    solve(correction);
    run_split(ops::ScaleInto<W, T>{y, correction, true});
    copy_times(cols, x, y);
    B::copy(w, r, b);
    subtract_product(x, r);
    S::apply(w, r, Part::all, rows);
    StatusFlag& bits = w.status().correct_bits;
    run_split(ops::CountCorrectBits{B::sum_squares(w, r), B::sum_squares(w, y), given,
                                    std::sqrt(static_cast<double>(b.rows)), &bits});
    verdict = convergence.after(w.take_flag(bits).value_or(0));
  }
  S::apply(w, x, Part::all, size);
  return verdict == Convergence::Verdict::converged;
}

template struct Refinement<float>;
template struct Refinement<Complex64>;

}  // namespace lapilli::dense
