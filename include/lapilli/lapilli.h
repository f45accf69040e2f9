/* Lapilli's interface for C99. docs/c-and-fortran.md describes it.
 *
 * The dense routines have LAPACK's names and order of arguments, less the workspace and `info`.
 * Matrices are column-major. Each array may be in host or device memory, and a call returns with
 * its result complete. A null context is the calling thread's default one.
 *
 * A function returns LAPACK's `info`: 0 for success, a positive number for a numerical failure, or
 * minus the position of an illegal argument, where the context does not count. Other failures have
 * the codes below. */

#ifndef LAPILLI_LAPILLI_H
#define LAPILLI_LAPILLI_H

/* NOLINTBEGIN(modernize-use-using, performance-enum-size) */

#include <stdint.h>

#include "lapilli/export.hpp"

#ifdef __cplusplus
#include <complex>
typedef std::complex<float> lapilli_complex_float;
typedef std::complex<double> lapilli_complex_double;
extern "C" {
#else
typedef float _Complex lapilli_complex_float;
typedef double _Complex lapilli_complex_double;
#endif

enum {
  LAPILLI_ERROR_MEMORY = -1001,
  /* A device is missing, or has failed. */
  LAPILLI_ERROR_DEVICE = -1002,
  /* NaN or Inf in what is read, or a result that overflows. */
  LAPILLI_ERROR_NON_FINITE = -1003,
  /* Arguments that have no one position: a malformed setting, a bad leaf, arrays that overlap. */
  LAPILLI_ERROR_INVALID = -1004,
  /* An iterative solver ran out of steps, broke down or met negative curvature. */
  LAPILLI_ERROR_NO_CONVERGENCE = -1005,
  /* The caller's function returned something other than 0. */
  LAPILLI_ERROR_CALLBACK = -1006,
  /* MPI or another rank failed. */
  LAPILLI_ERROR_RANK = -1007,
  LAPILLI_ERROR_OTHER = -1099
};

/* The message of this thread's last call that did not return 0. It lasts until the next one. */
LAPILLI_API const char* lapilli_last_error(void);

/* "major.minor.patch" */
LAPILLI_API const char* lapilli_version(void);

/* Where work runs. One thread at a time may use a context and the matrices that were made on it. */
typedef struct lapilli_context lapilli_context;

/* A setting that is null or empty comes from LAPILLI_DEVICES, LAPILLI_MEMORY or LAPILLI_MATH, and
 * failing that takes its default. */
LAPILLI_API int64_t lapilli_context_create(lapilli_context** context, const char* devices,
                                           const char* memory, const char* math);
/* Matrices keep their context alive. Null is ignored. */
LAPILLI_API void lapilli_context_destroy(lapilli_context* context);

/* Calls start after the work that is pending on this cudaStream_t. */
LAPILLI_API int64_t lapilli_context_set_stream(lapilli_context* context, void* cuda_stream);

/* Counts since the context was made. Each pointer may be null. */
LAPILLI_API int64_t lapilli_context_stats(lapilli_context* context, int64_t* peak_device_bytes,
                                          int64_t* bytes_to_device, int64_t* bytes_to_host);

/* Only for <lapilli/lapilli_mpi.h>, which keeps MPI out of this library. */
typedef void (*lapilli_join)(const void* comm, void* communicator);
LAPILLI_API int64_t lapilli_context_create_joined(lapilli_context** context, const char* devices,
                                                  const char* memory, const char* math,
                                                  lapilli_join join, const void* comm);

/* Cholesky factorisation. A matrix on the host may be larger than the devices. */
LAPILLI_API int64_t lapilli_spotrf(lapilli_context* context, char uplo, int64_t n, float* a,
                                   int64_t lda);
LAPILLI_API int64_t lapilli_dpotrf(lapilli_context* context, char uplo, int64_t n, double* a,
                                   int64_t lda);
LAPILLI_API int64_t lapilli_cpotrf(lapilli_context* context, char uplo, int64_t n,
                                   lapilli_complex_float* a, int64_t lda);
LAPILLI_API int64_t lapilli_zpotrf(lapilli_context* context, char uplo, int64_t n,
                                   lapilli_complex_double* a, int64_t lda);

/* Solves with potrf's factor. */
LAPILLI_API int64_t lapilli_spotrs(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                   const float* a, int64_t lda, float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_dpotrs(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                   const double* a, int64_t lda, double* b, int64_t ldb);
LAPILLI_API int64_t lapilli_cpotrs(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                   const lapilli_complex_float* a, int64_t lda,
                                   lapilli_complex_float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_zpotrs(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                   const lapilli_complex_double* a, int64_t lda,
                                   lapilli_complex_double* b, int64_t ldb);

/* potrf and then potrs. */
LAPILLI_API int64_t lapilli_sposv(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                  float* a, int64_t lda, float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_dposv(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                  double* a, int64_t lda, double* b, int64_t ldb);
LAPILLI_API int64_t lapilli_cposv(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                  lapilli_complex_float* a, int64_t lda, lapilli_complex_float* b,
                                  int64_t ldb);
LAPILLI_API int64_t lapilli_zposv(lapilli_context* context, char uplo, int64_t n, int64_t nrhs,
                                  lapilli_complex_double* a, int64_t lda, lapilli_complex_double* b,
                                  int64_t ldb);

/* Solves a triangular system. */
LAPILLI_API int64_t lapilli_strtrs(lapilli_context* context, char uplo, char trans, char diag,
                                   int64_t n, int64_t nrhs, const float* a, int64_t lda, float* b,
                                   int64_t ldb);
LAPILLI_API int64_t lapilli_dtrtrs(lapilli_context* context, char uplo, char trans, char diag,
                                   int64_t n, int64_t nrhs, const double* a, int64_t lda, double* b,
                                   int64_t ldb);
LAPILLI_API int64_t lapilli_ctrtrs(lapilli_context* context, char uplo, char trans, char diag,
                                   int64_t n, int64_t nrhs, const lapilli_complex_float* a,
                                   int64_t lda, lapilli_complex_float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_ztrtrs(lapilli_context* context, char uplo, char trans, char diag,
                                   int64_t n, int64_t nrhs, const lapilli_complex_double* a,
                                   int64_t lda, lapilli_complex_double* b, int64_t ldb);

/* Replaces potrf's factor with that triangle of the inverse. */
LAPILLI_API int64_t lapilli_spotri(lapilli_context* context, char uplo, int64_t n, float* a,
                                   int64_t lda);
LAPILLI_API int64_t lapilli_dpotri(lapilli_context* context, char uplo, int64_t n, double* a,
                                   int64_t lda);
LAPILLI_API int64_t lapilli_cpotri(lapilli_context* context, char uplo, int64_t n,
                                   lapilli_complex_float* a, int64_t lda);
LAPILLI_API int64_t lapilli_zpotri(lapilli_context* context, char uplo, int64_t n,
                                   lapilli_complex_double* a, int64_t lda);

/* LU with partial pivoting. Pivots count from 1. */
LAPILLI_API int64_t lapilli_sgetrf(lapilli_context* context, int64_t m, int64_t n, float* a,
                                   int64_t lda, int64_t* ipiv);
LAPILLI_API int64_t lapilli_dgetrf(lapilli_context* context, int64_t m, int64_t n, double* a,
                                   int64_t lda, int64_t* ipiv);
LAPILLI_API int64_t lapilli_cgetrf(lapilli_context* context, int64_t m, int64_t n,
                                   lapilli_complex_float* a, int64_t lda, int64_t* ipiv);
LAPILLI_API int64_t lapilli_zgetrf(lapilli_context* context, int64_t m, int64_t n,
                                   lapilli_complex_double* a, int64_t lda, int64_t* ipiv);

/* Solves with getrf's factors. */
LAPILLI_API int64_t lapilli_sgetrs(lapilli_context* context, char trans, int64_t n, int64_t nrhs,
                                   const float* a, int64_t lda, const int64_t* ipiv, float* b,
                                   int64_t ldb);
LAPILLI_API int64_t lapilli_dgetrs(lapilli_context* context, char trans, int64_t n, int64_t nrhs,
                                   const double* a, int64_t lda, const int64_t* ipiv, double* b,
                                   int64_t ldb);
LAPILLI_API int64_t lapilli_cgetrs(lapilli_context* context, char trans, int64_t n, int64_t nrhs,
                                   const lapilli_complex_float* a, int64_t lda, const int64_t* ipiv,
                                   lapilli_complex_float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_zgetrs(lapilli_context* context, char trans, int64_t n, int64_t nrhs,
                                   const lapilli_complex_double* a, int64_t lda,
                                   const int64_t* ipiv, lapilli_complex_double* b, int64_t ldb);

/* getrf and then getrs. */
LAPILLI_API int64_t lapilli_sgesv(lapilli_context* context, int64_t n, int64_t nrhs, float* a,
                                  int64_t lda, int64_t* ipiv, float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_dgesv(lapilli_context* context, int64_t n, int64_t nrhs, double* a,
                                  int64_t lda, int64_t* ipiv, double* b, int64_t ldb);
LAPILLI_API int64_t lapilli_cgesv(lapilli_context* context, int64_t n, int64_t nrhs,
                                  lapilli_complex_float* a, int64_t lda, int64_t* ipiv,
                                  lapilli_complex_float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_zgesv(lapilli_context* context, int64_t n, int64_t nrhs,
                                  lapilli_complex_double* a, int64_t lda, int64_t* ipiv,
                                  lapilli_complex_double* b, int64_t ldb);

/* Replaces getrf's factors with the inverse. */
LAPILLI_API int64_t lapilli_sgetri(lapilli_context* context, int64_t n, float* a, int64_t lda,
                                   const int64_t* ipiv);
LAPILLI_API int64_t lapilli_dgetri(lapilli_context* context, int64_t n, double* a, int64_t lda,
                                   const int64_t* ipiv);
LAPILLI_API int64_t lapilli_cgetri(lapilli_context* context, int64_t n, lapilli_complex_float* a,
                                   int64_t lda, const int64_t* ipiv);
LAPILLI_API int64_t lapilli_zgetri(lapilli_context* context, int64_t n, lapilli_complex_double* a,
                                   int64_t lda, const int64_t* ipiv);

/* The least-squares or the minimum-norm solution, for a matrix of full rank. */
LAPILLI_API int64_t lapilli_sgels(lapilli_context* context, char trans, int64_t m, int64_t n,
                                  int64_t nrhs, float* a, int64_t lda, float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_dgels(lapilli_context* context, char trans, int64_t m, int64_t n,
                                  int64_t nrhs, double* a, int64_t lda, double* b, int64_t ldb);
LAPILLI_API int64_t lapilli_cgels(lapilli_context* context, char trans, int64_t m, int64_t n,
                                  int64_t nrhs, lapilli_complex_float* a, int64_t lda,
                                  lapilli_complex_float* b, int64_t ldb);
LAPILLI_API int64_t lapilli_zgels(lapilli_context* context, char trans, int64_t m, int64_t n,
                                  int64_t nrhs, lapilli_complex_double* a, int64_t lda,
                                  lapilli_complex_double* b, int64_t ldb);

/* The minimum-norm least-squares solution, for a matrix of any rank. `rank` is in host memory. */
LAPILLI_API int64_t lapilli_sgelsd(lapilli_context* context, int64_t m, int64_t n, int64_t nrhs,
                                   const float* a, int64_t lda, float* b, int64_t ldb, float* s,
                                   float rcond, int64_t* rank);
LAPILLI_API int64_t lapilli_dgelsd(lapilli_context* context, int64_t m, int64_t n, int64_t nrhs,
                                   const double* a, int64_t lda, double* b, int64_t ldb, double* s,
                                   double rcond, int64_t* rank);
LAPILLI_API int64_t lapilli_cgelsd(lapilli_context* context, int64_t m, int64_t n, int64_t nrhs,
                                   const lapilli_complex_float* a, int64_t lda,
                                   lapilli_complex_float* b, int64_t ldb, float* s, float rcond,
                                   int64_t* rank);
LAPILLI_API int64_t lapilli_zgelsd(lapilli_context* context, int64_t m, int64_t n, int64_t nrhs,
                                   const lapilli_complex_double* a, int64_t lda,
                                   lapilli_complex_double* b, int64_t ldb, double* s, double rcond,
                                   int64_t* rank);

/* Householder QR factorisation. */
LAPILLI_API int64_t lapilli_sgeqrf(lapilli_context* context, int64_t m, int64_t n, float* a,
                                   int64_t lda, float* tau);
LAPILLI_API int64_t lapilli_dgeqrf(lapilli_context* context, int64_t m, int64_t n, double* a,
                                   int64_t lda, double* tau);
LAPILLI_API int64_t lapilli_cgeqrf(lapilli_context* context, int64_t m, int64_t n,
                                   lapilli_complex_float* a, int64_t lda,
                                   lapilli_complex_float* tau);
LAPILLI_API int64_t lapilli_zgeqrf(lapilli_context* context, int64_t m, int64_t n,
                                   lapilli_complex_double* a, int64_t lda,
                                   lapilli_complex_double* tau);

/* The first n columns of the product of k of geqrf's reflectors. */
LAPILLI_API int64_t lapilli_sorgqr(lapilli_context* context, int64_t m, int64_t n, int64_t k,
                                   float* a, int64_t lda, const float* tau);
LAPILLI_API int64_t lapilli_dorgqr(lapilli_context* context, int64_t m, int64_t n, int64_t k,
                                   double* a, int64_t lda, const double* tau);
LAPILLI_API int64_t lapilli_cungqr(lapilli_context* context, int64_t m, int64_t n, int64_t k,
                                   lapilli_complex_float* a, int64_t lda,
                                   const lapilli_complex_float* tau);
LAPILLI_API int64_t lapilli_zungqr(lapilli_context* context, int64_t m, int64_t n, int64_t k,
                                   lapilli_complex_double* a, int64_t lda,
                                   const lapilli_complex_double* tau);

/* Reduces a Hermitian matrix to tridiagonal form. */
LAPILLI_API int64_t lapilli_ssytrd(lapilli_context* context, char uplo, int64_t n, float* a,
                                   int64_t lda, float* d, float* e, float* tau);
LAPILLI_API int64_t lapilli_dsytrd(lapilli_context* context, char uplo, int64_t n, double* a,
                                   int64_t lda, double* d, double* e, double* tau);
LAPILLI_API int64_t lapilli_chetrd(lapilli_context* context, char uplo, int64_t n,
                                   lapilli_complex_float* a, int64_t lda, float* d, float* e,
                                   lapilli_complex_float* tau);
LAPILLI_API int64_t lapilli_zhetrd(lapilli_context* context, char uplo, int64_t n,
                                   lapilli_complex_double* a, int64_t lda, double* d, double* e,
                                   lapilli_complex_double* tau);

/* The eigenvalues of a Hermitian matrix, and with jobz = 'V' its vectors. */
LAPILLI_API int64_t lapilli_ssyevd(lapilli_context* context, char jobz, char uplo, int64_t n,
                                   float* a, int64_t lda, float* w);
LAPILLI_API int64_t lapilli_dsyevd(lapilli_context* context, char jobz, char uplo, int64_t n,
                                   double* a, int64_t lda, double* w);
LAPILLI_API int64_t lapilli_cheevd(lapilli_context* context, char jobz, char uplo, int64_t n,
                                   lapilli_complex_float* a, int64_t lda, float* w);
LAPILLI_API int64_t lapilli_zheevd(lapilli_context* context, char jobz, char uplo, int64_t n,
                                   lapilli_complex_double* a, int64_t lda, double* w);

/* The m eigenvalues in (vl, vu] with range = 'V', those from il to iu with 'I', or all with 'A'.
 * With jobz = 'V' their vectors go to z. `m` is in host memory. */
LAPILLI_API int64_t lapilli_ssyevx(lapilli_context* context, char jobz, char range, char uplo,
                                   int64_t n, const float* a, int64_t lda, float vl, float vu,
                                   int64_t il, int64_t iu, int64_t* m, float* w, float* z,
                                   int64_t ldz);
LAPILLI_API int64_t lapilli_dsyevx(lapilli_context* context, char jobz, char range, char uplo,
                                   int64_t n, const double* a, int64_t lda, double vl, double vu,
                                   int64_t il, int64_t iu, int64_t* m, double* w, double* z,
                                   int64_t ldz);
LAPILLI_API int64_t lapilli_cheevx(lapilli_context* context, char jobz, char range, char uplo,
                                   int64_t n, const lapilli_complex_float* a, int64_t lda, float vl,
                                   float vu, int64_t il, int64_t iu, int64_t* m, float* w,
                                   lapilli_complex_float* z, int64_t ldz);
LAPILLI_API int64_t lapilli_zheevx(lapilli_context* context, char jobz, char range, char uplo,
                                   int64_t n, const lapilli_complex_double* a, int64_t lda,
                                   double vl, double vu, int64_t il, int64_t iu, int64_t* m,
                                   double* w, lapilli_complex_double* z, int64_t ldz);

/* Like syevd, for A x = w B x (itype 1), A B x = w x (2) or B A x = w x (3). Replaces B with its
 * Cholesky factor, and returns n + k if its leading minor of order k is not positive. */
LAPILLI_API int64_t lapilli_ssygvd(lapilli_context* context, int64_t itype, char jobz, char uplo,
                                   int64_t n, float* a, int64_t lda, float* b, int64_t ldb,
                                   float* w);
LAPILLI_API int64_t lapilli_dsygvd(lapilli_context* context, int64_t itype, char jobz, char uplo,
                                   int64_t n, double* a, int64_t lda, double* b, int64_t ldb,
                                   double* w);
LAPILLI_API int64_t lapilli_chegvd(lapilli_context* context, int64_t itype, char jobz, char uplo,
                                   int64_t n, lapilli_complex_float* a, int64_t lda,
                                   lapilli_complex_float* b, int64_t ldb, float* w);
LAPILLI_API int64_t lapilli_zhegvd(lapilli_context* context, int64_t itype, char jobz, char uplo,
                                   int64_t n, lapilli_complex_double* a, int64_t lda,
                                   lapilli_complex_double* b, int64_t ldb, double* w);

/* The problems of sygvd, with the ranges of syevx. */
LAPILLI_API int64_t lapilli_ssygvx(lapilli_context* context, int64_t itype, char jobz, char range,
                                   char uplo, int64_t n, const float* a, int64_t lda, float* b,
                                   int64_t ldb, float vl, float vu, int64_t il, int64_t iu,
                                   int64_t* m, float* w, float* z, int64_t ldz);
LAPILLI_API int64_t lapilli_dsygvx(lapilli_context* context, int64_t itype, char jobz, char range,
                                   char uplo, int64_t n, const double* a, int64_t lda, double* b,
                                   int64_t ldb, double vl, double vu, int64_t il, int64_t iu,
                                   int64_t* m, double* w, double* z, int64_t ldz);
LAPILLI_API int64_t lapilli_chegvx(lapilli_context* context, int64_t itype, char jobz, char range,
                                   char uplo, int64_t n, const lapilli_complex_float* a,
                                   int64_t lda, lapilli_complex_float* b, int64_t ldb, float vl,
                                   float vu, int64_t il, int64_t iu, int64_t* m, float* w,
                                   lapilli_complex_float* z, int64_t ldz);
LAPILLI_API int64_t lapilli_zhegvx(lapilli_context* context, int64_t itype, char jobz, char range,
                                   char uplo, int64_t n, const lapilli_complex_double* a,
                                   int64_t lda, lapilli_complex_double* b, int64_t ldb, double vl,
                                   double vu, int64_t il, int64_t iu, int64_t* m, double* w,
                                   lapilli_complex_double* z, int64_t ldz);

/* The eigenvalues of a general matrix. A call that asks for left vectors runs on the CPU. */
LAPILLI_API int64_t lapilli_sgeev(lapilli_context* context, char jobvl, char jobvr, int64_t n,
                                  float* a, int64_t lda, float* wr, float* wi, float* vl,
                                  int64_t ldvl, float* vr, int64_t ldvr);
LAPILLI_API int64_t lapilli_dgeev(lapilli_context* context, char jobvl, char jobvr, int64_t n,
                                  double* a, int64_t lda, double* wr, double* wi, double* vl,
                                  int64_t ldvl, double* vr, int64_t ldvr);
LAPILLI_API int64_t lapilli_cgeev(lapilli_context* context, char jobvl, char jobvr, int64_t n,
                                  lapilli_complex_float* a, int64_t lda, lapilli_complex_float* w,
                                  lapilli_complex_float* vl, int64_t ldvl,
                                  lapilli_complex_float* vr, int64_t ldvr);
LAPILLI_API int64_t lapilli_zgeev(lapilli_context* context, char jobvl, char jobvr, int64_t n,
                                  lapilli_complex_double* a, int64_t lda, lapilli_complex_double* w,
                                  lapilli_complex_double* vl, int64_t ldvl,
                                  lapilli_complex_double* vr, int64_t ldvr);

/* The singular value decomposition. */
LAPILLI_API int64_t lapilli_sgesvd(lapilli_context* context, char jobu, char jobvt, int64_t m,
                                   int64_t n, float* a, int64_t lda, float* s, float* u,
                                   int64_t ldu, float* vt, int64_t ldvt);
LAPILLI_API int64_t lapilli_dgesvd(lapilli_context* context, char jobu, char jobvt, int64_t m,
                                   int64_t n, double* a, int64_t lda, double* s, double* u,
                                   int64_t ldu, double* vt, int64_t ldvt);
LAPILLI_API int64_t lapilli_cgesvd(lapilli_context* context, char jobu, char jobvt, int64_t m,
                                   int64_t n, lapilli_complex_float* a, int64_t lda, float* s,
                                   lapilli_complex_float* u, int64_t ldu, lapilli_complex_float* vt,
                                   int64_t ldvt);
LAPILLI_API int64_t lapilli_zgesvd(lapilli_context* context, char jobu, char jobvt, int64_t m,
                                   int64_t n, lapilli_complex_double* a, int64_t lda, double* s,
                                   lapilli_complex_double* u, int64_t ldu,
                                   lapilli_complex_double* vt, int64_t ldvt);

/* A block matrix or an H-matrix. On a context with a communicator, the functions that make it,
 * multiply by it and solve with it are collective, and vectors are whole on every rank. */
typedef struct lapilli_matrix lapilli_matrix;

enum { LAPILLI_DENSE = -1 };

/* A block of `rows` by `cols` whose first entry is (row, col), counting from 0. It is op(u) op(v)
 * with that rank, or if the rank is LAPILLI_DENSE, op(u) alone. Each op is 'N' (or 0), or 'T' for
 * an array that holds the transpose. Unless `type` is 0, it is the letter of the arrays' type ('s',
 * 'd', 'c' or 'z'), and a function for another type refuses the leaf. */
typedef struct lapilli_leaf {
  int64_t row, col, rows, cols, rank;
  const void* u;
  int64_t ldu;
  const void* v;
  int64_t ldv;
  char transu, transv, type;
} lapilli_leaf;

/* The sum of the leaves, which may overlap and are not needed afterwards. Each rank gives its own;
 * unless `balance` is 0 they are redistributed. */
LAPILLI_API int64_t lapilli_smatrix_from_leaves(lapilli_context* context, int64_t m, int64_t n,
                                                int64_t count, const lapilli_leaf* leaves,
                                                int balance, lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_dmatrix_from_leaves(lapilli_context* context, int64_t m, int64_t n,
                                                int64_t count, const lapilli_leaf* leaves,
                                                int balance, lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_cmatrix_from_leaves(lapilli_context* context, int64_t m, int64_t n,
                                                int64_t count, const lapilli_leaf* leaves,
                                                int balance, lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_zmatrix_from_leaves(lapilli_context* context, int64_t m, int64_t n,
                                                int64_t count, const lapilli_leaf* leaves,
                                                int balance, lapilli_matrix** matrix);

/* Sets block[i + j * m] to the entry (rows[i], cols[j]), counting from 0, and returns 0. It runs on
 * the calling thread, and all its arrays are on the host. */
typedef int (*lapilli_sentries)(int64_t m, const int64_t* rows, int64_t n, const int64_t* cols,
                                float* block, void* user);
typedef int (*lapilli_dentries)(int64_t m, const int64_t* rows, int64_t n, const int64_t* cols,
                                double* block, void* user);
typedef int (*lapilli_centries)(int64_t m, const int64_t* rows, int64_t n, const int64_t* cols,
                                lapilli_complex_float* block, void* user);
typedef int (*lapilli_zentries)(int64_t m, const int64_t* rows, int64_t n, const int64_t* cols,
                                lapilli_complex_double* block, void* user);

/* An H-matrix, to a relative error of `tol`. Each row and column has a point, whose `dim`
 * coordinates are adjacent. Unless `symmetric` is 0, the matrix equals its transpose. */
LAPILLI_API int64_t lapilli_smatrix_from_entries(lapilli_context* context, int64_t m, int64_t n,
                                                 int64_t dim, const double* row_points,
                                                 const double* col_points, lapilli_sentries entries,
                                                 void* user, double tol, int symmetric,
                                                 lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_dmatrix_from_entries(lapilli_context* context, int64_t m, int64_t n,
                                                 int64_t dim, const double* row_points,
                                                 const double* col_points, lapilli_dentries entries,
                                                 void* user, double tol, int symmetric,
                                                 lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_cmatrix_from_entries(lapilli_context* context, int64_t m, int64_t n,
                                                 int64_t dim, const double* row_points,
                                                 const double* col_points, lapilli_centries entries,
                                                 void* user, double tol, int symmetric,
                                                 lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_zmatrix_from_entries(lapilli_context* context, int64_t m, int64_t n,
                                                 int64_t dim, const double* row_points,
                                                 const double* col_points, lapilli_zentries entries,
                                                 void* user, double tol, int symmetric,
                                                 lapilli_matrix** matrix);

/* Like matrix_from_entries, with values[k] added to the entry (rows[k], cols[k]), counting from 0,
 * for each k below `count`. For a symmetric matrix, list the entries of both triangles. */
LAPILLI_API int64_t lapilli_smatrix_from_entries_plus(
    lapilli_context* context, int64_t m, int64_t n, int64_t dim, const double* row_points,
    const double* col_points, lapilli_sentries entries, void* user, double tol, int symmetric,
    int64_t count, const int64_t* rows, const int64_t* cols, const float* values,
    lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_dmatrix_from_entries_plus(
    lapilli_context* context, int64_t m, int64_t n, int64_t dim, const double* row_points,
    const double* col_points, lapilli_dentries entries, void* user, double tol, int symmetric,
    int64_t count, const int64_t* rows, const int64_t* cols, const double* values,
    lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_cmatrix_from_entries_plus(
    lapilli_context* context, int64_t m, int64_t n, int64_t dim, const double* row_points,
    const double* col_points, lapilli_centries entries, void* user, double tol, int symmetric,
    int64_t count, const int64_t* rows, const int64_t* cols, const lapilli_complex_float* values,
    lapilli_matrix** matrix);
LAPILLI_API int64_t lapilli_zmatrix_from_entries_plus(
    lapilli_context* context, int64_t m, int64_t n, int64_t dim, const double* row_points,
    const double* col_points, lapilli_zentries entries, void* user, double tol, int symmetric,
    int64_t count, const int64_t* rows, const int64_t* cols, const lapilli_complex_double* values,
    lapilli_matrix** matrix);

/* Null is ignored. */
LAPILLI_API void lapilli_matrix_destroy(lapilli_matrix* matrix);

/* The matrix's shape, and its bytes summed over all ranks. Each pointer may be null. */
LAPILLI_API int64_t lapilli_matrix_size(const lapilli_matrix* matrix, int64_t* m, int64_t* n,
                                        int64_t* bytes);

/* Y = A X, or with trans = 'C' the adjoint times X. For a real matrix 'T' is the same. */
LAPILLI_API int64_t lapilli_smatrix_multiply(const lapilli_matrix* matrix, char trans, int64_t nrhs,
                                             const float* x, int64_t ldx, float* y, int64_t ldy);
LAPILLI_API int64_t lapilli_dmatrix_multiply(const lapilli_matrix* matrix, char trans, int64_t nrhs,
                                             const double* x, int64_t ldx, double* y, int64_t ldy);
LAPILLI_API int64_t lapilli_cmatrix_multiply(const lapilli_matrix* matrix, char trans, int64_t nrhs,
                                             const lapilli_complex_float* x, int64_t ldx,
                                             lapilli_complex_float* y, int64_t ldy);
LAPILLI_API int64_t lapilli_zmatrix_multiply(const lapilli_matrix* matrix, char trans, int64_t nrhs,
                                             const lapilli_complex_double* x, int64_t ldx,
                                             lapilli_complex_double* y, int64_t ldy);

/* Solves A X = B by 'G' (GMRES), 'B' (BiCGStab), 'C' (CG) or 'A' (the matrix's own choice), until
 * each relative residual is within `tol`. With 0, `tol` and `maxiter` take their defaults. X may be
 * B, and the last two may be null.
 */
LAPILLI_API int64_t lapilli_smatrix_solve(const lapilli_matrix* matrix, char method, int64_t nrhs,
                                          const float* b, int64_t ldb, float* x, int64_t ldx,
                                          double tol, int64_t maxiter, int64_t* iterations,
                                          double* residual);
LAPILLI_API int64_t lapilli_dmatrix_solve(const lapilli_matrix* matrix, char method, int64_t nrhs,
                                          const double* b, int64_t ldb, double* x, int64_t ldx,
                                          double tol, int64_t maxiter, int64_t* iterations,
                                          double* residual);
LAPILLI_API int64_t lapilli_cmatrix_solve(const lapilli_matrix* matrix, char method, int64_t nrhs,
                                          const lapilli_complex_float* b, int64_t ldb,
                                          lapilli_complex_float* x, int64_t ldx, double tol,
                                          int64_t maxiter, int64_t* iterations, double* residual);
LAPILLI_API int64_t lapilli_zmatrix_solve(const lapilli_matrix* matrix, char method, int64_t nrhs,
                                          const lapilli_complex_double* b, int64_t ldb,
                                          lapilli_complex_double* x, int64_t ldx, double tol,
                                          int64_t maxiter, int64_t* iterations, double* residual);

/* An approximate Cholesky or LU factorisation of an H-matrix. It may outlive the matrix. */
typedef struct lapilli_factors lapilli_factors;

/* Each member that is zero takes its default. */
typedef struct lapilli_solve_options {
  /* As in matrix_solve. */
  char method;
  /* For an H-matrix: 'A' (whatever converges soonest), 'D' (block-diagonal) or 'N' (none). */
  char preconditioner;
  /* Whether X holds a starting guess. */
  int has_guess;
  double tol;
  int64_t maxiter;
  /* The iterations between restarts of GMRES. By default as many as memory allows. */
  int64_t restart;
  /* Either takes the place of `preconditioner`: factors, or a matrix that is near the inverse. */
  const lapilli_factors* factors;
  const lapilli_matrix* inverse;
  /* Gets each iteration's number and largest relative residual. Unless it returns 0, the solve
   * stops. */
  int (*callback)(int64_t iteration, double residual, void* user);
  void* user;
} lapilli_solve_options;

/* Like matrix_solve, with all the options, which may be null. If it does not converge, it still
 * sets `iterations` and `residual`, and unless X is B, X gets the best iterate. */
LAPILLI_API int64_t lapilli_smatrix_solve_with(const lapilli_matrix* matrix,
                                               const lapilli_solve_options* options, int64_t nrhs,
                                               const float* b, int64_t ldb, float* x, int64_t ldx,
                                               int64_t* iterations, double* residual);
LAPILLI_API int64_t lapilli_dmatrix_solve_with(const lapilli_matrix* matrix,
                                               const lapilli_solve_options* options, int64_t nrhs,
                                               const double* b, int64_t ldb, double* x, int64_t ldx,
                                               int64_t* iterations, double* residual);
LAPILLI_API int64_t lapilli_cmatrix_solve_with(const lapilli_matrix* matrix,
                                               const lapilli_solve_options* options, int64_t nrhs,
                                               const lapilli_complex_float* b, int64_t ldb,
                                               lapilli_complex_float* x, int64_t ldx,
                                               int64_t* iterations, double* residual);
LAPILLI_API int64_t lapilli_zmatrix_solve_with(const lapilli_matrix* matrix,
                                               const lapilli_solve_options* options, int64_t nrhs,
                                               const lapilli_complex_double* b, int64_t ldb,
                                               lapilli_complex_double* x, int64_t ldx,
                                               int64_t* iterations, double* residual);

/* The next three take an H-matrix. They return 1 if it is singular, or for a sample not positive
 * definite. */

/* Couplings below `tol`, relative to the diagonal blocks, are dropped. With 0, the factors are
 * those that the matrix keeps for its solves. */
LAPILLI_API int64_t lapilli_matrix_factor(const lapilli_matrix* matrix, double tol,
                                          lapilli_factors** factors);

/* det A = sign exp(value), and `error` bounds the error of `value`. Each pointer may be null. */
LAPILLI_API int64_t lapilli_smatrix_logdet(const lapilli_matrix* matrix, double* value,
                                           double* error, float* sign);
LAPILLI_API int64_t lapilli_dmatrix_logdet(const lapilli_matrix* matrix, double* value,
                                           double* error, double* sign);
LAPILLI_API int64_t lapilli_cmatrix_logdet(const lapilli_matrix* matrix, double* value,
                                           double* error, lapilli_complex_float* sign);
LAPILLI_API int64_t lapilli_zmatrix_logdet(const lapilli_matrix* matrix, double* value,
                                           double* error, lapilli_complex_double* sign);

/* Sets the `count` columns of X to normal vectors whose covariance is the matrix. */
LAPILLI_API int64_t lapilli_smatrix_sample(const lapilli_matrix* matrix, int64_t count,
                                           int64_t seed, float* x, int64_t ldx);
LAPILLI_API int64_t lapilli_dmatrix_sample(const lapilli_matrix* matrix, int64_t count,
                                           int64_t seed, double* x, int64_t ldx);
LAPILLI_API int64_t lapilli_cmatrix_sample(const lapilli_matrix* matrix, int64_t count,
                                           int64_t seed, lapilli_complex_float* x, int64_t ldx);
LAPILLI_API int64_t lapilli_zmatrix_sample(const lapilli_matrix* matrix, int64_t count,
                                           int64_t seed, lapilli_complex_double* x, int64_t ldx);

/* Solves with the factors alone, with no iteration. X may be B. */
LAPILLI_API int64_t lapilli_sfactors_solve(const lapilli_factors* factors, int64_t nrhs,
                                           const float* b, int64_t ldb, float* x, int64_t ldx);
LAPILLI_API int64_t lapilli_dfactors_solve(const lapilli_factors* factors, int64_t nrhs,
                                           const double* b, int64_t ldb, double* x, int64_t ldx);
LAPILLI_API int64_t lapilli_cfactors_solve(const lapilli_factors* factors, int64_t nrhs,
                                           const lapilli_complex_float* b, int64_t ldb,
                                           lapilli_complex_float* x, int64_t ldx);
LAPILLI_API int64_t lapilli_zfactors_solve(const lapilli_factors* factors, int64_t nrhs,
                                           const lapilli_complex_double* b, int64_t ldb,
                                           lapilli_complex_double* x, int64_t ldx);

LAPILLI_API int64_t lapilli_factors_size(const lapilli_factors* factors, int64_t* bytes);

/* Null is ignored. */
LAPILLI_API void lapilli_factors_destroy(lapilli_factors* factors);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-use-using, performance-enum-size) */

#endif
