#include "io/format.hpp"

#include "core/text.hpp"

namespace lapilli::io {

Format format_of(const Path& path) {
  const std::string name = lowercase(path.filename().string());
  if (name.ends_with(".npy")) return Format::npy;
  if (name.ends_with(".mtx") || name.ends_with(".mm")) return Format::matrix_market;
  if (name.ends_with(".mtx.gz") || name.ends_with(".mm.gz")) return Format::matrix_market_gzip;

  std::error_code missing;
  if (std::filesystem::is_directory(path, missing)) {
    throw FileError(path, "is a directory, not a matrix file");
  }
  throw FileError(path,
                  "unknown file format: the name must end in .npy (NumPy), or in .mtx or .mtx.gz "
                  "(Matrix Market)");
}

}  // namespace lapilli::io
