#pragma once

// The drop-in's QR and least squares: geqrf, ungqr, gels and gelsd.

#include <bit>

#include "original.hpp"
#include "takeover.hpp"

namespace lapilli::drop_in {

/// For real types, `rwork` is unused.
template <class Abi, Scalar T>
class LeastSquares {
  using Own = Takeover<Abi, T>;
  using Int = typename Abi::Int;
  using Size = const Int*;
  using R = Real<T>;

 public:
  static void geqrf(Size m, Size n, T* a, Size lda, T* tau, T* work, Size lwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_to_system<kGeqrf>(m, n, a, lda, tau, workspace, size, info);
    };
    const auto keep = [&] { return ChecksumGuard<T>(col_major(a, *m, *n, *lda), Part::all); };
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(geqrf, geqrf, *m, *n, a, *lda, tau);
    };
    Own::take_or_forward(kGeqrf, work_of_qr(*m, *n, 0), {work, lwork, *n}, info, system, keep,
                         call);
  }

  static void ungqr(Size m, Size n, Size k, T* a, Size lda, const T* tau, T* work, Size lwork,
                    Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_to_system<kUngqr>(m, n, k, a, lda, tau, workspace, size, info);
    };
    // Only the reflectors are input. The rest of the array may never have been set.
    const auto keep = [&] {
      return ChecksumGuard<T>(col_major(a, *m, *k, *lda), Part::strictly_lower);
    };
    const auto call = [&](const ContextLock& turn) {
      return LAPILLI_CALL(orgqr, ungqr, *m, *n, *k, a, *lda, tau);
    };
    Own::take_or_forward(kUngqr, work_of_ungqr(*m, *n, *k), {work, lwork, *n}, info, system, keep,
                         call);
  }

  static void gels(Option trans, Size m, Size n, Size nrhs, T* a, Size lda, T* b, Size ldb, T* work,
                   Size lwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_to_system<kGels>(trans, m, n, nrhs, a, lda, b, ldb, workspace, size,
                                             info, kOne);
    };
    if (*nrhs == 0) return system(work, lwork);
    const Index k = std::min(*m, *n);
    const auto keep = [&] {
      return PairGuard<T>{{col_major(a, *m, *n, *lda), Part::all},
                          CopyGuard<T>(col_major(b, std::max(*m, *n), *nrhs, *ldb))};
    };
    const auto call = [&](const ContextLock& turn) -> Index {
      // LAPACK gives X = 0 for a zero matrix, which the C interface reports as singular.
      if (!is_zero(col_major(a, *m, *n, *lda)))
        return LAPILLI_CALL(gels, gels, *trans, *m, *n, *nrhs, a, *lda, b, *ldb);
      for (Index col = 0; col < *nrhs; ++col) std::fill_n(b + col * *ldb, std::max(*m, *n), T{});
      return 0;
    };
    Own::take_or_forward(kGels, work_of_qr(*m, *n, *nrhs),
                         {work, lwork, k + std::max<Index>(k, *nrhs)}, info, system, keep, call);
  }

  static void gelsd(Size m, Size n, Size nrhs, T* a, Size lda, T* b, Size ldb, R* s, const R* rcond,
                    Int* rank, T* work, Size lwork, R* rwork, Int* iwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kGelsd>(m, n, nrhs, a, lda, b, ldb, s, rcond, rank, workspace,
                                            size, ComplexOnly(rwork), iwork, info);
    };
    if (*nrhs == 0) return system(work, lwork);
    const auto call = [&](const ContextLock& turn) {
      Index found = 0;
      const Index code =
          LAPILLI_CALL(gelsd, gelsd, *m, *n, *nrhs, a, *lda, b, *ldb, s, *rcond, &found);
      *rank = static_cast<Int>(found);
      return positive_info_as_error(code);
    };
    Own::take_or_forward(kGelsd, work_of_gelsd(*m, *n, *nrhs),
                         {work, lwork, documented_for_gelsd(std::min(*m, *n), *nrhs), true}, info,
                         system, no_guard, call);
  }

 private:
  static bool is_zero(MatrixView<T> a) {
    for (Index col = 0; col < a.cols; ++col) {
      if (std::any_of(&a(0, col), &a(0, col) + a.rows, [](T x) { return x != T{}; })) return false;
    }
    return true;
  }

  static Index documented_for_gelsd(Index k, Index nrhs) {
    if (is_complex<T>) return 2 * k + k * nrhs;
    // SMLSIZ, the order of the leaves of divide and conquer, and NLVL, the depth of its tree.
    constexpr Index kLeaf = 25;
    const auto levels =
        static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(k / (kLeaf + 1))));
    return k * (12 + 2 * kLeaf + 8 * levels + nrhs) + (kLeaf + 1) * (kLeaf + 1);
  }
};

}  // namespace lapilli::drop_in
