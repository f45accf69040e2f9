#include <fmt/core.h>

#include "io/matrix_market.hpp"
#include "io/numbers.hpp"
#include "io/text_output.hpp"

namespace lapilli::io {
namespace {

void append(std::string& text, double value, char separator) {
  append_number(text, value);
  text += separator;
}

}  // namespace

void write_matrix_market(const File& file, const Matrix& matrix, bool compress,
                         const ProgressCallback& progress) {
  with_scalar(matrix.info().dtype, [&]<class T>(T) {
    const auto a = matrix.view<const T>();
    const std::string heading = fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                                            is_complex<T> ? "complex" : "real", a.rows, a.cols);
    write_text(file, compress, heading, a.cols, a.rows, progress,
               [a](std::string& text, Index j, Index i) {
                 append(text, std::real(a(i, j)), is_complex<T> ? ' ' : '\n');
                 if (is_complex<T>) append(text, std::imag(a(i, j)), '\n');
               });
  });
}

}  // namespace lapilli::io
