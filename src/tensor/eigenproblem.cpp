#include "tensor/eigenproblem.hpp"

#include <fmt/core.h>

#include "tensor/common.hpp"
#include "tensor/subset.hpp"
#include "tensor/views.hpp"

namespace lapilli::tensor {
namespace {

template <Scalar T>
std::vector<Argument> arguments_of(const Eigenproblem<T>& problem) {
  std::vector<Argument> arguments = list_of(Argument(problem.a, Form::square, kMatrix));
  if (problem.b) arguments.emplace_back(*problem.b, Form::square, kSecondMatrix);
  return arguments;
}

template <Scalar T>
dense::HermitianTask task_of(const Eigenproblem<T>& problem, const Routine& routine) {
  using Goal = dense::HermitianTask::Goal;
  const auto& [triangle, subset, interval] = problem.options;
  if (interval) {
    if (subset) throw InvalidArgument("give a subset or an interval, but not both");
    if (!(interval->first <= interval->second)) {
      throw InvalidArgument(fmt::format("the interval ({}, {}) does not satisfy low <= high",
                                        interval->first, interval->second));
    }
    if (!routine.batch().shape().empty()) {
      throw InvalidArgument(
          "an interval takes one matrix, since the members of a batch would differ in their number "
          "of eigenvalues");
    }
  }
  return {problem.with_vectors ? Goal::eigenpairs : Goal::eigenvalues,
          wanted_of(subset, routine.arguments().front().rows), interval};
}

/// The number of eigenvalues in an interval is known only midway. So this solves into memory that
/// could hold them all, and then calls `keep(values, vectors)` with views of those that it found.
template <Scalar T, class Keep>
void solve_in_interval(Context& context, const Eigenproblem<T>& problem, const Keep& keep) {
  Invocation call{context};
  Routine routine(call, dtype_of<T>, arguments_of(problem));
  const dense::HermitianTask task = task_of(problem, routine);
  const Index n = task.wanted.size();
  const Place place = routine.arguments().front().place;
  const TempMatrix<Real<T>> values(context, Place{}, n, 1);
  call.outputs.push_back(CheckedView(std::span(values.view.data, n), kValues).tensor);
  std::optional<TempMatrix<T>> spare;
  if (problem.with_vectors) {
    // The drivers work by columns, and could not transpose only some of them in place.
    const auto own = Input<T>(routine, 0).expendable();
    const MatrixView<T> space = own ? own->storage()[0] : spare.emplace(context, place, n, n).view;
    call.outputs.push_back(CheckedView(space, kVectors).tensor);
  }

  HermitianCall<T> all(routine, problem.options.triangle, task, problem.second);
  all.run();
  const Range found = all.selected;
  if (!std::all_of(values.view.data + found.begin, values.view.data + found.end,
                   is_finite<Real<T>>))
    throw NonFinite(overflow_message(dtype_of<T>));
  keep(values.view.block(found.begin, 0, found.size(), 1),
       all.matrix ? all.matrix->matrices().take_cols(found.begin, found.size())[0]
                  : MatrixView<T>{});
}

}  // namespace

template <Scalar T>
EighResult<T> Eigenproblem<T>::solve(const Invocation& call) const {
  Routine routine(call, dtype_of<T>, arguments_of(*this));
  EighResult<T> result;
  if (!options.interval) {
    HermitianCall<T> all(routine, options.triangle, task_of(*this, routine), second);
    all.run();
    return {all.reals.front().release(), all.matrix ? all.matrix->release() : Tensor<T>{}};
  }
  solve_in_interval(call.context, *this, [&](MatrixView<Real<T>> values, MatrixView<T> vectors) {
    Output<Real<T>> eigenvalues(routine, {values.rows});
    copy_matrix<Real<T>>(call.context, eigenvalues.matrices()[0], values);
    result.eigenvalues = eigenvalues.release();
    if (!with_vectors) return;
    Output<T> eigenvectors(routine, {vectors.rows, vectors.cols});
    copy_matrix<T>(call.context, eigenvectors.matrices()[0], vectors);
    result.eigenvectors = eigenvectors.release();
  });
  return result;
}

template <Scalar T>
Index Eigenproblem<T>::solve_into(Context& context, std::span<Real<T>> values,
                                  MatrixView<T> vectors) const {
  std::vector<CheckedView> results{{values, kValues}};
  if (with_vectors) results.emplace_back(vectors, kVectors);
  if (!options.interval) return solve(into(context, results)).eigenvalues.shape.at(0);
  if (with_vectors && vectors.rows != a.shape.at(0)) {
    throw InvalidArgument(
        fmt::format("{} has {} rows, but needs {}", kVectors, vectors.rows, a.shape.at(0)));
  }
  Index count = 0;
  solve_in_interval(context, *this, [&](MatrixView<Real<T>> found, MatrixView<T> found_vectors) {
    count = found.rows;
    const Index capacity = std::min(std::ssize(values), with_vectors ? vectors.cols : count);
    if (count > capacity) {
      throw InvalidArgument(fmt::format(
          "the interval has {} eigenvalues, but the results can hold only {}", count, capacity));
    }
    copy_matrix<Real<T>>(context, col_major(values.data(), count, 1), found);
    if (with_vectors)
      copy_matrix<T>(context, vectors.block(0, 0, vectors.rows, count), found_vectors);
  });
  return count;
}

template struct Eigenproblem<float>;
template struct Eigenproblem<double>;
template struct Eigenproblem<Complex64>;
template struct Eigenproblem<Complex128>;

}  // namespace lapilli::tensor
