/* Solves a positive definite system, on a GPU if there is one and the system is large enough.
 *
 *   cc main.c $(pkg-config --cflags --libs lapilli) && ./a.out */

#include <lapilli/lapilli.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const int64_t n = 2500;
  double* const a = malloc(n * n * sizeof *a);
  double* const b = malloc(n * sizeof *b);
  int64_t info = LAPILLI_ERROR_MEMORY;
  if (a != NULL && b != NULL) {
    /* The covariance of a random walk. Only its lower triangle is read. */
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = j; i < n; ++i) a[i + j * n] = (double)(j + 1);
      b[j] = (double)(j + 1);
    }
    info = lapilli_dposv(NULL, 'L', n, 1, a, n, b, n);
  }
  if (info == 0) {
    printf("Lapilli %s: x ends in %.3f\n", lapilli_version(), b[n - 1]);
  } else {
    fprintf(stderr, "info = %ld: %s\n", (long)info, lapilli_last_error());
  }
  free(a);
  free(b);
  return info == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
