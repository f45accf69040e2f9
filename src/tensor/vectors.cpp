#include "tensor/vectors.hpp"

#include <fmt/core.h>

#include "tensor/common.hpp"

namespace lapilli::tensor {

template <Scalar T>
Argument vectors_of(const TensorView<T>& x, std::string_view name) {
  if (x.shape.size() > 2) {
    throw InvalidArgument(fmt::format("{} must have one or two dimensions, but its shape is {}",
                                      name, text_of(x.shape)));
  }
  return {x, Form::right_hand_side, name};
}

Strided strided(const Argument& a) {
  return {const_cast<std::byte*>(a.data), a.rows, a.cols, a.row_stride, a.col_stride, a.place};
}

template <Scalar T>
void copy_vectors(ContextState& state, const Strided& to, const Strided& from) {
  if (to.entries() == 0) return;
  const auto layout = blas_layout(to.rows, to.cols, to.row_stride, to.col_stride);
  if (!layout) throw std::logic_error("vectors were copied to strides that BLAS cannot take");
  const MatrixView<T> target{reinterpret_cast<T*>(to.data), to.rows, to.cols, layout->second,
                             layout->first};
  const ops::Source<T> source{
      reinterpret_cast<const T*>(from.data), from.row_stride, from.col_stride, 0, {}};
  Staging<T>::copy({MatrixBatch<T>::of(target), source}, to.place, from.place);
  if (to.place.on_host() == from.place.on_host()) return;
  (to.place.on_host() ? state.bytes_to_host : state.bytes_to_device) += to.entries() * size_of<T>;
}

template <Scalar T>
std::pair<Tensor<T>, Strided> result_like(Context& context, const Argument& x, Index rows) {
  const Invocation call{context};
  Routine routine(call, dtype_of<T>, list_of(x));
  Output<T> output = Output<T>::solution(routine, rows, x);
  return {output.release(), strided(output.matrices()[0], output.place())};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_VECTORS(T)                                                      \
  template Argument vectors_of(const TensorView<T>&, std::string_view);         \
  template void copy_vectors<T>(ContextState&, const Strided&, const Strided&); \
  template std::pair<Tensor<T>, Strided> result_like(Context&, const Argument&, Index);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_VECTORS)

}  // namespace lapilli::tensor
