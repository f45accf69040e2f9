#pragma once

// Which factorisation a matrix keeps: Cholesky or LU, and at what tolerance.

#include "hmatrix/factor/factorization.hpp"
#include "hmatrix/hierarchy.hpp"

namespace lapilli::hmatrix {

/// Implements HMatrix::factor. The call is collective.
std::shared_ptr<Factorization> factor(Hierarchy& matrix, std::optional<double> tolerance);

// The rest must run inside a collective call, with no Call open.

/// Gives a square matrix its factors, unless it has them or more.
Factorization::Outcome ensure_factors(Hierarchy& matrix, Collective& ranks,
                                      Extent extent = Extent::whole);

/// Runs `work` with the factors that the last sample used, or else with untightened ones, so that a
/// seed's vectors do not depend on the solves before. `work` may tighten them.
void with_factors_for_samples(Hierarchy& matrix, Collective& ranks,
                              const std::function<void()>& work);

/// Replaces the matrix's factors by more accurate ones, and returns those. It returns neither
/// factors nor a failure if none could be more accurate. If it `needs_cholesky` only those will do,
/// and otherwise a matrix gets LU if it is too far from Hermitian for Cholesky's to improve.
Factorization::Outcome tighten_factors(Hierarchy& matrix, Collective& ranks, bool needs_cholesky);

}  // namespace lapilli::hmatrix
