// hmat-oss on the case of `lapilli bench cpu --filter laplace`: symmetric, with leaves of 32 and
// ACA+. It then solves by its Cholesky, as `hmatrix_solves.py cpu` does by default.
//
//   cc -O2 tools/bench/beside_hmat.c -o beside_hmat -lhmat -lm

#include <hmat/hmat.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kPoints = 100000, kProducts = 9 };
static const double kTolerance = 1e-6;
static double points[kPoints][3];
static double x[kPoints];
static double y[kPoints];

static void entry(void* unused, int row, int col, void* result) {
  (void)unused;
  double square = 0;
  for (int axis = 0; axis < 3; ++axis) square += pow(points[row][axis] - points[col][axis], 2);
  *(double*)result = (row == col ? sqrt(kPoints) : 1 / sqrt(square)) / (4 * M_PI);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "hmat-oss failed with status %d\n", status);
  exit(1);
}

/* The relative residual against the uncompressed matrix, on a hundred rows, for b = cos(row). */
static double true_residual(void) {
  double squares = 0;
  double of_b = 0;
  for (int row = 0; row < kPoints; row += kPoints / 100) {
    double sum = -cos(row);
    for (int col = 0; col < kPoints; ++col) {
      double value = 0;
      entry(NULL, row, col, &value);
      sum += value * x[col];
    }
    squares += sum * sum;
    of_b += cos(row) * cos(row);
  }
  return sqrt(squares / of_b);
}

int main(void) {
  for (int i = 0; i < kPoints; ++i) {
    const double z = 1 - (2.0 * i + 1) / kPoints;
    const double angle = i * M_PI * (3 - sqrt(5));
    points[i][0] = sqrt(1 - z * z) * cos(angle);
    points[i][1] = sqrt(1 - z * z) * sin(angle);
    points[i][2] = z;
    x[i] = 1;
  }
  hmat_interface_t hmat;
  hmat_init_default_interface(&hmat, HMAT_DOUBLE_PRECISION);
  check(hmat.init());

  const double start = now();
  hmat_cluster_tree_t* tree = hmat_create_cluster_tree(
      points[0], 3, kPoints, hmat_create_clustering_max_dof(hmat_create_clustering_median(), 32));
  hmat_matrix_t* matrix =
      hmat.create_empty_hmatrix_admissibility(tree, tree, 1, hmat_create_admissibility_standard(2));
  hmat.set_low_rank_epsilon(matrix, kTolerance);
  hmat_assemble_context_t assembly;
  hmat_assemble_context_init(&assembly);
  assembly.simple_compute = entry;
  assembly.compression = hmat_create_compression_aca_plus(kTolerance);
  assembly.lower_symmetric = 1;
  assembly.progress = NULL;
  check(hmat.assemble_generic(matrix, &assembly));
  const double building = now() - start;

  double one = 1;
  double zero = 0;
  double fastest = INFINITY;
  for (int i = 0; i < kProducts; ++i) {
    const double before = now();
    check(hmat.gemm_scalar('N', &one, matrix, x, &zero, y, 1));
    fastest = fmin(fastest, now() - before);
  }
  hmat_info_t info;
  check(hmat.get_info(matrix, &info));
  printf("build %.2f s, product %.1f ms, %.0f MB\n", building, 1e3 * fastest,
         8e-6 * (double)info.compressed_size);

  for (int i = 0; i < kPoints; ++i) x[i] = cos(i);
  hmat_factorization_context_t factorization;
  hmat_factorization_context_init(&factorization);
  factorization.factorization = hmat_factorization_llt;
  factorization.progress = NULL;
  const double before = now();
  check(hmat.factorize_generic(matrix, &factorization));
  check(hmat.solve_systems(matrix, x, 1));
  const double solving = now() - before;
  printf("Cholesky and solve %.1f s, true residual %.1e\n", solving, true_residual());
  check(hmat.destroy(matrix));
  check(hmat.finalize());
  return 0;
}
