#include "blocks/filling.hpp"

#include <utility>

#include "core/thread_pool.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::blocks {
namespace {

constexpr Bytes kLargestTile = size_of<Complex128> * kStrip * kPanelWidth;
/// The most bytes that are sent to the device at once, and that one thread packs at once.
constexpr Bytes kChunk = 32 * kMiB;
constexpr Bytes kThreadChunk = 256 * kKiB;

/// Returns the tiles whose offsets are in `range`.
std::span<const Packing::Tile> tiles_in(const Packing& packing, Range range) {
  const auto from = [&](Index offset) {
    return std::ranges::lower_bound(packing.tiles(), offset, {}, &Packing::Tile::offset);
  };
  return {from(range.begin), from(range.end)};
}

/// The loop has no early exit, so that it vectorises.
template <class N, class R>
bool all_finite(const Stored<N, R>* entries, Index count) {
  using Plain = decltype(+R{});
  const R* const values = reinterpret_cast<const R*>(entries);
  int bad = 0;
  for (Index i = 0; i < count * Stored<N, R>::kParts; ++i) {
    bad |= static_cast<int>(!(std::abs(+values[i]) <= std::numeric_limits<Plain>::max()));
  }
  return bad == 0;
}

/// Packs host factors into the tiles that start in `range`. `to` corresponds to offset `origin`.
template <class T>
void pack_tiles(const Packing& packing, std::span<const Leaf> leaves, Range range, Index origin,
                T* to, StatusFlag& non_finite) {
  for (const auto [panel, strip, offset] : tiles_in(packing, range)) {
    const Range rows = packing.panels()[panel].rows;
    const Index height = part_in_strip(rows, strip).size();
    const Index top = part_in_strip(rows, strip).begin - rows.begin;
    T* next = to + (offset - origin);
    for (const Packing::Member& member : packing.members_of(panel)) {
      const auto [leaf, first_col, width, right] = member;
      const Strided& factor = member.factor_in(leaves);
      T* const part = std::exchange(next, next + height * width);
      if (!factor.place.on_host()) continue;
      for (int j = 0; j < width; ++j) {
        const T* const from = &factor.at<T>(top, first_col + j);
        if (factor.row_stride == 1) {
          std::copy_n(from, height, part + j * height);
        } else {
          for (Index i = 0; i < height; ++i) part[j * height + i] = from[i * factor.row_stride];
        }
      }
      if (!all_finite(part, height * width)) non_finite.report(leaf);
    }
  }
}

}  // namespace

Filler::Filler(Device& device, Bytes total)
    : device_(device),
      buffer_bytes_(round_up(std::min(total, kChunk), kLargestTile) + kLargestTile) {
  if (device.is_plain_cpu()) return;
  buffers_ = device.allocate_host_buffer(2 * buffer_bytes_);
}

void Filler::finish() { device_.finish(); }

void Filler::hand_over(const std::function<void(std::byte*)>& produce,
                       const std::function<void(Engine&, std::byte*)>& consume) {
  std::byte* const buffer = buffers_.get() + turn_++ % 2 * buffer_bytes_;
  // `produce` runs inside the job, so that if it throws, the other buffer's copy is waited for.
  device_.run_now([&](Engine& engine) {
    produce(buffer);
    engine.finish();
    consume(engine, buffer);
  });
}

void Filler::write(std::byte* to, Bytes bytes, const std::function<void(std::byte*)>& produce) {
  if (device_.is_plain_cpu()) return produce(to);
  hand_over(produce, [&](Engine& engine, std::byte* buffer) {
    engine.copy(run_of(to, bytes, device_.place()),
                run_of(buffer, bytes, device_.host_buffer_place()), Part::all);
  });
}

void Filler::copy(std::byte* to, std::span<const std::byte> from) {
  for (Bytes done = 0; done < std::ssize(from); done += buffer_bytes_) {
    const Bytes bytes = std::min(buffer_bytes_, std::ssize(from) - done);
    write(to + done, bytes, [&](std::byte* buffer) { std::memcpy(buffer, &from[done], bytes); });
  }
  finish();
}

void Filler::fetch(std::span<std::byte> to, std::byte* from) {
  if (device_.is_plain_cpu()) return void(std::copy_n(from, to.size(), to.begin()));
  for (Bytes done = 0; done < std::ssize(to); done += buffer_bytes_) {
    const Bytes bytes = std::min(buffer_bytes_, std::ssize(to) - done);
    device_.run_now([&](Engine& engine) {
      engine.copy(run_of(buffers_.get(), bytes, device_.host_buffer_place()),
                  run_of(from + done, bytes, device_.place()), Part::all);
      engine.finish();
    });
    std::memcpy(&to[done], buffers_.get(), bytes);
  }
}

std::optional<Index> Filler::pack(const Outline& outline, Precision precision,
                                  const Packing& packing, std::span<const Leaf> leaves,
                                  std::byte* entries) {
  const Bytes element = outline.element(precision);
  StatusFlag& non_finite = device_.status().non_finite.front();
  non_finite = {};
  Index on_host = 0;
  for (const Leaf& leaf : leaves) {
    for (const Strided& factor : {leaf.left, leaf.right})
      on_host += factor.place.on_host() ? factor.entries() : 0;
  }

  for (Index begin = 0; on_host > 0 && begin < packing.entries();) {
    const auto rest =
        tiles_in(packing, {begin + (buffer_bytes_ - kLargestTile) / element, kMaxEntries});
    const Index end = rest.empty() ? packing.entries() : rest.front().offset;
    write(entries + begin * element, (end - begin) * element, [&](std::byte* buffer) {
      const Index each = kThreadChunk / element;
      run_on_thread_pool(ceil_div(end - begin, each), [&](Index piece) {
        const Range range{begin + piece * each, std::min(end, begin + (piece + 1) * each)};
        with_scalar(outline.dtype, [&]<Scalar T>(T) {
          with_stored<T>(precision, [&]<class S>(S) {
            pack_tiles(packing, leaves, range, begin, reinterpret_cast<S*>(buffer), non_finite);
          });
        });
      });
    });
    if (report) device_.run_now([&](Engine&) { report((end - begin) * element); });
    begin = end;
  }
  if (!device_.is_plain_cpu()) bytes_sent += on_host * element;
  // Host and GPU write one status flag, and their atomics do not exclude each other, so wait here.
  finish();
  if (on_host < packing.entries()) pack_from_device(outline, precision, packing, leaves, entries);
  finish();
  return non_finite.get();
}

void Filler::pack_from_device(const Outline& outline, Precision precision, const Packing& packing,
                              std::span<const Leaf> leaves, std::byte* entries) {
  const Bytes element = outline.element(precision);
  /// A member of a panel, and the number of its first piece.
  struct Source {
    const Panel* panel;
    const Packing::Member* member;
    Index col;
    Index first_piece;
  };
  std::vector<Source> sources;
  Index total = 0;
  for (std::size_t index = 0; index < packing.panels().size(); ++index) {
    const Panel& panel = packing.panels()[index];
    Index col = 0;
    for (const Packing::Member& member : packing.members_of(index)) {
      if (!member.factor_in(leaves).place.on_host()) {
        sources.push_back({&panel, &member, col, total});
        total += ceil_div(strips_of(panel.rows).size(), Piece::kStrips);
      }
      col += member.width;
    }
  }
  const auto piece_of = [&](const Source& source, Index number) {
    const Panel& panel = *source.panel;
    const auto [leaf, first_col, width, right] = *source.member;
    const Index first =
        strips_of(panel.rows).begin + (number - source.first_piece) * Piece::kStrips;
    const Index end = std::min(strips_of(panel.rows).end, first + Piece::kStrips);
    const Range rows{part_in_strip(panel.rows, first).begin,
                     part_in_strip(panel.rows, end - 1).end};
    const Range own{rows.begin - panel.rows.begin, rows.end - panel.rows.begin};
    Piece piece{
        source.member->factor_in(leaves).block(own, {first_col, first_col + width}, element),
        rows,
        {},
        leaf};
    for (Index strip = first; strip < end; ++strip)
      piece.offsets[strip - first] =
          packing.offset_of(panel, strip) + source.col * part_in_strip(rows, strip).size();
    return piece;
  };
  constexpr Index kPiecesForThread = 2048;
  const Index most = buffer_bytes_ / size_of<Piece>;
  for (Index begin = 0; begin < total; begin += most) {
    const Index count = std::min(most, total - begin);
    hand_over(
        [&](std::byte* buffer) {
          run_on_thread_pool(ceil_div(count, kPiecesForThread), [&](Index part) {
            const Index first = begin + part * kPiecesForThread;
            auto next = std::ranges::upper_bound(sources, first, {}, &Source::first_piece);
            for (Index number = first; number < std::min(first + kPiecesForThread, begin + count);
                 ++number) {
              if (next != sources.end() && next->first_piece == number) ++next;
              reinterpret_cast<Piece*>(buffer)[number - begin] = piece_of(next[-1], number);
            }
          });
        },
        [&](Engine& engine, std::byte* buffer) {
          gpu::back_end().blocks->pack(
              engine, outline.dtype, precision,
              {reinterpret_cast<const Piece*>(buffer), static_cast<std::size_t>(count)}, entries,
              device_.status().non_finite.front());
        });
  }
}

Buffer upload(Device& device, std::span<const std::byte> bytes) {
  if (bytes.empty()) return {};
  Buffer copy = device.allocate(std::ssize(bytes));
  // Pinning a larger buffer would take longer than it saves.
  Filler(device, std::min(std::ssize(bytes), kMiB)).copy(copy.get(), bytes);
  return copy;
}

}  // namespace lapilli::blocks
