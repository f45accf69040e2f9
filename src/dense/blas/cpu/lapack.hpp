#pragma once

// CBLAS and LAPACKE by scalar type.

#include <dlfcn.h>

#include <complex>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <cblas.h>
#include <lapacke.h>

#include "core/part.hpp"
#include "core/scalar.hpp"

namespace lapilli::cpu {

template <Scalar T>
inline constexpr auto gemm = by_scalar<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm);
template <Scalar T>
inline constexpr auto herk = by_scalar<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk);

/// While one of these lives, the drop-in liblapilli_lapack, if loaded, forwards this thread's calls
/// to the system's LAPACK. Otherwise they would come back to Lapilli.
class SystemLapack {
 public:
  SystemLapack() { change_depth(1); }
  SystemLapack(const SystemLapack&) = delete;
  SystemLapack& operator=(const SystemLapack&) = delete;
  ~SystemLapack() { change_depth(-1); }

 private:
  static void change_depth(int change) {
    static auto* const hook =
        reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "lapilli_lapack_bypass"));
    if (hook != nullptr) hook(change);
  }
};

template <Scalar T>
int potrf(char uplo, int n, T* a, int lda) {
  const SystemLapack system;
  return by_scalar<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work,
                      LAPACKE_zpotrf_work)(LAPACK_COL_MAJOR, uplo, n, a, lda);
}

/// The cast is safe, as the CPU device addresses no matrix whose sizes overflow an int.
inline int narrow(Index size) { return static_cast<int>(size); }

inline CBLAS_UPLO cblas(Triangle triangle) {
  return triangle == Triangle::lower ? CblasLower : CblasUpper;
}

template <Scalar T>
CBLAS_TRANSPOSE cblas(Op op) {
  if (op == Op::none) return CblasNoTrans;
  return op == Op::adjoint && is_complex<T> ? CblasConjTrans : CblasTrans;
}

/// CBLAS takes real factors by value and complex ones by address.
template <Scalar T>
auto factor(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

template <Scalar T>
void trsm(Side side, Triangle triangle, Op op, CBLAS_DIAG diagonal, ConstView<T> a,
          MatrixView<T> b) {
  const T one{1};
  by_scalar<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
      CblasColMajor, side == Side::left ? CblasLeft : CblasRight, cblas(triangle), cblas<T>(op),
      diagonal, narrow(b.rows), narrow(b.cols), factor(one), a.data, narrow(a.ld), b.data,
      narrow(b.ld));
}

}  // namespace lapilli::cpu
