#pragma once

#include "hmatrix/hierarchy.hpp"

namespace lapilli::hmatrix {

/// Implements HMatrix::sample. The call is collective.
template <Scalar T>
Tensor<T> sample(Hierarchy& matrix, std::optional<Index> count, std::optional<std::uint64_t> seed,
                 std::optional<int> gpu);

}  // namespace lapilli::hmatrix
