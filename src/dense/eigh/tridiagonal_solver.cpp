// Cuppen's divide and conquer for T = Z Λ Zᵀ, as in LAPACK's stedc. Each level of the tree is
// merged for a whole batch at once, by the operations of ops/merge.hpp and batched GEMM.

#include "dense/eigh/tridiagonal_solver.hpp"

#include <bit>
#include <vector>

#include "dense/blas/blas.hpp"
#include "dense/blas/small_matrices.hpp"

namespace lapilli::dense {
namespace {

using ops::TreeLevel;

/// A leaf's QR iteration is one chain of rotations, whose length grows as the square of its order.
constexpr Index kLargestLeaf = 8;

TreeLevel root_for(Index order, Index members) {
  const auto least = static_cast<std::uint64_t>(std::max<Index>(ceil_div(order, kLargestLeaf), 2));
  const auto leaves = static_cast<Index>(std::bit_ceil(least));
  return {order, leaves, leaves, members};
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
  [[nodiscard]] NodeGroup halves(Index side) const { return {2 * first + side, count, 2 * step}; }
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
DivideAndConquer<R>::DivideAndConquer(Workspace& workspace, MatrixBatch<const R> diagonals,
                                      Index slices)
    : diagonals_(diagonals),
      slices_(slices),
      root_(root_for(diagonals.rows, diagonals.count)),
      values_(workspace.take<R>(diagonals.rows, 1, diagonals.count)) {
  TreeLevel level = root_.below();
  for (std::size_t i = 0; i < buffers_.size() && level.span > 0; ++i, level = level.below()) {
    buffers_.at(i) = workspace.take<R>(ld_of(level) * level.largest(), 1, level.nodes()).data;
  }
  const auto take = [&]<class... X>(X*&... lists) {
    ((lists = workspace.take<X>(root_.order * root_.members, 1, 1).data), ...);
  };
  ops::Merges<R>& m = lists_;
  take(m.summaries, m.sorted, m.sorted_rows, m.rotations, m.slot_of_row, m.slot_of_column, m.poles,
       m.roots, m.inverse_norms);
  m.couplings = diagonals.take_cols(1, 1);
  m.values = values_.data;
  end_ = reinterpret_cast<R*>(workspace.take(0));
}

template <class R>
MatrixBatch<R> DivideAndConquer<R>::vectors_of(TreeLevel level) const {
  const int depth = std::countr_zero(static_cast<std::uint64_t>(level.nodes_per_member()));
  const Index size = level.largest();
  return MatrixBatch<R>::of(col_major(buffers_.at((depth - 1) % 2), size, size, ld_of(level)),
                            level.nodes(), ld_of(level) * size);
}

template <class R>
ops::Merges<R> DivideAndConquer<R>::merges_of(TreeLevel level) const {
  ops::Merges<R> m = lists_;
  m.level = level;
  m.halves = vectors_of(level.below());
  return m;
}

template <class R>
void DivideAndConquer<R>::solve_leaves(Worker& w) const {
  const TreeLevel leaves = root_.with_span(1);
  const MatrixBatch<R> matrices = vectors_of(leaves);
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
    multiply(w, level, 0, vectors_of(level));
  }
}

template <class R>
void DivideAndConquer<R>::form_vectors(Worker& w, Index first, MatrixBatch<R> vectors) const {
  multiply(w, root_, first, vectors);
}

/// Sets `vectors` to each node's eigenvectors diag(Q₁, Q₂) U, from index `first` on. U is formed a
/// block of columns at a time.
template <class R>
void DivideAndConquer<R>::multiply(Worker& w, TreeLevel level, Index first,
                                   MatrixBatch<R> vectors) const {
  const ops::Merges<R> m = merges_of(level);
  const Index width = std::clamp<Index>(round_up(root_.order / slices_ + 1, 128), 256, 4096);
  for (Index col = 0; col < vectors.cols; col += width) {
    const Workspace::Frame frame(w.workspace);
    const Index cols = std::min(width, vectors.cols - col);
    const auto u =
        w.workspace.take<R>(level.largest(), round_up(cols, 2), level.nodes(), Layout::row_major)
            .take_cols(0, cols);
    w.run<R>(ops::FormVectors<R>{u, m, first + col});
    w.run<R>(ops::UndoRotations<R>{u.take_rows(0, 1), m, first + col, u});
    for (const NodeGroup group : groups_of(level)) {
      const Index own = std::clamp<Index>(level.rows(group.first).size() - first - col, 0, cols);
      Index row = 0;
      for (const NodeGroup half : {group.halves(0), group.halves(1)}) {
        const Index size = level.below().rows(half.first).size();
        Blas<R>::gemm(w, 1, half.of(m.halves).block(0, 0, size, size),
                      group.of(u).block(row, 0, size, own), 0,
                      group.of(vectors).block(row, col, size, own));
        row += size;
      }
    }
  }
}

template class DivideAndConquer<float>;
template class DivideAndConquer<double>;

}  // namespace lapilli::dense
