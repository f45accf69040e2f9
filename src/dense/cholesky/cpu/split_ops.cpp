#include "dense/cholesky/cpu/split_ops.hpp"

#include <cmath>
#include <vector>

#include "dense/blas/cpu/loops.hpp"

namespace lapilli::cpu {
namespace {

std::vector<float> widened(MatrixView<const ops::Half> a) {
  std::vector<float> values;
  values.reserve(a.rows * a.cols);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) values.push_back(a(i, j).value());
  }
  return values;
}

/// Emulates a tensor core, which adds 16 products to its sum at a time and rounds towards zero.
float truncating_dot(const float* x, const float* y, Index length) {
  constexpr Index kAtOnce = 16;
  float sum = 0;
  for (Index first = 0; first < length; first += kAtOnce) {
    double exact = sum;
#pragma omp simd reduction(+ : exact)
    for (Index i = first; i < first + kAtOnce; ++i) exact += x[i] * y[i];
    sum = static_cast<float>(exact);
    if (std::abs(sum) > std::abs(exact)) sum = std::nextafter(sum, 0.0F);
  }
  return sum;
}

void perform(const ops::MultiplyPlanes& op) {
  const Index depth = op.left.rows;
  const std::vector<float> left = widened(op.left);
  const std::vector<float> right = widened(op.right);
  for_each_index(op.c.cols, op.c.rows * op.c.cols * depth, [&](Index j) {
    for (Index i = 0; i < op.c.rows; ++i) {
      const float before = op.beta == 0 ? 0 : op.beta * op.c(i, j);
      op.c(i, j) = before - std::ldexp(truncating_dot(&left[i * depth], &right[j * depth], depth),
                                       op.exponent);
    }
  });
}

template <class TeamOp>
  requires requires { TeamOp::kSpread; }
void perform(const TeamOp& op) {
  run_in_teams(op);
}

template <class EntryOp>
void perform(const EntryOp& op) {
  run_on_entries(op);
}

}  // namespace

template <Scalar T>
void run_split_op(const ops::SplitOp<T>& op) {
  std::visit([](const auto& chosen) { perform(chosen); }, op);
}

template void run_split_op<float>(const ops::SplitOp<float>&);
template void run_split_op<Complex64>(const ops::SplitOp<Complex64>&);

}  // namespace lapilli::cpu
