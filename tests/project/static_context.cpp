// A context that is made before the CUDA module is loaded, and destroyed after main returns.

#include <lapilli/lapilli.hpp>
#include <vector>

int main() {  // NOLINT(bugprone-exception-escape): an exception fails the test
  static lapilli::Context context;
  constexpr lapilli::Index kOrder = 2100;
  std::vector<double> a(kOrder * kOrder);
  for (lapilli::Index i = 0; i < kOrder; ++i) a[i * (kOrder + 1)] = 4;
  lapilli::cholesky(context, lapilli::col_major(a.data(), kOrder, kOrder));
  return a.back() == 2 ? 0 : 1;
}
