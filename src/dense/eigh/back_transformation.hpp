#pragma once

// Products with the Q of a two-stage reduction: apply_sweep_reflectors(), and then
// apply_band_reflectors(). The matrix `a` holds the reflectors of stage 2 above its diagonal, as
// ops::Sweeps says, and those of stage 1 below it.

#include "dense/eigh/distributed.hpp"

namespace lapilli::dense {

/// Z has a row for each column of `a`. With `shift`, it starts as the identity moved down by so
/// many rows, and its zeros are skipped.
template <Scalar T>
void apply_sweep_reflectors(TaskFlow& flow, const Columns<T>& a, const Columns<T>& z,
                            std::optional<Index> shift = {});

/// Each reflector's leading 1 is `depth` rows below the diagonal. This overwrites that entry and
/// some above it.
template <Scalar T>
void apply_band_reflectors(TaskFlow& flow, Products<T> products, const Columns<T>& a, Index depth,
                           const Replicas<T>& taus, const Columns<T>& z);

}  // namespace lapilli::dense
