#include <fmt/core.h>

#include "core/host.hpp"
#include "hmatrix/assembly.hpp"
#include "hmatrix/io/lph.hpp"
#include "hmatrix/io/lph_format.hpp"
#include "hmatrix/slab_maker.hpp"
#include "io/file.hpp"

namespace lapilli::io {
namespace {

using blocks::LeafShape;
using blocks::Precision;
using lph::checksum_of;
using lph::Group;
using lph::Header;

/// An open file with a validated header. Sizes are checked against the file's before allocating.
class Contents {
 public:
  explicit Contents(const Path& path)
      : file_(File::open_regular(path)), size_(file_.status().st_size) {
    header.magic = {};
    file_.read(
        0, std::as_writable_bytes(std::span(&header, 1)).first(std::min(size_, size_of<Header>)));
    const Bytes of_magic = std::min(size_, std::ssize(lph::kMagic));
    if (!std::equal(lph::kMagic.begin(), lph::kMagic.begin() + of_magic, header.magic.begin()))
      throw FileError(path, "it is not an H-matrix that Lapilli saved");
    if (header.version > lph::kVersion) {
      throw FileError(path,
                      fmt::format("its format has version {}, which is newer than the {} that this "
                                  "Lapilli reads",
                                  header.version, lph::kVersion));
    }
    require_bytes(size_of<Header>);
    require(header.checksum == checksum_of(header), "the checksum of its header is wrong");
    constexpr Index kMost = std::numeric_limits<std::int32_t>::max();
    require(header.version > 0 && header.dtype <= static_cast<int>(Dtype::complex128) &&
                header.form <= static_cast<int>(Header::Form::symmetric) && header.rows >= 0 &&
                header.cols >= 0 && header.rows < kMost && header.cols < kMost &&
                header.shards > 0 && (header.rows == header.cols || header.has_two_orders()) &&
                header.tolerance > 0 && header.tolerance < 1,
            "its header makes no sense");
  }

  void read_tables() {
    Bytes end = size_of<Header>;
    std::uint32_t checksum = 0;
    const auto read = [&]<class X>(std::vector<X>& table, Index count) {
      require_bytes(end + count * size_of<X>);
      table.resize(count);
      file_.read(end, std::as_writable_bytes(std::span(table)));
      checksum = checksum_of(lph::bytes_of(table), checksum);
      end += count * size_of<X>;
    };
    read(orders->rows, header.rows);
    read(orders->cols, header.own_cols());
    read(directory, header.groups);
    require(checksum == header.tables_checksum, "the checksum of its tables is wrong");
    for (const auto* order : {&orders->rows, &orders->cols}) {
      std::vector<bool> seen(order->size());
      for (const std::int32_t number : *order) {
        require(number >= 0 && number < std::ssize(seen) && !seen[number],
                "an order is not a permutation");
        seen[number] = true;
      }
    }
    const auto widest = static_cast<std::uint32_t>(blocks::precision_of(header.outline().dtype));
    for (const Group& group : directory) {
      constexpr Index kPastAnyFile = Index{1} << 56;
      require(group.leaves > 0 && group.leaves < kPastAnyFile && group.entry_bytes > 0 &&
                  group.entry_bytes < kPastAnyFile && group.shard < header.shards &&
                  group.precision >= widest && group.precision < blocks::kPrecisions,
              "its directory makes no sense");
      offsets_.push_back(end);
      end += group.leaf_shape_bytes() + group.entry_bytes;
      require_bytes(end);
      entry_bytes += group.entry_bytes;
    }
    require(end == size_, "it goes on past its end");
  }

  [[nodiscard]] std::vector<LeafShape> leaf_shapes_of(std::size_t number) const {
    const Group& group = directory[number];
    std::vector<LeafShape> leaf_shapes(group.leaves);
    file_.read(offsets_[number], std::as_writable_bytes(std::span(leaf_shapes)));
    require(checksum_of(lph::bytes_of(leaf_shapes)) == group.leaf_shapes_checksum,
            "the checksum of a list of blocks is wrong");
    const Bytes element = header.outline().element(static_cast<Precision>(group.precision));
    Index entries = group.entry_bytes / element;
    for (const LeafShape& leaf : leaf_shapes) {
      require(leaf.row >= 0 && leaf.col >= 0 && leaf.rows > 0 && leaf.cols > 0 && leaf.rank >= 0 &&
                  leaf.rows <= header.rows - leaf.row && leaf.cols <= header.cols - leaf.col,
              "a block lies outside the matrix");
      entries -= leaf.entries();
      if (entries < 0) break;
    }
    require(entries == 0 && group.entry_bytes % element == 0,
            "its blocks do not match their entries");
    return leaf_shapes;
  }

  [[nodiscard]] std::shared_ptr<std::byte> entries_of(std::size_t number) const {
    const Group& group = directory[number];
    const std::shared_ptr<std::byte> entries(
        static_cast<std::byte*>(allocate_aligned(group.entry_bytes)), std::free);
    if (!entries) throw std::bad_alloc();
    const std::span bytes(entries.get(), group.entry_bytes);
    file_.read(offsets_[number] + group.leaf_shape_bytes(), bytes);
    require(checksum_of(bytes) == group.entries_checksum, "the checksum of some entries is wrong");
    return entries;
  }

  /// If the last group holds an InverseNorm, returns it and removes that group from the directory.
  std::optional<InverseNorm> take_inverse_norm() {
    const blocks::Outline outline = header.outline();
    if (directory.empty() || directory.back().leaves != 1 ||
        static_cast<Precision>(directory.back().precision) != blocks::precision_of(outline.dtype) ||
        leaf_shapes_of(directory.size() - 1).front() != lph::kInverseNormLeaf)
      return {};
    const std::shared_ptr<std::byte> entries = entries_of(directory.size() - 1);
    return with_scalar(outline.dtype, [&]<Scalar T>(T) -> std::optional<InverseNorm> {
      const T* const factors = reinterpret_cast<const T*>(entries.get());
      if (factors[2] != T{} || factors[3] != T{}) return {};
      require(is_finite(factors[0]) && is_finite(factors[1]), "it holds a NaN or Inf");
      entry_bytes -= directory.back().entry_bytes;
      directory.pop_back();
      return InverseNorm{std::abs(factors[0]), std::abs(factors[1])};
    });
  }

  void require(bool condition, std::string_view fault) const {
    if (!condition) throw FileError(file_.name(), fmt::format("it is damaged: {}", fault));
  }

  Header header;
  std::shared_ptr<blocks::Orders> orders = std::make_shared<blocks::Orders>();
  std::vector<Group> directory;
  Bytes entry_bytes = 0;

 private:
  void require_bytes(Bytes bytes) const {
    if (bytes <= size_) return;
    throw FileError(
        file_.name(),
        fmt::format("it is truncated: it has {} bytes, and needs at least {}", size_, bytes));
  }

  File file_;
  Bytes size_;
  std::vector<Bytes> offsets_;
};

/// Loads the slabs. With as many devices as saved the matrix, each gets the slabs that it had, so
/// products give the same bits. Otherwise each gets an equal, contiguous part of the entries.
class Loader {
 public:
  Loader(const Contents& contents, const Call& call, Collective& ranks)
      : contents_(contents),
        state_(call.state()),
        shards_(lph::number_shards(ranks, std::ssize(call.devices()))) {
    for (Device* device : call.devices()) {
      Bytes bytes = is_as_saved() ? 0 : contents.entry_bytes / shards_.count;
      for (const Group& group : contents.directory) {
        if (is_as_saved() && group.shard == shards_.own.begin + std::ssize(makers_))
          bytes += group.entry_bytes;
      }
      if (bytes > device->available()) device->refuse(device->held() + bytes);
      makers_.emplace_back(*device, contents.header.outline(), bytes, state_.bytes_to_device);
    }
  }

  std::vector<std::vector<blocks::Slab>> run() {
    Bytes before = 0;
    for (std::size_t number = 0; number < contents_.directory.size(); ++number) {
      const Group& group = contents_.directory[number];
      if (shard_of(group, before) < shards_.own.end &&
          shard_of(group, before + group.entry_bytes - 1) >= shards_.own.begin)
        read_group(number, before);
      before += group.entry_bytes;
      if (state_.progress)
        state_.progress(static_cast<double>(before) / static_cast<double>(contents_.entry_bytes));
    }
    std::vector<std::vector<blocks::Slab>> slabs;
    slabs.reserve(makers_.size());
    for (hmatrix::SlabMaker& maker : makers_) slabs.push_back(maker.finish());
    return slabs;
  }

 private:
  [[nodiscard]] bool is_as_saved() const { return shards_.count == contents_.header.shards; }
  [[nodiscard]] Index shard_of(const Group& group, Bytes before) const {
    return is_as_saved() ? group.shard : before / ceil_div(contents_.entry_bytes, shards_.count);
  }

  void read_group(std::size_t number, Bytes before) {
    const Group& group = contents_.directory[number];
    const auto precision = static_cast<Precision>(group.precision);
    const std::vector<LeafShape> leaf_shapes = contents_.leaf_shapes_of(number);
    const std::shared_ptr<std::byte> entries = contents_.entries_of(number);
    Bytes offset = 0;
    for (const LeafShape& shape : leaf_shapes) {
      const Index shard = shard_of(group, before + offset);
      if (shard >= shards_.own.begin && shard < shards_.own.end)
        makers_[shard - shards_.own.begin].add(shape, precision, {entries, entries.get() + offset},
                                               {});
      offset += shape.entries() * contents_.header.outline().element(precision);
    }
    for (hmatrix::SlabMaker& maker : makers_) {
      if (is_as_saved() || maker.waiting_bytes() > kGiB) maker.flush();
    }
  }

  const Contents& contents_;
  ContextState& state_;
  lph::ShardNumbers shards_;
  std::vector<hmatrix::SlabMaker> makers_;
};

}  // namespace

Dtype dtype_of_lph(const Path& path) { return Contents(path).header.outline().dtype; }

bool is_lph(const Path& path) {
  if (path.extension() == ".lph") return true;
  std::error_code unknown;
  std::array<char, lph::kMagic.size()> start{};
  if (!std::filesystem::is_regular_file(path, unknown) ||
      std::filesystem::file_size(path, unknown) < start.size())
    return false;
  File::open_regular(path).read(0, std::as_writable_bytes(std::span(start)));
  return start == lph::kMagic;
}

SavedMatrix inspect_lph(const Path& path) {
  Contents contents(path);
  contents.read_tables();
  for (std::size_t number = 0; number < contents.directory.size(); ++number) {
    std::ignore = contents.leaf_shapes_of(number);
    std::ignore = contents.entries_of(number);
  }
  const Header& header = contents.header;
  return {header.outline(), header.tolerance, header.census, contents.entry_bytes, header.version};
}

hmatrix::Hierarchy load_lph(Context& context, Collective& ranks, const Path& path, Dtype dtype) {
  Contents contents(path);
  const Header& header = contents.header;
  const blocks::Outline outline = header.outline();
  if (outline.dtype != dtype)
    throw FileError(path, fmt::format("it holds a matrix of {}, not {}", name_of(outline.dtype),
                                      name_of(dtype)));
  contents.read_tables();
  const std::optional<InverseNorm> inverse_norm = contents.take_inverse_norm();
  ranks.agree({{"what is in the file", header.checksum, true}});
  const auto call = hmatrix::call_for(context, ranks, outline, {});
  std::vector<std::vector<blocks::Slab>> slabs;
  try {
    slabs = Loader(contents, *call, ranks).run();
  } catch (const NonFinite&) {
    contents.require(false, "it holds a NaN or Inf");
  }
  auto matrix = std::make_shared<blocks::BlockOperator>(context, *call, ranks, outline,
                                                        std::move(slabs), contents.orders);
  if (inverse_norm) matrix->set_inverse_norm(*inverse_norm);
  return {std::move(matrix), header.tolerance, header.census};
}

}  // namespace lapilli::io
