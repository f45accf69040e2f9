#pragma once

// Each of these reads a whole file, from a scanner at its start.

#include "io/mesh/scanner.hpp"
#include "lapilli/mesh.hpp"

namespace lapilli::io {

MeshFile read_stl(Scanner& in);
MeshFile read_obj(Scanner& in);
MeshFile read_ply(Scanner& in);
MeshFile read_off(Scanner& in);
MeshFile read_gmsh(Scanner& in);
MeshFile read_pbf(Scanner& in);

}  // namespace lapilli::io
