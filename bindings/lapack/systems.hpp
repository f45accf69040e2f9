#pragma once

// The drop-in's routines for square systems: those of Cholesky and LU, and trtrs.

#include <vector>

#include "original.hpp"
#include "takeover.hpp"

namespace lapilli::drop_in {

template <class Abi, Scalar T>
class Systems {
  using Own = Takeover<Abi, T>;
  using Int = typename Abi::Int;
  using Size = const Int*;

 public:
  static void potrf(Option uplo, Size n, T* a, Size lda, Int* info, Length length) {
    if (try_potrf(kPotrf, uplo, n, a, lda, info)) return;
    Own::template forward_to_system<kPotrf>(uplo, n, a, lda, info, length);
  }

  static void potrs(Option uplo, Size n, Size nrhs, const T* a, Size lda, T* b, Size ldb, Int* info,
                    Length length) {
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(potrs, potrs, *uplo, *n, *nrhs, a, *lda, b, *ldb);
    };
    if (Own::wants(kPotrs, *n) && try_substitution(kPotrs, n, nrhs, lda, b, ldb, info, call))
      return;
    Own::template forward_to_system<kPotrs>(uplo, n, nrhs, a, lda, b, ldb, info, length);
  }

  static void posv(Option uplo, Size n, Size nrhs, T* a, Size lda, T* b, Size ldb, Int* info,
                   Length length) {
    if (*nrhs < 0 || *ldb < *n || !try_potrf(kPosv, uplo, n, a, lda, info)) {
      return Own::template forward_to_system<kPosv>(uplo, n, nrhs, a, lda, b, ldb, info, length);
    }
    if (*info == 0) potrs(uplo, n, nrhs, a, lda, b, ldb, info, 1);
  }

  static void potri(Option uplo, Size n, T* a, Size lda, Int* info, Length length) {
    const auto call = [&](const ContextLock& turn) {
      return positive_info_as_error(LAPILLI_CALL(potri, potri, *uplo, *n, a, *lda));
    };
    if (Own::wants(kPotri, *n) && Own::attempt(kPotri, *n, info, no_guard, call)) return;
    Own::template forward_to_system<kPotri>(uplo, n, a, lda, info, length);
  }

  static void getrf(Size m, Size n, T* a, Size lda, Int* ipiv, Int* info) {
    if (try_getrf(kGetrf, m, n, a, lda, ipiv, info)) return;
    Own::template forward_to_system<kGetrf>(m, n, a, lda, ipiv, info);
  }

  static void gesv(Size n, Size nrhs, T* a, Size lda, Int* ipiv, T* b, Size ldb, Int* info) {
    if (*nrhs < 0 || *ldb < *n || !try_getrf(kGesv, n, n, a, lda, ipiv, info)) {
      return Own::template forward_to_system<kGesv>(n, nrhs, a, lda, ipiv, b, ldb, info);
    }
    if (*info != 0) return;
    solve_with_lu(Own::wants(kGesv, *n), "N", n, nrhs, a, lda, ipiv, b, ldb, info);
  }

  static void getrs(Option trans, Size n, Size nrhs, const T* a, Size lda, const Int* ipiv, T* b,
                    Size ldb, Int* info) {
    solve_with_lu(Own::wants(kGetrs, work_of_substitution(*n, *nrhs, 2)), trans, n, nrhs, a, lda,
                  ipiv, b, ldb, info);
  }

  static void getri(Size n, T* a, Size lda, const Int* ipiv, T* work, Size lwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_to_system<kGetri>(n, a, lda, ipiv, workspace, size, info);
    };
    const auto keep = [&] { return ChecksumGuard<T>(col_major(a, *n, *n, *lda), Part::all); };
    const auto call = [&](const ContextLock& turn) {
      const std::vector<Index> pivots(ipiv, ipiv + *n);
      return positive_info_as_error(LAPILLI_CALL(getri, getri, *n, a, *lda, pivots.data()));
    };
    Own::take_or_forward(kGetri, work_of_getri(*n), {work, lwork, *n}, info, system, keep, call);
  }

  static void trtrs(Option uplo, Option trans, Option diag, Size n, Size nrhs, const T* a, Size lda,
                    T* b, Size ldb, Int* info) {
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(trtrs, trtrs, *uplo, *trans, *diag, *n, *nrhs, a, *lda, b, *ldb);
    };
    if (Own::wants(kTrtrs, work_of_substitution(*n, *nrhs, 1)) &&
        try_substitution(kTrtrs, n, nrhs, lda, b, ldb, info, call))
      return;
    Own::template forward_to_system<kTrtrs>(uplo, trans, diag, n, nrhs, a, lda, b, ldb, info, kOne,
                                            kOne, kOne);
  }

 private:
  /// Tries `call`, which replaces B with the solution. The C interface refuses an illegal option or
  /// pivot, and so has the call forwarded.
  template <class Call>
  static bool try_substitution(const Routine& routine, Size n, Size nrhs, Size lda, T* b, Size ldb,
                               Int* info, const Call& call) {
    const auto keep = [&] { return CopyGuard<T>(col_major(b, *n, *nrhs, *ldb)); };
    const auto regular = [&](const ContextLock& turn) {
      return positive_info_as_error(call(turn));
    };
    return *nrhs > 0 && *lda >= *n && *ldb >= *n && Own::attempt(routine, *n, info, keep, regular);
  }

  static void solve_with_lu(bool is_wanted, Option trans, Size n, Size nrhs, const T* a, Size lda,
                            const Int* ipiv, T* b, Size ldb, Int* info) {
    const auto call = [&](const ContextLock& turn) {
      const std::vector<Index> pivots(ipiv, ipiv + *n);
      return LAPILLI_CALL(getrs, getrs, *trans, *n, *nrhs, a, *lda, pivots.data(), b, *ldb);
    };
    if (is_wanted && try_substitution(kGetrs, n, nrhs, lda, b, ldb, info, call)) return;
    Own::template forward_to_system<kGetrs>(trans, n, nrhs, a, lda, ipiv, b, ldb, info, kOne);
  }

  static bool try_potrf(const Routine& routine, Option uplo, Size n, T* a, Size lda, Int* info) {
    const auto keep = [&] { return ChecksumGuard<T>(col_major(a, *n, *n, *lda), part_of(uplo)); };
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(potrf, potrf, *uplo, *n, a, *lda);
    };
    return Own::wants(routine, *n) && is_one_of(uplo, "LU") && *lda >= *n &&
           Own::attempt(routine, *n, info, keep, call);
  }

  static bool try_getrf(const Routine& routine, Size m, Size n, T* a, Size lda, Int* ipiv,
                        Int* info) {
    const Index steps = std::min(*m, *n);
    const auto keep = [&] { return ChecksumGuard<T>(col_major(a, *m, *n, *lda), Part::all); };
    const auto call = [&](const ContextLock& turn) {
      std::vector<Index> pivots(steps);
      const Index code = LAPILLI_CALL(getrf, getrf, *m, *n, a, *lda, pivots.data());
      std::ranges::transform(pivots, ipiv, [](Index row) { return static_cast<Int>(row); });
      return code;
    };
    return Own::wants(routine, steps) && *lda >= *m &&
           Own::attempt(routine, steps, info, keep, call);
  }
};

}  // namespace lapilli::drop_in
