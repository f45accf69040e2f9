// The SVD on tensors, and the routines that need it for a rank: lstsq and pinv.

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/blas/small_matrices.hpp"
#include "dense/qr/least_squares.hpp"
#include "dense/svd/driver.hpp"
#include "tensor/common.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// NumPy's ε max(m, n) is a bound for the worst case. In single precision it would discard real
/// information from a long matrix, so there it grows only as rounding errors usually do.
template <Scalar T>
double default_rcond(Index rows, Index cols) {
  const auto size = static_cast<double>(std::max(rows, cols));
  const double growth = sizeof(Real<T>) == 4 ? std::min(size, 4 * std::sqrt(size)) : size;
  return growth * std::numeric_limits<Real<T>>::epsilon();
}

void require_number(double rcond) {
  if (std::isnan(rcond)) throw InvalidArgument("rcond is NaN");
}

/// A matrix as the drivers want it: column-major, and transposed if it is wide.
template <Scalar T>
struct TallMatrix {
  Input<T> input;
  Index rows = input.rows();
  Index cols = input.cols();
  bool wide = rows < cols;
  Index length = std::max(rows, cols);
  Index rank = std::min(rows, cols);

  /// Converts a batch from the matrix's orientation to the drivers', or back.
  template <class U>
  [[nodiscard]] MatrixBatch<U> turned(MatrixBatch<U> a) const {
    return wide ? a.transposed() : a;
  }
  [[nodiscard]] Layout layout() const { return wide ? Layout::row_major : Layout::col_major; }

  [[nodiscard]] MatrixBatch<T> load(Chunk& chunk, ops::Reading reading = {}) const {
    return turned(input.working_copy(chunk, chunk.count, layout(), reading));
  }

  /// Returns the loaded matrix divided by a power of two, and that power's exponent.
  [[nodiscard]] std::pair<MatrixBatch<T>, Exponents> load_scaled(Chunk& chunk,
                                                                 bool hermitian) const {
    using S = Scaling<T>;
    const MatrixBatch<T> a = load(chunk, {.part = hermitian ? Part::lower : Part::all});
    if (hermitian) Blas<T>::mirror(chunk.w, a);
    return {a, S::remove(chunk.w, chunk.inspect_inputs(), a, Part::all, S::Each::member,
                         S::Rule::to_one)};
  }

  /// Whether one kernel can do the whole SVD, with `columns` columns in the longer factor.
  [[nodiscard]] bool is_small(const Chunk& chunk, Index columns) const {
    return Small<T>::takes_svd(chunk.w, rows, cols, columns, chunk.count);
  }
  [[nodiscard]] ops::InputView<T> input_view(Chunk& chunk, bool hermitian) const {
    return input.input_view(chunk, hermitian ? Part::lower : Part::all);
  }

  [[nodiscard]] double qr_fmas() const { return volume(length, rank, rank) - cube(rank) / 3; }
  /// The multiply-adds of LAPACK's gesdd, which are counted whatever the method.
  [[nodiscard]] double svd_fmas(bool vectors) const {
    return vectors ? 3 * qr_fmas() + 4 * cube(rank) : qr_fmas() + 2 * cube(rank) / 3;
  }
};

Form form_for(bool hermitian) { return hermitian ? Form::square : Form::matrix; }

}  // namespace

template <Scalar T>
LstsqResult<T> tensor::lstsq(const Invocation& call, const TensorView<T>& a, const TensorView<T>& b,
                             const LstsqOptions& options) {
  Routine routine = routine_on(call, a, Form::matrix, b);
  routine.require_matching_rows(1);
  const TallMatrix<T> matrix{{routine, 0}};
  const Input<T> rhs(routine, 1);
  double rcond = options.rcond.value_or(default_rcond<T>(matrix.rows, matrix.cols));
  require_number(rcond);
  // As in gelsd, which NumPy calls: LAPACK's "machine precision" is the unit roundoff.
  if (rcond < 0) rcond = ops::Limits<Real<T>>::kRoundoff;
  auto x = Output<T>::solution(routine, matrix.cols, rhs.argument());
  Output<Real<T>> residuals(routine, {rhs.cols()});
  Output<Index> rank(routine, {});
  std::optional<Output<Real<T>>> values;
  if (options.singular_values) values.emplace(Output<Real<T>>(routine, {matrix.rank}));

  const double fmas = matrix.qr_fmas() + 2 * volume(matrix.length, matrix.rank, rhs.cols());
  routine.run(fmas, [&](Chunk& chunk) {
    if (Small<T>::takes_lstsq(chunk.w, matrix.rows, matrix.cols, rhs.cols(), chunk.count)) {
      const ops::SmallLstsq<T> op{matrix.input.input_view(chunk),
                                  rhs.input_view(chunk),
                                  rcond,
                                  x.own_space(chunk),
                                  residuals.own_space(chunk),
                                  rank.own_space(chunk),
                                  values ? values->own_space(chunk) : MatrixBatch<Real<T>>{},
                                  chunk.failures()};
      chunk.run_in_one_kernel<T>(op);
      x.store(chunk, op.x);
      residuals.store(chunk, op.residuals);
      if (values) values->store(chunk, op.values);
      return rank.store(chunk, op.ranks);
    }
    constexpr Index kMaxJoined = 16;
    const bool joined =
        !matrix.wide && chunk.count == 1 && rhs.cols() <= kMaxJoined && !matrix.input.expendable();
    const Index before = joined ? matrix.cols : 0;
    const MatrixBatch<T> columns = chunk.take<T>(matrix.length, before + rhs.cols());
    const MatrixBatch<T> tall =
        joined ? columns.take_cols(0, before) : matrix.load(chunk, {.conjugate = matrix.wide});
    const MatrixBatch<T> both = columns.take_cols(before, rhs.cols());
    if (joined) matrix.input.load(chunk, tall);
    rhs.load(chunk, both.take_rows(0, matrix.rows));
    const LeastSquares<T> problem{tall,
                                  matrix.wide,
                                  both,
                                  joined,
                                  rcond,
                                  chunk.inspect_inputs(),
                                  residuals.space(chunk),
                                  rank.space(chunk),
                                  values ? values->space(chunk) : MatrixBatch<Real<T>>{}};
    problem.solve(chunk.w);
    x.store(chunk, both.take_rows(0, matrix.cols), kChecked);
    residuals.store(chunk, problem.residuals);
    rank.store(chunk, problem.ranks);
    if (values) values->store(chunk, problem.singular_values, kChecked);
  });
  return {x.release(), residuals.release(), rank.release(),
          values ? values->release() : Tensor<Real<T>>{}};
}

template <Scalar T>
SvdResult<T> tensor::svd(const Invocation& call, const TensorView<T>& a,
                         const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const TallMatrix<T> matrix{{routine, 0}};
  const bool full = options.full_matrices;
  Output<T> u(routine, {matrix.rows, full ? matrix.rows : matrix.rank});
  Output<Real<T>> s(routine, {matrix.rank});
  Output<T> vh(routine, {full ? matrix.cols : matrix.rank, matrix.cols});
  // Transposing A = U Σ Vᴴ makes the two factors change places.
  const Output<T>& longer = matrix.wide ? vh : u;
  const Output<T>& shorter = matrix.wide ? u : vh;

  routine.run(matrix.svd_fmas(true), [&](Chunk& chunk) {
    if (matrix.is_small(chunk, full ? matrix.length : matrix.rank)) {
      const ops::SmallSvd<T> op{matrix.input_view(chunk, options.hermitian), chunk.failures(),
                                s.own_space(chunk), u.own_space(chunk), vh.own_space(chunk)};
      chunk.run_in_one_kernel<T>(op);
      u.store(chunk, op.u);
      vh.store(chunk, op.vh);
      return s.store(chunk, op.values);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, options.hermitian);
    const MatrixBatch<T> left = longer.space(chunk, matrix.layout());
    const MatrixBatch<T> right =
        shorter.space(chunk, matrix.wide ? Layout::col_major : Layout::row_major);
    const MatrixBatch<Real<T>> values = s.space(chunk);
    Svd<T>::solve(chunk.w, tall, values, matrix.turned(left), matrix.turned(right).transposed());
    Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
    longer.store(chunk, left, kChecked);
    shorter.store(chunk, right, {{.conjugate = true}, true});
    s.store(chunk, values, kChecked);
  });
  return {u.release(), s.release(), vh.release()};
}

template <Scalar T>
Tensor<RealOf<T>> tensor::svdvals(const Invocation& call, const TensorView<T>& a,
                                  const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const TallMatrix<T> matrix{{routine, 0}};
  Output<Real<T>> s(routine, {matrix.rank});

  routine.run(matrix.svd_fmas(false), [&](Chunk& chunk) {
    if (matrix.is_small(chunk, 0)) {
      const ops::SmallSvd<T> op{matrix.input_view(chunk, options.hermitian), chunk.failures(),
                                s.own_space(chunk)};
      chunk.run_in_one_kernel<T>(op);
      return s.store(chunk, op.values);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, options.hermitian);
    const MatrixBatch<Real<T>> values = s.space(chunk);
    const MatrixBatch<T> none = tall.take_cols(0, 0);
    Svd<T>::solve(chunk.w, tall, values, none, none);
    Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
    s.store(chunk, values, kChecked);
  });
  return s.release();
}

template <Scalar T>
Tensor<T> tensor::pinv(const Invocation& call, const TensorView<T>& a, const PinvOptions& options) {
  std::vector<Argument> arguments = list_of(Argument(a, form_for(options.hermitian), kMatrix));
  std::ranges::for_each(options.rcond, require_number);
  const bool each_its_own = options.rcond.size() > 1;
  if (each_its_own) {
    Shape shape = arguments.front().batch_shape;
    const Index members = bytes_of(shape, 1, kMatrix);
    if (members != std::ssize(options.rcond)) {
      throw InvalidArgument(fmt::format("rcond has {} values, but the batch has {} members",
                                        options.rcond.size(), members));
    }
    shape.push_back(1);
    arguments.emplace_back(tensor_view(options.rcond.data(), shape), Form::list, "rcond");
  }
  Routine routine(call, dtype_of<T>, std::move(arguments));
  const TallMatrix<T> matrix{{routine, 0}};
  const double fallback = sizeof(Real<T>) == 4 ? default_rcond<T>(matrix.rows, matrix.cols) : 1e-15;
  const double rcond = options.rcond.empty() ? fallback : options.rcond.front();
  Output<T> result(routine, {matrix.cols, matrix.rows});

  const double fmas = matrix.svd_fmas(true) + volume(matrix.rows, matrix.cols, matrix.rank);
  routine.run(fmas, [&](Chunk& chunk) {
    const auto rconds =
        each_its_own ? Input<double>(routine, 1).borrow(chunk) : MatrixBatch<double>{};
    const MatrixBatch<T> inverse = result.own_space(chunk);
    if (matrix.is_small(chunk, matrix.rank)) {
      chunk.run_in_one_kernel<T>(ops::SmallSvd<T>{.a = matrix.input_view(chunk, options.hermitian),
                                                  .failures = chunk.failures(),
                                                  .inverse = inverse,
                                                  .rcond = rcond,
                                                  .rconds = rconds});
      return result.store(chunk, inverse);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, options.hermitian);
    LeastSquares<T>::pseudo_invert(chunk.w, tall, rcond, rconds,
                                   matrix.turned(inverse).transposed());
    Scaling<T>::apply(chunk.w, inverse, Part::all, -scale);
    result.store(chunk, inverse, {{.conjugate = true}, true});
  });
  return result.release();
}

template <Scalar T>
LstsqResult<T> lstsq(Context& context, const TensorView<T>& a, const TensorView<T>& b,
                     const LstsqOptions& options) {
  return tensor::lstsq(Invocation{context}, a, b, options);
}

template <Scalar T>
SvdResult<T> svd(Context& context, const TensorView<T>& a, const SvdOptions& options) {
  return tensor::svd(Invocation{context}, a, options);
}

template <Scalar T>
Tensor<RealOf<T>> svdvals(Context& context, const TensorView<T>& a, const SvdOptions& options) {
  return tensor::svdvals(Invocation{context}, a, options);
}

template <Scalar T>
Tensor<T> pinv(Context& context, const TensorView<T>& a, const PinvOptions& options) {
  return tensor::pinv(Invocation{context}, a, options);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_SVD_ENTRIES(T)                                                            \
  LAPILLI_BOTH_FORMS(LstsqResult<T>, lstsq, const TensorView<T>&, const TensorView<T>&,   \
                     const LstsqOptions&)                                                 \
  LAPILLI_BOTH_FORMS(SvdResult<T>, svd, const TensorView<T>&, const SvdOptions&)          \
  LAPILLI_BOTH_FORMS(Tensor<RealOf<T>>, svdvals, const TensorView<T>&, const SvdOptions&) \
  LAPILLI_BOTH_FORMS(Tensor<T>, pinv, const TensorView<T>&, const PinvOptions&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_SVD_ENTRIES)

}  // namespace lapilli
