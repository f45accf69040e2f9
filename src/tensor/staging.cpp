#include "tensor/staging.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "runtime/gpu.hpp"

namespace lapilli::tensor {
namespace {

using dense::Worker;
using ops::Source;
using ops::Transfer;

constexpr Bytes kSliceBytes = 32 * kMiB;
/// The longest row or column of a slice, which must fit in a GPU's pinned buffers.
constexpr Bytes kLongestLine = 4 * kMiB;

template <Scalar T>
Bytes slice_bytes(const Transfer<T>& transfer) {
  const Bytes all = transfer.target.entries() * size_of<T>;
  return std::min(all, std::clamp(round_up(all / 8, 256), 256 * kKiB, kSliceBytes));
}

/// Calls `visit` with parts of a transfer of up to `bytes` each, long in the direction of `layout`.
template <Scalar T, class Visit>
void for_each_slice(const Transfer<T>& whole, Layout layout, Bytes bytes, const Visit& visit) {
  const MatrixBatch<T> all = whole.target;
  const bool by_column = layout == Layout::col_major;
  const Index most = bytes / size_of<T>;
  const Index length = std::min({by_column ? all.rows : all.cols, most, kLongestLine / size_of<T>});
  const Index lines = std::min(by_column ? all.cols : all.rows, most / length);
  const Index height = by_column ? length : lines;
  const Index width = by_column ? lines : length;
  const Index members = height == all.rows && width == all.cols ? most / (height * width) : 1;
  for (Index member = 0; member < all.count; member += members) {
    for (Index row = 0; row < all.rows; row += height) {
      for (Index col = 0; col < all.cols; col += width) {
        Transfer<T> slice = whole;
        slice.target =
            all.members(member, std::min(members, all.count - member))
                .block(row, col, std::min(height, all.rows - row), std::min(width, all.cols - col));
        slice.source.data += row * whole.source.row_stride + col * whole.source.col_stride;
        slice.source.first += member;
        slice.inspection.numbering.first = whole.number_of(member, row, col);
        slice.skew += row - col;
        visit(slice);
      }
    }
  }
}

/// A contiguous batch in the shape of `like`.
template <class T>
MatrixBatch<T> packed(T* data, MatrixBatch<T> like, Layout layout) {
  const Index ld = layout == Layout::col_major ? like.rows : like.cols;
  return {data, like.rows, like.cols, ld, layout, like.count, like.rows * like.cols};
}

/// The rows or columns of all the members as one pitched region, if they are evenly spaced.
template <Scalar T>
std::optional<Region> as_region(const Source<T>& a, MatrixBatch<T> shape, Layout layout,
                                Place place) {
  const bool by_column = layout == Layout::col_major;
  const Index length = by_column ? shape.rows : shape.cols;
  const Index lines = by_column ? shape.cols : shape.rows;
  const Index step = by_column ? a.row_stride : a.col_stride;
  const Index gap = shape.count > 1 && a.map.axes == 1 ? a.map.strides.front() : 0;
  Index pitch = by_column ? a.col_stride : a.row_stride;
  if (lines == 1) pitch = shape.count == 1 ? length : gap;
  if ((length > 1 && step != 1) || pitch < length || (shape.count > 1 && gap != lines * pitch)) {
    return {};
  }
  return region_of(col_major(a.member(0), length, lines * shape.count, pitch), place);
}

template <Scalar T>
Region region_of_packed(MatrixBatch<T> a, Place place) {
  const MatrixBatch<T> stored = a.storage();
  return region_of(col_major(a.data, stored.rows, stored.cols * a.count), place);
}

/// Short lines are slow to copy, so a contiguous region is recut into longer ones.
void copy_region(Engine& engine, const Region& to, const Region& from) {
  constexpr Bytes kLine = 64 * kKiB;
  if (to.pitch != to.column_bytes() || from.pitch != from.column_bytes() || to.pitch >= kLine) {
    return engine.copy(to, from, Part::all);
  }
  const auto copy_lines = [&](Bytes offset, Bytes length, Index lines) {
    if (length == 0 || lines == 0) return;
    engine.copy({to.data + offset, length, lines, length, 1, to.place},
                {from.data + offset, length, lines, length, 1, from.place}, Part::all);
  };
  copy_lines(0, kLine, to.bytes() / kLine);
  copy_lines(to.bytes() / kLine * kLine, to.bytes() % kLine, 1);
}

/// Runs a transfer whose target is on the host. A source on a GPU is fetched with all its gaps.
template <Scalar T>
void gather_on_host(Transfer<T> transfer, Place from) {
  std::vector<T> fetched;
  if (!from.on_host()) {
    Source<T>& source = transfer.source;
    const T* lowest = source.member(0);
    const T* highest = lowest;
    for (Index member = 1; member < transfer.target.count; ++member) {
      lowest = std::min(lowest, source.member(member));
      highest = std::max(highest, source.member(member));
    }
    for (const Index reach : {(transfer.target.rows - 1) * source.row_stride,
                              (transfer.target.cols - 1) * source.col_stride}) {
      (reach < 0 ? lowest : highest) += reach;
    }
    const Index length = highest - lowest + 1;
    fetched.resize(length);
    gpu::back_end().copy_blocking(region_of(col_major(fetched.data(), length, 1), {}),
                                  region_of(col_major(lowest, length, 1), from));
    source.data = fetched.data() + (source.data - lowest);
  }
  dense::transfer_on_host(transfer);
}

/// Workspace for one slice of a transfer.
template <Scalar T>
T* take_bounce_buffer(Worker& w, const Transfer<T>& transfer) {
  const Bytes bytes = slice_bytes(transfer);
  w.expect({.staged_block = bytes});
  return reinterpret_cast<T*>(w.workspace.take(bytes));
}

}  // namespace

template <Scalar T>
void Staging<T>::upload(Worker& w, const Transfer<T>& transfer, Place from, Traffic& traffic) {
  const dense::Workspace::Frame frame(w.workspace);
  T* const buffer = take_bounce_buffer(w, transfer);
  if (w.is_query()) return;
  const Layout layout = transfer.source.nearest_layout(transfer.target.rows, transfer.target.cols);
  std::vector<T> gathered;
  for_each_slice(transfer, layout, slice_bytes(transfer), [&](Transfer<T> slice) {
    std::optional<Region> lines = as_region(slice.source, slice.target, layout, from);
    if (!lines) {
      gathered.resize(slice.target.entries());
      const MatrixBatch<T> on_host = packed(gathered.data(), slice.target, layout);
      gather_on_host<T>({on_host, slice.source}, from);
      lines = region_of_packed(on_host, {});
    }
    const MatrixBatch<T> arrived = packed(buffer, slice.target, layout);
    copy_region(w.engine(), region_of_packed(arrived, w.device().place()), *lines);
    if (lines->place.on_host()) traffic.to_device += lines->bytes();
    slice.source = Source<T>::of(arrived);
    w.kernels<T>().run(slice);
  });
}

template <Scalar T>
void Staging<T>::download(Worker& w, const Transfer<T>& transfer, Place to, Traffic& traffic) {
  const dense::Workspace::Frame frame(w.workspace);
  T* const buffer = take_bounce_buffer(w, transfer);
  if (w.is_query()) return;
  const Layout layout = transfer.target.layout;
  for_each_slice(transfer, layout, slice_bytes(transfer), [&](Transfer<T> slice) {
    const MatrixBatch<T> target = slice.target;
    slice.target = packed(buffer, target, layout);
    w.kernels<T>().run(slice);
    const Place here = w.device().place();
    if (const auto lines = as_region(Source<T>::of(target), target, layout, to)) {
      copy_region(w.engine(), *lines, region_of_packed(slice.target, here));
    } else {
      for (Index i = 0; i < target.count; ++i) {
        copy_region(w.engine(), region_of(target[i], to), region_of(slice.target[i], here));
      }
    }
    if (to.on_host()) traffic.to_host += target.entries() * size_of<T>;
  });
}

template <Scalar T>
void Staging<T>::copy(const Transfer<T>& transfer, Place to, Place from) {
  if (transfer.target.empty()) return;
  if (to.on_host() && from.on_host()) return dense::transfer_on_host(transfer);
  const auto aligned = [](const T* p) {
    return reinterpret_cast<std::uintptr_t>(p) % sizeof(T) == 0;
  };
  if (to == from && aligned(transfer.source.data) && aligned(transfer.target.data)) {
    return gpu::back_end().dense->transfer(to.ordinal, transfer);
  }
  const MatrixBatch<T> all = transfer.target;
  const Layout layout =
      from.on_host() ? all.layout : transfer.source.nearest_layout(all.rows, all.cols);
  std::vector<T> gathered;
  for_each_slice(transfer, layout, kSliceBytes, [&](Transfer<T> slice) {
    if (to.on_host()) return gather_on_host(slice, from);
    const MatrixBatch<T> target = slice.target;
    gathered.resize(target.entries());
    slice.target = packed(gathered.data(), target, target.layout);
    gather_on_host(slice, from);
    for (Index i = 0; i < target.count; ++i) {
      gpu::back_end().copy_blocking(region_of(target[i], to), region_of(slice.target[i], {}));
    }
  });
}

template struct Staging<float>;
template struct Staging<double>;
template struct Staging<Complex64>;
template struct Staging<Complex128>;

}  // namespace lapilli::tensor
