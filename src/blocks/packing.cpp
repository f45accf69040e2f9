#include "blocks/packing.hpp"

#include <array>
#include <numeric>

namespace lapilli::blocks {
namespace {

/// The leaves of one kind, so that equal ranges are together and near ranges are near.
std::vector<Index> in_order(std::span<const Leaf> leaves, bool dense, bool by_cols) {
  std::vector<std::array<Index, 4>> keys;
  for (Index i = 0; i < std::ssize(leaves); ++i) {
    const Leaf& leaf = leaves[i];
    const auto [own, other] =
        by_cols ? std::pair(leaf.cols, leaf.rows) : std::pair(leaf.rows, leaf.cols);
    if (leaf.is_dense() == dense) keys.push_back({own.begin, -own.end, other.begin, i});
  }
  std::ranges::sort(keys);
  std::vector<Index> order(keys.size());
  std::ranges::transform(keys, order.begin(), [](const auto& key) { return key.back(); });
  return order;
}

}  // namespace

Packing::Packing(std::span<const Leaf> leaves) {
  const std::vector<Index> right_starts = stack(leaves, true);
  first_left_ = panels_.size();
  const std::vector<Index> left_starts = stack(leaves, false);
  first_dense_ = panels_.size();
  if (!lefts().empty()) partners_.resize(lefts().back().first_col + lefts().back().width);
  add_dense(leaves);
  first_members_.push_back(members_.size());
  place_tiles();
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    std::iota(partners_.begin() + right_starts[i],
              partners_.begin() + right_starts[i] + leaves[i].right.cols, left_starts[i]);
  }
}

std::vector<Index> Packing::stack(std::span<const Leaf> leaves, bool right) {
  std::vector<Index> starts(leaves.size());
  Index columns = 0;
  for (const Index number : in_order(leaves, false, right)) {
    const Range rows = right ? leaves[number].cols : leaves[number].rows;
    const Index rank = leaves[number].right.cols;
    starts[number] = columns;
    for (Index col = 0; col < rank;) {
      const bool joins = columns > 0 && panels_.back().width < kPanelWidth &&
                         panels_.back().rows.begin == rows.begin &&
                         panels_.back().rows.end == rows.end;
      if (!joins) open_panel(rows, columns);
      const auto width =
          static_cast<int>(std::min<Index>(rank - col, kPanelWidth - panels_.back().width));
      add_member({number, col, width});
      col += width;
      columns += width;
    }
  }
  return starts;
}

void Packing::add_dense(std::span<const Leaf> leaves) {
  for (const Index number : in_order(leaves, true, false)) {
    const Leaf& leaf = leaves[number];
    for (Index col = leaf.cols.begin; col < leaf.cols.end;) {
      // A wide block is cut at the strips, where the adjoint would have to cut it anyway.
      const bool narrow = leaf.cols.size() <= kPanelWidth;
      const Range cols = narrow ? leaf.cols : part_in_strip(leaf.cols, col / kStrip);
      open_panel(leaf.rows, col);
      add_member({number, col - leaf.cols.begin, static_cast<int>(cols.size())});
      col = cols.end;
    }
  }
}

void Packing::open_panel(Range rows, Index first_col) {
  const Index first_tile =
      panels_.empty() ? 0 : panels_.back().first_tile + strips_of(panels_.back().rows).size();
  panels_.push_back({rows, 0, first_tile, first_col});
  first_members_.push_back(members_.size());
}

void Packing::add_member(Member member) {
  members_.push_back(member);
  panels_.back().width += member.width;
}

void Packing::place_tiles() {
  if (panels_.empty()) return;
  offsets_.resize(panels_.back().first_tile + strips_of(panels_.back().rows).size());
  tiles_.reserve(offsets_.size());
  std::ptrdiff_t of_rights = 0;
  for (std::size_t panel = 0; panel < panels_.size(); ++panel) {
    const Range strips = strips_of(panels_[panel].rows);
    for (Index strip = strips.begin; strip < strips.end; ++strip)
      tiles_.push_back({panel, strip, 0});
    if (panel < first_left_) of_rights = std::ssize(tiles_);
  }
  std::ranges::stable_sort(tiles_.begin() + of_rights, tiles_.end(), {}, &Tile::strip);
  for (Tile& tile : tiles_) {
    const Panel& panel = panels_[tile.panel];
    offsets_[panel.first_tile + tile.strip - strips_of(panel.rows).begin] = tile.offset = entries_;
    entries_ += part_in_strip(panel.rows, tile.strip).size() * panel.width;
  }
}

}  // namespace lapilli::blocks
