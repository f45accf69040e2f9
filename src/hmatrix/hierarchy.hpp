#pragma once

#include "blocks/block_operator.hpp"
#include "lapilli/hmatrix.hpp"

namespace lapilli::hmatrix {

/// The inside of an HMatrix.
struct Hierarchy {
  std::shared_ptr<blocks::BlockOperator> blocks;
  double tolerance;
  /// Of all ranks.
  BlockCensus census;

  /// What the diagonal blocks are good for, once a solve has asked.
  enum class Verdict : std::uint8_t { unknown, no_inverse, doubtful, helpful };
  Verdict verdict = Verdict::unknown;
  /// Their inverses, once a solve has used them.
  std::shared_ptr<blocks::BlockOperator> inverse{};

  template <Scalar T>
  [[nodiscard]] HMatrix<T> wrapped() && {
    return HMatrix<T>(std::move(*this));
  }
};

}  // namespace lapilli::hmatrix
