#include <fmt/core.h>

#include "io/gzip_stream.hpp"
#include "io/matrix_market.hpp"
#include "io/numbers.hpp"

namespace lapilli::io {
namespace {

void append(std::string& text, double value, char separator) {
  append_number(text, value);
  text += separator;
}

template <Scalar T>
void write_array(GzipStream& stream, MatrixView<const T> a, const ProgressCallback& progress) {
  std::string text = fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                                 is_complex<T> ? "complex" : "real", a.rows, a.cols);
  for (Index j = 0; j < a.cols && a.rows > 0; ++j) {
    for (Index i = 0; i < a.rows; ++i) {
      append(text, std::real(a(i, j)), is_complex<T> ? ' ' : '\n');
      if (is_complex<T>) append(text, std::imag(a(i, j)), '\n');
      if (std::ssize(text) < kMiB) continue;
      stream.write(text);
      text.clear();
      if (progress) progress(static_cast<double>(j) / static_cast<double>(a.cols));
    }
  }
  stream.write(text);
}

}  // namespace

void write_matrix_market(const File& file, const Matrix& matrix, bool compress,
                         const ProgressCallback& progress) {
  GzipStream stream = GzipStream::to_write(file, compress);
  with_scalar(matrix.info().dtype,
              [&]<class T>(T) { write_array(stream, matrix.view<const T>(), progress); });
  stream.finish();
}

}  // namespace lapilli::io
