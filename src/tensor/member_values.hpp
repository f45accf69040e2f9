#pragma once

// An option, such as a tolerance, that has a value for each member of a batch.

#include <fmt/core.h>

#include <span>

#include "tensor/common.hpp"

namespace lapilli::tensor {

/// `values` as an argument with the batch axes of `matrix`. Throws InvalidArgument unless there is
/// one for each member.
inline Argument one_for_each_member(const Argument& matrix, std::span<const double> values,
                                    std::string_view name) {
  Shape shape = matrix.batch_shape;
  const Index members = bytes_of(shape, 1, kMatrix);
  if (members != std::ssize(values)) {
    throw InvalidArgument(fmt::format("{} has {} values, but the batch has {} members", name,
                                      values.size(), members));
  }
  shape.push_back(1);
  return {tensor_view(values.data(), shape), Form::list, name};
}

}  // namespace lapilli::tensor
