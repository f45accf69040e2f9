#pragma once

#include <variant>

#include "core/scalar.hpp"
#include "lapilli/block_matrix.hpp"
#include "lapilli/hmatrix.hpp"

namespace lapilli::python {

struct AnyBlockMatrix {
  std::variant<BlockMatrix<float>, BlockMatrix<double>, BlockMatrix<std::complex<float>>,
               BlockMatrix<std::complex<double>>>
      typed;

  template <Scalar T>
  [[nodiscard]] const BlockMatrix<T>& as() const {
    return std::get<BlockMatrix<T>>(typed);
  }
};

struct AnyHMatrix {
  std::variant<HMatrix<float>, HMatrix<double>, HMatrix<Complex64>, HMatrix<Complex128>> typed;
};

struct AnyFactorization {
  std::shared_ptr<hmatrix::Factorization> inside;
};

}  // namespace lapilli::python
