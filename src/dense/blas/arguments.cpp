#include "dense/blas/arguments.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "lapilli/error.hpp"

namespace lapilli {

void check_view(MatrixView<const std::byte> a, Bytes element, Bytes alignment,
                std::string_view name) {
  if (a.rows < 0 || a.cols < 0) {
    throw InvalidArgument(fmt::format("{} has a negative size: {} x {}", name, a.rows, a.cols));
  }
  if (a.rows == 0 || a.cols == 0) return;
  if (a.data == nullptr) throw InvalidArgument(fmt::format("{} is a null pointer", name));
  if (reinterpret_cast<std::uintptr_t>(a.data) % alignment != 0) {
    throw InvalidArgument(fmt::format("{} is not aligned to {} bytes", name, alignment));
  }
  const auto stored = storage_of(a);
  const Index ld = stored.cols == 1 ? stored.rows : a.ld;
  if (ld < stored.rows) {
    throw InvalidArgument(fmt::format("{} has a leading dimension of {}, but {} entries in a {}",
                                      name, ld, stored.rows,
                                      a.layout == Layout::col_major ? "column" : "row"));
  }
  if (ld > std::numeric_limits<Index>::max() / element / stored.cols) {
    throw InvalidArgument(
        fmt::format("{} is larger than any memory: {} x {} with a leading dimension of {}", name,
                    a.rows, a.cols, ld));
  }
}

void require_square(Index rows, Index cols, std::string_view name) {
  if (rows != cols) {
    throw InvalidArgument(fmt::format("{} is not square: it is {} x {}", name, rows, cols));
  }
}

std::string non_finite_message(std::string_view name, Index row, Index col) {
  return fmt::format("{} has a NaN or Inf in row {}, column {} (counting from 1)", name, row + 1,
                     col + 1);
}

std::string indefinite_message(Index info, std::string_view name) {
  return fmt::format("{} is not positive definite: its leading minor of order {} is not positive",
                     name, info);
}

std::string overflow_message(Dtype dtype) {
  return fmt::format("the result overflows {}", name_of(dtype));
}

std::string singular_matrix_message(Index info) {
  return fmt::format("the matrix is singular: pivot {} of its LU factorisation is zero", info);
}

std::string ill_conditioned_message(double condition, Dtype dtype) {
  const bool single = dtype == Dtype::float32 || dtype == Dtype::complex64;
  return fmt::format(
      "the matrix is singular to working precision: with its rows and columns scaled, its "
      "condition "
      "number is {}, and {} allows {:.1e}. Use {}lstsq or pinv for the shortest solution, or "
      "lu_factor and lu_solve for an unchecked one",
      std::isfinite(condition) ? fmt::format("about {:.1e}", condition) : "too large to estimate",
      name_of(dtype),
      1 / (single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon()),
      single ? "double precision, " : "");
}

std::string zero_diagonal_message(Index info, std::string_view name) {
  return fmt::format("{} is singular: diagonal entry {} is zero", name, info);
}

void require_finite(const StatusFlag& flag, Index height, bool transposed, std::string_view name) {
  const auto index = flag.get();
  if (!index) return;
  Index row = *index % height;
  Index col = *index / height;
  if (transposed) std::swap(row, col);
  throw NonFinite(non_finite_message(name, row, col));
}

}  // namespace lapilli
