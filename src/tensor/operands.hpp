#pragma once

// A routine's arguments and results as its drivers see them: batches in the device's memory. All
// the handling of strides, layouts and places is here.

#include <optional>

#include "tensor/routine.hpp"

namespace lapilli::tensor {

/// The type that the copy kernels see. Indices are copied as doubles, which have the same size.
template <class T>
using Moved = std::conditional_t<std::is_same_v<T, Index>, double, T>;

template <class T>
class Input {
 public:
  Input(const Routine& routine, std::size_t index);

  [[nodiscard]] const Argument& argument() const { return argument_; }
  [[nodiscard]] Index rows() const { return argument_.rows; }
  [[nodiscard]] Index cols() const { return argument_.cols; }
  [[nodiscard]] ops::Source<Moved<T>> source(Index first_member) const;
  /// All the members in place, if their strides suit BLAS.
  [[nodiscard]] const std::optional<MatrixBatch<const T>>& matrices() const { return matrices_; }
  /// Like matrices(), but only if they may be overwritten.
  [[nodiscard]] std::optional<MatrixBatch<T>> expendable() const;
  /// How many of a chunk's members need loading: one, if they are all the same matrix.
  [[nodiscard]] Index distinct(const Chunk& chunk) const {
    return map_.axes == 0 ? 1 : chunk.count;
  }

  /// The layout that a copy is quickest to make in.
  [[nodiscard]] Layout layout() const { return source(0).nearest_layout(rows(), cols()); }

  /// Whether borrow() needs no copy.
  [[nodiscard]] bool is_usable_in_place(const Chunk& chunk) const;

  /// Copies the first `to.count` members of the chunk, and looks for NaN and Inf in what it reads.
  /// `to` may be the input's own memory, in either layout if it is square.
  void load(Chunk& chunk, MatrixBatch<T> to, ops::Reading reading = {}) const;
  /// Like load(), for the block of the chunk's first member that starts at `row` and `col`.
  void load_block(Chunk& chunk, Index row, Index col, MatrixBatch<T> to,
                  ops::Reading reading) const;
  /// Loads `count` members for a driver to destroy, in place if they are expendable().
  [[nodiscard]] MatrixBatch<T> working_copy(Chunk& chunk, Index count, Layout layout,
                                            ops::Reading reading = {}) const;
  /// The chunk's distinct members for a driver to read, without a copy if possible.
  [[nodiscard]] MatrixBatch<const T> borrow(Chunk& chunk, Part part = Part::all) const;
  /// The chunk's members for a kernel that checks for NaN itself. They are copied only if the
  /// device cannot address them.
  [[nodiscard]] ops::InputView<Moved<T>> input_view(Chunk& chunk, Part part = Part::all) const;

 private:
  [[nodiscard]] bool is_addressable(const Chunk& chunk) const;
  [[nodiscard]] ops::Inspection inspection(const Chunk& chunk) const;

  const Routine& routine_;
  const Argument& argument_;
  std::size_t index_;
  ops::BatchMap map_;
  std::optional<MatrixBatch<const T>> matrices_;
};

struct Storing {
  ops::Reading reading{};
  /// Whether a NaN or Inf in the stored result is an error.
  bool check_overflow = false;
};

inline constexpr Storing kChecked{.check_overflow = true};

template <class T>
class Output {
 public:
  /// Each member has the shape `tail`: a number, a vector or a matrix.
  Output(Routine& routine, std::initializer_list<Index> tail);
  /// A result in the shape of `input`, which reuses the input's memory if that is expendable.
  static Output replacing(Routine& routine, const Input<T>& input);
  /// A result with `rows` rows, which is a vector or a matrix as the right-hand side is.
  static Output solution(Routine& routine, Index rows, const Argument& rhs);

  [[nodiscard]] const MatrixBatch<T>& matrices() const { return matrices_; }
  [[nodiscard]] Place place() const { return place_; }
  /// Whether the result occupies the memory of `input`.
  [[nodiscard]] bool replaces(const Input<T>& input) const {
    return reinterpret_cast<const std::byte*>(matrices_.data) == input.argument().data;
  }
  [[nodiscard]] Tensor<T> release() { return std::move(tensor_); }

  /// Where a driver should build the chunk's members: in the result's own memory if store() can fix
  /// their layout in place, and otherwise in workspace.
  [[nodiscard]] MatrixBatch<T> space(Chunk& chunk, Layout layout = Layout::col_major) const;
  /// Like space(), in the result's own layout, so that store() has nothing to move on the device.
  [[nodiscard]] MatrixBatch<T> own_space(Chunk& chunk) const {
    return space(chunk, matrices_.layout);
  }
  /// Writes the chunk's results. `from` must be all of space(), or not overlap the result.
  void store(Chunk& chunk, MatrixBatch<const T> from, Storing storing = {}) const {
    store_block(chunk, 0, 0, from, storing);
  }
  /// Like store(), for the block that starts at `row` and `col`.
  void store_block(Chunk& chunk, Index row, Index col, MatrixBatch<const T> from,
                   Storing storing = {}) const;

 private:
  Output() = default;

  Tensor<T> tensor_;
  MatrixBatch<T> matrices_;
  Place place_;
};

}  // namespace lapilli::tensor
