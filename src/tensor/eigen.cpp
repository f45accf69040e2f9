// The eigenvalues of general matrices, on tensors.

#include "tensor/common.hpp"

namespace lapilli {
namespace {

using namespace stacks;
using namespace tensor;

template <Scalar T>
EigResult<T> solve_general(Context& context, const TensorView<T>& a, bool with_vectors) {
  using C = ComplexOf<T>;
  Routine routine = routine_on(context, a, Form::square);
  const Input<T> matrix(routine, 0);
  const Index n = matrix.rows();
  Output<C> eigenvalues(routine, {n});
  std::optional<Output<C>> eigenvectors;
  if (with_vectors) eigenvectors.emplace(Output<C>(routine, {n, n}));

  routine.run(cube(n) * (with_vectors ? 13 : 5), [&](Chunk& chunk) {
    using S = Scaling<T>;
    const Stack<T> copy = matrix.working_copy(chunk, chunk.count, Layout::col_major);
    const Exponents scale = S::remove(chunk.w, chunk.inspect_inputs(), copy, Part::all,
                                      S::Each::member, S::Rule::gently);
    const Stack<C> values = eigenvalues.space(chunk);
    const Stack<C> vectors = eigenvectors ? eigenvectors->space(chunk) : Stack<C>{};
    Spectral<T>::eig(chunk.w, copy, values, vectors);
    Scaling<C>::apply(chunk.w, values, Part::all, scale);
    eigenvalues.store(chunk, values, kChecked);
    if (eigenvectors) eigenvectors->store(chunk, vectors, kChecked);
  });
  return {eigenvalues.release(), eigenvectors ? eigenvectors->release() : Tensor<C>{}};
}

}  // namespace

template <Scalar T>
EigResult<T> eig(Context& context, const TensorView<T>& a) {
  return solve_general(context, a, true);
}

template <Scalar T>
Tensor<ComplexOf<T>> eigvals(Context& context, const TensorView<T>& a) {
  return solve_general(context, a, false).eigenvalues;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_EIGEN(T)                                     \
  template EigResult<T> eig(Context&, const TensorView<T>&); \
  template Tensor<ComplexOf<T>> eigvals(Context&, const TensorView<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_EIGEN)

}  // namespace lapilli
