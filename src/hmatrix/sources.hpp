#pragma once

#include "hmatrix/problem.hpp"
#include "lapilli/hmatrix.hpp"

namespace lapilli::hmatrix {

/// Throws InvalidArgument for a name, a parameter or a type that it cannot have.
Source built_in_source(const Kernel& kernel, const Clouds& clouds, bool complex);

/// Requests that share their rows, or their columns, are merged in one call.
template <Scalar T>
Source callback_source(HostEntries<T> entries);

template <Scalar T>
Source functor_source(const DeviceEntries<T>& entries) {
  return {Source::Runs::on_gpu, [fill = entries.fill](Device& /*device*/) { return fill; },
          ops::Limits<Real<T>>::kRoundoff};
}

}  // namespace lapilli::hmatrix
