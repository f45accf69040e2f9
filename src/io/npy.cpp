#include "io/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"
#include "io/npy_header.hpp"

namespace lapilli::io {
namespace {

/// The bytes that are read or written between two reports of progress.
constexpr Bytes kSlab = 256 * kMiB;

template <class Stored>
Stored load(const std::byte* source, bool swapped) {
  std::array<std::byte, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), source, bytes.size());
  if (swapped) std::ranges::reverse(bytes);
  return std::bit_cast<Stored>(bytes);
}

template <class Stored>
double decode(const std::byte* source, bool swapped) {
  return static_cast<double>(load<Stored>(source, swapped));
}

double decode_bool(const std::byte* source, bool /*swapped*/) {
  return *source == std::byte{0} ? 0 : 1;
}

double decode_half(const std::byte* source, bool swapped) {
  const int bits = load<std::uint16_t>(source, swapped);
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  }
  return bits >> 15 == 0 ? size : -size;
}

/// One of NumPy's types, as a file holds it.
struct Encoding {
  std::string_view code;
  Bytes size;
  Dtype dtype;
  /// Reads a real number, or one part of a complex one.
  double (*decode_part)(const std::byte*, bool swapped);
  /// Whether `dtype` is the stored type itself, and not a wider one that it is converted to.
  bool exact = false;
};

constexpr std::array<Encoding, 14> kEncodings{{
    {"f4", 4, Dtype::float32, decode<float>, true},
    {"f8", 8, Dtype::float64, decode<double>, true},
    {"c8", 8, Dtype::complex64, decode<float>, true},
    {"c16", 16, Dtype::complex128, decode<double>, true},
    {"f2", 2, Dtype::float32, decode_half},
    {"b1", 1, Dtype::float64, decode_bool},
    {"i1", 1, Dtype::float64, decode<std::int8_t>},
    {"i2", 2, Dtype::float64, decode<std::int16_t>},
    {"i4", 4, Dtype::float64, decode<std::int32_t>},
    {"i8", 8, Dtype::float64, decode<std::int64_t>},
    {"u1", 1, Dtype::float64, decode<std::uint8_t>},
    {"u2", 2, Dtype::float64, decode<std::uint16_t>},
    {"u4", 4, Dtype::float64, decode<std::uint32_t>},
    {"u8", 8, Dtype::float64, decode<std::uint64_t>},
}};

const Encoding& encoding_of(const Path& path, std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* const found = std::ranges::find(kEncodings, code, &Encoding::code);
  if (found != kEncodings.end()) return *found;
  throw FileError(path, fmt::format("cannot read NumPy's type {}: save the array as float32, "
                                    "float64, complex64 or complex128",
                                    excerpt(descr)));
}

MatrixInfo info_of(const Path& path, const NpyHeader& header, Dtype dtype) {
  const std::size_t dimensions = header.shape.size();
  if (dimensions != 1 && dimensions != 2) {
    throw FileError(path, fmt::format("the array has {} dimensions; a matrix has 2 and a vector 1",
                                      dimensions));
  }
  const bool vector = dimensions == 1;
  const MatrixInfo info{header.shape[0], vector ? 1 : header.shape[1], dtype,
                        header.fortran_order || vector ? Layout::col_major : Layout::row_major,
                        vector};
  if (!info.addressable()) {
    throw FileError(path, fmt::format("the header promises a {} matrix, which is too large for any "
                                      "machine",
                                      info.describe()));
  }
  return info;
}

class NpyReader final : public MatrixReader {
 public:
  explicit NpyReader(const Path& path) : path_(path) {
    const File file =
        File::open_regular(path, "a .npy input is mapped, so it must be a regular file");
    const struct stat status = file.status();
    mapping_ = Mapping::read_only(file, status.st_size);
    const NpyHeader header = parse_npy_header(
        path, std::string_view(reinterpret_cast<const char*>(mapping_.data()), status.st_size));
    encoding_ = &encoding_of(path, header.descr);
    swapped_ = header.descr.starts_with(std::endian::native == std::endian::little ? '>' : '<');
    info_ = info_of(path, header, encoding_->dtype);
    offset_ = header.data_offset;

    const Bytes promised = info_.rows * info_.cols * encoding_->size;
    if (promised > status.st_size - offset_) {
      throw FileError(path,
                      fmt::format("truncated: the header promises {} x {} entries in {} "
                                  "bytes, but only {} follow it",
                                  info_.rows, info_.cols, promised, status.st_size - offset_));
    }
  }

  [[nodiscard]] const Path& path() const override { return path_; }
  [[nodiscard]] const MatrixInfo& info() const override { return info_; }

  [[nodiscard]] std::optional<Matrix> mapped() const override {
    if (!encoding_->exact || swapped_ || offset_ % encoding_->size != 0) return {};
    return Matrix(info_, mapping_, offset_, Matrix::Home::input_file);
  }

  void read_into(const Matrix& zeros, const ProgressCallback& progress) override {
    constexpr Index kPiece = 1 << 19;
    const Index count = info_.rows * info_.cols;
    const Index slab = kSlab / encoding_->size;
    for (Index start = 0; start < count; start += slab) {
      const Index end = std::min(start + slab, count);
      run_on_thread_pool(ceil_div(end - start, kPiece), [&](Index piece) {
        const Index first = start + piece * kPiece;
        with_scalar(zeros.info().dtype, [&]<class T>(T) {
          convert(first, std::min(kPiece, end - first), zeros.view<T>().data + first);
        });
      });
      mapping_.evict(offset_ + end * encoding_->size);
      if (progress) progress(static_cast<double>(end) / static_cast<double>(count));
    }
  }

 private:
  template <Scalar T>
  void convert(Index first, Index count, T* out) const {
    const Bytes size = encoding_->size;
    const std::byte* source = mapping_.data() + offset_ + first * size;
    if (encoding_->exact && !swapped_ && dtype_of<T> == info_.dtype) {
      std::memcpy(out, source, count * size);
      return;
    }
    const auto part = [&](Bytes at) {
      return static_cast<Real<T>>(encoding_->decode_part(source + at, swapped_));
    };
    const bool has_imaginary = encoding_->code.starts_with('c');
    for (Index k = 0; k < count; ++k) {
      if constexpr (is_complex<T>) {
        out[k] = {part(k * size), has_imaginary ? part(k * size + size / 2) : 0};
      } else {
        out[k] = part(k * size);
      }
    }
  }

  Path path_;
  Mapping mapping_;
  const Encoding* encoding_ = nullptr;
  bool swapped_ = false;
  MatrixInfo info_;
  Bytes offset_ = 0;
};

}  // namespace

std::unique_ptr<MatrixReader> open_npy(const Path& path) {
  return std::make_unique<NpyReader>(path);
}

void write_npy(const File& file, const Matrix& matrix, const ProgressCallback& progress) {
  const std::string header = format_npy_header(matrix.info(), kNpyDataOffset);
  file.write(0, std::as_bytes(std::span(header)));
  if (matrix.home() == Matrix::Home::output_file) return;

  const Bytes total = matrix.info().bytes();
  for (Bytes start = 0; start < total; start += kSlab) {
    const Bytes end = std::min(start + kSlab, total);
    file.write(kNpyDataOffset + start, {matrix.data() + start, matrix.data() + end});
    if (progress) progress(static_cast<double>(end) / static_cast<double>(total));
  }
}

}  // namespace lapilli::io
