#pragma once

#include "hmatrix/hierarchy.hpp"
#include "hmatrix/problem.hpp"

namespace lapilli::hmatrix {

/// A call on the devices that suit an H-matrix of that shape, whose points lie in `places`. They
/// are the same for building and for loading it.
std::unique_ptr<Call> call_for(Context& context, const Collective& ranks,
                               const blocks::Outline& outline, std::span<const Place> places);
/// The same for a device functor. Throws DeviceError unless they are GPUs.
std::unique_ptr<Call> call_for_functor(Context& context, Dtype dtype,
                                       std::span<const Place> places);

/// For the body of a collective call. Each device builds and keeps its share.
Hierarchy assemble(Context& context, const Call& call, Collective& ranks, const Problem& problem);

}  // namespace lapilli::hmatrix
