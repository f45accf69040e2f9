#pragma once

#include "hmatrix/hierarchy.hpp"
#include "hmatrix/problem.hpp"
#include "tensor/argument.hpp"

namespace lapilli::hmatrix {

/// Copies the points to the host, and divides their coordinates by `units` if there are any. Throws
/// InvalidArgument or NonFinite.
Cloud fetch_points(ContextState& state, const tensor::Argument& given,
                   std::span<const double> units = {});

/// Throws InvalidArgument if the ranks' problems differ.
void agree_on(Collective& ranks, const Problem& problem);

/// Implements HMatrix::from_kernel and from_entries. `entries` is a Kernel, HostEntries or
/// DeviceEntries. If `col_points` is null, the columns use the rows' points.
template <Scalar T, class Entries>
Hierarchy build_hmatrix(Context& context, const Entries& entries, const Points& row_points,
                        const Points* col_points, const HMatrixOptions<T>& options);

}  // namespace lapilli::hmatrix
