#pragma once

#include <span>

#include "lapilli/electrostatics.hpp"

namespace lapilli::bem {

/// From two levels or more, each with panels half as large as the one before.
Extrapolation extrapolate(std::span<const RefinementLevel> levels);

}  // namespace lapilli::bem
