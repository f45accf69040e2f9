/* Stands for a LAPACK that has 64-bit integers under the plain names. */

#include <stdint.h>

void ilaver_(int64_t* major, int64_t* minor, int64_t* patch) {
  *major = 3;
  *minor = 12;
  *patch = 0;
}

/* For a matrix of order 1. */
void dgetrf_(const int64_t* m, const int64_t* n, const double* a, const int64_t* lda, int64_t* ipiv,
             int64_t* info) {
  *ipiv = 1;
  *info = *m == 1 && *n == 1 && *lda == 1 && *a != 0 ? 0 : -1;
}
