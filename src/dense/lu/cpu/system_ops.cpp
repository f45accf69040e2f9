#include "dense/lu/cpu/system_ops.hpp"

#include "dense/blas/cpu/loops.hpp"

namespace lapilli::cpu {
namespace {

template <class Op>
void run_any(const Op& op) {
  if constexpr (requires { op.needs(); }) {
    run_in_teams<requires { Op::kAlwaysStaged; }>(op);
  } else {
    run_on_entries(op);
  }
}

template <Scalar T>
void run_any(const ops::SwapRows<T>& op) {
  const MatrixView<T> a = op.a[0];
  const Index width = a.layout == Layout::row_major ? kStrip : 1;
  for_each_index(ceil_div(a.cols, width), op.pivots.rows * a.cols, [&](Index strip) {
    const Index col = strip * width;
    for (Index k = 0; k < op.pivots.rows; ++k) {
      const Index row = op.pivots(0, k) - op.first;
      if (row != k)
        std::swap_ranges(&a(k, col), &a(k, col) + std::min(width, a.cols - col), &a(row, col));
    }
  });
}

/// The sums follow the order of the storage, since any other would miss the cache at every entry.
template <Scalar T>
void run_any(const ops::SumColumns<T>& op) {
  using R = Real<T>;
  if (op.a.layout == Layout::col_major || op.a.count > 1) return run_in_teams(op);
  for_each_index(ceil_div(op.a.cols, kStrip), op.a.entries(), [&](Index strip) {
    const Index col = strip * kStrip;
    std::vector<R> sums(std::min(kStrip, op.a.cols - col));
    for (Index i = 0; i < op.a.rows; ++i) {
      const R weight = 1 / std::max(op.weights.rows(0, i), std::numeric_limits<R>::min());
      const T* const row = &op.a(0, i, col);
#pragma omp simd
      for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += ops::pivot_size(row[j]) * weight;
    }
    for (Index j = 0; j < std::ssize(sums); ++j) op.finish(0, static_cast<int>(col + j), sums[j]);
  });
}

template <Scalar T>
Real<T> absolute_sum(const T* entries, Index count) {
  return sum_by_quarters(count, [=](Index j) { return ops::pivot_size(entries[j]); });
}

/// Adds the weighted sizes of a row to `sums`, and returns the absolute sum of the next row. The
/// first is in the cache, so its arithmetic hides behind the loads of the second.
template <Scalar T>
Real<T> add_row(Real<T>* sums, Real<T> weight, const T* row, const T* next, Index count) {
  return sum_by_quarters(count, [=](Index j) {
    sums[j] += ops::pivot_size(row[j]) * weight;
    return ops::pivot_size(next[j]);
  });
}

/// Groups of rows have their own column sums, whose number is fixed so that the rounding does not
/// depend on the threads.
template <Scalar T>
void run_any(const ops::SumRowsAndColumns<T>& op) {
  using R = Real<T>;
  constexpr Index kGroups = 64;
  const MatrixBatch<const T> a = op.columns.a;
  if (a.layout == Layout::col_major || a.count > 1) return run_in_teams(op);
  std::vector<R> all(kGroups * a.cols);
  for_each_index(kGroups, a.entries(), [&](Index group) {
    const Range rows{a.rows * group / kGroups, a.rows * (group + 1) / kGroups};
    R sum = absolute_sum(&a(0, rows.begin, 0), a.cols);
    for (Index i = rows.begin; i < rows.end; ++i) {
      op.columns.weights.rows(0, i) = sum;
      sum = add_row(&all[group * a.cols], 1 / std::max(sum, std::numeric_limits<R>::min()),
                    &a(0, i, 0), &a(0, std::min(i + 1, rows.end - 1), 0), a.cols);
    }
  });
  for (Index j = 0; j < a.cols; ++j) {
    R sum = 0;
    for (Index group = 0; group < kGroups; ++group) sum += all[group * a.cols + j];
    op.columns.finish(0, static_cast<int>(j), sum);
  }
}

template <Scalar T>
void run_any(const ops::SumRows<T>& op) {
  if (op.a.layout == Layout::row_major) {
    return for_each_index(op.a.count * op.a.rows, op.a.entries(), [&](Index item) {
      const Index member = item / op.a.rows;
      const Index row = item % op.a.rows;
      const T* const entries = &op.a(member, row, 0);
      for (Index part = 0; part < op.target.cols; ++part) {
        const Index first = part * op.width;
        op.target(member, row, part) =
            absolute_sum(entries + first, std::min(op.width, op.a.cols - first));
      }
    });
  }
  const MatrixBatch<Real<T>> sums = op.target;
  for_each_index(sums.count * sums.cols, op.a.entries(), [&](Index item) {
    const Index member = item / sums.cols;
    const Index part = item % sums.cols;
    Real<T>* const own = &sums(member, 0, part);
    std::fill_n(own, sums.rows, 0);
    for (Index j = part * op.width; j < std::min(op.a.cols, (part + 1) * op.width); ++j) {
      for (Index i = 0; i < sums.rows; ++i) own[i] += ops::pivot_size(op.a(member, i, j));
    }
  });
}

}  // namespace

template <Scalar T>
void run_system_op(const ops::SystemOp<T>& op) {
  std::visit([](const auto& chosen) { run_any(chosen); }, op);
}

template void run_system_op<float>(const ops::SystemOp<float>&);
template void run_system_op<double>(const ops::SystemOp<double>&);
template void run_system_op<Complex64>(const ops::SystemOp<Complex64>&);
template void run_system_op<Complex128>(const ops::SystemOp<Complex128>&);

}  // namespace lapilli::cpu
