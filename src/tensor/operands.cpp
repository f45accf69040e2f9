#include "tensor/operands.hpp"

#include <algorithm>

namespace lapilli::tensor {
namespace {

template <class To, class From>
MatrixBatch<To> reinterpreted(MatrixBatch<From> a) {
  auto* const data = reinterpret_cast<To*>(const_cast<std::remove_const_t<From>*>(a.data));
  return {data, a.rows, a.cols, a.ld, a.layout, a.count, a.stride};
}

template <class T>
bool can_address(const Chunk& chunk, MatrixBatch<T> a, Place place) {
  return chunk.w.device().can_address(region_of(a[0], place));
}

/// Whether `a` has these strides, ignoring any axis of length 1.
template <class T>
bool coincide(MatrixView<T> a, Index row_stride, Index col_stride) {
  return (a.rows == 1 || a.row_stride() == row_stride) &&
         (a.cols == 1 || a.col_stride() == col_stride);
}

/// Reinterprets `a`'s memory in `layout`, if that needs no change or only a transpose in place.
template <class T>
std::optional<MatrixBatch<T>> in_layout(MatrixBatch<T> a, Layout layout) {
  if (a.layout == layout) return a;
  const MatrixBatch<T> stored = a.storage();
  const bool packed_vector = stored.cols == 1 || (stored.rows == 1 && a.ld == 1);
  if (a.rows != a.cols && !packed_vector) return {};
  if (packed_vector) a.ld = stored.cols;
  a.layout = layout;
  return a;
}

/// Runs a transfer on the device. Its target may be the same memory as its source.
template <Scalar T>
void transfer_on_device(const Chunk& chunk, ops::Transfer<T> t) {
  if (chunk.w.is_query()) return;
  dense::Kernels<T>& kernels = chunk.w.kernels<T>();
  if (t.target.data == t.source.member(0)) {
    if (!coincide(t.target[0], t.source.row_stride, t.source.col_stride))
      kernels.transpose(t.target);
    t.source = ops::Source<T>::of(t.target);
    t.reading.conjugate = is_complex<T> && t.reading.conjugate;
    t.reading.real_diagonal = is_complex<T> && t.reading.real_diagonal;
    if (!t.reading.changes_entries()) t.target.data = nullptr;
  }
  if (t.target.data != nullptr || t.inspection.non_finite != nullptr) kernels.run(t);
}

/// Returns whether the source of a transfer has a NaN or Inf. This waits for the device.
template <Scalar T>
bool overflows(const Chunk& chunk, ops::Transfer<T> t) {
  if (chunk.w.is_query()) return false;
  t.target.data = nullptr;
  t.target.layout = t.source.nearest_layout(t.target.rows, t.target.cols);
  chunk.w.kernels<T>().run(t);
  chunk.w.engine().finish();
  return t.inspection.non_finite->get().has_value();
}

}  // namespace

template <class T>
Input<T>::Input(const Routine& routine, std::size_t index)
    : routine_(routine),
      argument_(routine.arguments().at(index)),
      index_(index),
      map_(routine.batch().map_of(argument_)) {
  const auto layout = blas_layout(rows(), cols(), argument_.row_stride, argument_.col_stride);
  const Index stride = map_.axes == 0 ? 0 : map_.strides.front();
  if (!layout || map_.axes > 1 || stride < 0) return;
  matrices_ = {reinterpret_cast<const T*>(argument_.data),
               rows(),
               cols(),
               layout->second,
               layout->first,
               routine.batch().count(),
               stride};
}

template <class T>
ops::Source<Moved<T>> Input<T>::source(Index first_member) const {
  return {reinterpret_cast<const Moved<T>*>(argument_.data), argument_.row_stride,
          argument_.col_stride, first_member, map_};
}

template <class T>
std::optional<MatrixBatch<T>> Input<T>::expendable() const {
  if (!argument_.may_overwrite || !matrices_ || matrices_->empty()) return {};
  const MatrixBatch<const T> stored = matrices_->storage();
  const bool members_overlap =
      stored.count > 1 && stored.stride < (stored.cols - 1) * stored.ld + stored.rows;
  const bool shared = std::ranges::any_of(routine_.arguments(), [&](const Argument& other) {
    return &other != &argument_ && other.may_overlap(argument_);
  });
  if (members_overlap || shared) return {};
  return reinterpreted<T>(*matrices_);
}

template <class T>
bool Input<T>::is_usable_in_place(const Chunk& chunk) const {
  return matrices_ && can_address(chunk, *matrices_, argument_.place);
}

template <class T>
bool Input<T>::is_addressable(const Chunk& chunk) const {
  const auto first_entry = col_major(reinterpret_cast<const T*>(argument_.data), 1, 1);
  return chunk.w.device().can_address(region_of(first_entry, argument_.place));
}

template <class T>
ops::Inspection Input<T>::inspection(const Chunk& chunk) const {
  if (argument_.form == Form::list) return {};
  DeviceStatus& status = chunk.w.status();
  return {&status.non_finite.at(index_),
          routine_.scales == Scales::none ? nullptr : &status.extreme,
          {0, 1, rows()},
          rows() * cols(),
          routine_.scales == Scales::near_range_ends};
}

template <class T>
void Input<T>::load(Chunk& chunk, MatrixBatch<T> to, ops::Reading reading) const {
  load_block(chunk, 0, 0, to, reading);
}

template <class T>
void Input<T>::load_block(Chunk& chunk, Index row, Index col, MatrixBatch<T> to,
                          ops::Reading reading) const {
  if (to.empty()) return;
  ops::Transfer<Moved<T>> transfer{reinterpreted<Moved<T>>(to), source(chunk.first), reading,
                                   inspection(chunk), row - col};
  transfer.source.data += row * argument_.row_stride + col * argument_.col_stride;
  transfer.inspection.numbering.first = transfer.number_of(0, row, col);
  if (is_addressable(chunk)) {
    transfer_on_device(chunk, transfer);
  } else {
    Staging<Moved<T>>::upload(chunk.w, transfer, argument_.place, chunk.traffic);
  }
}

template <class T>
MatrixBatch<T> Input<T>::working_copy(Chunk& chunk, Index count, Layout layout,
                                      ops::Reading reading) const {
  std::optional<MatrixBatch<T>> own = expendable();
  if (own && is_usable_in_place(chunk)) {
    own = in_layout(own->members(chunk.first, count), layout);
  } else {
    own.reset();
  }
  const MatrixBatch<T> copy = own ? *own : chunk.w.workspace.take<T>(rows(), cols(), count, layout);
  load(chunk, copy, reading);
  return copy;
}

template <class T>
MatrixBatch<const T> Input<T>::borrow(Chunk& chunk, Part part) const {
  const Index count = distinct(chunk);
  const MatrixBatch<T> matrices = matrices_ && is_usable_in_place(chunk)
                                      ? reinterpreted<T>(matrices_->members(chunk.first, count))
                                      : chunk.w.workspace.take<T>(rows(), cols(), count, layout());
  load(chunk, matrices, {.part = part});
  return matrices;
}

template <class T>
ops::InputView<Moved<T>> Input<T>::input_view(Chunk& chunk, Part part) const {
  if (is_addressable(chunk)) {
    return {source(chunk.first), rows(), cols(), chunk.count, part, inspection(chunk).non_finite};
  }
  const auto copy = chunk.w.workspace.take<T>(rows(), cols(), distinct(chunk), layout());
  load(chunk, copy, {.part = part, .real_diagonal = part != Part::all});
  return ops::InputView<Moved<T>>::of(reinterpreted<Moved<T>>(copy).repeated(chunk.count), part);
}

template <class T>
Output<T>::Output(Routine& routine, std::initializer_list<Index> tail) {
  Allocation result = routine.allocate(tail, kElementType<T>, size_of<T>);
  const std::size_t first = result.shape.size() - tail.size();
  const auto size = [&](std::size_t i) { return i < tail.size() ? result.shape[first + i] : 1; };
  const auto stride = [&](std::size_t i) {
    return i < tail.size() ? result.strides[first + i] : 1;
  };
  const auto layout = blas_layout(size(0), size(1), stride(0), stride(1));
  if (!layout) throw std::logic_error("a result was given strides that BLAS cannot take");
  T* const data = static_cast<T*>(result.memory.get());
  matrices_ = {data,
               size(0),
               size(1),
               layout->second,
               layout->first,
               routine.batch().count(),
               size(0) * size(1)};
  place_ = result.place;
  tensor_ = {{data, std::move(result.shape), std::move(result.strides)},
             std::static_pointer_cast<T>(std::move(result.memory))};
}

template <class T>
Output<T> Output<T>::replacing(Routine& routine, const Input<T>& input) {
  const std::optional<MatrixBatch<T>> own = input.expendable();
  const Argument& a = input.argument();
  if (!own || routine.has_output() || a.batch_shape != routine.batch().shape())
    return {routine, {input.rows(), input.cols()}};
  Output output;
  output.matrices_ = *own;
  output.place_ = a.place;
  output.tensor_ = {{own->data, a.batch_shape, a.batch_strides}, {std::shared_ptr<T>(), own->data}};
  output.tensor_.shape.insert(output.tensor_.shape.end(), {a.rows, a.cols});
  output.tensor_.strides.insert(output.tensor_.strides.end(), {a.row_stride, a.col_stride});
  return output;
}

template <class T>
Output<T> Output<T>::solution(Routine& routine, Index rows, const Argument& rhs) {
  if (rhs.is_vector) return {routine, {rows}};
  return {routine, {rows, rhs.cols}};
}

template <class T>
MatrixBatch<T> Output<T>::space(Chunk& chunk, Layout layout) const {
  if (!matrices_.empty() && can_address(chunk, matrices_, place_)) {
    if (const auto own = in_layout(matrices_.members(chunk.first, chunk.count), layout))
      return *own;
  }
  return chunk.take<T>(matrices_.rows, matrices_.cols, layout);
}

template <class T>
void Output<T>::store_block(Chunk& chunk, Index row, Index col, MatrixBatch<const T> from,
                            Storing storing) const {
  if (matrices_.empty() || from.empty()) return;
  const MatrixBatch<T> target =
      matrices_.members(chunk.first, chunk.count).block(row, col, from.rows, from.cols);
  using M = Moved<T>;
  ops::Transfer<M> transfer{reinterpreted<M>(target),
                            ops::Source<M>::of(reinterpreted<const M>(from)), storing.reading};
  if (storing.check_overflow) {
    transfer.inspection = {&chunk.w.status().non_finite.at(Routine::kOverflow), nullptr, {}, 1};
  }
  if (can_address(chunk, matrices_, place_)) return transfer_on_device(chunk, transfer);
  // Check before downloading, since the target may be the input, which a retry would need.
  if (storing.check_overflow && overflows(chunk, transfer)) return;
  Staging<M>::download(chunk.w, transfer, place_, chunk.traffic);
}

template class Input<float>;
template class Input<double>;
template class Input<Complex64>;
template class Input<Complex128>;
template class Input<Index>;
template class Output<float>;
template class Output<double>;
template class Output<Complex64>;
template class Output<Complex128>;
template class Output<Index>;

}  // namespace lapilli::tensor
