#pragma once

// What an H-matrix is built from.

#include <functional>
#include <optional>

#include "blocks/leaf.hpp"
#include "core/cluster_tree.hpp"
#include "hmatrix/radial.hpp"
#include "lapilli/entry_request.hpp"

namespace lapilli::hmatrix {

/// Points in any number of dimensions.
struct Cloud {
  /// Three coordinates of each point.
  std::vector<Point> points;
  /// The other coordinates, a point after another, in groups of three.
  std::vector<Point> further{};

  bool operator==(const Cloud&) const = default;
  [[nodiscard]] Index groups() const {
    return points.empty() ? 0 : std::ssize(further) / std::ssize(points);
  }
  [[nodiscard]] double squared_distance(Index i, const Cloud& other, Index j) const;
};

/// The row points, and the column points if those differ.
struct Clouds {
  /// Divides the points, which must be finite, by a power of two that brings them near 1.
  Clouds(Cloud of_rows, std::optional<Cloud> of_cols, std::vector<Box> of_sources = {});

  [[nodiscard]] bool same_points() const { return sides.size() == 1; }
  [[nodiscard]] const std::vector<Point>& rows() const { return sides.front().points; }
  [[nodiscard]] const std::vector<Point>& cols() const { return sides.back().points; }
  [[nodiscard]] bool is_beyond_3d() const { return !sides.front().further.empty(); }

  std::vector<Cloud> sides;
  /// The bounding box of each column's source, or empty if the sources are points.
  std::vector<Box> supports;
  /// The power of two that the points were divided by.
  double unit = 1;
};

/// Starts work that fills requests in the memory of one device.
using Fill = std::function<void(const EntryRequests&)>;

/// Starts `fill` on the worker, and on a GPU first gives the requests its stream.
void start_filling(Device& worker, const Fill& fill, EntryRequests requests);

/// Both refuse_ functions throw for a bad entry, given its row and column in the caller's order.
[[noreturn]] void refuse_non_finite(Index row, Index col, Dtype dtype);
[[noreturn]] void refuse_asymmetric(Index row, Index col);

/// Where the entries come from.
struct Source {
  enum class Runs : std::uint8_t { anywhere, on_host, on_gpu };

  Runs runs;
  /// Makes the Fill for a device. The result may own memory on that device.
  std::function<Fill(Device&)> on;
  /// The unit roundoff of the type that the entries are computed in.
  double roundoff;
  /// Whether the far entries are known to be smooth, and so need no Survey.
  bool is_smooth = false;
  /// Set for a built-in kernel, whose formula is known as well as its entries.
  std::optional<Radial> radial{};
};

/// An entry whose row and column are in the caller's numbering.
struct SparseEntry {
  Index row;
  Index col;
  Complex128 value;
};

struct Problem {
  blocks::Outline outline;
  const Clouds& clouds;
  Source source;
  double tolerance;
  /// The term to add to each diagonal entry, or empty for none.
  std::vector<Complex128> diagonal;
  /// Off-diagonal terms to add, at most one in each position. For a symmetric matrix both triangles
  /// are listed.
  std::vector<SparseEntry> plus{};

  [[nodiscard]] bool is_complex() const { return outline.is_complex(); }
};

}  // namespace lapilli::hmatrix
