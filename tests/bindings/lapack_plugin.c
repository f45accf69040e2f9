/* A library that calls the LAPACK which the loader gives it. */

#include <stddef.h>
#include <stdint.h>

void dposv_(const char* uplo, const int64_t* n, const int64_t* nrhs, double* a, const int64_t* lda,
            double* b, const int64_t* ldb, int64_t* info, size_t length);

/* Returns `info`. On a little-endian machine these integers suit a LAPACK of either width. */
int ENTRY(void) {
  const int64_t one = 1;
  double a = 1;
  double b = 1;
  int64_t info = 0;
  dposv_("L", &one, &one, &a, &one, &b, &one, &info, 1);
  return (int)info;
}
