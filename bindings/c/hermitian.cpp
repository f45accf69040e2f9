// The C routines for Hermitian eigenproblems. Each checks its arguments from left to right.

#include <algorithm>

#include "boundary.hpp"
#include "classic/routines.hpp"
#include "core/scalar.hpp"
#include "lapilli/in_place.hpp"

namespace lapilli::c {
namespace {

template <Scalar T>
struct HermitianRoutines {
  using R = Real<T>;
  using Handle = lapilli_context*;

  /// The arguments with which heevx and hegvx end.
  struct Selection {
    R vl;
    R vu;
    Index il;
    Index iu;
    Index* m;
    R* w;
    T* z;
    Index ldz;

    /// Checks them, and stores the count that `solve(options, values, vectors)` returns.
    template <class Solve>
    void fill(Arguments& check, bool vectors, char range, Triangle triangle, Index n,
              const Solve& solve) const {
      EighOptions options{triangle};
      Index most = n;
      check.skip(2);
      if (range == 'V' && n > 0) {
        if (!(vl < vu)) check.refuse("vu", "is not above vl");
        options.interval = {vl, vu};
      }
      if (range == 'I') {
        check.size(il, "il", 1, std::max<Index>(n, 1));
        check.size(iu, "iu", std::min(n, il), n);
        options.subset = {il - 1, iu};
        most = iu - il + 1;
      } else {
        check.skip(2);
      }
      check.pointer(m, "m");
      const auto values = check.list(w, "w", most);
      *m = solve(options, values, check.matrix(z, ldz, "z", vectors ? n : 0, vectors ? most : 0));
    }
  };

  static Index hetrd(Handle handle, char uplo, Index n, T* a, Index lda, R* d, R* e, T* tau) {
    return guarded([&](Arguments& check) {
      const Triangle triangle = check.triangle(uplo);
      const Index fewer = std::max<Index>(check.size(n, "n") - 1, 0);
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto diagonal = check.list(d, "d", n);
      const auto beside = check.list(e, "e", fewer);
      const auto taus = check.list(tau, "tau", fewer);
      lapilli::hetrd(context_of(handle), matrix, diagonal, beside, taus, triangle);
    });
  }

  static Index heevd(Handle handle, char jobz, char uplo, Index n, T* a, Index lda, R* w) {
    return guarded([&](Arguments& check) {
      const bool vectors = check.option(jobz, "jobz", "NV") == 'V';
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto values = check.list(w, "w", n);
      classic::Spectra<T>::heevd(context_of(handle), vectors, triangle, matrix, values);
    });
  }

  static Index heevx(Handle handle, char jobz, char range, char uplo, Index n, const T* a,
                     Index lda, const Selection& selection) {
    return guarded([&](Arguments& check) {
      const bool vectors = check.option(jobz, "jobz", "NV") == 'V';
      const char which = check.option(range, "range", "AVI");
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      selection.fill(check, vectors, which, triangle, n, [&](const auto&... rest) {
        return classic::Spectra<T>::heevx(context_of(handle), matrix, rest...);
      });
    });
  }

  static Index hegvd(Handle handle, Index itype, char jobz, char uplo, Index n, T* a, Index lda,
                     T* b, Index ldb, R* w) {
    return guarded([&](Arguments& check) {
      check.size(itype, "itype", 1, 3);
      const bool vectors = check.option(jobz, "jobz", "NV") == 'V';
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto second = check.matrix(b, ldb, "b", n, n);
      const auto values = check.list(w, "w", n);
      classic::Spectra<T>::hegvd(context_of(handle), itype, vectors, triangle, matrix, second,
                                 values);
    });
  }

  static Index hegvx(Handle handle, Index itype, char jobz, char range, char uplo, Index n,
                     const T* a, Index lda, T* b, Index ldb, const Selection& selection) {
    return guarded([&](Arguments& check) {
      check.size(itype, "itype", 1, 3);
      const bool vectors = check.option(jobz, "jobz", "NV") == 'V';
      const char which = check.option(range, "range", "AVI");
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto second = check.matrix(b, ldb, "b", n, n);
      selection.fill(check, vectors, which, triangle, n, [&](const auto&... rest) {
        return classic::Spectra<T>::hegvx(context_of(handle), itype, matrix, second, rest...);
      });
    });
  }
};

}  // namespace
}  // namespace lapilli::c

using lapilli::Index;
using lapilli::c::HermitianRoutines;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_HERMITIAN_TYPE(p, T, R)                                                            \
  Index lapilli_##p##trd(lapilli_context* context, char uplo, Index n, T* a, Index lda, R* d,      \
                         R* e, T* tau) {                                                           \
    return HermitianRoutines<T>::hetrd(context, uplo, n, a, lda, d, e, tau);                       \
  }                                                                                                \
  Index lapilli_##p##evd(lapilli_context* context, char jobz, char uplo, Index n, T* a, Index lda, \
                         R* w) {                                                                   \
    return HermitianRoutines<T>::heevd(context, jobz, uplo, n, a, lda, w);                         \
  }                                                                                                \
  Index lapilli_##p##evx(lapilli_context* context, char jobz, char range, char uplo, Index n,      \
                         const T* a, Index lda, R vl, R vu, Index il, Index iu, Index* m, R* w,    \
                         T* z, Index ldz) {                                                        \
    return HermitianRoutines<T>::heevx(context, jobz, range, uplo, n, a, lda,                      \
                                       {vl, vu, il, iu, m, w, z, ldz});                            \
  }                                                                                                \
  Index lapilli_##p##gvd(lapilli_context* context, Index itype, char jobz, char uplo, Index n,     \
                         T* a, Index lda, T* b, Index ldb, R* w) {                                 \
    return HermitianRoutines<T>::hegvd(context, itype, jobz, uplo, n, a, lda, b, ldb, w);          \
  }                                                                                                \
  Index lapilli_##p##gvx(lapilli_context* context, Index itype, char jobz, char range, char uplo,  \
                         Index n, const T* a, Index lda, T* b, Index ldb, R vl, R vu, Index il,    \
                         Index iu, Index* m, R* w, T* z, Index ldz) {                              \
    return HermitianRoutines<T>::hegvx(context, itype, jobz, range, uplo, n, a, lda, b, ldb,       \
                                       {vl, vu, il, iu, m, w, z, ldz});                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

LAPILLI_HERMITIAN_TYPE(ssy, float, float)
LAPILLI_HERMITIAN_TYPE(dsy, double, double)
LAPILLI_HERMITIAN_TYPE(che, lapilli_complex_float, float)
LAPILLI_HERMITIAN_TYPE(zhe, lapilli_complex_double, double)
