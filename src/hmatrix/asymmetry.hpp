#pragma once

// How far from Hermitian a matrix is whose triangles were compressed separately. Both functions
// must run inside a collective call, with no Call open.

#include "hmatrix/hierarchy.hpp"

namespace lapilli::hmatrix {

/// Whether A − Aᴴ is within the matrix's tolerance. Each row counts relative to its own norm, so
/// that a few large entries hide nothing.
bool is_nearly_hermitian(Hierarchy& matrix, Collective& ranks);

/// Estimates ‖C⁻¹ (A − Aᴴ) C⁻ᴴ‖ in the Frobenius norm, for the matrix's Cholesky factors C Cᴴ. No
/// Cholesky factors come closer to A than half of that.
double asymmetry_beside_factors(Hierarchy& matrix, Collective& ranks);

}  // namespace lapilli::hmatrix
