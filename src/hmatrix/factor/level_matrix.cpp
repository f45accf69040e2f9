#include "hmatrix/factor/level_matrix.hpp"

#include <numeric>

#include "blocks/format.hpp"

namespace lapilli::hmatrix {
namespace {

/// Calls `visit(i, j, rows, cols)` for each part of a block that lies in one pair of nodes.
template <class Visit>
void for_each_pair(const Nodes& nodes, Range rows, Range cols, bool only_diagonal,
                   const Visit& visit) {
  const Range down = nodes.meeting(rows);
  const Range across = nodes.meeting(cols);
  const Range outer = only_diagonal ? intersection(down, across) : across;
  for (Index j = outer.begin; j < outer.end; ++j) {
    const Range inner = only_diagonal ? Range{j, j + 1} : down;
    for (Index i = inner.begin; i < inner.end; ++i)
      visit(i, j, intersection(rows, nodes[i]), intersection(cols, nodes[j]));
  }
}

/// The index of the first column of each Factors among all, followed by their number.
std::vector<Index> first_columns(const BlockSet& set) {
  std::vector<Index> firsts{0};
  for (const BlockSet::Factors& factors : set.factors)
    firsts.push_back(firsts.back() + factors.width);
  return firsts;
}

}  // namespace

template <Scalar W>
Index LevelMatrix<W>::entries() const {
  return std::transform_reduce(sets_.begin(), sets_.end(), Index{0}, std::plus{},
                               std::mem_fn(&BlockSet::entries));
}

template <Scalar W>
Bytes LevelMatrix<W>::unpacking_bytes() const {
  Bytes most = 0;
  for (const BlockSet& set : sets_) {
    if (set.slab) most = std::max(most, set.slab->bytes + set.entries * size_of<W>);
  }
  return most;
}

template <Scalar W>
auto LevelMatrix<W>::load(Executor& executor, const BlockSet& set) -> Loaded {
  if (!set.slab) return {set, entries_.data};
  Device& device = executor.device();
  const std::byte* packed = set.slab->entries;
  if (set.slab->place != device.place()) {
    std::byte* const copy = packed_.take(device, set.slab->bytes);
    executor.copy(copy, device.place(), packed, set.slab->place, set.slab->bytes);
    packed = copy;
  }
  W* const data =
      unpacked_.take<W>(device, std::ranges::max_element(sets_, {}, &BlockSet::entries)->entries, 1)
          .data;
  const auto loop = MatrixBatch<W>::of(col_major(data, blocks::kStrip + 1, std::ssize(set.tiles)));
  executor.run<W>(UnpackTiles<W>{loop, executor.share(set.tiles, indices_).data(), packed,
                                 set.slab->precision});
  return {set, data};
}

template <Scalar W>
template <class Target>
void LevelMatrix<W>::add_to_grid(Executor& executor, const Nodes& grid, bool only_diagonal,
                                 const Target& target) {
  for (const BlockSet& set : sets_) {
    // A slab is unpacked only once it turns out to be needed.
    std::optional<Loaded> a;
    std::vector<std::int32_t> numbers(only_diagonal ? grid.count() : grid.count() * grid.count(),
                                      -1);
    const auto add = [&](Range rows, Range cols, const auto& operands) {
      for_each_pair(grid, rows, cols, only_diagonal,
                    [&](Index i, Index j, Range down, Range across) {
                      if (!a) a.emplace(load(executor, set));
                      std::int32_t& number = numbers[only_diagonal ? i : i * grid.count() + j];
                      if (number < 0)
                        number = static_cast<std::int32_t>(list_.add_target(target(i, j)));
                      const auto [left, right] = operands(within(down, rows), within(across, cols));
                      list_.add_term(number, down.begin - grid[i].begin,
                                     across.begin - grid[j].begin, left, right);
                    });
    };
    const auto add_low_rank = [&](BlockSet::Position u, BlockSet::Position v, Index rank) {
      add(set.factors[u.factors].rows, set.factors[v.factors].rows, [&](Range rows, Range cols) {
        return std::pair(a->factor(u, rank).take_rows(rows),
                         dagger(a->factor(v, rank).take_rows(cols)));
      });
    };
    for (const auto& [left, right, rank] : set.low_rank) {
      add_low_rank(left, right, rank);
      if (mirror_ != Mirror::none) add_low_rank(right, left, rank);
    }
    for (const BlockSet::Dense& block : set.dense) {
      add(block.rows, block.cols, [&](Range rows, Range cols) {
        return std::pair((*a)[block].block(rows, cols), GemmView<W>::identity(cols.size()));
      });
      if (!block.is_mirrored) continue;
      add(block.cols, block.rows, [&](Range rows, Range cols) {
        return std::pair(dagger((*a)[block]).block(rows, cols), GemmView<W>::identity(cols.size()));
      });
    }
    list_.accumulate(executor);
  }
}

template <Scalar W>
void LevelMatrix<W>::add_diagonal_to(Executor& executor, const Nodes& nodes,
                                     const NodeViews<W>& blocks) {
  add_to_grid(executor, nodes, true, [&](Index i, Index /*j*/) { return blocks[i]; });
}

template <Scalar W>
void LevelMatrix<W>::add_to(Executor& executor, MatrixView<W> whole) {
  // Each warp scans all the terms of its target, so the targets are kept small.
  constexpr Index kLargestTarget = 256;
  const Nodes grid = Nodes::of_tree(whole.rows, kLargestTarget);
  add_to_grid(executor, grid, false, [&](Index i, Index j) {
    return whole.block(grid[i].begin, grid[j].begin, grid[i].size(), grid[j].size());
  });
}

template <Scalar W>
Index LevelMatrix<W>::columns_for(Bytes workspace) const {
  Index most = 1;
  for (const BlockSet& set : sets_) most = std::max(most, first_columns(set).back());
  return workspace / (2 * most * size_of<W>);
}

template <Scalar W>
MatrixView<W> LevelMatrix<W>::inner_products(Executor& executor, const Loaded& a,
                                             const Nodes& nodes, bool transposed,
                                             MatrixView<const W> x) {
  const BlockSet& set = a.set;
  const std::vector<Index> firsts = first_columns(set);
  const Index count = firsts.back();
  // The row after the products is zero, for the columns that belong to no block off the diagonal.
  const MatrixBatch<W> both = products_.take<W>(executor.device(), 2 * count + 1, x.cols);
  list_.add_target(both.take_rows(count, 1)[0]);
  for (std::size_t i = 0; i < set.factors.size(); ++i) {
    const BlockSet::Factors& factors = set.factors[i];
    if (mirror_ == Mirror::none && factors.is_right == transposed) continue;
    list_.add(both.take_rows(firsts[i], factors.width)[0], dagger(a[factors]),
              GemmView<W>(x).take_rows(factors.rows));
  }
  list_.assign(executor);

  std::vector<int> partners(count, static_cast<int>(count));
  const auto join = [&](BlockSet::Position to, BlockSet::Position from, Index rank) {
    const auto first = partners.begin() + firsts[to.factors] + to.col;
    std::iota(first, first + rank, static_cast<int>(firsts[from.factors] + from.col));
  };
  std::vector<Range> met;
  met.reserve(set.factors.size());
  for (const BlockSet::Factors& factors : set.factors) met.push_back(nodes.meeting(factors.rows));
  for (const auto& [left, right, rank] : set.low_rank) {
    const Range down = met[left.factors];
    const Range across = met[right.factors];
    if (down.size() == 1 && across.size() == 1 && down.begin == across.begin) continue;
    if (mirror_ != Mirror::none || !transposed) join(left, right, rank);
    if (mirror_ != Mirror::none || transposed) join(right, left, rank);
  }
  const MatrixBatch<W> gathered = both.take_rows(count + 1, count);
  const auto order = col_major(executor.share(partners, indices_).data(), count, 1);
  if (count > 0)
    executor.w.run<W>(ops::GatherRows<W>{gathered, both, MatrixBatch<const int>::of(order)});
  return gathered[0];
}

template <Scalar W>
void LevelMatrix<W>::multiply_off_diagonal(Executor& executor, const Nodes& nodes, bool transposed,
                                           MatrixView<const W> x, MatrixView<W> y) {
  dense::Blas<W>::set_identity(executor.w, MatrixBatch<W>::of(y), 0);
  for (const BlockSet& set : sets_) {
    const Loaded a = load(executor, set);
    const GemmView<W> inner = inner_products(executor, a, nodes, transposed, x);
    for (Index i = 0; i < nodes.count(); ++i)
      list_.add_target(y.block(nodes[i].begin, 0, nodes[i].size(), y.cols));
    Index first = 0;
    for (const BlockSet::Factors& factors : set.factors) {
      const GemmView<W> own = inner.take_rows({first, first + factors.width});
      first += factors.width;
      if (mirror_ == Mirror::none && factors.is_right != transposed) continue;
      const Range met = nodes.meeting(factors.rows);
      for (Index i = met.begin; i < met.end; ++i) {
        const Range rows = intersection(factors.rows, nodes[i]);
        list_.add_term(i, rows.begin - nodes[i].begin, 0,
                       a[factors].take_rows(within(rows, factors.rows)), own);
      }
    }
    const auto add_dense = [&](const GemmView<W>& block, Range rows, Range cols) {
      for_each_pair(nodes, rows, cols, false, [&](Index i, Index j, Range down, Range across) {
        if (i == j) return;
        list_.add_term(i, down.begin - nodes[i].begin, 0,
                       block.block(within(down, rows), within(across, cols)),
                       GemmView<W>(x).take_rows(across));
      });
    };
    for (const BlockSet::Dense& block : set.dense) {
      if (!transposed) add_dense(a[block], block.rows, block.cols);
      if (transposed || block.is_mirrored) add_dense(dagger(a[block]), block.cols, block.rows);
    }
    list_.accumulate(executor);
  }
}

template class LevelMatrix<double>;
template class LevelMatrix<Complex128>;

}  // namespace lapilli::hmatrix
