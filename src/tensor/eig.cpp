// The nonsymmetric eigenproblem on tensors: eig and eigvals.

#include <vector>

#include "dense/blas/scaling.hpp"
#include "dense/eig/driver.hpp"
#include "dense/eig/host_eig.hpp"
#include "tensor/common.hpp"

namespace lapilli {
namespace {

using namespace dense;
using namespace tensor;

/// A host buffer in the shape of `like`, for copying batches to and from a chunk's device.
template <Scalar T>
class HostMirror {
 public:
  HostMirror(Chunk& chunk, MatrixBatch<T> like)
      : chunk_(chunk),
        entries_(chunk.w.is_query() ? 0 : like.entries()),
        matrices_(MatrixBatch<T>::of(col_major(entries_.data(), like.rows, like.cols), like.count,
                                     like.rows * like.cols)) {}

  [[nodiscard]] MatrixBatch<T> matrices() const { return matrices_; }

  void download(MatrixBatch<const T> from) {
    transfer({matrices_, ops::Source<T>::of(from)}, Staging<T>::download);
  }
  void upload(MatrixBatch<T> to) {
    transfer({to, ops::Source<T>::of(matrices_)}, Staging<T>::upload);
  }

 private:
  void transfer(const ops::Transfer<T>& transfer, decltype(Staging<T>::upload)& stage) {
    Worker& w = chunk_.w;
    if (transfer.target.empty()) return;
    if (!w.device().is_plain_cpu()) {
      stage(w, transfer, Place{}, chunk_.traffic);
    } else if (!w.is_query()) {
      transfer_on_host(transfer);
    }
    if (!w.is_query()) w.engine().finish();
  }

  Chunk& chunk_;
  std::vector<T> entries_;
  MatrixBatch<T> matrices_;
};

/// Redoes on the host the members that Eig::solve rejected, or on which it did not converge.
template <Scalar T>
void redo_failed_members(Chunk& chunk, MatrixBatch<T> a, MatrixBatch<ComplexOf<T>> values,
                         MatrixBatch<ComplexOf<T>> vectors, MatrixBatch<float> rejected) {
  Worker& w = chunk.w;
  const bool any_rejected = w.found(w.status().inaccurate);
  // The flag names only the first member that did not converge, so all from there on are redone.
  const Index first_unconverged = w.take_flag(w.status().unconverged).value_or(a.count);
  if (!any_rejected && first_unconverged == a.count) return;

  w.with_lazy_workspace([&] {
    HostMirror flags(chunk, rejected);
    HostMirror matrix(chunk, a.members(0, 1));
    HostMirror found_values(chunk, values.members(0, 1));
    HostMirror found_vectors(chunk, vectors.members(0, 1));
    flags.download(rejected);
    const auto failed = [&](Index member) {
      const std::span pairs(flags.matrices()[member].data, rejected.rows);
      return member >= first_unconverged || std::ranges::count(pairs, 1) > 0;
    };
    for (Index member = 0; member < w.workspace.members_to_visit(a.count); ++member) {
      if (!w.is_query() && !failed(member)) continue;
      matrix.download(a.members(member, 1));
      if (!w.is_query() && !eig_on_host<T>(matrix.matrices()[0], found_values.matrices().data, {},
                                           found_vectors.matrices()[0])) {
        return w.status().unconverged.report(member);
      }
      found_values.upload(values.members(member, 1));
      found_vectors.upload(vectors.members(member, 1));
    }
  });
}

template <Scalar T>
EigResult<T> solve_general(const Invocation& call, const TensorView<T>& a, bool with_vectors) {
  using C = ComplexOf<T>;
  Routine routine = routine_on(call, a, Form::square);
  const Input<T> matrix(routine, 0);
  const Index n = matrix.rows();
  Output<C> eigenvalues(routine, {n});
  std::optional<Output<C>> eigenvectors;
  if (with_vectors) eigenvectors.emplace(Output<C>(routine, {n, n}));

  routine.run(cube(n) * (with_vectors ? 13 : 5), [&](Chunk& chunk) {
    using S = Scaling<T>;
    const MatrixBatch<T> copy = matrix.working_copy(chunk, chunk.count, Layout::col_major);
    const Exponents scale = S::remove(chunk.w, chunk.inspect_inputs(), copy, Part::all,
                                      S::Each::member, S::Rule::to_safe_squares);
    const MatrixBatch<C> values = eigenvalues.space(chunk);
    const MatrixBatch<C> vectors = eigenvectors ? eigenvectors->space(chunk) : MatrixBatch<C>{};
    const auto rejected = chunk.w.workspace.take<float>(vectors.cols, 1, chunk.count);
    Eig<T>::solve(chunk.w, copy, values, vectors, rejected);
    redo_failed_members<T>(chunk, copy, values, vectors, rejected);
    Scaling<C>::apply(chunk.w, values, Part::all, scale);
    eigenvalues.store(chunk, values, kChecked);
    if (eigenvectors) eigenvectors->store(chunk, vectors, kChecked);
  });
  return {eigenvalues.release(), eigenvectors ? eigenvectors->release() : Tensor<C>{}};
}

}  // namespace

template <Scalar T>
EigResult<T> tensor::eig(const Invocation& call, const TensorView<T>& a) {
  return solve_general(call, a, true);
}

template <Scalar T>
Tensor<ComplexOf<T>> tensor::eigvals(const Invocation& call, const TensorView<T>& a) {
  return solve_general(call, a, false).eigenvalues;
}

template <Scalar T>
EigResult<T> eig(Context& context, const TensorView<T>& a) {
  return tensor::eig(Invocation{context}, a);
}

template <Scalar T>
Tensor<ComplexOf<T>> eigvals(Context& context, const TensorView<T>& a) {
  return tensor::eigvals(Invocation{context}, a);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_EIGEN(T)                                      \
  LAPILLI_BOTH_FORMS(EigResult<T>, eig, const TensorView<T>&) \
  LAPILLI_BOTH_FORMS(Tensor<ComplexOf<T>>, eigvals, const TensorView<T>&)
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_EIGEN)

}  // namespace lapilli
