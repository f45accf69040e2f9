/* If the drop-in took the first call, it would set only half of each integer. It must take the
 * second, whose name tells the width, and which nothing else here defines. */

#include <stdint.h>

void ilaver_(int64_t* major, int64_t* minor, int64_t* patch);
void dgetrf_(const int64_t* m, const int64_t* n, double* a, const int64_t* lda, int64_t* ipiv,
             int64_t* info);

void dgetrf_64_(const int64_t* m, const int64_t* n, double* a, const int64_t* lda, int64_t* ipiv,
                int64_t* info);

int main(void) {
  const int64_t one = 1;
  double a = 2;
  int64_t pivot = -1;
  int64_t info = -1;
  int64_t version[3];
  ilaver_(version, version + 1, version + 2);
  dgetrf_(&one, &one, &a, &one, &pivot, &info);
  if (pivot != 1 || info != 0) return 1;
  pivot = info = -1;
  dgetrf_64_(&one, &one, &a, &one, &pivot, &info);
  return pivot == 1 && info == 0 ? 0 : 1;
}
