// LAPACK's Fortran symbols, under each of the names that its builds give them.

#include "hermitian.hpp"
#include "least_squares.hpp"
#include "singular_values.hpp"
#include "systems.hpp"

namespace lapilli::drop_in {
namespace {

struct Plain {
  using Int = std::int32_t;
  static constexpr Naming kNaming{"", "_"};
};

struct PlainWide {
  using Int = std::int64_t;
  static constexpr Naming kNaming{"", "_64_"};
};

/// The symbol names of the LAPACK in SciPy's wheels.
struct Prefixed {
  using Int = std::int32_t;
  static constexpr Naming kNaming{"scipy_", "_"};
};

/// The symbol names of the LAPACK in NumPy's wheels.
struct PrefixedWide {
  using Int = std::int64_t;
  static constexpr Naming kNaming{"scipy_", "_64_"};
};

}  // namespace

#define LAPILLI_SERVE(...) on_behalf_of(__builtin_return_address(0), [&] { __VA_ARGS__; })

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_ANY_TYPE(A, I, p, s, T)                                                            \
  LAPILLI_API void p##potrf##s(Option uplo, const I* n, T* a, const I* lda, I* info,               \
                               Length length) {                                                    \
    LAPILLI_SERVE(Systems<A, T>::potrf(uplo, n, a, lda, info, length));                            \
  }                                                                                                \
  LAPILLI_API void p##potrs##s(Option uplo, const I* n, const I* nrhs, const T* a, const I* lda,   \
                               T* b, const I* ldb, I* info, Length length) {                       \
    LAPILLI_SERVE(Systems<A, T>::potrs(uplo, n, nrhs, a, lda, b, ldb, info, length));              \
  }                                                                                                \
  LAPILLI_API void p##posv##s(Option uplo, const I* n, const I* nrhs, T* a, const I* lda, T* b,    \
                              const I* ldb, I* info, Length length) {                              \
    LAPILLI_SERVE(Systems<A, T>::posv(uplo, n, nrhs, a, lda, b, ldb, info, length));               \
  }                                                                                                \
  LAPILLI_API void p##potri##s(Option uplo, const I* n, T* a, const I* lda, I* info,               \
                               Length length) {                                                    \
    LAPILLI_SERVE(Systems<A, T>::potri(uplo, n, a, lda, info, length));                            \
  }                                                                                                \
  LAPILLI_API void p##getrf##s(const I* m, const I* n, T* a, const I* lda, I* ipiv, I* info) {     \
    LAPILLI_SERVE(Systems<A, T>::getrf(m, n, a, lda, ipiv, info));                                 \
  }                                                                                                \
  LAPILLI_API void p##gesv##s(const I* n, const I* nrhs, T* a, const I* lda, I* ipiv, T* b,        \
                              const I* ldb, I* info) {                                             \
    LAPILLI_SERVE(Systems<A, T>::gesv(n, nrhs, a, lda, ipiv, b, ldb, info));                       \
  }                                                                                                \
  LAPILLI_API void p##getrs##s(Option trans, const I* n, const I* nrhs, const T* a, const I* lda,  \
                               const I* ipiv, T* b, const I* ldb, I* info) {                       \
    LAPILLI_SERVE(Systems<A, T>::getrs(trans, n, nrhs, a, lda, ipiv, b, ldb, info));               \
  }                                                                                                \
  LAPILLI_API void p##getri##s(const I* n, T* a, const I* lda, const I* ipiv, T* work,             \
                               const I* lwork, I* info) {                                          \
    LAPILLI_SERVE(Systems<A, T>::getri(n, a, lda, ipiv, work, lwork, info));                       \
  }                                                                                                \
  LAPILLI_API void p##trtrs##s(Option uplo, Option trans, Option diag, const I* n, const I* nrhs,  \
                               const T* a, const I* lda, T* b, const I* ldb, I* info) {            \
    LAPILLI_SERVE(Systems<A, T>::trtrs(uplo, trans, diag, n, nrhs, a, lda, b, ldb, info));         \
  }                                                                                                \
  LAPILLI_API void p##geqrf##s(const I* m, const I* n, T* a, const I* lda, T* tau, T* work,        \
                               const I* lwork, I* info) {                                          \
    LAPILLI_SERVE(LeastSquares<A, T>::geqrf(m, n, a, lda, tau, work, lwork, info));                \
  }                                                                                                \
  LAPILLI_API void p##gels##s(Option trans, const I* m, const I* n, const I* nrhs, T* a,           \
                              const I* lda, T* b, const I* ldb, T* work, const I* lwork,           \
                              I* info) {                                                           \
    LAPILLI_SERVE(LeastSquares<A, T>::gels(trans, m, n, nrhs, a, lda, b, ldb, work, lwork, info)); \
  }

// A complex routine has the parameters in `IF_COMPLEX(...)`, and `OR_NULL(x)` is then x.
#define LAPILLI_KEEP(...) __VA_ARGS__
#define LAPILLI_DROP(...)
#define LAPILLI_NULL(x) nullptr

#define LAPILLI_ONE_TYPE(A, I, p, he, ungqr_name, s, T, R, IF_COMPLEX, OR_NULL)                    \
  LAPILLI_ANY_TYPE(A, I, p, s, T)                                                                  \
  LAPILLI_API void p##he##trd##s(Option uplo, const I* n, T* a, const I* lda, R* d, R* e, T* tau,  \
                                 T* work, const I* lwork, I* info) {                               \
    LAPILLI_SERVE(Hermitian<A, T>::hetrd(uplo, n, a, lda, d, e, tau, work, lwork, info));          \
  }                                                                                                \
  LAPILLI_API void p##he##ev##s(Option jobz, Option uplo, const I* n, T* a, const I* lda, R* w,    \
                                T* work, const I* lwork, IF_COMPLEX(R* rwork, ) I* info) {         \
    LAPILLI_SERVE(                                                                                 \
        Hermitian<A, T>::heev(jobz, uplo, n, a, lda, w, work, lwork, OR_NULL(rwork), info));       \
  }                                                                                                \
  LAPILLI_API void p##he##evd##s(                                                                  \
      Option jobz, Option uplo, const I* n, T* a, const I* lda, R* w, T* work, const I* lwork,     \
      IF_COMPLEX(R* rwork, const I* lrwork, ) I* iwork, const I* liwork, I* info) {                \
    LAPILLI_SERVE(Hermitian<A, T>::heevd(jobz, uplo, n, a, lda, w, work, lwork, OR_NULL(rwork),    \
                                         OR_NULL(lrwork), iwork, liwork, info));                   \
  }                                                                                                \
  LAPILLI_API void p##he##evx##s(                                                                  \
      Option jobz, Option range, Option uplo, const I* n, T* a, const I* lda, const R* vl,         \
      const R* vu, const I* il, const I* iu, const R* abstol, I* m, R* w, T* z, const I* ldz,      \
      T* work, const I* lwork, IF_COMPLEX(R* rwork, ) I* iwork, I* ifail, I* info) {               \
    LAPILLI_SERVE(Hermitian<A, T>::heevx(jobz, uplo, n, a, lda,                                    \
                                         {range, vl, vu, il, iu, abstol, m, w, z, ldz}, work,      \
                                         lwork, OR_NULL(rwork), iwork, ifail, info));              \
  }                                                                                                \
  LAPILLI_API void p##he##evr##s(                                                                  \
      Option jobz, Option range, Option uplo, const I* n, T* a, const I* lda, const R* vl,         \
      const R* vu, const I* il, const I* iu, const R* abstol, I* m, R* w, T* z, const I* ldz,      \
      I* isuppz, T* work, const I* lwork, IF_COMPLEX(R* rwork, const I* lrwork, ) I* iwork,        \
      const I* liwork, I* info) {                                                                  \
    LAPILLI_SERVE(Hermitian<A, T>::heevr(                                                          \
        jobz, uplo, n, a, lda, {range, vl, vu, il, iu, abstol, m, w, z, ldz}, isuppz, work, lwork, \
        OR_NULL(rwork), OR_NULL(lrwork), iwork, liwork, info));                                    \
  }                                                                                                \
  LAPILLI_API void p##he##gv##s(const I* itype, Option jobz, Option uplo, const I* n, T* a,        \
                                const I* lda, T* b, const I* ldb, R* w, T* work, const I* lwork,   \
                                IF_COMPLEX(R* rwork, ) I* info) {                                  \
    LAPILLI_SERVE(Hermitian<A, T>::hegv(itype, jobz, uplo, n, a, lda, b, ldb, w, work, lwork,      \
                                        OR_NULL(rwork), info));                                    \
  }                                                                                                \
  LAPILLI_API void p##he##gvd##s(const I* itype, Option jobz, Option uplo, const I* n, T* a,       \
                                 const I* lda, T* b, const I* ldb, R* w, T* work, const I* lwork,  \
                                 IF_COMPLEX(R* rwork, const I* lrwork, ) I* iwork,                 \
                                 const I* liwork, I* info) {                                       \
    LAPILLI_SERVE(Hermitian<A, T>::hegvd(itype, jobz, uplo, n, a, lda, b, ldb, w, work, lwork,     \
                                         OR_NULL(rwork), OR_NULL(lrwork), iwork, liwork, info));   \
  }                                                                                                \
  LAPILLI_API void p##he##gvx##s(const I* itype, Option jobz, Option range, Option uplo,           \
                                 const I* n, T* a, const I* lda, T* b, const I* ldb, const R* vl,  \
                                 const R* vu, const I* il, const I* iu, const R* abstol, I* m,     \
                                 R* w, T* z, const I* ldz, T* work, const I* lwork,                \
                                 IF_COMPLEX(R* rwork, ) I* iwork, I* ifail, I* info) {             \
    LAPILLI_SERVE(Hermitian<A, T>::hegvx(itype, jobz, uplo, n, a, lda, b, ldb,                     \
                                         {range, vl, vu, il, iu, abstol, m, w, z, ldz}, work,      \
                                         lwork, OR_NULL(rwork), iwork, ifail, info));              \
  }                                                                                                \
  LAPILLI_API void p##ungqr_name##s(const I* m, const I* n, const I* k, T* a, const I* lda,        \
                                    const T* tau, T* work, const I* lwork, I* info) {              \
    LAPILLI_SERVE(LeastSquares<A, T>::ungqr(m, n, k, a, lda, tau, work, lwork, info));             \
  }                                                                                                \
  LAPILLI_API void p##gelsd##s(const I* m, const I* n, const I* nrhs, T* a, const I* lda, T* b,    \
                               const I* ldb, R* values, const R* rcond, I* rank, T* work,          \
                               const I* lwork, IF_COMPLEX(R* rwork, ) I* iwork, I* info) {         \
    LAPILLI_SERVE(LeastSquares<A, T>::gelsd(m, n, nrhs, a, lda, b, ldb, values, rcond, rank, work, \
                                            lwork, OR_NULL(rwork), iwork, info));                  \
  }                                                                                                \
  LAPILLI_API void p##gesvd##s(Option jobu, Option jobvt, const I* m, const I* n, T* a,            \
                               const I* lda, R* values, T* u, const I* ldu, T* vt, const I* ldvt,  \
                               T* work, const I* lwork, IF_COMPLEX(R* rwork, ) I* info) {          \
    LAPILLI_SERVE(SingularValues<A, T>::gesvd(jobu, jobvt, m, n, a, lda, values, u, ldu, vt, ldvt, \
                                              work, lwork, OR_NULL(rwork), info));                 \
  }                                                                                                \
  LAPILLI_API void p##gesdd##s(Option jobz, const I* m, const I* n, T* a, const I* lda, R* values, \
                               T* u, const I* ldu, T* vt, const I* ldvt, T* work, const I* lwork,  \
                               IF_COMPLEX(R* rwork, ) I* iwork, I* info, Length length) {          \
    LAPILLI_SERVE(SingularValues<A, T>::gesdd(jobz, m, n, a, lda, values, u, ldu, vt, ldvt, work,  \
                                              lwork, OR_NULL(rwork), iwork, info, length));        \
  }

#define LAPILLI_SYMBOLS(A, prefix, suffix)                                                    \
  LAPILLI_ONE_TYPE(A, A::Int, prefix##s, sy, orgqr, suffix, float, float, LAPILLI_DROP,       \
                   LAPILLI_NULL)                                                              \
  LAPILLI_ONE_TYPE(A, A::Int, prefix##d, sy, orgqr, suffix, double, double, LAPILLI_DROP,     \
                   LAPILLI_NULL)                                                              \
  LAPILLI_ONE_TYPE(A, A::Int, prefix##c, he, ungqr, suffix, Complex64, float, LAPILLI_KEEP,   \
                   LAPILLI_KEEP)                                                              \
  LAPILLI_ONE_TYPE(A, A::Int, prefix##z, he, ungqr, suffix, Complex128, double, LAPILLI_KEEP, \
                   LAPILLI_KEEP)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {
LAPILLI_SYMBOLS(Plain, , _)
LAPILLI_SYMBOLS(PlainWide, , _64_)
LAPILLI_SYMBOLS(Prefixed, scipy_, _)
LAPILLI_SYMBOLS(PrefixedWide, scipy_, _64_)
}

}  // namespace lapilli::drop_in
