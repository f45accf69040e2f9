#pragma once

#include <string>
#include <string_view>

#include "core/scalar.hpp"
#include "runtime/device_status.hpp"
#include "runtime/gpu.hpp"
#include "runtime/region.hpp"

namespace lapilli {

/// A caller's view that has been validated, and where its memory is.
template <class T>
struct Array {
  MatrixView<T> view;
  Place place;

  [[nodiscard]] Region region() const { return region_of(view, place); }
  [[nodiscard]] Array transposed() const { return {view.transposed(), place}; }
};

/// Throws InvalidArgument, with `name` in the message, unless `a` describes a possible array.
void check_view(MatrixView<const std::byte> a, Bytes element, Bytes alignment,
                std::string_view name);

template <class T>
Array<T> checked(MatrixView<T> a, std::string_view name) {
  check_view({reinterpret_cast<const std::byte*>(a.data), a.rows, a.cols, a.ld, a.layout},
             size_of<T>, alignof(T), name);
  if (a.rows == 0 || a.cols == 0) return {a, {}};
  // With one column there is no next one, so any leading dimension was allowed.
  if (storage_of(a).cols == 1) a.ld = storage_of(a).rows;
  return {a, gpu::locate(a.data)};
}

void require_square(Index rows, Index cols, std::string_view name);

/// In these error messages, pass `row` and `col` counting from 0, and `info` from 1.
std::string non_finite_message(std::string_view name, Index row, Index col);
std::string indefinite_message(Index info, std::string_view name = "the matrix");
std::string singular_matrix_message(Index info);
std::string ill_conditioned_message(double condition, Dtype dtype);
std::string zero_diagonal_message(Index info, std::string_view name = "the factor");
std::string overflow_message(Dtype dtype);

/// Throws NonFinite if `flag`, from tasks::check_finite, holds an entry. With `transposed` the
/// tasks worked on the transpose of the caller's array.
void require_finite(const StatusFlag& flag, Index height, bool transposed, std::string_view name);

}  // namespace lapilli
