#include "blocks/packing.hpp"
#include "hmatrix/factor/level_matrix.hpp"

namespace lapilli::hmatrix {

/// The panels of factors that share their rows are consecutive, and so are those of a dense leaf.
/// Each such run unpacks to one matrix.
BlockSet BlockSet::of(const PackedSlab& slab, const blocks::Outline& outline, Mirror mirror) {
  std::vector<blocks::Leaf> leaves;
  leaves.reserve(slab.shapes.size());
  for (const blocks::LeafShape& shape : slab.shapes)
    leaves.push_back(shape.at(const_cast<std::byte*>(slab.entries), 0));
  const blocks::Packing packing(leaves, outline.symmetric);
  const bool is_symmetrised = mirror != Mirror::none && !outline.symmetric;

  BlockSet set{.slab = slab};
  set.tiles.reserve(packing.tiles().size());
  std::vector<LowRank> by_leaf(leaves.size());
  for (std::size_t number = 0; number < packing.panels().size(); ++number) {
    const blocks::Panel& panel = packing.panels()[number];
    const blocks::Packing::Member& first = packing.members_of(number).front();
    const Index offset = set.reserve(panel.rows.size() * panel.width);
    std::uint32_t conjugated = 0;
    if (const blocks::Leaf& leaf = leaves[first.leaf]; leaf.is_dense()) {
      if (first.first_col == 0)
        set.dense.push_back({leaf.rows, leaf.cols, offset, panel.mirrored || is_symmetrised});
    } else {
      const bool is_right = first.right && !outline.symmetric;
      if (set.factors.empty() || set.factors.back().is_right != is_right ||
          set.factors.back().rows.begin != panel.rows.begin ||
          set.factors.back().rows.end != panel.rows.end)
        set.factors.push_back({panel.rows, 0, offset, is_right});
      Factors& factors = set.factors.back();
      const Index before = factors.width;
      for (const blocks::Packing::Member& member : packing.members_of(number)) {
        LowRank& block = by_leaf[member.leaf];
        block.rank = slab.shapes[member.leaf].rank;
        if (member.first_col == 0) {
          (member.right ? block.right : block.left) = {
              static_cast<std::int32_t>(set.factors.size() - 1),
              static_cast<std::int32_t>(factors.width)};
        }
        // A leaf is U Vᵀ, so the adjoint needs the conjugate of V.
        if (member.right && mirror == Mirror::adjoint)
          conjugated |= ((Index{1} << member.width) - 1) << (factors.width - before);
        factors.width += member.width;
      }
    }
    // Halving U alone halves a leaf.
    const float weight = is_symmetrised && !first.right ? 0.5F : 1.0F;
    const Range strips = blocks::strips_of(panel.rows);
    for (Index strip = strips.begin; strip < strips.end; ++strip) {
      const Range rows = blocks::part_in_strip(panel.rows, strip);
      set.tiles.push_back({packing.offset_of(panel, strip), offset + rows.begin - panel.rows.begin,
                           static_cast<std::int32_t>(panel.rows.size()), conjugated, weight,
                           static_cast<std::int16_t>(rows.size()),
                           static_cast<std::int16_t>(panel.width)});
    }
  }
  std::ranges::copy_if(by_leaf, std::back_inserter(set.low_rank), &LowRank::rank);
  return set;
}

}  // namespace lapilli::hmatrix
