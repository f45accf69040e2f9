#pragma once

#include "lapilli/block_matrix.hpp"    // IWYU pragma: export
#include "lapilli/cholesky.hpp"        // IWYU pragma: export
#include "lapilli/context.hpp"         // IWYU pragma: export
#include "lapilli/electrostatics.hpp"  // IWYU pragma: export
#include "lapilli/error.hpp"           // IWYU pragma: export
#include "lapilli/hmatrix.hpp"         // IWYU pragma: export
#include "lapilli/in_place.hpp"        // IWYU pragma: export
#include "lapilli/krylov.hpp"          // IWYU pragma: export
#include "lapilli/linalg.hpp"          // IWYU pragma: export
#include "lapilli/tensor.hpp"          // IWYU pragma: export
#include "lapilli/view.hpp"            // IWYU pragma: export
