#include "blocks/leaf.hpp"

#include <fmt/core.h>

#include "dense/blas/arguments.hpp"
#include "lapilli/error.hpp"
#include "runtime/host_copy.hpp"

namespace lapilli::blocks {
namespace {

template <Scalar T>
Strided checked_factor(MatrixView<const T> given, std::string_view name) {
  const auto [a, place] = checked(given, name);
  return {reinterpret_cast<std::byte*>(const_cast<T*>(a.data)),
          a.rows,
          a.cols,
          a.row_stride(),
          a.col_stride(),
          place};
}

}  // namespace

template <Scalar T>
std::optional<Leaf> checked_leaf(const Outline& outline, Index number, Index row, Index col,
                                 MatrixView<const T> u,
                                 const std::optional<MatrixView<const T>>& v) {
  Leaf leaf{{}, {}, {}, {}, number};
  try {
    leaf.left = checked_factor(u, v ? "U" : "its matrix");
    if (v) leaf.right = checked_factor(*v, "V").transposed();
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("block {}: {}", number, error.what()));
  }
  if (v && u.cols != v->rows) {
    throw InvalidArgument(
        fmt::format("block {} has factors that do not match: U is {} x {} and V is {} x {}", number,
                    u.rows, u.cols, v->rows, v->cols));
  }
  const Index cols = v ? v->cols : u.cols;
  if (row < 0 || col < 0 || row > outline.rows - u.rows || col > outline.cols - cols) {
    throw InvalidArgument(fmt::format(
        "block {} lies outside the {} x {} matrix: it is {} x {}, and starts at row {}, column {}",
        number, outline.rows, outline.cols, u.rows, cols, row, col));
  }
  if (u.rows == 0 || u.cols == 0 || cols == 0) return {};
  leaf.rows = {row, row + u.rows};
  leaf.cols = {col, col + cols};
  return leaf;
}

LeafShape LeafShape::of(const Leaf& leaf) {
  const auto narrow = [](Index number) { return static_cast<std::int32_t>(number); };
  return {narrow(leaf.rows.begin), narrow(leaf.cols.begin), narrow(leaf.rows.size()),
          narrow(leaf.cols.size()), narrow(leaf.right.cols)};
}

Leaf LeafShape::at(std::byte* data, Bytes element, Place place) const {
  const Strided left{data, rows, rank == 0 ? cols : rank, 1, rows, place};
  const Strided right{data + left.entries() * element, cols, rank, 1, cols, place};
  return {{row, Index{row} + rows}, {col, Index{col} + cols}, left, rank == 0 ? Strided{} : right};
}

Bytes weight_of(const Leaf& leaf, Bytes element) {
  const Index down = strips_of(leaf.rows).size();
  const Index across = strips_of(leaf.cols).size();
  // Low-rank factors share panels with other leaves, so they count for a fraction of each tile.
  const Index tiles =
      leaf.is_dense() ? down * across : ceil_div((down + across) * leaf.right.cols, kPanelWidth);
  return leaf.entries() * element + 2 * tiles * size_of<Step>;
}

Bytes weight_of(std::span<const Leaf> leaves, Bytes element) {
  Bytes weight = 0;
  for (const Leaf& leaf : leaves) weight += weight_of(leaf, element);
  return weight;
}

Strided copy_to_host(const Strided& factor, std::byte* to, Bytes element) {
  if (factor.entries() == 0) return factor;
  const bool by_columns = factor.row_stride == 1 && factor.col_stride >= factor.rows;
  if (!by_columns) return copy_to_host(factor.transposed(), to, element).transposed();
  const Region from{factor.data, factor.rows, factor.cols, factor.col_stride * element,
                    element,     factor.place};
  const Region copy{to, factor.rows, factor.cols, from.column_bytes(), element, {}};
  if (factor.place.on_host()) {
    copy_on_host(copy, from, Part::all);
  } else {
    gpu::back_end().copy_blocking(copy, from);
  }
  return {to, factor.rows, factor.cols, 1, factor.rows};
}

void refuse_non_finite(const Leaf& leaf, int rank) {
  throw NonFinite(fmt::format("block {}{} has a NaN or Inf", leaf.number,
                              leaf.origin == rank ? "" : fmt::format(" of rank {}", leaf.origin)));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_CHECKED_LEAF(T)                                                  \
  template std::optional<Leaf> checked_leaf(const Outline&, Index, Index, Index, \
                                            MatrixView<const T>,                 \
                                            const std::optional<MatrixView<const T>>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_CHECKED_LEAF)

}  // namespace lapilli::blocks
