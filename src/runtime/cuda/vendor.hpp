#pragma once

// cuBLAS and cuSOLVER by scalar type, and their status checks.

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <string>
#include <string_view>

#include "core/part.hpp"
#include "core/scalar.hpp"
#include "runtime/cuda/runtime.hpp"

namespace lapilli::gpu {

inline void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(action, cublasGetStatusString(status), status == CUBLAS_STATUS_ALLOC_FAILED);
}

inline void check(cusolverStatus_t status, std::string_view action) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  fail(action, "cuSOLVER status " + std::to_string(status), status == CUSOLVER_STATUS_ALLOC_FAILED);
}

using BlasHandle = Owned<cublasHandle_t, cublasDestroy>;
using SolverHandle = Owned<cusolverDnHandle_t, cusolverDnDestroy>;

template <Scalar T>
using Native = decltype(by_scalar<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

template <Scalar T>
Native<T>* native(T* pointer) {
  return reinterpret_cast<Native<T>*>(pointer);
}

template <Scalar T>
const Native<T>* native(const T* pointer) {
  return reinterpret_cast<const Native<T>*>(pointer);
}

/// Converts by value, since cuDoubleComplex is more strictly aligned than std::complex.
template <Scalar T>
Native<T> native_value(T value) {
  if constexpr (is_complex<T>) {
    return {value.real(), value.imag()};
  } else {
    return value;
  }
}

inline cudaDataType data_type(Dtype dtype) {
  return with_scalar(dtype, []<Scalar T>(T) {
    return by_scalar<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
  });
}

/// The cast is safe, as a CUDA device addresses no matrix whose sizes overflow an int.
inline int narrow(Index size) { return static_cast<int>(size); }

template <Scalar T>
cublasOperation_t operation(Op op) {
  if (op == Op::none) return CUBLAS_OP_N;
  return op == Op::adjoint && is_complex<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
}

inline cublasFillMode_t fill_mode(Triangle triangle) {
  return triangle == Triangle::lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}

template <Scalar T>
inline constexpr auto gemm = by_scalar<T>(cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm);
template <Scalar T>
inline constexpr auto herk = by_scalar<T>(cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk);
template <Scalar T>
inline constexpr auto trsm = by_scalar<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);

}  // namespace lapilli::gpu
