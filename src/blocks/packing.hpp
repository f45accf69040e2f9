#pragma once

#include "blocks/leaf.hpp"

namespace lapilli::blocks {

/// Where one device's leaves go in the packed form. It needs only their shapes. The tiles follow
/// each other without a gap, in the order in which a product reads them: Vᵀ by panels, and the rest
/// by strips.
class Packing {
 public:
  /// Some columns of a factor, which lie side by side in a panel.
  struct Member {
    Index leaf;
    Index first_col;
    int width;
  };

  struct Tile {
    std::size_t panel;
    Index strip;
    /// In entries.
    Index offset;
  };

  explicit Packing(std::span<const Leaf> leaves);

  /// Those of Vᵀ, of U, and the dense ones.
  [[nodiscard]] std::span<const Panel> panels() const { return panels_; }
  [[nodiscard]] std::span<const Panel> rights() const { return panels().first(first_left_); }
  [[nodiscard]] std::span<const Panel> lefts() const {
    return panels().first(first_dense_).subspan(first_left_);
  }
  [[nodiscard]] std::span<const Panel> dense() const { return panels().subspan(first_dense_); }

  /// In the order of their offsets.
  [[nodiscard]] std::span<const Tile> tiles() const { return tiles_; }
  [[nodiscard]] Index offset_of(const Panel& panel, Index strip) const {
    return offsets_[panel.first_tile + strip - strips_of(panel.rows).begin];
  }

  /// From left to right.
  [[nodiscard]] std::span<const Member> members_of(std::size_t panel) const {
    return std::span(members_).first(first_members_[panel + 1]).subspan(first_members_[panel]);
  }
  /// The factor of a leaf that a panel holds.
  [[nodiscard]] const Strided& factor_in(std::size_t panel, const Leaf& leaf) const {
    return panel < first_left_ ? leaf.right : leaf.left;
  }

  [[nodiscard]] Index entries() const { return entries_; }
  /// For each column of the Vᵀs, the number of its partner among the Us'.
  [[nodiscard]] const std::vector<Index>& partners() const { return partners_; }

 private:
  /// Returns the number of each leaf's first column.
  std::vector<Index> stack(std::span<const Leaf> leaves, bool right);
  void add_dense(std::span<const Leaf> leaves);
  void open_panel(Range rows, Index first_col);
  void add_member(Member member);
  void place_tiles();

  std::vector<Panel> panels_;
  std::vector<Tile> tiles_;
  /// By the tiles' numbers.
  std::vector<Index> offsets_;
  std::vector<Member> members_;
  std::vector<std::size_t> first_members_;
  std::size_t first_left_ = 0;
  std::size_t first_dense_ = 0;
  Index entries_ = 0;
  std::vector<Index> partners_;
};

}  // namespace lapilli::blocks
