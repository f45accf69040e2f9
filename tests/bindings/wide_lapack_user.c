/* If the drop-in took this call, it would set only half of each integer. */

#include <stdint.h>

void ilaver_(int64_t* major, int64_t* minor, int64_t* patch);
void dgetrf_(const int64_t* m, const int64_t* n, double* a, const int64_t* lda, int64_t* ipiv,
             int64_t* info);

int main(void) {
  const int64_t one = 1;
  double a = 2;
  int64_t pivot = -1;
  int64_t info = -1;
  int64_t version[3];
  ilaver_(version, version + 1, version + 2);
  dgetrf_(&one, &one, &a, &one, &pivot, &info);
  return pivot == 1 && info == 0 ? 0 : 1;
}
