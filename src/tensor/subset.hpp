#pragma once

#include <fmt/core.h>

#include "core/part.hpp"
#include "lapilli/error.hpp"
#include "lapilli/linalg.hpp"

namespace lapilli::tensor {

/// The indices that `subset` selects from n. Throws InvalidArgument.
inline Range wanted_of(const Subset& subset, Index n) {
  const auto [begin, end] = subset.value_or(std::pair(0, n));
  if (begin < 0 || begin > end || end > n) {
    throw InvalidArgument(
        fmt::format("the subset ({}, {}) does not satisfy 0 <= lo <= hi <= {}", begin, end, n));
  }
  return {begin, end};
}

}  // namespace lapilli::tensor
