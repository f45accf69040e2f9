#include "dense/left_vectors.hpp"

#include <vector>

#include "dense/cpu/lapack_calls.hpp"

namespace lapilli {

template <Scalar T>
bool find_left_vectors(MatrixView<T> a, std::complex<Real<T>>* values, MatrixView<T> left,
                       MatrixView<T> right) {
  std::vector<Real<T>> reals(2 * a.rows);
  const auto run = [&](T* work, int size) {
    return cpu::succeeded(cpu::Lapack<T>::geev(a, values, left, right, work, size, reals.data()),
                          "geev");
  };
  T answer{};
  run(&answer, -1);
  std::vector<T> work(cpu::size_from_query(answer));
  return run(work.data(), cpu::narrow(std::ssize(work)));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_LEFT_VECTORS(T)                                                         \
  template bool find_left_vectors(MatrixView<T>, std::complex<Real<T>>*, MatrixView<T>, \
                                  MatrixView<T>);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_LEFT_VECTORS)

}  // namespace lapilli
