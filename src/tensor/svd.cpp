// The SVD on tensors, and the pseudo-inverse.

#include "dense/qr/least_squares.hpp"
#include "dense/svd/driver.hpp"
#include "tensor/attempts.hpp"
#include "tensor/member_values.hpp"
#include "tensor/pseudo_inverse_spread.hpp"
#include "tensor/subset.hpp"
#include "tensor/svd_spread.hpp"
#include "tensor/tall_matrix.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

Form form_for(bool hermitian) { return hermitian ? Form::square : Form::matrix; }

/// Runs `body(chunk, save_memory)`. If the faster method's workspace does not fit, it asks for the
/// fused kernel, which needs none.
void run_with_fused_fallback(Routine& routine, double fmas,
                             const std::function<void(Chunk&, bool)>& body) {
  Attempts attempts(routine);
  const auto run = [&](bool save_memory) {
    routine.run(fmas, [&](Chunk& chunk) { body(chunk, save_memory); });
  };
  if (!attempts.fits([&] { run(false); })) attempts.finish_with([&] { run(true); });
}

/// The SVD of each member on one device. Transposing A = U Σ Vᴴ makes the two factors change
/// places.
template <Scalar T>
void find_triplets(Routine& routine, const SvdResults<T>& results) {
  const TallMatrix<T> matrix{{routine, 0}};
  const Output<Real<T>>& s = results.s;
  const bool vectors = results.u != nullptr;
  const Output<T>* longer = matrix.wide ? results.vh : results.u;
  const Output<T>* shorter = matrix.wide ? results.u : results.vh;
  const Index columns = vectors ? matrix.turned(longer->matrices()).cols : 0;

  run_with_fused_fallback(routine, matrix.svd_fmas(vectors), [&](Chunk& chunk, bool save_memory) {
    if (s.matrices().rows == matrix.rank && matrix.is_small(chunk, columns, save_memory)) {
      ops::SmallSvd<T> op{matrix.input_view(chunk, results.hermitian), chunk.failures(),
                          s.own_space(chunk)};
      if (vectors) {
        op.u = results.u->own_space(chunk);
        op.vh = results.vh->own_space(chunk);
      }
      chunk.run_in_one_kernel<T>(op);
      if (vectors) {
        results.u->store(chunk, op.u);
        results.vh->store(chunk, op.vh);
      }
      return s.store(chunk, op.values);
    }
    const auto decompose = [&](const auto& a, Layout layout, Exponents scale) {
      MatrixBatch<T> u = chunk.take<T>(matrix.length, 0);
      MatrixBatch<T> v = chunk.take<T>(matrix.rank, 0);
      if (vectors) {
        u = matrix.turned(longer->space(chunk, layout));
        v = matrix
                .turned(shorter->space(chunk, matrix.wide ? Layout::col_major : Layout::row_major))
                .transposed();
      }
      const MatrixBatch<Real<T>> values = s.space(chunk);
      Svd<T>::solve(chunk.w, a, values, u, v, results.first);
      Scaling<Real<T>>::apply(chunk.w, values, Part::all, scale);
      if (vectors) {
        longer->store(chunk, matrix.turned(u), kChecked);
        shorter->store(chunk, matrix.turned(v.transposed()), {{.conjugate = true}, true});
      }
      s.store(chunk, values, kChecked);
      return true;
    };
    const auto from_qr = [&](const CholeskyQr<T>& qr) {
      return decompose(qr, vectors ? longer->matrices().layout : matrix.layout(), {});
    };
    if (columns <= matrix.rank && matrix.try_cholesky_qr(chunk, from_qr)) return;
    const auto [tall, scale] = matrix.load_scaled(chunk, results.hermitian);
    decompose(tall, matrix.layout(), scale);
  });
}

/// `may_reduce` is as in TallCall.
template <Scalar T>
void run_svd(Routine& routine, const SvdResults<T>& results, bool may_reduce) {
  const TallMatrix<T> matrix{{routine, 0}};
  const auto decompose = [&](const TallCall<T>::Problem& problem) {
    if (&problem.routine == &routine) {
      return OneOrAllDevices{[&] { find_triplets(routine, results); },
                             [&] { spread_svd(routine, results); }}
          .run(routine);
    }
    SvdResults<T> of_r = results;
    (matrix.wide ? of_r.vh : of_r.u) = problem.long_result;
    find_triplets(problem.routine, of_r);
  };
  TallCall<T>{.routine = routine,
              .fmas = matrix.svd_fmas(results.u != nullptr),
              .solve = decompose,
              .may_reduce = may_reduce,
              .long_result = matrix.wide ? results.vh : results.u,
              .is_transposed = matrix.wide}
      .run();
}

template <Scalar T>
double pinv_fmas(const TallMatrix<T>& matrix) {
  return matrix.svd_fmas(true) + volume(matrix.rows, matrix.cols, matrix.rank);
}

/// The pseudo-inverse on one device. A second argument gives each member its own `rcond`.
template <Scalar T>
void find_pseudo_inverse(Routine& routine, bool hermitian, double rcond, const Output<T>& result) {
  const TallMatrix<T> matrix{{routine, 0}};
  run_with_fused_fallback(routine, pinv_fmas(matrix), [&](Chunk& chunk, bool save_memory) {
    const auto rconds = routine.arguments().size() > 1 ? Input<double>(routine, 1).borrow(chunk)
                                                       : MatrixBatch<double>{};
    const MatrixBatch<T> inverse = result.own_space(chunk);
    if (matrix.is_small(chunk, matrix.rank, save_memory)) {
      chunk.run_in_one_kernel<T>(ops::SmallSvd<T>{.a = matrix.input_view(chunk, hermitian),
                                                  .failures = chunk.failures(),
                                                  .inverse = inverse,
                                                  .rcond = rcond,
                                                  .rconds = rconds});
      return result.store(chunk, inverse);
    }
    const auto [tall, scale] = matrix.load_scaled(chunk, hermitian);
    LeastSquares<T>::pseudo_invert(chunk.w, tall, rcond, rconds,
                                   matrix.turned(inverse).transposed());
    Scaling<T>::apply(chunk.w, inverse, Part::all, -scale);
    result.store(chunk, inverse, {{.conjugate = true}, true});
  });
}

}  // namespace

template <Scalar T>
SvdResult<T> tensor::svd(const Invocation& call, const TensorView<T>& a,
                         const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const TallMatrix<T> matrix{{routine, 0}};
  const Range wanted = wanted_of(options.subset, matrix.rank);
  const bool full = options.full_matrices && !options.subset;
  Output<T> u(routine, {matrix.rows, full ? matrix.rows : wanted.size()});
  Output<Real<T>> s(routine, {wanted.size()});
  Output<T> vh(routine, {full ? matrix.cols : wanted.size(), matrix.cols});
  run_svd<T>(routine, {options.hermitian, wanted.begin, s, &u, &vh}, !full);
  return {u.release(), s.release(), vh.release()};
}

template <Scalar T>
Tensor<RealOf<T>> tensor::svdvals(const Invocation& call, const TensorView<T>& a,
                                  const SvdOptions& options) {
  Routine routine = routine_on(call, a, form_for(options.hermitian));
  const Range wanted = wanted_of(options.subset, TallMatrix<T>{{routine, 0}}.rank);
  Output<Real<T>> s(routine, {wanted.size()});
  run_svd<T>(routine, {options.hermitian, wanted.begin, s}, true);
  return s.release();
}

template <Scalar T>
Tensor<T> tensor::pinv(const Invocation& call, const TensorView<T>& a, const PinvOptions& options) {
  std::vector<Argument> arguments = list_of(Argument(a, form_for(options.hermitian), kMatrix));
  std::ranges::for_each(options.rcond, require_number);
  if (options.rcond.size() > 1)
    arguments.push_back(one_for_each_member(arguments.front(), options.rcond, "rcond"));
  Routine routine(call, dtype_of<T>, std::move(arguments));
  const TallMatrix<T> matrix{{routine, 0}};
  const double fallback = sizeof(Real<T>) == 4 ? default_rcond<T>(matrix.rows, matrix.cols) : 1e-15;
  const double rcond = options.rcond.empty() ? fallback : options.rcond.front();
  Output<T> result(routine, {matrix.cols, matrix.rows});

  const auto invert = [&](const TallCall<T>::Problem& problem) {
    const auto on_one = [&] {
      find_pseudo_inverse<T>(problem.routine, options.hermitian, rcond, *problem.long_result);
    };
    const auto on_all = [&] {
      SpreadPseudoInverse<T>::form(routine, options.hermitian, rcond, result);
    };
    if (&problem.routine != &routine) return on_one();
    OneOrAllDevices{on_one, on_all}.run(routine);
  };
  TallCall<T>{.routine = routine,
              .fmas = pinv_fmas(matrix),
              .solve = invert,
              .long_result = &result,
              .is_transposed = !matrix.wide,
              .inverts = true}
      .run();
  return result.release();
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
  LAPILLI_BOTH_FORMS(SvdResult<T>, svd, const TensorView<T>&, const SvdOptions&)          \
  LAPILLI_BOTH_FORMS(Tensor<RealOf<T>>, svdvals, const TensorView<T>&, const SvdOptions&) \
  LAPILLI_BOTH_FORMS(Tensor<T>, pinv, const TensorView<T>&, const PinvOptions&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_SVD_ENTRIES)

}  // namespace lapilli
