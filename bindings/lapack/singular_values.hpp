#pragma once

// The drop-in's gesdd.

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
  static void gesdd(Option jobz, Size m, Size n, T* a, Size lda, R* s, T* u, Size ldu, T* vt,
                    Size ldvt, T* work, Size lwork, R* rwork, Int* iwork, Int* info,
                    Length length) {
    const auto system = [&](T* workspace, Size size) {
      Own::template forward_by_type<kGesdd>(jobz, m, n, a, lda, s, u, ldu, vt, ldvt, workspace,
                                            size, ComplexOnly(rwork), iwork, info, length);
    };
    const Index k = std::min(*m, *n);
    if (!Own::wants(kGesdd, k) || *lwork <= 0) return system(work, lwork);
    // gesdd's documented workspace sizes are not tight, and a workspace query may return less, so
    // accept either. The query also detects any other illegal argument.
    T answer{};
    system(&answer, &Own::kQuery);
    if (*info != 0) return;
    const bool has_workspace = static_cast<double>(*lwork) >= std::real(answer) ||
                               *lwork >= documented_for_gesdd(jobz, k, std::max(*m, *n));
    const auto call = [&](const ContextLock& turn) {
      const bool replaces = is_one_of(jobz, "O");
      const char jobu = !replaces ? *jobz : *m >= *n ? 'O' : 'S';
      const char jobvt = !replaces ? *jobz : *m >= *n ? 'S' : 'O';
      return positive_info_as_error(
          LAPILLI_CALL(gesvd, gesvd, jobu, jobvt, *m, *n, a, *lda, s, u, *ldu, vt, *ldvt));
    };
    Own::finish(has_workspace && Own::attempt(kGesdd, k, info, no_guard, call), info, system, work,
                lwork);
  }

 private:
  static Index documented_for_gesdd(Option jobz, Index k, Index longer) {
    if (is_one_of(jobz, "N"))
      return is_complex<T> ? 2 * k + longer : 3 * k + std::max(longer, 7 * k);
    if (is_one_of(jobz, "S")) return is_complex<T> ? k * k + 3 * k : 4 * k * k + 7 * k;
    if (is_one_of(jobz, "A")) return longer + (is_complex<T> ? k * k + 2 * k : 4 * k * k + 6 * k);
    return is_complex<T> ? 2 * k * k + 2 * k + longer : 3 * k + std::max(longer, 5 * k * k + 4 * k);
  }
};

}  // namespace lapilli::drop_in
