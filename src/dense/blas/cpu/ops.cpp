#include "dense/blas/cpu/ops.hpp"

#include <cstring>
#include <limits>

#include "core/host.hpp"
#include "dense/blas/cpu/loops.hpp"
#include "dense/blas/kernels.hpp"

namespace lapilli {
namespace cpu {
namespace {

void run_on_entries(const ops::OrderOfPivots& op) {
  for (Index member = 0; member < op.target.count; ++member) op.all_rows(member);
}

template <class TeamOp>
void run_team_op(const TeamOp& op) {
  run_in_teams(op);
}

/// A row-major matrix may be a mapped file, so threads read it in strips of whole pages.
template <Scalar T>
void run_team_op(const ops::MeasureColumns<T>& op) {
  using R = Real<T>;
  const MatrixBatch<const T> a = op.a;
  if (a.layout == Layout::col_major || a.count > 1 || a.cols < kStrip) return run_in_teams(op);
  for_each_index(ceil_div(a.cols, kStrip), a.entries(), [&](Index strip) {
    const Index first = strip * kStrip;
    const Index end = std::min(a.cols, first + kStrip);
    std::fill(&op.ranges(0, first), &op.ranges(0, first) + (end - first), ops::ExponentRange{});
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = first; j < end; ++j) {
        const R size = ops::magnitude(ops::at(a, 0, i, j));
        if (!(size > 0) || !contains(op.part, i, j)) continue;
        const int exponent = ops::exponent_of(size) + op.offsets.at(0, i, j);
        op.ranges(0, j) = op.ranges(0, j).joined({exponent, exponent});
      }
    }
  });
}

/// Columns are taken from both ends in turn, so that a triangle gives each thread the same work.
template <Scalar T>
void run_team_op(const ops::SumSquares<T>& op) {
  const MatrixBatch<const T> a = op.a;
  if (a.layout == Layout::row_major || a.count > 1 || op.part == Part::all || !op.skipped.empty())
    return run_in_teams(op);
  for_each_index(a.cols, a.entries(), [&](Index turn) {
    const Index col = turn % 2 == 0 ? turn / 2 : a.cols - 1 - turn / 2;
    const Range rows = rows_in(op.part, a.rows, col);
    const auto* const parts = reinterpret_cast<const Real<T>*>(a.data + col * a.ld + rows.begin);
    op.sums(0, col) = sum_by_quarters(rows.size() * (is_complex<T> ? 2 : 1),
                                      [=](Index i) { return double{parts[i]} * double{parts[i]}; });
  });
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
  std::visit([](const auto& chosen) { run_team_op(chosen); }, op);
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
  for_each_index(a.cols, a.rows * a.cols, [&](Index col) {
    const Range rows = rows_in(part, a.rows, col);
    const T* column = a.data + col * a.ld;
    if (all_finite(reinterpret_cast<const Real<T>*>(column + rows.begin),
                   rows.size() * (is_complex<T> ? 2 : 1))) {
      return;
    }
    const Index row =
        std::find_if_not(column + rows.begin, column + rows.end, is_finite<T>) - column;
    flag.report(numbering.first + row * numbering.per_row + col * numbering.per_col);
  });
}

template struct Ops<float>;
template struct Ops<double>;
template struct Ops<Complex64>;
template struct Ops<Complex128>;

namespace {

/// Whether the least nonzero part and the sum of all parts' sizes are ordinary, so that each entry
/// is. Reading four quarters at once keeps more loads in flight.
template <Scalar T>
bool are_ordinary(const ops::Transfer<T>& transfer, const T* entries, Index count) {
  using R = Real<T>;
  const R* const parts = reinterpret_cast<const R*>(entries);
  const Index length = count * (is_complex<T> ? 2 : 1);
  const Index quarter = length / 4;
  // A zero counts as 1.
  const auto size = [&](Index i) { return std::abs(parts[i]) + (parts[i] == 0 ? R{1} : R{0}); };
  const auto lesser = [](R p, R q) { return p < q ? p : q; };
  R least = 1;
  R sum = 0;
#pragma omp simd reduction(min : least) reduction(+ : sum)
  for (Index i = 0; i < quarter; ++i) {
    const R a = size(i);
    const R b = size(quarter + i);
    const R c = size(2 * quarter + i);
    const R d = size(3 * quarter + i);
    least = lesser(least, lesser(lesser(a, b), lesser(c, d)));
    sum += (a + b) + (c + d);
  }
  for (Index i = 4 * quarter; i < length; ++i) {
    least = lesser(least, size(i));
    sum += size(i);
  }
  return transfer.is_ordinary(T{least}) && transfer.is_ordinary(T{sum});
}

/// Transfers a block whose lines are contiguous on both sides, in loops that vectorise. Returns
/// false if the transfer is not that plain, or meets an entry that it must report.
template <Scalar T>
bool try_plain_transfer(const ops::Transfer<T>& transfer, Index member, Range rows, Range cols) {
  const ops::Source<T>& source = transfer.source;
  const bool by_column = transfer.target.layout == Layout::col_major;
  if (transfer.reading.part != Part::all || transfer.reading.changes_entries() ||
      (by_column ? source.row_stride : source.col_stride) != 1) {
    return false;
  }
  const auto [lines, along] = by_column ? std::pair(cols, rows) : std::pair(rows, cols);
  for (Index line = lines.begin; line < lines.end; ++line) {
    const auto [i, j] = by_column ? std::pair(along.begin, line) : std::pair(line, along.begin);
    const T* const from = source.member(member) + i * source.row_stride + j * source.col_stride;
    if (!are_ordinary(transfer, from, along.size())) return false;
    if (transfer.target.data != nullptr)
      std::memmove(&transfer.target(member, i, j), from, along.size() * sizeof(T));
  }
  return true;
}

}  // namespace
}  // namespace cpu

Index dense::cpu_threads() { return cpu::threads(); }

template <Scalar T>
void dense::transfer_on_host(const ops::Transfer<T>& transfer) {
  const MatrixBatch<T> target = transfer.target;
  StatusFlag* const extreme = transfer.inspection.extreme;
  StatusFlag* const non_finite = transfer.inspection.non_finite;
  const bool squares = transfer.source.nearest_layout(target.rows, target.cols) != target.layout;
  const auto transfer_block = [&](Index member, Range rows, Range cols) {
    if (cpu::try_plain_transfer(transfer, member, rows, cols)) return;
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
  };
  // A transposing copy passes over its rows many times. If they are in a file, they must fit in
  // RAM.
  const Bytes row = target.cols * size_of<T>;
  const Index strip = squares && target.rows * row > 256 * kMiB
                          ? round_up(host_memory().available / 4 / row + 1, cpu::kSquare)
                          : target.rows;
  for (Index top = 0; top < target.rows; top += strip) {
    MatrixBatch<T> shape = target;
    shape.rows = std::min(strip, target.rows - top);
    cpu::for_each_block(shape, squares, [&](Index member, Range rows, Range cols) {
      transfer_block(member, {top + rows.begin, top + rows.end}, cols);
    });
  }
}

template void dense::transfer_on_host(const ops::Transfer<float>&);
template void dense::transfer_on_host(const ops::Transfer<double>&);
template void dense::transfer_on_host(const ops::Transfer<Complex64>&);
template void dense::transfer_on_host(const ops::Transfer<Complex128>&);

}  // namespace lapilli
