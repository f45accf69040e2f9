#include "hmatrix/factor/rank_parts.hpp"

#include "runtime/cpu/cpu_device.hpp"

namespace lapilli::hmatrix {
namespace {

using blocks::LeafShape;
using blocks::Slab;

/// A slab on the host, in the form in which it is sent.
struct Message {
  std::vector<std::byte> precision;
  std::vector<std::byte> shapes;
  std::vector<std::byte> entries;
};

bool meets(const LeafShape& shape, Range part) {
  return intersection({shape.row, Index{shape.row} + shape.rows}, part).size() > 0 &&
         intersection({shape.col, Index{shape.col} + shape.cols}, part).size() > 0;
}

blocks::Leaf cropped(const blocks::Leaf& leaf, Range part, Bytes element) {
  const Range rows = intersection(leaf.rows, part);
  const Range cols = intersection(leaf.cols, part);
  const Range across = within(cols, leaf.cols);
  const Range all{0, leaf.left.cols};
  return {within(rows, part), within(cols, part),
          leaf.left.block(within(rows, leaf.rows), leaf.is_dense() ? across : all, element),
          leaf.is_dense() ? Strided{} : leaf.right.block(across, all, element)};
}

Message message_of(const Slab& slab, Device& device) {
  const std::span shapes = std::as_bytes(std::span(slab.leaf_shapes()));
  Message message{{static_cast<std::byte>(slab.precision())},
                  {shapes.begin(), shapes.end()},
                  std::vector<std::byte>(slab.entry_bytes())};
  blocks::Filler(device, slab.entry_bytes())
      .fetch(message.entries, const_cast<std::byte*>(slab.packed()));
  return message;
}

/// Packs what a slab has of a diagonal block.
Message message_of_part(const Slab& slab, const blocks::Outline& outline, Range part) {
  const Bytes element = outline.element(slab.precision());
  std::vector<std::byte> entries = slab.read();
  std::vector<blocks::Leaf> leaves;
  for (const blocks::Leaf& leaf : blocks::leaves_at(slab.leaf_shapes(), entries.data(), element)) {
    if (meets(LeafShape::of(leaf), part)) leaves.push_back(cropped(leaf, part, element));
  }
  const std::unique_ptr<Device> host = make_plain_cpu_device({});
  Slab packed(*host, outline, slab.precision(), std::move(leaves));
  packed.allocate();
  blocks::Filler filler(*host, packed.entry_bytes());
  Bytes to_host = 0;
  packed.fill(filler, 0, to_host);
  return message_of(packed, *host);
}

}  // namespace

std::vector<Range> parts_of(const Nodes& nodes, int ranks, Extent extent) {
  const Index owners = extent == Extent::whole ? 1 : ranks;
  std::vector<Range> parts(ranks);
  for (Index rank = 0; rank < owners; ++rank)
    parts[rank] = nodes[Range{nodes.count() * rank / owners, nodes.count() * (rank + 1) / owners}];
  return parts;
}

std::vector<PackedSlab> gather_part(const blocks::BlockOperator& matrix, Collective& ranks,
                                    std::span<const Range> parts, blocks::HostStorage& storage) {
  std::vector<PackedSlab> gathered;
  for (int distance = 0; distance < ranks.ranks(); ++distance) {
    const Range part = parts[(ranks.rank() + distance) % ranks.ranks()];
    const bool is_whole = part.size() == matrix.outline().rows;
    std::vector<std::pair<const Slab*, Device*>> sent;
    for (const blocks::Shard& shard : matrix.shards()) {
      for (const Slab& slab : shard.slabs()) {
        if (is_whole && distance == 0) {
          gathered.push_back({slab.leaf_shapes(), slab.precision(), slab.packed(),
                              slab.entry_bytes(), shard.device().place()});
        } else if (std::ranges::any_of(slab.leaf_shapes(),
                                       [&](const LeafShape& leaf) { return meets(leaf, part); })) {
          sent.emplace_back(&slab, &shard.device());
        }
      }
    }
    const Index turns = std::ranges::max(ranks.gather(std::array{std::ssize(sent)}));
    for (Index turn = 0; turn < turns; ++turn) {
      Message message;
      if (turn < std::ssize(sent)) {
        const auto [slab, device] = sent[turn];
        message =
            is_whole ? message_of(*slab, *device) : message_of_part(*slab, matrix.outline(), part);
      }
      for (std::vector<std::byte>* bytes :
           {&message.precision, &message.shapes, &message.entries}) {
        if (distance > 0) *bytes = ranks.ring_shift(*bytes, distance);
      }
      if (message.entries.empty()) continue;
      const std::span shapes = storage.emplace_back(std::move(message.shapes));
      const std::span entries = storage.emplace_back(std::move(message.entries));
      gathered.push_back(
          {{reinterpret_cast<const LeafShape*>(shapes.data()), shapes.size() / sizeof(LeafShape)},
           static_cast<blocks::Precision>(message.precision.front()),
           entries.data(),
           std::ssize(entries),
           {}});
    }
  }
  return gathered;
}

}  // namespace lapilli::hmatrix
