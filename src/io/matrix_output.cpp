#include "io/matrix_output.hpp"

#include "io/matrix_market.hpp"
#include "io/npy.hpp"

namespace lapilli::io {

MatrixOutput::MatrixOutput(const Path& path, const MatrixInfo& planned,
                           const std::vector<Path>& inputs)
    : format_(format_of(path)), planned_(planned), output_(path, inputs) {
  if (format_ == Format::npy) {
    output_.file().reserve(kNpyDataOffset + planned.bytes());
  } else if (format_ == Format::matrix_market) {
    // The least it can take: a digit and a line end for each entry.
    output_.file().require_free_space(2 * planned.rows * planned.cols);
  }
}

std::optional<Matrix> MatrixOutput::map() const {
  if (format_ != Format::npy) return {};
  return Matrix(planned_, Mapping::writable(output_.file(), kNpyDataOffset + planned_.bytes()),
                kNpyDataOffset, Matrix::Home::output_file);
}

void MatrixOutput::commit(const Matrix& matrix, const ProgressCallback& progress) {
  if (format_ == Format::npy) {
    write_npy(output_.file(), matrix, progress);
  } else {
    write_matrix_market(output_.file(), matrix, format_ == Format::matrix_market_gzip, progress);
  }
  output_.commit();
}

}  // namespace lapilli::io
