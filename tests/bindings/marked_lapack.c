/* Stands for one of several LAPACKs in a process. Its routines set `info` to MARK, and its integers
 * have the type INTEGER. */

#include <stddef.h>
#include <stdint.h>

#define SOLVER_PARAMETERS                                                                 \
  const char *uplo, const INTEGER *n, const INTEGER *nrhs, double *a, const INTEGER *lda, \
      double *b, const INTEGER *ldb, INTEGER *info, size_t length

void ilaver_(INTEGER* major, INTEGER* minor, INTEGER* patch) { *major = *minor = *patch = 3; }

void dpotrs_(SOLVER_PARAMETERS) { *info = MARK; }

/* It reaches dpotrs through the loader, and by a jump if the compiler optimises. */
void dposv_(SOLVER_PARAMETERS) { dpotrs_(uplo, n, nrhs, a, lda, b, ldb, info, length); }
