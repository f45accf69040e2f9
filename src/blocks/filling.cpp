#include "blocks/filling.hpp"

#include <utility>

#include "device/copy_team.hpp"

namespace lapilli::blocks {
namespace {

constexpr Bytes kLargestTile = kStrip * kPanelWidth * size_of<Complex128>;
/// The most that goes to the device at once, and that one thread packs at once.
constexpr Bytes kChunk = 32 * kMiB;
constexpr Bytes kThreadChunk = 256 * kKiB;
/// The rows that one block of a card packs.
constexpr Index kPieceRows = 1024;

/// A tile of the packed form, or the end.
class Cursor {
 public:
  /// The first that starts at `offset` or later.
  Cursor(const Packing& packing, Index offset)
      : panels_(packing.panels()), end_(packing.entries()) {
    index_ = panels_.size();
    if (offset >= end_) return;
    index_ = std::ranges::upper_bound(panels_, offset, {}, &Panel::offset) - panels_.begin() - 1;
    strip_ = (panel().rows.begin + (offset - panel().offset) / panel().width) / kStrip;
    if (this->offset() < offset) advance();
  }

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const Panel& panel() const { return panels_[index_]; }
  [[nodiscard]] Range rows() const { return part_in_strip(panel().rows, strip_); }
  [[nodiscard]] Index offset() const {
    return index_ == panels_.size() ? end_ : panel().offset_of(rows());
  }

  void advance() {
    if (++strip_ < strips_of(panel().rows).end) return;
    if (++index_ < panels_.size()) strip_ = strips_of(panel().rows).begin;
  }

 private:
  std::span<const Panel> panels_;
  Index end_;
  std::size_t index_;
  Index strip_ = 0;
};

/// It has no early exit, so that it vectorises.
template <Scalar T>
bool all_finite(const T* entries, Index count) {
  using R = Real<T>;
  const R* const values = reinterpret_cast<const R*>(entries);
  int bad = 0;
  for (Index i = 0; i < count * size_of<T> / size_of<R>; ++i) {
    bad |= static_cast<int>(!(std::abs(values[i]) <= std::numeric_limits<R>::max()));
  }
  return bad == 0;
}

/// Packs the host's factors in the tiles that start in `range`. `to` stands for offset `origin`.
template <Scalar T>
void pack_tiles(const Packing& packing, std::span<const Leaf> leaves, Range range, Index origin,
                T* to, Finding& non_finite) {
  for (Cursor tile(packing, range.begin); tile.offset() < range.end; tile.advance()) {
    const Index height = tile.rows().size();
    const Index top = tile.rows().begin - tile.panel().rows.begin;
    T* next = to + (tile.offset() - origin);
    for (const auto [leaf, first_col, width] : packing.members_of(tile.index())) {
      const Strided& factor = packing.factor_in(tile.index(), leaves[leaf]);
      T* const part = std::exchange(next, next + height * width);
      if (!factor.place.on_host()) continue;
      for (int j = 0; j < width; ++j) {
        const T* const from = &factor.at<T>(top, first_col + j);
        if (factor.down == 1) {
          std::copy_n(from, height, part + j * height);
        } else {
          for (Index i = 0; i < height; ++i) part[j * height + i] = from[i * factor.down];
        }
      }
      if (!all_finite(part, height * width)) non_finite.report(leaf);
    }
  }
}

}  // namespace

Filler::Filler(Device& device, Bytes total, std::function<void(Bytes)> report)
    : device_(device),
      report_(std::move(report)),
      buffer_bytes_(round_up(std::min(total, kChunk), kLargestTile) + kLargestTile) {
  if (device.is_plain_cpu()) return;
  buffers_ = device.allocate_mirror(2 * buffer_bytes_);
}

void Filler::finish() {
  device_.run_now([](Engine& engine) { engine.finish(); });
}

void Filler::hand_over(const std::function<void(std::byte*)>& produce,
                       const std::function<void(Engine&, std::byte*)>& consume) {
  std::byte* const buffer = buffers_.get() + turn_++ % 2 * buffer_bytes_;
  // Inside a job, a failure waits for the copy from the other buffer.
  device_.run_now([&](Engine& engine) {
    produce(buffer);
    engine.finish();
    consume(engine, buffer);
  });
}

void Filler::write(std::byte* to, Bytes bytes, const std::function<void(std::byte*)>& produce) {
  if (device_.is_plain_cpu()) return produce(to);
  hand_over(produce, [&](Engine& engine, std::byte* buffer) {
    // All of it is in whole floats.
    const Region run{buffer, bytes / size_of<float>, 1,
                     bytes,  size_of<float>,         device_.mirror_place()};
    engine.copy({to, run.rows, 1, bytes, run.element, device_.place()}, run, Part::all);
  });
}

void Filler::copy(std::byte* to, std::span<const std::byte> from) {
  for (Bytes done = 0; done < std::ssize(from); done += buffer_bytes_) {
    const Bytes bytes = std::min(buffer_bytes_, std::ssize(from) - done);
    write(to + done, bytes, [&](std::byte* buffer) { std::memcpy(buffer, &from[done], bytes); });
  }
  finish();
}

std::optional<Index> Filler::pack(const Outline& outline, const Packing& packing,
                                  std::span<const Leaf> leaves, std::byte* entries) {
  const Bytes element = outline.element();
  Finding& non_finite = device_.findings().non_finite.front();
  non_finite = {};
  Index on_host = 0;
  for (const Leaf& leaf : leaves) {
    for (const Strided& factor : {leaf.left, leaf.right})
      on_host += factor.place.on_host() ? factor.entries() : 0;
  }

  for (Index begin = 0; on_host > 0 && begin < packing.entries();) {
    const Index end = Cursor(packing, begin + (buffer_bytes_ - kLargestTile) / element).offset();
    write(entries + begin * element, (end - begin) * element, [&](std::byte* buffer) {
      const Index each = kThreadChunk / element;
      run_on_copy_team(ceil_div(end - begin, each), [&](Index piece) {
        const Range range{begin + piece * each, std::min(end, begin + (piece + 1) * each)};
        with_scalar(outline.dtype, [&]<Scalar T>(T) {
          pack_tiles(packing, leaves, range, begin, reinterpret_cast<T*>(buffer), non_finite);
        });
      });
    });
    device_.run_now([&](Engine&) { report_((end - begin) * element); });
    begin = end;
  }
  if (!device_.is_plain_cpu()) bytes_sent += on_host * element;
  // Both sides report to one finding, and the host's atomics do not exclude the card's.
  finish();
  if (on_host < packing.entries()) pack_from_card(outline.dtype, packing, leaves, entries, element);
  finish();
  return non_finite.get();
}

void Filler::pack_from_card(Dtype dtype, const Packing& packing, std::span<const Leaf> leaves,
                            std::byte* entries, Bytes element) {
  std::vector<Piece> pieces;
  pieces.reserve(buffer_bytes_ / size_of<Piece>);
  const auto flush = [&] {
    hand_over(
        [&](std::byte* buffer) {
          std::memcpy(buffer, pieces.data(), pieces.size() * sizeof(Piece));
        },
        [&](Engine& engine, std::byte* buffer) {
          pack_on_gpu(engine, dtype, {reinterpret_cast<const Piece*>(buffer), pieces.size()},
                      entries, device_.findings().non_finite.front());
        });
    pieces.clear();
  };
  for (std::size_t index = 0; index < packing.panels().size(); ++index) {
    const Panel& panel = packing.panels()[index];
    int col = 0;
    for (const auto [leaf, first_col, width] : packing.members_of(index)) {
      const Strided& factor = packing.factor_in(index, leaves[leaf]);
      for (Index top = 0; !factor.place.on_host() && top < factor.rows; top += kPieceRows) {
        if (std::ssize(pieces) == buffer_bytes_ / size_of<Piece>) flush();
        const Range rows{top, std::min(factor.rows, top + kPieceRows)};
        pieces.push_back({factor.block(rows, {first_col, first_col + width}, element), panel,
                          panel.rows.begin + top, col, leaf});
      }
      col += width;
    }
  }
  flush();
}

}  // namespace lapilli::blocks
