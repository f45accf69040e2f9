#pragma once

#include "device/device.hpp"
#include "lapilli/krylov.hpp"

namespace lapilli::tensor {

/// krylov_solve on `device`, or if that is null on the one that the context chooses.
template <Scalar T>
KrylovResult<T> solve_on(Context& context, Device* device, const LinearOperator<T>& a,
                         const TensorView<T>& b, const KrylovOptions<T>& options);

}  // namespace lapilli::tensor
