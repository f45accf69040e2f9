#pragma once

// Loops that run entrywise and team operations on the CPU's threads.

#include <algorithm>
#include <vector>

#include "runtime/cpu/parallel.hpp"
#include "simt/team.hpp"

namespace lapilli::cpu {

/// Cuts a batch into blocks of `height` × `width`, and calls `visit(member, rows, cols)` for each.
template <class T, class Visit>
void for_each_block(MatrixBatch<T> a, Index height, Index width, const Visit& visit) {
  if (a.empty()) return;
  if (a.count == 1 && a.rows <= height && a.cols <= width) {
    return visit(0, Range{0, a.rows}, Range{0, a.cols});
  }
  const Index down = ceil_div(a.rows, height);
  const Index per_member = down * ceil_div(a.cols, width);
  for_each_index(a.count * per_member, a.entries(), [&](Index block) {
    const Index row = block % per_member % down * height;
    const Index col = block % per_member / down * width;
    visit(block / per_member, Range{row, std::min(a.rows, row + height)},
          Range{col, std::min(a.cols, col + width)});
  });
}

template <class Visit>
void for_each_entry(Layout layout, Range rows, Range cols, const Visit& visit) {
  if (layout == Layout::col_major) {
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (Index i = rows.begin; i < rows.end; ++i) visit(i, j);
    }
  } else {
    for (Index i = rows.begin; i < rows.end; ++i) {
      for (Index j = cols.begin; j < cols.end; ++j) visit(i, j);
    }
  }
}

inline constexpr Index kSquare = 32;
inline constexpr Index kRun = 4096;

/// Visits blocks that are long in `a`'s contiguous direction, or squares for a change of layout.
template <class T, class Visit>
void for_each_block(MatrixBatch<T> a, bool squares, const Visit& visit) {
  const bool by_column = a.layout == Layout::col_major;
  for_each_block(a, by_column && !squares ? kRun : kSquare, by_column || squares ? kSquare : kRun,
                 visit);
}

/// How many columns of a row-major matrix a thread takes, so that it reads whole pages.
constexpr Index kStrip = 1024;

/// The sum of `term(j)` for j below `count`. Reading four quarters at once keeps more loads in
/// flight.
template <class Term>
auto sum_by_quarters(Index count, const Term& term) {
  const Index quarter = count / 4;
  decltype(term(0)) sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index j = 0; j < quarter; ++j)
    sum += (term(j) + term(quarter + j)) + (term(2 * quarter + j) + term(3 * quarter + j));
  for (Index j = 4 * quarter; j < count; ++j) sum += term(j);
  return sum;
}

template <class EntryOp>
void run_on_entries(const EntryOp& op) {
  for_each_block(op.target, false, [&](Index member, Range rows, Range cols) {
    for_each_entry(op.target.layout, rows, cols, [&](Index i, Index j) { op(member, i, j); });
  });
}

template <bool kStaged = false, class TeamOp>
void run_in_teams(const TeamOp& op) {
  const ops::TeamNeeds needs = op.needs();
  const ops::TeamPlan plan = ops::plan_one_thread(needs, kStaged);
  const auto [rows, cols] = needs.matrices.front();
  // To estimate the work: a factorisation passes over its entries many times, an iteration more.
  const Index passes = needs.spread == ops::Spread::vector    ? 1
                       : needs.spread == ops::Spread::columns ? 8
                                                              : 64;
  const Index per_turn = std::clamp<Index>(needs.items / 256, 1, 8);
  for_each_index(
      ceil_div(needs.items, per_turn), needs.items * rows * cols * passes, [&](Index turn) {
        std::vector<std::max_align_t> scratch(ceil_div(plan.bytes, sizeof(std::max_align_t)));
        const Index end = std::min(needs.items, (turn + 1) * per_turn);
        for (Index item = turn * per_turn; item < end; ++item) {
          ops::Team<ops::OneThread, kStaged> team({}, plan,
                                                  reinterpret_cast<std::byte*>(scratch.data()));
          op(team, item);
        }
      });
}

}  // namespace lapilli::cpu
