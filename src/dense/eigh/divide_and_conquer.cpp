// Divide and conquer for T = Z Λ Zᵀ and B = U Σ Vᵀ, as in LAPACK's stedc and bdsdc. Each level of
// the tree is merged for a whole batch at once, by the operations of ops/merge.hpp and batched
// GEMM.

#include "dense/eigh/divide_and_conquer.hpp"

#include <bit>
#include <vector>

#include "dense/blas/blas.hpp"
#include "dense/blas/small_matrices.hpp"

namespace lapilli::dense {
namespace {

using ops::TreeLevel;

/// A leaf's QR iteration is one chain of rotations, whose length grows as the square of its order.
constexpr Index kLargestLeaf = 8;

/// The compact form takes more launches, and below this order the products that it saves take less.
constexpr Index kMinCompactOrder = 3072;

/// Up to this order, a level's products are one entrywise operation.
constexpr Index kLargestEntrywise = 32;

TreeLevel root_for(Condensed form, Index order, Index members) {
  const auto least = static_cast<std::uint64_t>(std::max<Index>(ceil_div(order, kLargestLeaf), 2));
  const auto leaves = static_cast<Index>(form == Condensed::bidiagonal
                                             ? std::bit_floor(static_cast<std::uint64_t>(order))
                                             : std::bit_ceil(least));
  return {order, leaves, leaves, members};
}

int depth_of(TreeLevel level) {
  return std::countr_zero(static_cast<std::uint64_t>(level.nodes_per_member()));
}

/// The leading dimension is even, as the fastest GEMM kernels require.
Index ld_of(TreeLevel level) { return round_up(level.largest(), 2); }

/// `count` nodes of equal size, `step` apart. Their corresponding halves have equal sizes too.
struct NodeGroup {
  Index first;
  Index count;
  Index step;

  /// Selects this group from a batch that has a member for each node.
  template <class X>
  [[nodiscard]] MatrixBatch<X> of(MatrixBatch<X> nodes) const {
    return MatrixBatch<X>::of(nodes[first], count, step * nodes.stride);
  }
  [[nodiscard]] NodeGroup halves(Index second) const {
    return {2 * first + second, count, 2 * step};
  }
};

/// Groups that cover a level, each for one batched call: runs of neighbouring nodes or, if that
/// makes fewer, the same node of every member.
std::vector<NodeGroup> groups_of(TreeLevel level) {
  const Index per_member = level.nodes_per_member();
  std::vector<NodeGroup> groups;
  for (Index first = 0, end = 1; first < level.nodes() && std::ssize(groups) <= per_member;
       first = end++) {
    while (end < level.nodes() && level.rows(end).size() == level.rows(first).size()) ++end;
    groups.push_back({first, end - first, 1});
  }
  if (std::ssize(groups) <= per_member) return groups;
  groups.clear();
  for (Index node = 0; node < per_member; ++node) {
    groups.push_back({node, level.members, per_member});
  }
  return groups;
}

}  // namespace

template <class R>
DivideAndConquer<R>::DivideAndConquer(Workspace& workspace, Condensed form,
                                      MatrixBatch<const R> diagonals, Index wanted, Index slices)
    : is_bidiagonal_(form == Condensed::bidiagonal),
      diagonals_(diagonals),
      slices_(slices),
      is_compact_(wanted == 0 || (diagonals.count == 1 && diagonals.rows >= kMinCompactOrder &&
                                  8 * wanted <= diagonals.rows)),
      root_(root_for(form, diagonals.rows, diagonals.count)),
      values_(workspace.take<R>(diagonals.rows, 1, diagonals.count)),
      sides_(is_bidiagonal_ ? 2 : 1) {
  const TreeLevel leaves = root_.with_span(1);
  for (Vectors& side : sides_) {
    if (is_compact_) {
      side.leaves = workspace.take<R>(leaves.largest(), leaves.largest(), leaves.nodes());
      for (R*& buffer : side.buffers)
        buffer = workspace.take<R>(2, leaves.largest(), leaves.nodes()).data;
    }
    TreeLevel level = root_.below();
    for (std::size_t i = 0; !is_compact_ && i < side.buffers.size() && level.span > 0;
         ++i, level = level.below()) {
      side.buffers.at(i) = workspace.take<R>(ld_of(level) * level.largest(), 1, level.nodes()).data;
    }
  }
  const auto take = [&]<class... X>(X*&... lists) {
    ((lists = workspace.take<X>(root_.order * root_.members, 1, 1).data), ...);
  };
  lists_.resize(is_compact_ && wanted > 0 ? depth_of(leaves) : 1);
  for (ops::Merges<R>& m : lists_) {
    take(m.summaries, m.sorted, m.sorted_rows, m.rotations, m.slot_of_row, m.slot_of_column,
         m.poles, m.roots, m.inverse_norms);
    m.is_bidiagonal = is_bidiagonal_;
    m.diagonals = diagonals;
    m.values = values_.data;
  }
  end_ = reinterpret_cast<R*>(workspace.take(0));
}

template <class R>
MatrixBatch<R> DivideAndConquer<R>::vectors_of(TreeLevel level, Side side) const {
  const Vectors& own = sides_.at(static_cast<std::size_t>(side));
  if (is_compact_ && level.span == 1) return own.leaves;
  const Index size = level.largest();
  const Index ld = is_compact_ ? 2 : ld_of(level);
  return MatrixBatch<R>::of(
      col_major(own.buffers.at((depth_of(level) - 1) % 2), std::min(ld, size), size, ld),
      level.nodes(), ld * size);
}

template <class R>
ops::Merges<R> DivideAndConquer<R>::merges_of(TreeLevel level) const {
  ops::Merges<R> m = lists_.at(lists_.size() > 1 ? depth_of(level) : 0);
  m.level = level;
  m.halves = vectors_of(level.below(), Side::right);
  return m;
}

template <class R>
void DivideAndConquer<R>::solve_leaves(Worker& w) const {
  const TreeLevel leaves = root_.with_span(1);
  const MatrixBatch<R> matrices = vectors_of(leaves, Side::right);
  if (is_bidiagonal_) {
    return w.run<R>(ops::SolveBidiagonalLeaves<R>{matrices, vectors_of(leaves, Side::left),
                                                  values_.data, leaves, diagonals_});
  }
  w.run<R>(ops::TearLeaves<R>{matrices, leaves, diagonals_});
  for (const NodeGroup group : groups_of(leaves)) {
    const Range rows = leaves.rows(group.first);
    const Index apart = leaves.rows(group.first + group.step).begin - rows.begin;
    Small<R>::eigh(w, group.of(matrices).block(0, 0, rows.size(), rows.size()),
                   MatrixBatch<R>::of(col_major(values_.data + rows.begin, rows.size(), 1),
                                      group.count, apart),
                   true);
  }
}

template <class R>
void DivideAndConquer<R>::solve(Worker& w) const {
  solve_leaves(w);
  for (TreeLevel level = root_.with_span(2);; level = level.above()) {
    const ops::Merges<R> m = merges_of(level);
    w.run<R>(ops::SortPoles<R>{m.each_row(), m});
    w.run<R>(ops::Deflate<R>{m.each_row().take_rows(0, 1), m});
    w.run<R>(ops::FindRoots<R>{m.each_row(), m});
    w.run<R>(ops::RecomputeWeights<R>{m.each_row(), m});
    w.run<R>(ops::OrderRoots<R>{m.each_row(), m});
    if (level.nodes_per_member() == 1) return;
    multiply(w, level, Side::right, 0, vectors_of(level, Side::right));
    if (is_bidiagonal_ && !is_compact_)
      multiply(w, level, Side::left, 0, vectors_of(level, Side::left));
  }
}

template <class R>
void DivideAndConquer<R>::form_vectors(Worker& w, Index first, MatrixBatch<R> vectors,
                                       Side side) const {
  if (vectors.empty()) return;
  is_compact_ ? expand(w, side, first, vectors) : multiply(w, root_, side, first, vectors);
}

template <class R>
template <class Use>
void DivideAndConquer<R>::for_each_slice(Worker& w, TreeLevel level, Side side, Index first,
                                         Index count, const Use& use) const {
  const ops::Merges<R> m = merges_of(level);
  // The compact form is meant to take little memory, and its products are too small to need more.
  const Index width = is_compact_
                          ? std::clamp<Index>(root_.order / 512 * 32, kLargestEntrywise, 1024)
                          : std::clamp<Index>(round_up(root_.order / slices_ + 1, 128), 256, 4096);
  for (Index col = 0; col < count; col += width) {
    const Workspace::Frame frame(w.workspace);
    const Index cols = std::min(width, count - col);
    const auto u =
        w.workspace.take<R>(level.largest(), round_up(cols, 2), level.nodes(), Layout::row_major)
            .take_cols(0, cols);
    w.run<R>(ops::FormVectors<R>{u, m, first + col, side});
    w.run<R>(ops::UndoRotations<R>{u.take_rows(0, 1), m, first + col, u});
    use(u, col);
  }
}

/// Sets `vectors` to each node's vectors diag(Q₁, Q₂) U, from index `first` on, or in compact
/// form to their first and last rows.
template <class R>
void DivideAndConquer<R>::multiply(Worker& w, TreeLevel level, Side side, Index first,
                                   MatrixBatch<R> vectors) const {
  const MatrixBatch<R> halves = vectors_of(level.below(), side);
  for_each_slice(w, level, side, first, vectors.cols, [&](MatrixBatch<R> u, Index col) {
    if (level.largest() <= kLargestEntrywise)
      return w.run<R>(ops::MultiplyHalves<R>{vectors, halves, u, level, is_compact_});
    for (const NodeGroup group : groups_of(level)) {
      const Index own = std::clamp<Index>(level.rows(group.first).size() - first - col, 0, u.cols);
      Index row = 0;
      for (const Index second : {0, 1}) {
        const NodeGroup half = group.halves(second);
        const Index size = level.below().rows(half.first).size();
        const Index height = is_compact_ ? 1 : size;
        const Index top = second * (std::min(size, halves.rows) - height);
        const MatrixBatch<R> q = half.of(halves).block(top, 0, height, size);
        const MatrixBatch<R> factor = group.of(u).block(row, 0, size, own);
        const MatrixBatch<R> result =
            group.of(vectors).block(is_compact_ ? second : row, col, height, own);
        // Products takes one matrix at a time, which pays only for the few nodes near the root.
        const Index at_once = products.splits(w, height / 2) ? 1 : group.count;
        for (Index i = 0; i < group.count; i += at_once)
          products.gemm(w, 1, q.members(i, at_once), factor.members(i, at_once), 0,
                        result.members(i, at_once));
        row += size;
      }
    }
  });
}

/// Multiplies the root's columns of U by the U of each level below, and at last by the leaves'
/// vectors.
template <class R>
void DivideAndConquer<R>::expand(Worker& w, Side side, Index first, MatrixBatch<R> vectors) const {
  const Workspace::Frame frame(w.workspace);
  MatrixBatch<R> from = w.workspace.take<R>(vectors.rows, vectors.cols, 1);
  MatrixBatch<R> to = w.workspace.take<R>(vectors.rows, vectors.cols, 1);
  for_each_slice(w, root_, side, first, vectors.cols, [&](MatrixBatch<R> u, Index col) {
    Blas<R>::copy(w, from.take_cols(col, u.cols), u);
  });
  const auto apply = [&](TreeLevel level, MatrixBatch<R> factors, Index col,
                         MatrixBatch<R> result) {
    for (const NodeGroup group : groups_of(level)) {
      const Range rows = level.rows(group.first);
      const Index inner = std::min(rows.size() - col, factors.cols);
      if (inner <= 0) continue;
      const auto of_nodes = [&](MatrixBatch<R> x) {
        return MatrixBatch<R>::of(x.take_rows(rows.begin, rows.size())[0], group.count,
                                  rows.size() * x[0].row_stride());
      };
      Blas<R>::gemm(w, 1, group.of(factors).block(0, 0, rows.size(), inner),
                    of_nodes(from).take_rows(col, inner), col == 0 ? 0 : 1, of_nodes(result));
    }
  };
  for (TreeLevel level = root_.below(); level.span > 1; level = level.below()) {
    for_each_slice(w, level, side, 0, level.largest(),
                   [&](MatrixBatch<R> u, Index col) { apply(level, u, col, to); });
    std::swap(from, to);
  }
  apply(root_.with_span(1), vectors_of(root_.with_span(1), side), 0, vectors);
}

template class DivideAndConquer<float>;
template class DivideAndConquer<double>;

}  // namespace lapilli::dense
