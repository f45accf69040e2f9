#pragma once

// Scalar arithmetic that compiles for the CPU and, under nvcc, for the GPU.

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/matrix_batch.hpp"
#include "core/scalar.hpp"
#include "runtime/device_status.hpp"

#ifdef __CUDACC__
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS
#include <cuda/std/bit>
#include <cuda/std/complex>

#include "runtime/cuda/report.cuh"
#define LAPILLI_PORTABLE __device__ __forceinline__
#define LAPILLI_UNROLL _Pragma("unroll 4")
#define LAPILLI_UNROLL_ALL _Pragma("unroll")
#define LAPILLI_NO_UNROLL _Pragma("unroll 1")
#else
#define LAPILLI_PORTABLE inline
#define LAPILLI_UNROLL
#define LAPILLI_UNROLL_ALL
#define LAPILLI_NO_UNROLL
#endif

namespace lapilli::ops {

#ifdef __CUDACC__
template <class R>
using Complex = cuda::std::complex<R>;
using cuda::std::countl_zero;
using cuda::std::popcount;
using gpu::report;
#else
template <class R>
using Complex = std::complex<R>;
using std::countl_zero;
using std::popcount;
inline void report(StatusFlag* flag, Index index) { flag->report(index); }
#endif

template <class N>
struct NumberTraits {
  using Real = N;
  using Number = N;
};

template <class R>
struct NumberTraits<std::complex<R>> {
  using Real = R;
  using Number = Complex<R>;
};

#ifdef __CUDACC__
template <class R>
struct NumberTraits<Complex<R>> : NumberTraits<std::complex<R>> {};
#endif

/// The type in which kernels compute with a T.
template <class T>
using Number = typename NumberTraits<std::remove_const_t<T>>::Number;
template <class N>
using RealPart = typename NumberTraits<std::remove_const_t<N>>::Real;
template <class N>
inline constexpr bool has_imaginary_part = !std::is_same_v<std::remove_const_t<N>, RealPart<N>>;

/// Gaussian elimination needs headroom for its entries to grow by 2 to this power.
inline constexpr int kGrowthExponent = 12;

template <class R>
struct Limits {
  /// The unit roundoff.
  static constexpr R kRoundoff = std::numeric_limits<R>::epsilon() / 2;
  /// A sum of squares in this range has lost nothing to underflow or overflow.
  static constexpr R kMinSquare = std::numeric_limits<R>::min() / kRoundoff / kRoundoff;
  static constexpr R kMaxSquare = 1 / kMinSquare;
  /// Entries between 2 to the power of ±this need no scaling in any routine.
  static constexpr int kOrdinaryExponent = sizeof(R) == 4 ? 30 : 250;
  static constexpr R kOrdinary = static_cast<R>(sizeof(R) == 4 ? 0x1p30 : 0x1p250);
};

template <class T>
LAPILLI_PORTABLE auto* as_number(T* pointer) {
  using N = std::conditional_t<std::is_const_v<T>, const Number<T>, Number<T>>;
  return reinterpret_cast<N*>(pointer);
}

template <class T>
LAPILLI_PORTABLE auto& at(const MatrixBatch<T>& a, Index member, Index row, Index col = 0) {
  return *as_number(&a(member, row, col));
}

template <class N>
LAPILLI_PORTABLE RealPart<N> re(N x) {
  if constexpr (has_imaginary_part<N>) {
    return x.real();
  } else {
    return x;
  }
}

template <class N>
LAPILLI_PORTABLE RealPart<N> im([[maybe_unused]] N x) {
  if constexpr (has_imaginary_part<N>) {
    return x.imag();
  } else {
    return 0;
  }
}

/// A real N drops the imaginary part.
template <class N>
LAPILLI_PORTABLE N from_parts(RealPart<N> real, [[maybe_unused]] RealPart<N> imaginary) {
  if constexpr (has_imaginary_part<N>) {
    return {real, imaginary};
  } else {
    return real;
  }
}

template <class N>
LAPILLI_PORTABLE N conj(N x) {
  return from_parts<N>(re(x), -im(x));
}

template <class N>
LAPILLI_PORTABLE N conj_if(bool conjugate, N x) {
  return conjugate ? conj(x) : x;
}

template <class N>
LAPILLI_PORTABLE bool is_zero(N x) {
  return re(x) == 0 && im(x) == 0;
}

template <class N>
LAPILLI_PORTABLE bool isfinite(N x) {
  return std::isfinite(re(x)) && std::isfinite(im(x));
}

template <class R>
LAPILLI_PORTABLE R max(R a, R b) {
  return a > b ? a : b;
}

template <class R>
LAPILLI_PORTABLE R min(R a, R b) {
  return a < b ? a : b;
}

template <class X>
LAPILLI_PORTABLE void interchange(X& a, X& b) {
  const X kept = a;
  a = b;
  b = kept;
}

/// max(|re x|, |im x|), which is within √2 of the modulus and cannot overflow.
template <class N>
LAPILLI_PORTABLE RealPart<N> magnitude(N x) {
  if constexpr (has_imaginary_part<N>) {
    return max(std::abs(re(x)), std::abs(im(x)));
  } else {
    return std::abs(x);
  }
}

template <class N>
LAPILLI_PORTABLE RealPart<N> square(N x) {
  if constexpr (has_imaginary_part<N>) {
    return re(x) * re(x) + im(x) * im(x);
  } else {
    return x * x;
  }
}

/// The e for which 2⁻ᵉ |x| is in [0.5, 1), as frexp gives it. Zero for zero.
template <class R>
LAPILLI_PORTABLE int exponent_of(R x) {
  int exponent = 0;
  std::frexp(x, &exponent);
  return exponent;
}

template <class N>
LAPILLI_PORTABLE N ldexp(N x, int exponent) {
  return from_parts<N>(std::ldexp(re(x), exponent), std::ldexp(im(x), exponent));
}

template <class R>
LAPILLI_PORTABLE R length(R x, R y) {
  const R sum = x * x + y * y;
  const bool safe = sum >= Limits<R>::kMinSquare && sum <= Limits<R>::kMaxSquare;
  return safe ? std::sqrt(sum) : std::hypot(x, y);
}

/// 1 / √x to about 22 bits, for a normal x. On a GPU it is one instruction.
template <class R>
LAPILLI_PORTABLE R rsqrt_approx(R x) {
#ifdef __CUDACC__
  if constexpr (std::is_same_v<R, double>) {
    R estimate = 0;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    return estimate;
  } else {
    return rsqrtf(x);
  }
#else
  return static_cast<R>(1 + 0x1p-22) / std::sqrt(x);  // a like error, so tests see it corrected
#endif
}

/// x / y by Smith's method, which avoids overflow by squaring nothing.
template <class N>
LAPILLI_PORTABLE N quotient(N x, N y) {
  if constexpr (has_imaginary_part<N>) {
    if (std::abs(re(y)) < std::abs(im(y))) {
      x = {im(x), -re(x)};
      y = {im(y), -re(y)};
    }
    const RealPart<N> slope = im(y) / re(y);
    const RealPart<N> divisor = re(y) + im(y) * slope;
    return {(re(x) + im(x) * slope) / divisor, (im(x) - re(x) * slope) / divisor};
  } else {
    return x / y;
  }
}

/// The principal square root. That of a real number is exactly real or exactly imaginary.
template <class R>
LAPILLI_PORTABLE Complex<R> complex_sqrt(Complex<R> x) {
  if (is_zero(x)) return x;
  const R major = std::sqrt((length(re(x), im(x)) + std::abs(re(x))) / 2);
  const R minor = im(x) / (2 * major);
  return re(x) >= 0 ? Complex<R>(major, minor)
                    : Complex<R>(std::abs(minor), std::copysign(major, im(x)));
}

}  // namespace lapilli::ops
