/* The C interface from C99, on several ranks. Each gives one block of a diagonal matrix. */

#include <complex.h>
#include <lapilli/lapilli_mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                               \
  do {                                                                  \
    if (!(condition)) {                                                 \
      fprintf(stderr, "line %d: %s\n", __LINE__, lapilli_last_error()); \
      return 1;                                                         \
    }                                                                   \
  } while (0)

enum { kMostRanks = 8 };

static int on_ranks(int rank, int ranks) {
  const lapilli_complex_double entry = (rank + 1) * I;
  lapilli_leaf leaf = {
      .row = rank, .col = rank, .rows = 1, .cols = 1, .rank = LAPILLI_DENSE, .u = &entry, .ldu = 1};
  lapilli_complex_double x[kMostRanks] = {0};
  lapilli_context* context = NULL;
  lapilli_matrix* matrix = NULL;
  EXPECT(ranks > 1 && ranks <= kMostRanks);
  EXPECT(lapilli_context_create_mpi(&context, "cpu", NULL, NULL, MPI_COMM_NULL) ==
         LAPILLI_ERROR_INVALID);
  EXPECT(lapilli_context_create_mpi(&context, "cpu", NULL, NULL, MPI_COMM_WORLD) == 0);

  /* One rank's illegal argument leaves no other waiting. */
  EXPECT(lapilli_zmatrix_from_leaves(context, ranks, ranks, rank == 1 ? -1 : 1, &leaf, 0,
                                     &matrix) == (rank == 1 ? -3 : LAPILLI_ERROR_RANK));
  EXPECT(strstr(lapilli_last_error(), "argument 3 (count)") != NULL);

  EXPECT(lapilli_zmatrix_from_leaves(context, ranks, ranks, 1, &leaf, 1, &matrix) == 0);
  lapilli_context_destroy(context);
  for (int i = 0; i < ranks; ++i) x[i] = i + 1;
  EXPECT(lapilli_zmatrix_multiply(matrix, 'N', 1, x, rank == 0 ? 0 : ranks, x, ranks) ==
         (rank == 0 ? -5 : LAPILLI_ERROR_RANK));
  EXPECT(lapilli_zmatrix_solve(matrix, 'G', 1, x, ranks, x, ranks, 1e-12, 0, NULL, NULL) == 0);
  for (int i = 0; i < ranks; ++i) EXPECT(cabs(x[i] + I) < 1e-10);
  lapilli_matrix_destroy(matrix);
  return 0;
}

static void factor_on_the_default_context(void) {
  double a = 4;
  if (lapilli_dpotrf(NULL, 'L', 1, &a, 1) != 0 || a != 2) _Exit(1);
}

int main(int argc, char** argv) {
  lapilli_context* context = NULL;
  int support = 0;
  int rank = 0;
  int ranks = 0;
  factor_on_the_default_context();
  EXPECT(atexit(factor_on_the_default_context) == 0);
  EXPECT(lapilli_context_create_mpi(&context, NULL, NULL, NULL, MPI_COMM_WORLD) ==
         LAPILLI_ERROR_INVALID);
  EXPECT(strstr(lapilli_last_error(), "MPI is not running") != NULL);
  EXPECT(MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &support) == MPI_SUCCESS);
  EXPECT(MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS);
  EXPECT(MPI_Comm_size(MPI_COMM_WORLD, &ranks) == MPI_SUCCESS);
  return on_ranks(rank, ranks) != 0 || MPI_Finalize() != MPI_SUCCESS;
}
