#pragma once

#include "hmatrix/problem.hpp"
#include "lapilli/hmatrix.hpp"

namespace lapilli::hmatrix {

/// Returns what to divide each coordinate by before built_in_source(), or nothing.
std::vector<double> units_of(const Kernel& kernel, Index dimensions);

/// Throws InvalidArgument for an unknown kernel, a bad parameter or an unsuitable scalar type.
Source built_in_source(const Kernel& kernel, const Clouds& clouds, bool complex);

/// Wraps a host callback. Requests with the same rows, or the same columns, are merged in one call.
template <Scalar T>
Source callback_source(HostEntries<T> entries);

template <Scalar T>
Source functor_source(const DeviceEntries<T>& entries) {
  return {Source::Runs::on_gpu, [fill = entries.fill](Device& /*device*/) { return fill; },
          ops::Limits<Real<T>>::kRoundoff};
}

}  // namespace lapilli::hmatrix
