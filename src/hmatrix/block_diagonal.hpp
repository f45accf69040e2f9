#pragma once

#include "hmatrix/hierarchy.hpp"

namespace lapilli::hmatrix {

/// Implements HMatrix::preconditioner. The call is collective.
std::shared_ptr<blocks::BlockOperator> block_diagonal_inverse(Hierarchy& matrix,
                                                              Preconditioning preconditioning);

}  // namespace lapilli::hmatrix
