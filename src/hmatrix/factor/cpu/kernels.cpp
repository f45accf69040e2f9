#include "hmatrix/factor/kernels.hpp"

#include "dense/blas/cpu/lapack.hpp"
#include "dense/blas/cpu/loops.hpp"

namespace lapilli::hmatrix {
namespace {

template <Scalar W>
void add_term(const GemmTerm& term, double alpha, MatrixView<W> c) {
  const auto* const a = static_cast<const W*>(term.a.data);
  if (term.b.data != nullptr) {
    const auto op = [](GemmOperand x) {
      return cpu::cblas<W>(x.is_conjugated  ? Op::adjoint
                           : x.is_row_major ? Op::transpose
                                            : Op::none);
    };
    const W scale = alpha;
    const W one = 1;
    return cpu::gemm<W>(CblasColMajor, op(term.a), op(term.b), term.rows, term.cols, term.inner,
                        cpu::factor(scale), a, term.a.ld, static_cast<const W*>(term.b.data),
                        term.b.ld, cpu::factor(one), c.data, cpu::narrow(c.ld));
  }
  const MatrixView<const W> left{a, term.rows, term.cols, term.a.ld,
                                 term.a.is_row_major ? Layout::row_major : Layout::col_major};
  for (Index j = 0; j < c.cols; ++j) {
    if (a == nullptr) c(j, j) += alpha;
    for (Index i = 0; a != nullptr && i < c.rows; ++i)
      c(i, j) += alpha * ops::conj_if(term.a.is_conjugated, left(i, j));
  }
}

/// Threads share the targets if the products are too small for BLAS's own threads.
template <Scalar W>
void run(const GroupedGemm& op) {
  constexpr Index kLargestSerialProduct = Index{1} << 18;
  // OpenBLAS has buffers for only so many callers at once.
  constexpr Index kMostThreads = 32;
  const auto multiply = [&](const GemmTarget& target, bool large) {
    const MatrixView<W> c =
        col_major(static_cast<W*>(target.data), target.rows, target.cols, target.ld);
    for (Index j = 0; !op.adds && !large && j < c.cols; ++j) std::fill_n(&c(0, j), c.rows, W{});
    for (const GemmTerm& term :
         std::span(op.terms + target.first_term, op.terms + target.end_term)) {
      if ((Index{term.rows} * term.cols * term.inner > kLargestSerialProduct) == large)
        add_term(term, op.alpha, c.block(term.row, term.col, term.rows, term.cols));
    }
  };
  const Index count = std::ssize(op.targets);
  const Index pieces = std::min(count, kMostThreads);
  constexpr Index kEntriesEach = 4096;
  cpu::for_each_index(pieces, count * kEntriesEach, [&](Index piece) {
    for (Index i = piece; i < count; i += pieces) multiply(op.targets[i], false);
  });
  for (const GemmTarget& target : op.targets) multiply(target, true);
}

}  // namespace

template <Scalar W>
void run_factor_kernel_on_cpu(const FactorKernel<W>& kernel) {
  std::visit(
      []<class Operation>(const Operation& op) {
        if constexpr (std::is_same_v<Operation, GroupedGemm>) {
          run<W>(op);
        } else {
          cpu::run_on_entries(op);
        }
      },
      kernel);
}

template void run_factor_kernel_on_cpu(const FactorKernel<double>&);
template void run_factor_kernel_on_cpu(const FactorKernel<Complex128>&);

}  // namespace lapilli::hmatrix
