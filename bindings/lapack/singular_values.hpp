#pragma once

// The drop-in's gesvd and gesdd.

#include "original.hpp"
#include "takeover.hpp"

namespace lapilli::drop_in {

/// For real types, `rwork` is unused.
template <class Abi, Scalar T>
class SingularValues {
  using Own = Takeover<Abi, T>;
  using Int = typename Abi::Int;
  using Size = const Int*;
  using R = Real<T>;

 public:
  static void gesvd(Option jobu, Option jobvt, Size m, Size n, T* a, Size lda, R* s, T* u, Size ldu,
                    T* vt, Size ldvt, T* work, Size lwork, R* rwork, Int* info) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kGesvd>(jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt,
                                            workspace, size, ComplexOnly(rwork), info, kOne, kOne);
    };
    const Index k = std::min(*m, *n);
    const Index longer = std::max(*m, *n);
    const Index documented = is_complex<T> ? 2 * k + longer : std::max(3 * k + longer, 5 * k);
    const auto call = [&](const ContextLock& turn) {
      return positive_info_as_error(
          LAPILLI_CALL(gesvd, gesvd, *jobu, *jobvt, *m, *n, a, *lda, s, u, *ldu, vt, *ldvt));
    };
    Own::take_or_forward(kGesvd, work_for(jobu, jobvt, *m, *n), {work, lwork, documented, true},
                         info, system, no_guard, call);
  }

  static void gesdd(Option jobz, Size m, Size n, T* a, Size lda, R* s, T* u, Size ldu, T* vt,
                    Size ldvt, T* work, Size lwork, R* rwork, Int* iwork, Int* info,
                    Length length) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kGesdd>(jobz, m, n, a, lda, s, u, ldu, vt, ldvt, workspace,
                                            size, ComplexOnly(rwork), iwork, info, length);
    };
    const Index documented = documented_for_gesdd(jobz, std::min(*m, *n), std::max(*m, *n));
    const bool replaces = is_one_of(jobz, "O");
    const Option jobu = replaces && *m < *n ? "S" : jobz;
    const Option jobvt = replaces && *m >= *n ? "S" : jobz;
    const auto call = [&](const ContextLock& turn) {
      return positive_info_as_error(
          LAPILLI_CALL(gesvd, gesvd, *jobu, *jobvt, *m, *n, a, *lda, s, u, *ldu, vt, *ldvt));
    };
    Own::take_or_forward(kGesdd, work_for(jobu, jobvt, *m, *n), {work, lwork, documented, true},
                         info, system, no_guard, call);
  }

 private:
  static Work work_for(Option jobu, Option jobvt, Index m, Index n) {
    const auto count = [k = std::min(m, n)](Option job, Index all) {
      return is_one_of(job, "A") ? all : is_one_of(job, "N") ? 0 : k;
    };
    const Index left = count(jobu, m);
    const Index right = count(jobvt, n);
    return m >= n ? work_of_svd(m, n, left, right) : work_of_svd(m, n, right, left);
  }

  static Index documented_for_gesdd(Option jobz, Index k, Index longer) {
    if (is_one_of(jobz, "N"))
      return is_complex<T> ? 2 * k + longer : 3 * k + std::max(longer, 7 * k);
    if (is_one_of(jobz, "S")) return is_complex<T> ? k * k + 3 * k : 4 * k * k + 7 * k;
    if (is_one_of(jobz, "A")) return longer + (is_complex<T> ? k * k + 2 * k : 4 * k * k + 6 * k);
    return is_complex<T> ? 2 * k * k + 2 * k + longer : 3 * k + std::max(longer, 5 * k * k + 4 * k);
  }
};

}  // namespace lapilli::drop_in
