// LevelMatrix::project. A low-rank block that spans several nodes stays one, with projected
// factors. All other blocks are summed into a dense block for each pair of parents that they meet.

#include <unordered_map>

#include "hmatrix/factor/level_matrix.hpp"

namespace lapilli::hmatrix {
namespace {

template <Scalar W>
std::vector<int> rows_of(const NodeViews<W>& views) {
  std::vector<int> rows;
  rows.reserve(views.size());
  for (const MatrixView<W>& view : views) rows.push_back(static_cast<int>(view.rows));
  return rows;
}

}  // namespace

template <Scalar W>
class LevelMatrix<W>::Projection {
 public:
  Projection(LevelMatrix& matrix, Executor& executor, const Nodes& nodes, const NodeViews<W>& left,
             const NodeViews<W>& right)
      : matrix_(matrix),
        executor_(executor),
        list_(matrix.list_),
        nodes_(nodes),
        left_(left),
        right_(right),
        reduced_(rows_of(left)),
        parents_(reduced_.parents()) {}

  LevelMatrix run(const NodeViews<W>& diagonal) {
    std::vector<SetPlan> plans;
    plans.reserve(matrix_.sets_.size());
    for (const BlockSet& set : matrix_.sets_) plans.push_back(plan(set));
    for (Index i = 0; i < nodes_.count(); ++i) reserve_dense(i, i);
    entries_ = executor_.allocate<W>(result_.entries, 1);
    dense::Blas<W>::set_identity(executor_.w, entries_, 0);
    targets_.assign(result_.dense.size(), -1);
    budget_ = executor_.temporary_bytes() / size_of<W>;

    for (std::size_t i = 0; i < plans.size(); ++i) {
      const Loaded a = matrix_.load(executor_, matrix_.sets_[i]);
      project_low_rank(a, plans[i]);
      for (std::span rest(plans[i].pieces); !rest.empty();)
        rest = rest.subspan(project_dense(a, rest));
    }
    for (Index i = 0; i < nodes_.count(); ++i) {
      const auto identity = GemmView<W>::identity(reduced_[i].size());
      add_to_dense(i, i, diagonal[i], identity);
    }
    flush();
    std::vector<BlockSet> sets;
    sets.push_back(std::move(result_));
    return {std::move(sets), matrix_.mirror_, std::move(entries_)};
  }

 private:
  /// The part of a dense block that lies in nodes i and j.
  struct Piece {
    const BlockSet::Dense* block;
    Index i;
    Index j;
  };

  struct SetPlan {
    /// For each Factors, its nodes, and its index in the result or -1.
    std::vector<Range> met{};
    std::vector<std::int32_t> kept{};
    /// The low-rank blocks that become dense.
    std::vector<BlockSet::LowRank> absorbed{};
    std::vector<Piece> pieces{};
  };

  [[nodiscard]] bool is_mirrored() const { return matrix_.mirror_ != Mirror::none; }
  /// With a mirror, only the lower triangle of the parents' blocks is stored.
  [[nodiscard]] bool is_stored(Index i, Index j) const {
    return reduced_[i].size() > 0 && reduced_[j].size() > 0 && (!is_mirrored() || i / 2 >= j / 2);
  }
  [[nodiscard]] Index key_of(Index i, Index j) const { return i / 2 * parents_.count() + j / 2; }

  void reserve_dense(Index i, Index j) {
    if (!is_stored(i, j) || !dense_numbers_.try_emplace(key_of(i, j), result_.dense.size()).second)
      return;
    const Range rows = parents_[i / 2];
    const Range cols = parents_[j / 2];
    result_.dense.push_back(
        {rows, cols, result_.reserve(rows.size() * cols.size()), is_mirrored() && i / 2 != j / 2});
  }

  /// Calls `visit(i, j)` for the pairs of different nodes.
  template <class Visit>
  static void off_diagonal(Range down, Range across, const Visit& visit) {
    for (Index j = across.begin; j < across.end; ++j) {
      for (Index i = down.begin; i < down.end; ++i) {
        if (i != j) visit(i, j);
      }
    }
  }

  SetPlan plan(const BlockSet& set) {
    SetPlan own;
    own.kept.assign(set.factors.size(), -1);
    for (const BlockSet::Factors& factors : set.factors)
      own.met.push_back(nodes_.meeting(factors.rows));
    const auto keep = [&](BlockSet::Position at) {
      std::int32_t& kept = own.kept[at.factors];
      if (kept < 0) {
        kept = static_cast<std::int32_t>(result_.factors.size());
        BlockSet::Factors& factors = result_.factors.emplace_back(set.factors[at.factors]);
        factors.rows = reduced_[own.met[at.factors]];
        factors.offset = result_.reserve(factors.rows.size() * factors.width);
      }
      return BlockSet::Position{kept, at.col};
    };
    const auto reserve = [&](Index i, Index j) {
      reserve_dense(i, j);
      if (is_mirrored()) reserve_dense(j, i);
    };
    for (const BlockSet::LowRank& block : set.low_rank) {
      const Range down = own.met[block.left.factors];
      const Range across = own.met[block.right.factors];
      if (reduced_[down].size() == 0 || reduced_[across].size() == 0) continue;
      if (down.size() * across.size() > 1 && intersection(down, across).size() == 0) {
        result_.low_rank.push_back({keep(block.left), keep(block.right), block.rank});
      } else {
        own.absorbed.push_back(block);
        off_diagonal(down, across, reserve);
      }
    }
    for (const BlockSet::Dense& block : set.dense) {
      off_diagonal(nodes_.meeting(block.rows), nodes_.meeting(block.cols), [&](Index i, Index j) {
        own.pieces.push_back({&block, i, j});
        reserve(i, j);
      });
    }
    return own;
  }

  /// Adds A B to the result's block of nodes i and j, at the next flush().
  void add_to_dense(Index i, Index j, const GemmView<W>& a, const GemmView<W>& b) {
    if (!is_stored(i, j)) return;
    const std::size_t number = dense_numbers_.at(key_of(i, j));
    const BlockSet::Dense& block = result_.dense[number];
    if (targets_[number] < 0) {
      targets_[number] = list_.add_target(
          col_major(entries_.data + block.offset, block.rows.size(), block.cols.size()));
      listed_.push_back(number);
    }
    list_.add_term(targets_[number], reduced_[i].begin - block.rows.begin,
                   reduced_[j].begin - block.cols.begin, a, b);
  }

  /// Adds U V†, and if it `mirrors` V U† across the diagonal.
  void add_outer_product(Index i, Index j, const GemmView<W>& u, const GemmView<W>& v,
                         bool mirrors) {
    add_to_dense(i, j, u, matrix_.dagger(v));
    if (mirrors) add_to_dense(j, i, v, matrix_.dagger(u));
  }

  void flush() {
    list_.accumulate(executor_);
    for (const std::size_t number : std::exchange(listed_, {})) targets_[number] = -1;
  }

  /// The columns of a node's projector that belong to `rows`.
  [[nodiscard]] GemmView<W> projector(bool is_right, Index node, Range rows) const {
    return GemmView<W>((is_right ? right_ : left_)[node])
        .take_cols(within(intersection(rows, nodes_[node]), nodes_[node]));
  }

  void project_low_rank(const Loaded& a, const SetPlan& plan) {
    const std::vector<BlockSet::Factors>& all = a.set.factors;
    std::vector<Index> offsets;
    Index temporary = 0;
    for (std::size_t k = 0; k < all.size(); ++k) {
      offsets.push_back(temporary);
      if (plan.kept[k] < 0) temporary += reduced_[plan.met[k]].size() * all[k].width;
    }
    W* const scratch = matrix_.products_.template take<W>(executor_.device(), temporary, 1).data;
    const auto projected = [&](std::size_t k, Index node) {
      const Range rows = reduced_[plan.met[k]];
      W* const data = plan.kept[k] < 0 ? scratch + offsets[k]
                                       : entries_.data + result_.factors[plan.kept[k]].offset;
      return col_major(data, rows.size(), all[k].width)
          .block(reduced_[node].begin - rows.begin, 0, reduced_[node].size(), all[k].width);
    };
    for (std::size_t k = 0; k < all.size(); ++k) {
      for (Index i = plan.met[k].begin; i < plan.met[k].end; ++i) {
        const Range rows = within(intersection(all[k].rows, nodes_[i]), all[k].rows);
        list_.add(projected(k, i), projector(all[k].is_right, i, all[k].rows),
                  a[all[k]].take_rows(rows));
      }
    }
    list_.assign(executor_);
    for (const BlockSet::LowRank& block : plan.absorbed) {
      const auto factor = [&](BlockSet::Position at, Index node) {
        return GemmView<W>(projected(at.factors, node)).take_cols({at.col, at.col + block.rank});
      };
      off_diagonal(
          plan.met[block.left.factors], plan.met[block.right.factors], [&](Index i, Index j) {
            add_outer_product(i, j, factor(block.left, i), factor(block.right, j), is_mirrored());
          });
    }
    flush();
  }

  /// Projects as many pieces as the workspace allows, and returns their number.
  std::size_t project_dense(const Loaded& a, std::span<const Piece> pieces) {
    const auto cols_of = [&](const Piece& piece) {
      return intersection(piece.block->cols, nodes_[piece.j]);
    };
    std::vector<Index> offsets{0};
    for (const Piece& piece : pieces) {
      offsets.push_back(offsets.back() + reduced_[piece.i].size() * cols_of(piece).size());
      if (offsets.back() >= budget_) break;
    }
    const std::size_t count = offsets.size() - 1;
    W* const scratch =
        matrix_.products_.template take<W>(executor_.device(), offsets.back(), 1).data;
    const auto product = [&](std::size_t k) {
      return col_major(scratch + offsets[k], reduced_[pieces[k].i].size(),
                       cols_of(pieces[k]).size());
    };
    for (std::size_t k = 0; k < count; ++k) {
      const auto [block, i, j] = pieces[k];
      const Range rows = within(intersection(block->rows, nodes_[i]), block->rows);
      list_.add(product(k), projector(false, i, block->rows),
                a[*block].block(rows, within(cols_of(pieces[k]), block->cols)));
    }
    list_.assign(executor_);
    for (std::size_t k = 0; k < count; ++k) {
      const auto [block, i, j] = pieces[k];
      add_outer_product(i, j, product(k), projector(true, j, block->cols), block->is_mirrored);
    }
    flush();
    return count;
  }

  LevelMatrix& matrix_;
  Executor& executor_;
  GemmList<W>& list_;
  const Nodes& nodes_;
  const NodeViews<W>& left_;
  const NodeViews<W>& right_;
  /// The same nodes in the result's unknowns, and their parents.
  Nodes reduced_;
  Nodes parents_;
  BlockSet result_;
  Owned<W> entries_;
  std::unordered_map<Index, std::size_t> dense_numbers_;
  /// Each dense block's number in the list, or -1, and the blocks that have one.
  std::vector<Index> targets_;
  std::vector<std::size_t> listed_;
  /// How many entries a temporary array may have.
  Index budget_ = 0;
};

template <Scalar W>
LevelMatrix<W> LevelMatrix<W>::project(Executor& executor, const Nodes& nodes,
                                       const NodeViews<W>& left, const NodeViews<W>& right,
                                       const NodeViews<W>& diagonal) {
  return Projection(*this, executor, nodes, left, right).run(diagonal);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_PROJECT(W)                                                                      \
  template LevelMatrix<W> LevelMatrix<W>::project(Executor&, const Nodes&, const NodeViews<W>&, \
                                                  const NodeViews<W>&, const NodeViews<W>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_PROJECT(double)
LAPILLI_PROJECT(Complex128)

}  // namespace lapilli::hmatrix
