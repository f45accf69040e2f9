#include "io/matrix_reader.hpp"

#include "io/format.hpp"
#include "io/matrix_market.hpp"
#include "io/npy.hpp"

namespace lapilli::io {

std::unique_ptr<MatrixReader> open_matrix(const Path& path) {
  return format_of(path) == Format::npy ? open_npy(path) : open_matrix_market(path);
}

}  // namespace lapilli::io
