// Built as if it were in the device layer, where this must fail.
#include "schedule/tiling.hpp"
