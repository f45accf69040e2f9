#pragma once

// The lists of entrywise and team operations, which are written once for all back ends.

#include <variant>

#include "dense/blas/ops/entries.hpp"
#include "dense/blas/ops/reductions.hpp"
#include "dense/blas/ops/substitution.hpp"
#include "dense/blas/ops/transfer.hpp"
#include "dense/cholesky/ops/unblocked.hpp"
#include "dense/eig/ops/eigenpair_checks.hpp"
#include "dense/eig/ops/unblocked.hpp"
#include "dense/lu/ops/unblocked.hpp"
#include "dense/qr/ops/gram.hpp"
#include "dense/qr/ops/rank.hpp"
#include "dense/qr/ops/signed_lu.hpp"
#include "dense/svd/ops/conditioning.hpp"
#include "dense/svd/ops/golub_kahan.hpp"

namespace lapilli::ops {

/// A back end calls `op(member, row, col)` for each entry of `op.target`, in any order.
template <Scalar T>
using EntryOp =
    std::variant<Fill<T>, Fill<Index>, FillWithProbes<T>, ScaleRows<T>, ScaleRowsByReals<T>,
                 SwapAcrossDiagonal<T>, SmallProduct<T>, GatherRows<T>, OrderOfPivots, CheckPivots,
                 CheckDiagonal<T>, CheckInfo, Rescale<T>, CheckNorms, CountRank<T>, DivideRows<T>,
                 ReplaceIfDeficient<T>, AddSquares<T>, MultiplyBy<T>, CheckEigenResiduals<T>,
                 CheckEigenvectorRank<T>, SumModuli<T>, MultiplyNorms<T>,
                 CountAboveTolerance<Real<T>>, SumTerms<T>, SumSquaresOfRows<T>, FindCosines<T>,
                 ShiftGram<T>>;

/// A back end calls `op(team, item)` on every thread of a team, for each of `op.needs().items`.
template <Scalar T>
using TeamOp = std::variant<FactorLu<T>, FactorCholesky<T>, Substitute<T>, FactorQr<T>, ApplyQ<T>,
                            DiagonalizeSquare<T>, DiagonalizeGeneral<T>, UnpackEigenvectors<T>,
                            MeasureColumns<T>, ChooseExponents, SumSquares<T>, FactorSignedLu<T>>;

}  // namespace lapilli::ops
