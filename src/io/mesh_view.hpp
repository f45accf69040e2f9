#pragma once

#include <vector>

#include "lapilli/mesh.hpp"

namespace lapilli::io {

/// What an orthographic camera sees of a mesh, obliquely from above with z up.
struct MeshView {
  static constexpr Index kBackground = -1;

  Index width = 0;
  Index height = 0;
  /// The nearest triangle at each sample, row by row from the top.
  std::vector<Index> nearest{};
  /// Of each triangle, in a unit of the view's own.
  std::vector<double> areas{};
  /// How much light each triangle gets, from 0 to 1, whichever way it is oriented.
  std::vector<double> light{};
};

/// The mesh is centred and as large as fits. A wide one gets half of `most_height`.
MeshView view_of(const Mesh& mesh, Index width, Index most_height);

}  // namespace lapilli::io
