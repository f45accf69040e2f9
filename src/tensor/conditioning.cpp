// Condition numbers and ranks. Both work on a scaled matrix and never undo the scaling, so they are
// right even if a norm of the matrix or of its inverse is out of range.

#include <fmt/core.h>

#include "dense/lu/condition.hpp"
#include "dense/lu/driver.hpp"
#include "dense/qr/driver.hpp"
#include "dense/svd/driver.hpp"
#include "tensor/attempts.hpp"
#include "tensor/member_values.hpp"
#include "tensor/svd_spread.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// The singular values of `tall`, which is destroyed. They are allocated in the workspace.
template <Scalar T>
MatrixBatch<Real<T>> take_singular_values(Worker& w, MatrixBatch<T> tall) {
  const auto values = w.workspace.take<Real<T>>(tall.cols, 1, tall.count);
  const MatrixBatch<T> none = tall.take_cols(0, 0);
  Svd<T>::solve(w, tall, values, none, none);
  return values;
}

/// Receives a chunk's singular values, which have been divided by a power of two.
template <Scalar T>
using UseValues = std::function<void(Chunk&, MatrixBatch<const Real<T>>, Exponents)>;

/// Runs a routine that needs only each member's singular values. `on_one` does so on one device.
template <Scalar T>
void run_on_values(Routine& routine, bool hermitian, const std::function<void()>& on_one,
                   const UseValues<T>& use) {
  const TallMatrix<T> matrix{{routine, 0}};
  const auto on_all = [&] {
    Spread spread(routine);
    spread.run([&] {
      const DistributedSvd<T> svd(spread, matrix.input, {hermitian, {0, matrix.rank}});
      spread.on(0, {.in = {svd.values, svd.scale.exponent()}},
                [&use, values = svd.values, scale = svd.exponent()](Chunk& chunk) {
                  use(chunk, values, scale);
                });
    });
  };
  // A long matrix has few columns to distribute, and one device first reduces it to a small R.
  OneOrAllDevices{on_one, on_all, matrix.length >= kLeastBlockedAspect * matrix.rank}.run(routine);
}

ops::Combination combination_of(Norm norm) {
  switch (norm) {
    case Norm::minus_one:
    case Norm::minus_two:
    case Norm::minus_infinity:
      return ops::Combination::smallest;
    case Norm::frobenius:
      return ops::Combination::root_of_sum;
    case Norm::nuclear:
      return ops::Combination::sum;
    default:
      return ops::Combination::largest;
  }
}

/// The sums over rows or columns that make up a norm. They are allocated in the workspace.
template <Scalar T>
MatrixBatch<double> take_norm_terms(Worker& w, MatrixBatch<const T> a, Norm norm) {
  if (norm == Norm::frobenius) return Blas<T>::sum_squares(w, a);
  const auto sums = w.workspace.take<double>(a.rows, 1, a.count);
  const bool by_column = norm == Norm::one || norm == Norm::minus_one;
  w.run<T>(ops::SumModuli<T>{sums, by_column ? a.transposed() : a});
  return sums;
}

/// Completes `product` for a norm other than ±2. As in NumPy, a zero pivot of LU then means
/// infinity. `a` is destroyed.
template <Scalar T>
void find_square_terms(Chunk& chunk, MatrixBatch<T> a, Norm norm, ops::MultiplyNorms<T>& product) {
  constexpr double kGrowthLimit = 16;
  Worker& w = chunk.w;
  const Index n = a.rows;
  const MatrixBatch<T> lu = chunk.take<T>(n, n);
  const MatrixBatch<Index> swaps = chunk.take<Index>(n);
  const MatrixBatch<T> pivots = chunk.take<T>(n);
  Blas<T>::copy(w, lu, a);
  Lu<T>::factor(w, lu, swaps);
  Blas<T>::copy(w, pivots, lu.diagonal());
  product.pivots = pivots;
  if (norm == Norm::nuclear) {
    product.values = take_singular_values(w, a);
    return;
  }

  product.of_matrix = take_norm_terms<T>(w, a, norm);
  StatusFlag& unstable = w.status().unstable;
  w.run<T>(ops::CheckGrowth<T>{pivots, Condition<T>::weigh(w, a, nullptr), kGrowthLimit, &unstable,
                               nullptr});
  const bool has_grown = w.found(unstable);
  const MatrixBatch<T> inverse = lu;
  if (!has_grown || w.is_query()) Lu<T>::invert(w, lu, swaps, inverse);
  if (has_grown) {
    const MatrixBatch<T> taus = chunk.take<T>(n);
    Qr<T>::factor(w, a, taus);
    Blas<T>::set_identity(w, inverse);
    Factors<T>{.method = Factors<T>::Method::qr, .a = a, .taus = taus}.solve(w, Op::none, inverse);
  }
  product.of_inverse = take_norm_terms<T>(w, inverse, norm);
}

/// The rank of a vector or a number, which is 1 unless it is zero.
template <Scalar T>
Tensor<Index> rank_of_vector(const Invocation& call, TensorView<T> x) {
  if (x.strides.size() == x.shape.size()) x.strides.resize(2, 1);
  x.shape.resize(2, 1);
  return tensor::matrix_rank(call, x, {.tol = {0}});
}

}  // namespace

template <Scalar T>
Tensor<RealOf<T>> tensor::cond(const Invocation& call, const TensorView<T>& a, Norm norm) {
  using S = Scaling<T>;
  const bool spectral = norm == Norm::two || norm == Norm::minus_two;
  Routine routine = routine_on(call, a, spectral ? Form::matrix : Form::square);
  const TallMatrix<T> matrix{{routine, 0}};
  if (matrix.rank == 0) throw InvalidArgument("an empty matrix has no condition number");
  Output<Real<T>> result(routine, {});

  const auto store = [&](Chunk& chunk, const ops::MultiplyNorms<T>& product) {
    chunk.w.run<T>(product);
    result.store(chunk, product.target);
  };
  const UseValues<T> divide_values = [&](Chunk& chunk, auto values, Exponents /*scale*/) {
    store(chunk, {result.space(chunk), combination_of(norm), values});
  };
  const bool inverts = !spectral && norm != Norm::nuclear;
  const auto work_on = [&](Chunk& chunk) {
    const MatrixBatch<T> tall = matrix.load(chunk);
    std::ignore = chunk.inspect_inputs();
    S::remove(chunk.w, true, tall, Part::all, S::Each::member, S::Rule::always_to_one);
    if (spectral) return divide_values(chunk, take_singular_values(chunk.w, tall), {});
    ops::MultiplyNorms<T> product{result.space(chunk), combination_of(norm)};
    find_square_terms(chunk, tall, norm, product);
    store(chunk, product);
  };
  const auto on_one = [&] {
    routine.run(inverts ? cube(matrix.rank) : matrix.svd_fmas(false), work_on);
  };
  if (spectral) {
    run_on_values<T>(routine, false, on_one, divide_values);
  } else {
    on_one();
  }
  return result.release();
}

template <Scalar T>
Tensor<Index> tensor::matrix_rank(const Invocation& call, const TensorView<T>& a,
                                  const MatrixRankOptions& options) {
  const bool relative = options.tol.empty();
  if (!relative && !options.rtol.empty()) throw InvalidArgument("give tol or rtol, not both");
  const std::vector<double>& given = relative ? options.rtol : options.tol;
  const std::string_view name = relative ? "rtol" : "tol";
  if (std::ranges::any_of(given, [](double x) { return std::isnan(x); }))
    throw InvalidArgument(fmt::format("{} is NaN", name));
  if (a.shape.size() < 2) return rank_of_vector(call, a);

  std::vector<Argument> arguments =
      list_of(Argument(a, options.hermitian ? Form::square : Form::matrix, kMatrix));
  const bool each_its_own = given.size() > 1;
  if (each_its_own) arguments.push_back(one_for_each_member(arguments.front(), given, name));
  Routine routine(call, dtype_of<T>, std::move(arguments));
  const TallMatrix<T> matrix{{routine, 0}};
  const double tolerance =
      given.empty() ? static_cast<double>(matrix.length) * std::numeric_limits<Real<T>>::epsilon()
                    : given.front();
  Output<Index> result(routine, {});

  const UseValues<T> count = [&](Chunk& chunk, auto values, Exponents scale) {
    const MatrixBatch<Index> ranks = result.space(chunk);
    const auto tolerances =
        each_its_own ? Input<double>(routine, 1).borrow(chunk) : MatrixBatch<double>{};
    chunk.w.run<T>(
        ops::CountAboveTolerance<Real<T>>{ranks, values, scale, tolerance, tolerances, relative});
    result.store(chunk, ranks);
  };
  const auto work_on = [&](Chunk& chunk) {
    if (matrix.rank == 0) {
      const MatrixBatch<Index> ranks = result.space(chunk);
      chunk.w.run<T>(ops::Fill<Index>{ranks, Part::all, 0});
      return result.store(chunk, ranks);
    }
    // One matrix that is broadcast over many tolerances is decomposed once.
    Chunk distinct = chunk;
    distinct.count = matrix.input.distinct(chunk);
    const auto [tall, scale] = matrix.load_scaled(distinct, options.hermitian);
    count(chunk, take_singular_values(chunk.w, tall).repeated(chunk.count), scale);
  };
  run_on_values<T>(
      routine, options.hermitian, [&] { routine.run(matrix.svd_fmas(false), work_on); }, count);
  return result.release();
}

template <Scalar T>
Tensor<RealOf<T>> cond(Context& context, const TensorView<T>& a, Norm norm) {
  return tensor::cond(Invocation{context}, a, norm);
}

template <Scalar T>
Tensor<Index> matrix_rank(Context& context, const TensorView<T>& a,
                          const MatrixRankOptions& options) {
  return tensor::matrix_rank(Invocation{context}, a, options);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_CONDITIONING(T)                                           \
  LAPILLI_BOTH_FORMS(Tensor<RealOf<T>>, cond, const TensorView<T>&, Norm) \
  LAPILLI_BOTH_FORMS(Tensor<Index>, matrix_rank, const TensorView<T>&, const MatrixRankOptions&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_CONDITIONING)

}  // namespace lapilli
