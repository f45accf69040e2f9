#pragma once

// What a routine on views needs in order to call a primitive on the caller's memory.

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "dense/blas/arguments.hpp"
#include "tensor/invocation.hpp"
#include "tensor/staging.hpp"

namespace lapilli::tensor {

/// A caller's view or span, after validation.
struct CheckedView {
  template <class T>
  CheckedView(MatrixView<T> a, std::string_view its_name)
      : name(its_name),
        region(checked(a, name).region()),
        tensor{a.data, {a.rows, a.cols}, {a.row_stride(), a.col_stride()}} {}

  template <class T>
  CheckedView(std::span<T> x, std::string_view its_name)
      : CheckedView(col_major(x.data(), std::ssize(x), 1), its_name) {
    tensor.shape.pop_back();
    tensor.strides.pop_back();
  }

  std::string_view name;
  Region region;
  TensorView<void> tensor;
};

/// Throws InvalidArgument if any two have an entry in common.
void require_apart(std::span<const CheckedView> arrays);

/// An invocation whose results go to `results`. It requires them to be apart from each other and
/// from `others`.
Invocation into(Context& context, std::vector<CheckedView> results,
                std::initializer_list<CheckedView> others = {});

/// Allocates in `place`. Memory on one of the context's GPUs counts against the cap.
std::shared_ptr<void> allocate_temporary(Context& context, Dtype dtype, Place place, Bytes bytes);

/// A column-major matrix on the device of `beside`, for a result that is returned only in part.
template <Scalar T>
struct TempMatrix {
  TempMatrix(Context& context, const CheckedView& beside, Index rows, Index cols)
      : TempMatrix(context, beside.region.place, rows, cols) {}
  TempMatrix(Context& context, Place place, Index rows, Index cols)
      : memory(allocate_temporary(context, dtype_of<T>, place, rows * cols * size_of<T>)),
        view(col_major(static_cast<T*>(memory.get()), rows, cols)) {}

  std::shared_ptr<void> memory;
  MatrixView<T> view;
};

/// Copies between any two places, after waiting for the caller's stream. The context must be idle.
template <Scalar T>
void copy_matrix(Context& context, MatrixView<T> to, ConstView<T> from, Part part = Part::all);

}  // namespace lapilli::tensor
