#pragma once

#include <variant>

#include "dense/lu/ops/determinant.hpp"
#include "dense/lu/ops/probes.hpp"

namespace lapilli::ops {

/// The operations of LU and of the condition estimate. An operation with `needs()` runs in teams,
/// and any other runs once for each entry of its `target`.
template <Scalar T>
using SystemOp = std::variant<SwapRows<T>, SwapAndSolve<T>, Determinant<T>, SumRows<T>,
                              SumColumns<T>, SumRowsAndColumns<T>, WeightsFromDiagonal<T>,
                              HalveExponents<T>, AverageExponents<T>, ChooseScaling, CheckGrowth<T>,
                              FillWeightedProbes<T>, MeasureProbes<T>, SolveWithProbes<T>>;

}  // namespace lapilli::ops
