#pragma once

// LAPACK's drivers with one argument list for real and complex types. A real routine ignores
// `rwork`.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include "dense/blas/cpu/lapack.hpp"
#include "lapilli/error.hpp"

namespace lapilli::cpu {

inline constexpr Index kMaxWorkspace = std::numeric_limits<int>::max();

/// Returns whether a LAPACK routine succeeded. Throws if it rejected an argument.
inline bool succeeded(int info, const char* routine) {
  if (info < 0) throw DeviceError(fmt::format("LAPACK's {} refused argument {}", routine, -info));
  return info == 0;
}

/// Rounds up the result of a size query, which single precision may have rounded down.
template <class X>
int size_from_query(X answer) {
  const double size = std::ceil(static_cast<double>(std::real(answer)) * (1 + 0x1p-22));
  return narrow(std::clamp<Index>(static_cast<Index>(size), 1, kMaxWorkspace));
}

/// Calls `routine(work, size)` to ask for the size, and then with that much from the heap. Returns
/// whether it succeeded. If it has nothing to do, LAPACK 3.12's gehrd asks for less than the
/// `least` that it then demands.
template <Scalar T, class Routine>
bool with_workspace(const char* name, const Routine& routine, int least = 1) {
  T answer{};
  succeeded(routine(&answer, -1), name);
  std::vector<T> work(std::max(size_from_query(answer), least));
  return succeeded(routine(work.data(), narrow(std::ssize(work))), name);
}

template <Scalar T>
struct Lapack {
  using R = Real<T>;
  static constexpr int kLayout = LAPACK_COL_MAJOR;

  static int getrf(int m, int n, T* a, int lda, int* pivots) {
    return by_scalar<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work,
                        LAPACKE_zgetrf_work)(kLayout, m, n, a, lda, pivots);
  }

  static int getrf2(int m, int n, T* a, int lda, int* pivots) {
    return by_scalar<T>(LAPACKE_sgetrf2_work, LAPACKE_dgetrf2_work, LAPACKE_cgetrf2_work,
                        LAPACKE_zgetrf2_work)(kLayout, m, n, a, lda, pivots);
  }

  static int geqrf(int m, int n, T* a, int lda, T* taus, T* work, int lwork) {
    return by_scalar<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work,
                        LAPACKE_zgeqrf_work)(kLayout, m, n, a, lda, taus, work, lwork);
  }

  static int hetrd(int n, T* a, int lda, R* d, R* e, T* taus, T* work, int lwork) {
    return by_scalar<T>(LAPACKE_ssytrd_work, LAPACKE_dsytrd_work, LAPACKE_chetrd_work,
                        LAPACKE_zhetrd_work)(kLayout, 'L', n, a, lda, d, e, taus, work, lwork);
  }

  static int heevd(char job, int n, T* a, int lda, R* values, T* work, int lwork,
                   [[maybe_unused]] R* rwork, [[maybe_unused]] int lrwork, int* iwork, int liwork) {
    constexpr auto kCall = by_scalar<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work,
                                        LAPACKE_cheevd_work, LAPACKE_zheevd_work);
    if constexpr (is_complex<T>) {
      return kCall(kLayout, job, 'L', n, a, lda, values, work, lwork, rwork, lrwork, iwork, liwork);
    } else {
      return kCall(kLayout, job, 'L', n, a, lda, values, work, lwork, iwork, liwork);
    }
  }

  /// Computes all the eigenpairs.
  static int heevr(int n, T* a, int lda, R* values, T* z, int ldz, int* support, T* work, int lwork,
                   [[maybe_unused]] R* rwork, [[maybe_unused]] int lrwork, int* iwork, int liwork) {
    constexpr auto kCall = by_scalar<T>(LAPACKE_ssyevr_work, LAPACKE_dsyevr_work,
                                        LAPACKE_cheevr_work, LAPACKE_zheevr_work);
    int found = 0;
    const auto with_workspace = [&](auto... workspace) {
      return kCall(kLayout, 'V', 'A', 'L', n, a, lda, 0, 0, 0, 0, 0, &found, values, z, ldz,
                   support, workspace...);
    };
    if constexpr (is_complex<T>) {
      return with_workspace(work, lwork, rwork, lrwork, iwork, liwork);
    } else {
      return with_workspace(work, lwork, iwork, liwork);
    }
  }

  /// Finds only right eigenvectors, or none if `right` has no columns. `rwork` needs 2 n entries.
  static int geev(MatrixView<T> a, std::complex<R>* values, MatrixView<T> right, T* work, int lwork,
                  R* rwork) {
    const int n = narrow(a.rows);
    const auto call = [&](auto... spectrum) {
      return std::bind_front(by_scalar<T>(LAPACKE_sgeev_work, LAPACKE_dgeev_work,
                                          LAPACKE_cgeev_work, LAPACKE_zgeev_work),
                             kLayout, 'N', right.cols > 0 ? 'V' : 'N', n, a.data, narrow(a.ld),
                             spectrum..., nullptr, 1, right.data, std::max(narrow(right.ld), 1),
                             work, lwork);
    };
    if constexpr (is_complex<T>) {
      return call(values)(rwork);
    } else {
      const int info = call(rwork, rwork + n)();
      for (int k = 0; lwork > 0 && k < n; ++k) values[k] = {rwork[k], rwork[n + k]};
      return info;
    }
  }

  static int gesdd(char job, int n, T* a, int lda, R* values, T* u, int ldu, T* vh, int ldvh,
                   T* work, int lwork, [[maybe_unused]] R* rwork, int* iwork) {
    constexpr auto kCall = by_scalar<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work,
                                        LAPACKE_cgesdd_work, LAPACKE_zgesdd_work);
    if constexpr (is_complex<T>) {
      return kCall(kLayout, job, n, n, a, lda, values, u, ldu, vh, ldvh, work, lwork, rwork, iwork);
    } else {
      return kCall(kLayout, job, n, n, a, lda, values, u, ldu, vh, ldvh, work, lwork, iwork);
    }
  }

  static int gesvd(char job, int n, T* a, int lda, R* values, T* u, int ldu, T* vh, int ldvh,
                   T* work, int lwork, [[maybe_unused]] R* rwork) {
    constexpr auto kCall = by_scalar<T>(LAPACKE_sgesvd_work, LAPACKE_dgesvd_work,
                                        LAPACKE_cgesvd_work, LAPACKE_zgesvd_work);
    if constexpr (is_complex<T>) {
      return kCall(kLayout, job, job, n, n, a, lda, values, u, ldu, vh, ldvh, work, lwork, rwork);
    } else {
      return kCall(kLayout, job, job, n, n, a, lda, values, u, ldu, vh, ldvh, work, lwork);
    }
  }
};

}  // namespace lapilli::cpu
