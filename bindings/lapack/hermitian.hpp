#pragma once

// The drop-in's Hermitian routines: hetrd, and the drivers for standard and generalized problems.

#include "original.hpp"
#include "takeover.hpp"

namespace lapilli::drop_in {

/// For real types, `rwork` and `lrwork` are unused.
template <class Abi, Scalar T>
class Hermitian {
  using Own = Takeover<Abi, T>;
  using Int = typename Abi::Int;
  using Size = const Int*;
  using R = Real<T>;

 public:
  /// The arguments that select eigenvalues, and those that receive them.
  struct Selection {
    Option range;
    const R* vl;
    const R* vu;
    Size il;
    Size iu;
    const R* abstol;
    Int* m;
    R* w;
    T* z;
    Size ldz;
  };

  static void hetrd(Option uplo, Size n, T* a, Size lda, R* d, R* e, T* tau, T* work, Size lwork,
                    Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_to_system<kHetrd>(uplo, n, a, lda, d, e, tau, workspace, size, info,
                                              kOne);
    };
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(sytrd, hetrd, *uplo, *n, a, *lda, d, e, tau);
    };
    const bool taken =
        Own::wants(kHetrd, *n) && *lwork > 0 && Own::attempt(kHetrd, *n, info, no_guard, call);
    Own::finish(taken, info, system, work, lwork);
  }

  static void heev(Option jobz, Option uplo, Size n, T* a, Size lda, R* w, T* work, Size lwork,
                   R* rwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kHeev>(jobz, uplo, n, a, lda, w, workspace, size,
                                           ComplexOnly(rwork), info, kOne, kOne);
    };
    const bool taken = Own::wants(kHeev, *n) && suits_qr_iteration(*n, lwork) &&
                       try_all(kHeev, jobz, uplo, n, a, lda, w, info);
    Own::finish(taken, info, system, work, lwork);
  }

  static void heevd(Option jobz, Option uplo, Size n, T* a, Size lda, R* w, T* work, Size lwork,
                    R* rwork, Size lrwork, Int* iwork, Size liwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kHeevd>(jobz, uplo, n, a, lda, w, workspace, size,
                                            ComplexOnly(rwork), ComplexOnly(lrwork), iwork, liwork,
                                            info, kOne, kOne);
    };
    const bool taken = Own::wants(kHeevd, *n) &&
                       suits_divide_and_conquer(jobz, *n, lwork, lrwork, liwork) &&
                       try_all(kHeevd, jobz, uplo, n, a, lda, w, info);
    Own::finish(taken, info, system, work, lwork);
  }

  static void heevx(Option jobz, Option uplo, Size n, T* a, Size lda, const Selection& s, T* work,
                    Size lwork, R* rwork, Int* iwork, Int* ifail, Int* info) {
    const auto system = [&](const Selection& to, T* workspace, Size size) {
      Own::template forward_by_type<kHeevx>(
          jobz, s.range, uplo, n, a, lda, s.vl, s.vu, s.il, s.iu, s.abstol, to.m, s.w, s.z, s.ldz,
          workspace, size, ComplexOnly(rwork), iwork, ifail, info, kOne, kOne, kOne);
    };
    const bool taken = Own::wants(kHeevx, *n) && suits_bisection(*n, lwork) &&
                       try_some(kHeevx, jobz, uplo, n, a, lda, s, info);
    if (taken && is_one_of(jobz, "V")) std::fill_n(ifail, *s.m, 0);
    finish_selection(taken, info, s, system, work, lwork);
  }

  static void heevr(Option jobz, Option uplo, Size n, T* a, Size lda, const Selection& s,
                    Int* isuppz, T* work, Size lwork, R* rwork, Size lrwork, Int* iwork,
                    Size liwork, Int* info) {
    const auto system = [&](const Selection& to, T* workspace, Size size) {
      Own::template forward_by_type<kHeevr>(jobz, s.range, uplo, n, a, lda, s.vl, s.vu, s.il, s.iu,
                                            s.abstol, to.m, s.w, s.z, s.ldz, isuppz, workspace,
                                            size, ComplexOnly(rwork), ComplexOnly(lrwork), iwork,
                                            liwork, info, kOne, kOne, kOne);
    };
    const Index k = *n;
    const bool taken = Own::wants(kHeevr, k) && *liwork >= 10 * k &&
                       (is_complex<T> ? *lwork >= 2 * k && *lrwork >= 24 * k : *lwork >= 26 * k) &&
                       try_some(kHeevr, jobz, uplo, n, a, lda, s, info);
    // LAPACK gives the vectors' supports only if their indices select all of them.
    if (taken && is_one_of(jobz, "V") && *s.m == k && !is_one_of(s.range, "V")) {
      for (Index i = 0; i < 2 * k; ++i) isuppz[i] = i % 2 == 0 ? 1 : *n;
    }
    finish_selection(taken, info, s, system, work, lwork);
  }

  static void hegv(Size itype, Option jobz, Option uplo, Size n, T* a, Size lda, T* b, Size ldb,
                   R* w, T* work, Size lwork, R* rwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kHegv>(itype, jobz, uplo, n, a, lda, b, ldb, w, workspace, size,
                                           ComplexOnly(rwork), info, kOne, kOne);
    };
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(sygvd, hegvd, *itype, *jobz, *uplo, *n, a, *lda, b, *ldb, w);
    };
    const bool taken = Own::wants(kHegv, *n) && suits_qr_iteration(*n, lwork) &&
                       try_pencil(kHegv, uplo, n, a, lda, b, ldb, info, call);
    Own::finish(taken, info, system, work, lwork);
  }

  static void hegvd(Size itype, Option jobz, Option uplo, Size n, T* a, Size lda, T* b, Size ldb,
                    R* w, T* work, Size lwork, R* rwork, Size lrwork, Int* iwork, Size liwork,
                    Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kHegvd>(itype, jobz, uplo, n, a, lda, b, ldb, w, workspace,
                                            size, ComplexOnly(rwork), ComplexOnly(lrwork), iwork,
                                            liwork, info, kOne, kOne);
    };
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(sygvd, hegvd, *itype, *jobz, *uplo, *n, a, *lda, b, *ldb, w);
    };
    const bool taken = Own::wants(kHegvd, *n) &&
                       suits_divide_and_conquer(jobz, *n, lwork, lrwork, liwork) &&
                       try_pencil(kHegvd, uplo, n, a, lda, b, ldb, info, call);
    Own::finish(taken, info, system, work, lwork);
  }

  static void hegvx(Size itype, Option jobz, Option uplo, Size n, T* a, Size lda, T* b, Size ldb,
                    const Selection& s, T* work, Size lwork, R* rwork, Int* iwork, Int* ifail,
                    Int* info) {
    const auto system = [&](const Selection& to, T* workspace, Size size) {
      Own::template forward_by_type<kHegvx>(itype, jobz, s.range, uplo, n, a, lda, b, ldb, s.vl,
                                            s.vu, s.il, s.iu, s.abstol, to.m, s.w, s.z, s.ldz,
                                            workspace, size, ComplexOnly(rwork), iwork, ifail, info,
                                            kOne, kOne, kOne);
    };
    const auto call = [&](const ContextLock& turn) {
      return with_selection(s, [&](auto... rest) {
        return LAPILLI_CALL(sygvx, hegvx, *itype, *jobz, *s.range, *uplo, *n, a, *lda, b, *ldb,
                            rest...);
      });
    };
    const bool taken = Own::wants(kHegvx, *n) && suits_bisection(*n, lwork) &&
                       try_pencil(kHegvx, uplo, n, a, lda, b, ldb, info, call);
    if (taken && is_one_of(jobz, "V")) std::fill_n(ifail, *s.m, 0);
    finish_selection(taken, info, s, system, work, lwork);
  }

 private:
  // These three say whether a call has the workspace that LAPACK's method requires.

  static bool suits_qr_iteration(Index n, Size lwork) {
    return *lwork >= (is_complex<T> ? 2 : 3) * n - 1;
  }
  static bool suits_bisection(Index n, Size lwork) { return *lwork >= (is_complex<T> ? 2 : 8) * n; }
  static bool suits_divide_and_conquer(Option jobz, Index n, Size lwork, Size lrwork, Size liwork) {
    const bool vectors = is_one_of(jobz, "V");
    const auto has = [&](Size given, Index for_values, Index for_vectors) {
      return *given >= (n == 1 ? 1 : vectors ? for_vectors : for_values);
    };
    if (!has(liwork, 1, 5 * n + 3)) return false;
    if (!is_complex<T>) return has(lwork, 2 * n + 1, 2 * n * n + 6 * n + 1);
    return has(lwork, n + 1, n * n + 2 * n) && has(lrwork, n, 2 * n * n + 5 * n + 1);
  }

  /// Like Takeover::finish, but keeps the workspace query from changing `m`.
  template <class System>
  static void finish_selection(bool taken, Int* info, Selection s, const System& system, T* work,
                               Size lwork) {
    Int unused = 0;
    if (taken) s.m = &unused;
    Own::finish(
        taken, info, [&](T* workspace, Size size) { system(s, workspace, size); }, work, lwork);
  }

  /// Calls `function` with the C interface's arguments from `vl` on. Bounds that the range does not
  /// use are not read.
  template <class Function>
  static Index with_selection(const Selection& s, const Function& function) {
    const bool by_value = is_one_of(s.range, "V");
    const bool by_index = is_one_of(s.range, "I");
    Index count = 0;
    const Index code = function(by_value ? *s.vl : 0, by_value ? *s.vu : 0, by_index ? *s.il : 0,
                                by_index ? *s.iu : 0, &count, s.w, s.z, *s.ldz);
    *s.m = static_cast<Int>(count);
    return code;
  }

  static bool try_all(const Routine& routine, Option jobz, Option uplo, Size n, T* a, Size lda,
                      R* w, Int* info) {
    const auto keep = [&] { return ChecksumGuard<T>(col_major(a, *n, *n, *lda), part_of(uplo)); };
    const auto call = [&](const ContextLock& turn) {
      return positive_info_as_error(LAPILLI_CALL(syevd, heevd, *jobz, *uplo, *n, a, *lda, w));
    };
    return is_one_of(uplo, "LU") && *lda >= *n && Own::attempt(routine, *n, info, keep, call);
  }

  static bool try_some(const Routine& routine, Option jobz, Option uplo, Size n, const T* a,
                       Size lda, const Selection& s, Int* info) {
    return Own::attempt(routine, *n, info, no_guard, [&](const ContextLock& turn) {
      return positive_info_as_error(with_selection(s, [&](auto... rest) {
        return LAPILLI_CALL(syevx, heevx, *jobz, *s.range, *uplo, *n, a, *lda, rest...);
      }));
    });
  }

  template <class Call>
  static bool try_pencil(const Routine& routine, Option uplo, Size n, T* a, Size lda, T* b,
                         Size ldb, Int* info, const Call& call) {
    const auto keep = [&] {
      return PairGuard<T>{{col_major(a, *n, *n, *lda), part_of(uplo)},
                          CopyGuard<T>(col_major(b, *n, *n, *ldb))};
    };
    return is_one_of(uplo, "LU") && *lda >= *n && *ldb >= *n &&
           Own::attempt(routine, *n, info, keep, [&](const ContextLock& turn) {
             return positive_info_as_error(call(turn));
           });
  }
};

}  // namespace lapilli::drop_in
