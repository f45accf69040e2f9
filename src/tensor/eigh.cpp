// The routines on Hermitian and tridiagonal tensors.

#include <fmt/core.h>

#include "dense/blas/blas.hpp"
#include "tensor/common.hpp"
#include "tensor/eigenproblem.hpp"
#include "tensor/subset.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;
using Goal = HermitianTask::Goal;

template <class T>
Tensor<T> release(std::optional<Output<T>>& output) {
  return output ? output->release() : Tensor<T>{};
}

/// Runs a reduction to tridiagonal form. Q is returned in `packed`.
template <Scalar T>
HetrdResult<T> reduce(const Invocation& call, const TensorView<T>& a, Goal goal,
                      Triangle triangle) {
  Routine routine = routine_on(call, a, Form::square);
  HermitianCall<T> reduction(routine, triangle, {goal, {0, routine.arguments().front().rows}});
  reduction.run();
  return {release(reduction.matrix), reduction.reals.front().release(),
          reduction.reals.back().release(), release(reduction.taus)};
}

template <RealScalar R>
EighResult<R> solve_from_diagonals(const Invocation& call, const TensorView<R>& d,
                                   const TensorView<R>& e, const Subset& subset,
                                   bool with_vectors) {
  Routine routine(
      call, dtype_of<R>,
      list_of(Argument(d, Form::vector, kDiagonal), Argument(e, Form::vector, kOffDiagonal)));
  routine.scales = Scales::none;
  const Input<R> diagonal(routine, 0);
  const Input<R> beside(routine, 1);
  const Index n = diagonal.rows();
  if (beside.rows() != std::max<Index>(n - 1, 0)) {
    throw InvalidArgument(
        fmt::format("the off-diagonal has {} entries, but a diagonal of {} needs {}", beside.rows(),
                    n, std::max<Index>(n - 1, 0)));
  }
  const Range wanted = wanted_of(subset, n);
  Output<R> eigenvalues(routine, {wanted.size()});
  std::optional<Output<R>> eigenvectors;
  if (with_vectors) eigenvectors.emplace(Output<R>(routine, {n, wanted.size()}));

  // A division in a Sturm count takes as long as some tens of operations.
  const double fmas = with_vectors ? cube(n) / 6 + volume(n, n, wanted.size()) / 2
                                   : volume(n, wanted.size(), Index{64} * 30);
  const auto body = [&](Chunk& chunk) {
    const MatrixBatch<R> diagonals = chunk.take<R>(n, 2);
    Blas<R>::set_identity(chunk.w, diagonals, 0);
    diagonal.load(chunk, diagonals.take_cols(0, 1));
    beside.load(chunk, diagonals.block(0, 1, n - 1, 1));
    std::ignore = chunk.inspect_inputs();
    const MatrixBatch<R> values = eigenvalues.space(chunk);
    const MatrixBatch<R> vectors = eigenvectors
                                       ? eigenvectors->space(chunk, eigenvectors->matrices().layout)
                                       : MatrixBatch<R>{};
    solve_tridiagonal(chunk.w, diagonals, wanted, values, vectors);
    eigenvalues.store(chunk, values, kChecked);
    if (eigenvectors) eigenvectors->store(chunk, vectors, kChecked);
  };
  if (n > 0) routine.run(fmas, body);
  return {eigenvalues.release(), release(eigenvectors)};
}

}  // namespace

template <Scalar T>
TridiagonalResult<T> tensor::tridiagonalize(const Invocation& call, const TensorView<T>& a,
                                            const TridiagonalOptions& options) {
  auto found =
      reduce(call, a, options.calc_q ? Goal::diagonals_and_q : Goal::diagonals, options.triangle);
  return {std::move(found.d), std::move(found.e), std::move(found.packed)};
}

template <Scalar T>
HetrdResult<T> tensor::hetrd(const Invocation& call, const TensorView<T>& a, Triangle triangle) {
  return reduce(call, a, Goal::packed, triangle);
}

template <RealScalar R>
EighResult<R> tensor::eigh_tridiagonal(const Invocation& call, const TensorView<R>& d,
                                       const TensorView<R>& e, const Subset& subset) {
  return solve_from_diagonals(call, d, e, subset, true);
}

template <RealScalar R>
Tensor<R> tensor::eigvalsh_tridiagonal(const Invocation& call, const TensorView<R>& d,
                                       const TensorView<R>& e, const Subset& subset) {
  return solve_from_diagonals(call, d, e, subset, false).eigenvalues;
}

template <Scalar T>
EighResult<T> eigh(Context& context, const TensorView<T>& a, const EighOptions& options) {
  return Eigenproblem<T>{a, {}, options, true}.solve({context});
}

template <Scalar T, std::same_as<T> B>
EighResult<T> eigh(Context& context, const TensorView<T>& a, const TensorView<B>& b,
                   const EighOptions& options) {
  return Eigenproblem<T>{a, b, options, true}.solve({context});
}

template <Scalar T>
Tensor<RealOf<T>> eigvalsh(Context& context, const TensorView<T>& a, const EighOptions& options) {
  return Eigenproblem<T>{a, {}, options, false}.solve({context}).eigenvalues;
}

template <Scalar T, std::same_as<T> B>
Tensor<RealOf<T>> eigvalsh(Context& context, const TensorView<T>& a, const TensorView<B>& b,
                           const EighOptions& options) {
  return Eigenproblem<T>{a, b, options, false}.solve({context}).eigenvalues;
}

template <Scalar T>
TridiagonalResult<T> tridiagonalize(Context& context, const TensorView<T>& a,
                                    const TridiagonalOptions& options) {
  return tensor::tridiagonalize(Invocation{context}, a, options);
}

template <Scalar T>
HetrdResult<T> hetrd(Context& context, const TensorView<T>& a, Triangle triangle) {
  return tensor::hetrd(Invocation{context}, a, triangle);
}

template <RealScalar R>
EighResult<R> eigh_tridiagonal(Context& context, const TensorView<R>& d, const TensorView<R>& e,
                               const Subset& subset) {
  return tensor::eigh_tridiagonal(Invocation{context}, d, e, subset);
}

template <RealScalar R>
Tensor<R> eigvalsh_tridiagonal(Context& context, const TensorView<R>& d, const TensorView<R>& e,
                               const Subset& subset) {
  return tensor::eigvalsh_tridiagonal(Invocation{context}, d, e, subset);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_HERMITIAN(T)                                                                \
  template EighResult<T> eigh(Context&, const TensorView<T>&, const EighOptions&);          \
  template EighResult<T> eigh(Context&, const TensorView<T>&, const TensorView<T>&,         \
                              const EighOptions&);                                          \
  template Tensor<RealOf<T>> eigvalsh(Context&, const TensorView<T>&, const EighOptions&);  \
  template Tensor<RealOf<T>> eigvalsh(Context&, const TensorView<T>&, const TensorView<T>&, \
                                      const EighOptions&);                                  \
  LAPILLI_BOTH_FORMS(TridiagonalResult<T>, tridiagonalize, const TensorView<T>&,            \
                     const TridiagonalOptions&)                                             \
  LAPILLI_BOTH_FORMS(HetrdResult<T>, hetrd, const TensorView<T>&, Triangle)
#define LAPILLI_REAL_HERMITIAN(R)                                                                 \
  LAPILLI_BOTH_FORMS(EighResult<R>, eigh_tridiagonal, const TensorView<R>&, const TensorView<R>&, \
                     const Subset&)                                                               \
  LAPILLI_BOTH_FORMS(Tensor<R>, eigvalsh_tridiagonal, const TensorView<R>&, const TensorView<R>&, \
                     const Subset&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_HERMITIAN)
LAPILLI_REAL_HERMITIAN(float)
LAPILLI_REAL_HERMITIAN(double)

}  // namespace lapilli
