#pragma once

// The parts of a matrix that the MPI ranks factor, and how their blocks get there.

#include "blocks/block_operator.hpp"
#include "hmatrix/factor/level_matrix.hpp"

namespace lapilli::hmatrix {

/// Rank 0 factors the whole matrix, or each rank a diagonal block. The second is a block Jacobi
/// preconditioner, which is weaker but needs only a share of the memory on each rank.
enum class Extent : std::uint8_t { whole, diagonal_blocks };

/// The rows and columns of each rank's part, which consists of whole nodes and may be empty.
std::vector<Range> parts_of(const Nodes& nodes, int ranks, Extent extent);

/// Returns the slabs of this rank's part, counted from the part's first row. `storage` gets those
/// that are not the matrix's own. The call is collective.
std::vector<PackedSlab> gather_part(const blocks::BlockOperator& matrix, Collective& ranks,
                                    std::span<const Range> parts, blocks::HostStorage& storage);

}  // namespace lapilli::hmatrix
