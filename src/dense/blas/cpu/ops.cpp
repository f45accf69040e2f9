#include "dense/blas/cpu/ops.hpp"

#include <limits>

#include "dense/blas/cpu/loops.hpp"
#include "dense/blas/kernels.hpp"

// This is declared by hand because clang-tidy cannot find GCC's omp.h.
extern "C" int omp_get_max_threads();

namespace lapilli {
namespace cpu {
namespace {

void run_on_entries(const ops::OrderOfPivots& op) {
  for (Index member = 0; member < op.target.count; ++member) op.all_rows(member);
}

/// `x - x` is 0 for a finite x and NaN otherwise, and sums of it vectorise.
template <class R>
bool all_finite(const R* values, Index count) {
  R sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += values[i] - values[i];  // NOLINT(misc-redundant-*)
  return sum == 0;
}

}  // namespace

template <Scalar T>
void Ops<T>::run(const ops::EntryOp<T>& op) {
  std::visit([](const auto& chosen) { run_on_entries(chosen); }, op);
}

template <Scalar T>
void Ops<T>::run(const ops::TeamOp<T>& op) {
  std::visit([](const auto& chosen) { run_in_teams(chosen); }, op);
}

template <Scalar T>
void Ops<T>::run(const ops::SmallOp<T>& op) {
  std::visit([](const auto& chosen) { run_in_teams<true>(chosen); }, op);
}

template <Scalar T>
void Ops<T>::transpose(MatrixBatch<T> a) {
  for_each_block(a, true, [&](Index member, Range rows, Range cols) {
    if (rows.begin < cols.begin) return;
    const ops::SwapAcrossDiagonal<T> swap{a};
    for_each_entry(a.layout, rows, cols, [&](Index i, Index j) { swap(member, i, j); });
  });
}

template <Scalar T>
void Ops<T>::find_non_finite(Part part, ConstView<T> a, Numbering numbering, StatusFlag& flag) {
#pragma omp parallel for schedule(static, 16) if (use_threads(a.rows * a.cols))
  for (Index col = 0; col < a.cols; ++col) {
    const Range rows = rows_in(part, a.rows, col);
    const T* column = a.data + col * a.ld;
    if (all_finite(reinterpret_cast<const Real<T>*>(column + rows.begin),
                   rows.size() * (is_complex<T> ? 2 : 1))) {
      continue;
    }
    const Index row =
        std::find_if_not(column + rows.begin, column + rows.end, is_finite<T>) - column;
    flag.report(numbering.first + row * numbering.per_row + col * numbering.per_col);
  }
}

template struct Ops<float>;
template struct Ops<double>;
template struct Ops<Complex64>;
template struct Ops<Complex128>;

}  // namespace cpu

Index dense::cpu_threads() {
  return cpu::use_threads(std::numeric_limits<Index>::max()) ? omp_get_max_threads() : 1;
}

template <Scalar T>
void dense::transfer_on_host(const ops::Transfer<T>& transfer) {
  const MatrixBatch<T> target = transfer.target;
  StatusFlag* const extreme = transfer.inspection.extreme;
  StatusFlag* const non_finite = transfer.inspection.non_finite;
  const bool squares = transfer.source.nearest_layout(target.rows, target.cols) != target.layout;
  cpu::for_each_block(target, squares, [&](Index member, Range rows, Range cols) {
    const T* const from = transfer.source.member(member);
    const bool writes = target.data != nullptr;
    const MatrixView<T> to = writes ? target[member] : MatrixView<T>{};
    cpu::for_each_entry(target.layout, rows, cols, [&](Index i, Index j) {
      if (transfer.reads(i, j)) {
        const T x = transfer.read(from, i, j);
        if (!transfer.is_ordinary(x)) [[unlikely]] {
          if (extreme != nullptr) extreme->report(0);
          if (non_finite != nullptr && !is_finite(x)) {
            non_finite->report(transfer.number_of(member, i, j));
          }
        }
        if (writes) to(i, j) = transfer.adjusted(x);
      } else if (writes && transfer.reading.zero_rest) {
        to(i, j) = T{};
      }
    });
  });
}

template void dense::transfer_on_host(const ops::Transfer<float>&);
template void dense::transfer_on_host(const ops::Transfer<double>&);
template void dense::transfer_on_host(const ops::Transfer<Complex64>&);
template void dense::transfer_on_host(const ops::Transfer<Complex128>&);

}  // namespace lapilli
