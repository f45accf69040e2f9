#pragma once

#include <array>

namespace lapilli::io {

/// By the right-hand rule. Its length is twice the triangle's area.
inline std::array<double, 3> triangle_normal(const std::array<double, 3>& a,
                                             const std::array<double, 3>& b,
                                             const std::array<double, 3>& c) {
  const std::array u{b[0] - a[0], b[1] - a[1], b[2] - a[2]};
  const std::array v{c[0] - a[0], c[1] - a[1], c[2] - a[2]};
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

}  // namespace lapilli::io
