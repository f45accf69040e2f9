#pragma once

// The C interface's handle to a block matrix or an H-matrix.

#include <fmt/core.h>

#include <variant>

#include "boundary.hpp"
#include "lapilli/hmatrix.hpp"
#include "runtime/context_state.hpp"
#include "tensor/collectively.hpp"

struct lapilli_matrix {
  template <class... T>
  using OfTypes = std::variant<lapilli::BlockMatrix<T>..., lapilli::HMatrix<T>...>;

  lapilli::Context context;
  OfTypes<float, double, lapilli::Complex64, lapilli::Complex128> inside;
};

namespace lapilli::c {

inline constexpr std::string_view kActivity = "a call on a matrix from C";

/// Calls `work(the BlockMatrix<T> or HMatrix<T>)`, or refuses the argument that was checked last.
template <Scalar T, class Work>
void with_typed(const lapilli_matrix& matrix, std::string_view name, const Arguments& check,
                const Work& work) {
  if (const auto* a = std::get_if<HMatrix<T>>(&matrix.inside)) return work(*a);
  if (const auto* a = std::get_if<BlockMatrix<T>>(&matrix.inside)) return work(*a);
  check.refuse(name, fmt::format("is not of the type {}", name_of(dtype_of<T>)));
}

/// Runs `work(context, the typed matrix, check)` as a collective call, and returns its code.
template <Scalar T, class Work>
Index use(const lapilli_matrix* matrix, const Work& work,
          Index unconverged = LAPILLI_ERROR_NO_CONVERGENCE) {
  const auto body = [&](Arguments& check) {
    Context context = ContextAccess::share(check.pointer(matrix, "matrix")->context);
    tensor::collectively(context, kActivity, [&](Collective&) {
      with_typed<T>(*matrix, "matrix", check, [&](const auto& a) { work(context, a, check); });
    });
  };
  return guarded(body, unconverged);
}

}  // namespace lapilli::c
