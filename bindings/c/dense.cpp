// The C routines with LAPACK's names, but for those of hermitian.cpp. Each checks its arguments
// from left to right.

#include <algorithm>
#include <cmath>

#include "boundary.hpp"
#include "classic/routines.hpp"
#include "core/scalar.hpp"
#include "dense/cholesky/leading_factor.hpp"
#include "lapilli/cholesky.hpp"
#include "lapilli/in_place.hpp"

namespace lapilli::c {
namespace {

template <Scalar T>
struct Dense {
  using R = Real<T>;
  using Handle = lapilli_context*;
  using Systems = classic::Systems<T>;

  static Index potrf(Handle handle, char uplo, Index n, T* a, Index lda) {
    return guarded([&](Arguments& check) {
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      cholesky_past_bad_pivot(context_of(handle), matrix, triangle);
    });
  }

  /// Implements potrs if `a` is const, and posv otherwise.
  template <class A>
  static Index solve_positive(Handle handle, char uplo, Index n, Index nrhs, A* a, Index lda, T* b,
                              Index ldb) {
    return guarded([&](Arguments& check) {
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      check.size(nrhs, "nrhs");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto rhs = check.matrix(b, ldb, "b", n, nrhs);
      if constexpr (std::is_const_v<A>) {
        cholesky_solve(context_of(handle), matrix, rhs, triangle);
      } else {
        Systems::posv(context_of(handle), triangle, matrix, rhs);
      }
    });
  }

  static Index potri(Handle handle, char uplo, Index n, T* a, Index lda) {
    return guarded([&](Arguments& check) {
      const Triangle triangle = check.triangle(uplo);
      check.size(n, "n");
      const auto factor = check.matrix(a, lda, "a", n, n);
      Systems::potri(context_of(handle), triangle, factor);
    });
  }

  static Index trtrs(Handle handle, char uplo, char trans, char diag, Index n, Index nrhs,
                     const T* a, Index lda, T* b, Index ldb) {
    return guarded([&](Arguments& check) {
      const TriangularOptions options{check.triangle(uplo), check.transpose(trans),
                                      check.option(diag, "diag", "NU") == 'U'};
      check.size(n, "n");
      check.size(nrhs, "nrhs");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto rhs = check.matrix(b, ldb, "b", n, nrhs);
      solve_triangular<T>(context_of(handle), matrix, rhs, options);
    });
  }

  static Index getrf(Handle handle, Index m, Index n, T* a, Index lda, Index* ipiv) {
    return guarded([&](Arguments& check) {
      check.size(m, "m");
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", m, n);
      const auto pivots = check.list(ipiv, "ipiv", std::min(m, n));
      Systems::getrf(context_of(handle), matrix, pivots);
    });
  }

  static std::vector<Index> swaps_of(Handle handle, Arguments& check, const Index* ipiv, Index n) {
    auto swaps = classic::read_pivots(context_of(handle), check.list(ipiv, "ipiv", n));
    if (!swaps) check.refuse("ipiv", "has an entry that is not a row from 1 to n");
    return std::move(*swaps);
  }

  static Index getrs(Handle handle, char trans, Index n, Index nrhs, const T* a, Index lda,
                     const Index* ipiv, T* b, Index ldb) {
    return guarded([&](Arguments& check) {
      const Transpose transpose = check.transpose(trans);
      check.size(n, "n");
      check.size(nrhs, "nrhs");
      const auto factors = check.matrix(a, lda, "a", n, n);
      const std::vector<Index> swaps = swaps_of(handle, check, ipiv, n);
      const auto rhs = check.matrix(b, ldb, "b", n, nrhs);
      Systems::getrs(context_of(handle), transpose, factors, swaps, rhs);
    });
  }

  static Index gesv(Handle handle, Index n, Index nrhs, T* a, Index lda, Index* ipiv, T* b,
                    Index ldb) {
    return guarded([&](Arguments& check) {
      check.size(n, "n");
      check.size(nrhs, "nrhs");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto pivots = check.list(ipiv, "ipiv", n);
      const auto rhs = check.matrix(b, ldb, "b", n, nrhs);
      Systems::gesv(context_of(handle), matrix, pivots, rhs);
    });
  }

  static Index getri(Handle handle, Index n, T* a, Index lda, const Index* ipiv) {
    return guarded([&](Arguments& check) {
      check.size(n, "n");
      const auto factors = check.matrix(a, lda, "a", n, n);
      const std::vector<Index> swaps = swaps_of(handle, check, ipiv, n);
      Systems::getri(context_of(handle), factors, swaps);
    });
  }

  static Index gels(Handle handle, char trans, Index m, Index n, Index nrhs, T* a, Index lda, T* b,
                    Index ldb) {
    return guarded([&](Arguments& check) {
      const bool adjoint = check.option(trans, "trans", is_complex<T> ? "NC" : "NTC") != 'N';
      check.size(m, "m");
      check.size(n, "n");
      check.size(nrhs, "nrhs");
      const auto matrix = check.matrix(a, lda, "a", m, n);
      const auto rhs = check.matrix(b, ldb, "b", std::max(m, n), nrhs);
      classic::Householder<T>::gels(context_of(handle), adjoint, matrix, rhs);
    });
  }

  static Index gelsd(Handle handle, Index m, Index n, Index nrhs, const T* a, Index lda, T* b,
                     Index ldb, R* s, R rcond, Index* rank) {
    return guarded([&](Arguments& check) {
      check.size(m, "m");
      check.size(n, "n");
      check.size(nrhs, "nrhs");
      const auto matrix = check.matrix(a, lda, "a", m, n);
      const auto rhs = check.matrix(b, ldb, "b", std::max(m, n), nrhs);
      const auto values = check.list(s, "s", std::min(m, n));
      check.skip();
      if (std::isnan(rcond)) check.refuse("rcond", "is NaN");
      check.pointer(rank, "rank");
      *rank = classic::gelsd<T>(context_of(handle), matrix, rhs, values, rcond);
    });
  }

  static Index geqrf(Handle handle, Index m, Index n, T* a, Index lda, T* tau) {
    return guarded([&](Arguments& check) {
      check.size(m, "m");
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", m, n);
      const auto taus = check.list(tau, "tau", std::min(m, n));
      qr(context_of(handle), matrix, taus);
    });
  }

  static Index ungqr(Handle handle, Index m, Index n, Index k, T* a, Index lda, const T* tau) {
    return guarded([&](Arguments& check) {
      check.size(m, "m");
      check.size(n, "n", 0, m);
      check.size(k, "k", 0, n);
      const auto matrix = check.matrix(a, lda, "a", m, n);
      const auto taus = check.list(tau, "tau", k);
      classic::Householder<T>::ungqr(context_of(handle), matrix, taus);
    });
  }

  /// `wi` is unused for a complex matrix.
  static Index geev(Handle handle, char jobvl, char jobvr, Index n, T* a, Index lda, T* w, T* wi,
                    T* vl, Index ldvl, T* vr, Index ldvr) {
    return guarded([&](Arguments& check) {
      const Index lefts = check.option(jobvl, "jobvl", "NV") == 'V' ? n : 0;
      const Index rights = check.option(jobvr, "jobvr", "NV") == 'V' ? n : 0;
      check.size(n, "n");
      const auto matrix = check.matrix(a, lda, "a", n, n);
      const auto values = check.list(w, is_complex<T> ? "w" : "wr", n);
      const auto imaginary_parts = is_complex<T> ? std::span<T>() : check.list(wi, "wi", n);
      const auto left = check.matrix(vl, ldvl, "vl", lefts, lefts);
      const auto right = check.matrix(vr, ldvr, "vr", rights, rights);
      classic::Spectra<T>::geev(context_of(handle), matrix, values, imaginary_parts, left, right);
    });
  }

  static Index gesvd(Handle handle, char jobu, char jobvt, Index m, Index n, T* a, Index lda, R* s,
                     T* u, Index ldu, T* vt, Index ldvt) {
    return guarded([&](Arguments& check) {
      const char for_u = check.option(jobu, "jobu", "ASON");
      const char for_vt = check.option(jobvt, "jobvt", for_u == 'O' ? "ASN" : "ASON");
      check.size(m, "m");
      const Index k = std::min(m, check.size(n, "n"));
      const auto count = [k](char job, Index all) { return job == 'A' ? all : job == 'S' ? k : 0; };
      const auto matrix = check.matrix(a, lda, "a", m, n);
      const auto values = check.list(s, "s", k);
      const auto left =
          check.matrix(u, ldu, "u", for_u == 'A' || for_u == 'S' ? m : 0, count(for_u, m));
      const auto right = check.matrix(vt, ldvt, "vt", count(for_vt, n), n);
      classic::Spectra<T>::gesvd(context_of(handle), matrix, values, {left, for_u == 'O'},
                                 {right, for_vt == 'O'});
    });
  }
};

}  // namespace
}  // namespace lapilli::c

using lapilli::Index;
using lapilli::c::Dense;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_ANY_TYPE(p, T, R, ungqr_name)                                                      \
  Index lapilli_##p##potrf(lapilli_context* context, char uplo, Index n, T* a, Index lda) {        \
    return Dense<T>::potrf(context, uplo, n, a, lda);                                              \
  }                                                                                                \
  Index lapilli_##p##potrs(lapilli_context* context, char uplo, Index n, Index nrhs, const T* a,   \
                           Index lda, T* b, Index ldb) {                                           \
    return Dense<T>::solve_positive(context, uplo, n, nrhs, a, lda, b, ldb);                       \
  }                                                                                                \
  Index lapilli_##p##posv(lapilli_context* context, char uplo, Index n, Index nrhs, T* a,          \
                          Index lda, T* b, Index ldb) {                                            \
    return Dense<T>::solve_positive(context, uplo, n, nrhs, a, lda, b, ldb);                       \
  }                                                                                                \
  Index lapilli_##p##potri(lapilli_context* context, char uplo, Index n, T* a, Index lda) {        \
    return Dense<T>::potri(context, uplo, n, a, lda);                                              \
  }                                                                                                \
  Index lapilli_##p##trtrs(lapilli_context* context, char uplo, char trans, char diag, Index n,    \
                           Index nrhs, const T* a, Index lda, T* b, Index ldb) {                   \
    return Dense<T>::trtrs(context, uplo, trans, diag, n, nrhs, a, lda, b, ldb);                   \
  }                                                                                                \
  Index lapilli_##p##getrf(lapilli_context* context, Index m, Index n, T* a, Index lda,            \
                           Index* ipiv) {                                                          \
    return Dense<T>::getrf(context, m, n, a, lda, ipiv);                                           \
  }                                                                                                \
  Index lapilli_##p##getrs(lapilli_context* context, char trans, Index n, Index nrhs, const T* a,  \
                           Index lda, const Index* ipiv, T* b, Index ldb) {                        \
    return Dense<T>::getrs(context, trans, n, nrhs, a, lda, ipiv, b, ldb);                         \
  }                                                                                                \
  Index lapilli_##p##gesv(lapilli_context* context, Index n, Index nrhs, T* a, Index lda,          \
                          Index* ipiv, T* b, Index ldb) {                                          \
    return Dense<T>::gesv(context, n, nrhs, a, lda, ipiv, b, ldb);                                 \
  }                                                                                                \
  Index lapilli_##p##getri(lapilli_context* context, Index n, T* a, Index lda,                     \
                           const Index* ipiv) {                                                    \
    return Dense<T>::getri(context, n, a, lda, ipiv);                                              \
  }                                                                                                \
  Index lapilli_##p##gels(lapilli_context* context, char trans, Index m, Index n, Index nrhs,      \
                          T* a, Index lda, T* b, Index ldb) {                                      \
    return Dense<T>::gels(context, trans, m, n, nrhs, a, lda, b, ldb);                             \
  }                                                                                                \
  Index lapilli_##p##gelsd(lapilli_context* context, Index m, Index n, Index nrhs, const T* a,     \
                           Index lda, T* b, Index ldb, R* s, R rcond, Index* rank) {               \
    return Dense<T>::gelsd(context, m, n, nrhs, a, lda, b, ldb, s, rcond, rank);                   \
  }                                                                                                \
  Index lapilli_##p##geqrf(lapilli_context* context, Index m, Index n, T* a, Index lda, T* tau) {  \
    return Dense<T>::geqrf(context, m, n, a, lda, tau);                                            \
  }                                                                                                \
  Index lapilli_##ungqr_name(lapilli_context* context, Index m, Index n, Index k, T* a, Index lda, \
                             const T* tau) {                                                       \
    return Dense<T>::ungqr(context, m, n, k, a, lda, tau);                                         \
  }                                                                                                \
  Index lapilli_##p##gesvd(lapilli_context* context, char jobu, char jobvt, Index m, Index n,      \
                           T* a, Index lda, R* s, T* u, Index ldu, T* vt, Index ldvt) {            \
    return Dense<T>::gesvd(context, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt);               \
  }

#define LAPILLI_REAL_TYPE(p, T)                                                            \
  LAPILLI_ANY_TYPE(p, T, T, p##orgqr)                                                      \
  Index lapilli_##p##geev(lapilli_context* context, char jobvl, char jobvr, Index n, T* a, \
                          Index lda, T* wr, T* wi, T* vl, Index ldvl, T* vr, Index ldvr) { \
    return Dense<T>::geev(context, jobvl, jobvr, n, a, lda, wr, wi, vl, ldvl, vr, ldvr);   \
  }

#define LAPILLI_COMPLEX_TYPE(p, T, R)                                                        \
  LAPILLI_ANY_TYPE(p, T, R, p##ungqr)                                                        \
  Index lapilli_##p##geev(lapilli_context* context, char jobvl, char jobvr, Index n, T* a,   \
                          Index lda, T* w, T* vl, Index ldvl, T* vr, Index ldvr) {           \
    return Dense<T>::geev(context, jobvl, jobvr, n, a, lda, w, nullptr, vl, ldvl, vr, ldvr); \
  }
// NOLINTEND(bugprone-macro-parentheses)

LAPILLI_REAL_TYPE(s, float)
LAPILLI_REAL_TYPE(d, double)
LAPILLI_COMPLEX_TYPE(c, lapilli_complex_float, float)
LAPILLI_COMPLEX_TYPE(z, lapilli_complex_double, double)
