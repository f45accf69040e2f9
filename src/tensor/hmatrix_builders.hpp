#pragma once

#include "hmatrix/hierarchy.hpp"

namespace lapilli::tensor {

/// For the body of the functions that build an HMatrix. `entries` is a Kernel, HostEntries or
/// DeviceEntries. Without `col_points` they are the rows'.
template <Scalar T, class Entries>
hmatrix::Hierarchy build_hmatrix(Context& context, const Entries& entries, const Points& row_points,
                                 const Points* col_points, const HMatrixOptions<T>& options);

}  // namespace lapilli::tensor
