// One level of an HSS factorisation by scaling and compression (Xing and Chow, 2018).
//
// Each node's diagonal block D is factored, and its block row and column are scaled by the factors.
// The SVD of a random sketch of the scaled row gives a basis U of what couples to the other nodes.
//
// For Cholesky the next level's matrix is Uᴴ S A Sᴴ U. That is a congruence, so it is positive
// definite if A is, whatever was dropped. For LU, U is completed to a unitary matrix. The unknowns
// outside the basis are then eliminated, and leave a Schur complement in place of D (the ULV
// factorisation of Chandrasekaran, Gu and Pals, 2006). D itself need not be invertible.

#include "hmatrix/factor/level.hpp"

#include <numeric>

#include "dense/svd/driver.hpp"

namespace lapilli::hmatrix {
namespace {

using dense::adjoint;

/// Rounding errors grow with the condition of a scaling, so that of a nearly singular block is
/// capped.
constexpr PivotFloor kFloorForScaling{1e-7, 1e-7};

/// Beyond this ratio of D's Cholesky pivots, rounding errors could make the next level indefinite
/// unless the basis is graded.
constexpr double kMostPivotRatio = 300;

/// A list of integers that the device can read.
class SharedList {
 public:
  void assign(const Executor& executor, std::vector<int> values) {
    values_ = std::move(values);
    on_device_ = executor.share(values_, scratch_).data();
  }
  [[nodiscard]] const std::vector<int>& values() const { return values_; }
  [[nodiscard]] const int* on_device() const { return on_device_; }

 private:
  std::vector<int> values_;
  Scratch scratch_;
  const int* on_device_ = nullptr;
};

/// Nodes of similar size, whose blocks are padded to one order and so form a batch.
template <Scalar W>
struct Group {
  std::vector<Index> members{};
  Index order = 0;
  SharedList sizes{};
  SharedList ranks{};
  /// D
  Owned<W> blocks{};
  /// For the block rows, and without a mirror also for the block columns.
  std::array<Owned<W>, 2> scalings{};
  std::array<Owned<W>, 2> bases{};
  bool has_bases = false;
  bool is_ill_conditioned = false;

  [[nodiscard]] Index count() const { return std::ssize(members); }
};

template <Scalar W>
class Elimination {
  using B = dense::Blas<W>;
  using Factored = FactoredBlocks<W>;

 public:
  Elimination(Executor& executor, LevelMatrix<W>& matrix, const Nodes& nodes, LevelOptions options)
      : executor_(executor),
        w_(executor.w),
        matrix_(matrix),
        nodes_(nodes),
        options_(options),
        sides_(matrix.mirror() == Mirror::none ? 2 : 1),
        is_cholesky_(matrix.mirror() == Mirror::adjoint),
        level_{nodes, views(), views(), views()} {}

  Level<W> run() {
    form_groups();
    factor_diagonal_blocks();
    for (Index samples = options_.samples; !std::ranges::all_of(groups_, &Group<W>::has_bases);
         samples *= 3)
      find_bases(samples);
    for (Group<W>& group : groups_) finish(group);
    groups_.clear();
    executor_.release_workspace();
    matrix_ =
        matrix_.project(executor_, nodes_, projectors_[0], projectors_[sides_ - 1], next_diagonal_);
    return std::move(level_);
  }

 private:
  [[nodiscard]] NodeViews<W> views() const { return NodeViews<W>(nodes_.count()); }

  /// Sets each member's entry of `to` to its own part of a padded batch.
  static void unpad(NodeViews<W>& to, const Group<W>& group, MatrixBatch<W> batch,
                    const SharedList& rows, const SharedList& cols) {
    for (Index i = 0; i < group.count(); ++i)
      to[group.members[i]] = batch[i].block(0, 0, rows.values()[i], cols.values()[i]);
  }

  void form_groups() {
    std::vector<Index> by_size(nodes_.count());
    std::iota(by_size.begin(), by_size.end(), 0);
    std::ranges::sort(by_size, {}, [&](Index i) { return std::pair(-nodes_[i].size(), i); });
    const Index most_entries = executor_.temporary_bytes() / size_of<W>;
    for (const Index node : by_size) {
      const Index size = nodes_[node].size();
      if (size == 0) break;
      // Padding by a few rows costs less than another batch.
      const Group<W>* const last = groups_.empty() ? nullptr : &groups_.back();
      if (last == nullptr || 4 * (size + 16) < 3 * last->order ||
          (last->count() + 1) * last->order * last->order > most_entries)
        groups_.push_back({.order = size});
      groups_.back().members.push_back(node);
    }
    for (Group<W>& group : groups_) {
      std::vector<int> sizes;
      sizes.reserve(group.members.size());
      for (const Index node : group.members) sizes.push_back(static_cast<int>(nodes_[node].size()));
      group.sizes.assign(executor_, std::move(sizes));
    }
  }

  void factor_diagonal_blocks() {
    NodeViews<W> blocks = views();
    for (Group<W>& group : groups_) {
      group.blocks = executor_.allocate<W>(group.order, group.order, group.count());
      B::set_identity(w_, group.blocks, 0);
      executor_.run<W>(PadRows<W>{group.blocks, group.sizes.on_device(), 1});
      unpad(blocks, group, group.blocks, group.sizes, group.sizes);
    }
    matrix_.add_diagonal_to(executor_, nodes_, blocks);
    for (Group<W>& group : groups_) {
      for (int side = 0; side < sides_; ++side) {
        const Factored factored =
            is_cholesky_ ? Factored::cholesky(executor_, copy_of(group.blocks))
                         : Factored::lu(executor_,
                                        copy_of(side + 1 < sides_ ? group.blocks.transposed()
                                                                  : group.blocks.storage()),
                                        kFloorForScaling);
        if (is_cholesky_) level_.determinant *= factored.determinant;
        group.is_ill_conditioned = factored.pivot_ratio > kMostPivotRatio;
        group.scalings[side] = factored.scaling(executor_);
        unpad(scalings_[side], group, group.scalings[side], group.sizes, group.sizes);
      }
    }
  }

  Owned<W> copy_of(MatrixBatch<const W> a) {
    Owned<W> copy = executor_.allocate<W>(a.rows, a.cols, a.count);
    B::copy(w_, copy, a);
    return copy;
  }

  [[nodiscard]] RandomTable random_table(Index samples, int purpose) const {
    return {static_cast<std::uint64_t>(options_.number),
            static_cast<std::uint64_t>(4 * samples + purpose)};
  }

  /// Returns A S† G off the diagonal, for a random G, and with Aᵀ for the block columns.
  Owned<W> sketch(int side, Index samples) {
    const Index n = nodes_.unknowns();
    Owned<W> product = executor_.allocate<W>(n, samples);
    const Index most =
        std::min(matrix_.columns_for(workspace_bytes_), workspace_bytes_ / (2 * n * size_of<W>));
    const Index width = most >= samples           ? samples
                        : most >= GemmTile::kEdge ? most - most % GemmTile::kEdge
                                                  : std::max<Index>(most, 1);
    const Owned<W> both = executor_.allocate<W>(n, width, 2);
    for (Index first = 0; first < samples; first += width) {
      const MatrixBatch<W> part = both.take_cols(0, std::min(width, samples - first));
      executor_.run<W>(FillRandom<W>{part.members(0, 1), random_table(samples, side), 1, first});
      for (Index i = 0; i < nodes_.count(); ++i) {
        const MatrixBatch<W> own = part.take_rows(nodes_[i].begin, nodes_[i].size());
        list_.add(own[1], GemmView<W>(scalings_[sides_ - 1 - side][i]).transposed(is_cholesky_),
                  own[0]);
      }
      list_.assign(executor_);
      matrix_.multiply_off_diagonal(executor_, nodes_, side == 1, part[1],
                                    product.take_cols(first, part.cols)[0]);
    }
    return product;
  }

  /// A = U diag(values) Vᴴ. Of U and V, the one that is empty is not kept.
  void decompose(MatrixBatch<W> a, MatrixBatch<double> values, MatrixBatch<W> u, MatrixBatch<W> v) {
    const auto solve = [&](Index first, Index count) {
      const dense::Workspace::Frame frame(w_.workspace);
      const auto part = [&](MatrixBatch<W> all, Index rows) {
        return all.empty() ? w_.workspace.take<W>(rows, a.cols, count) : all.members(first, count);
      };
      dense::Svd<W>::solve(w_, a.members(first, count), values.members(first, count),
                           part(u, a.rows), part(v, a.cols));
    };
    // The SVD's workspace is several times its batch.
    Index at_once = a.count;
    while (at_once > 1 && w_.query_memory([&] { solve(0, at_once); }).workspace > workspace_bytes_)
      at_once = ceil_div(at_once, 2);
    for (Index first = 0; first < a.count; first += at_once)
      executor_.dense([&] { solve(first, std::min(at_once, a.count - first)); });
  }

  /// Returns the left singular vectors of the group's scaled sketches, and raises `ranks` to the
  /// number that exceed the tolerance.
  Owned<W> singular_vectors(const Group<W>& group, int side, MatrixBatch<W> sketch,
                            std::vector<int>& ranks) {
    const Index cols = std::min(sketch.cols, group.order);
    const Owned<W> scaled = executor_.allocate<W>(group.order, cols, group.count());
    // If one side of LU has the lower rank, this noise completes its basis, and keeps it out of the
    // padding.
    executor_.run<W>(FillRandom<W>{scaled, random_table(cols, 2 + side), options_.tolerance / 256});
    executor_.run<W>(PadRows<W>{scaled, group.sizes.on_device(), 0});
    for (Index i = 0; i < group.count(); ++i) {
      const Range rows = nodes_[group.members[i]];
      list_.add(scaled[i], scalings_[side][group.members[i]],
                sketch[0].block(rows.begin, 0, rows.size(), cols));
    }
    list_.accumulate(executor_);

    Owned<W> vectors =
        executor_.allocate<W>(group.order, is_cholesky_ ? cols : group.order, group.count());
    const Owned<double> values = executor_.allocate<double>(cols, 1, group.count());
    decompose(scaled, values, vectors, {});
    const std::vector<double> found = executor_.download<double>(values);
    // The entries of G have a variance of 1/3.
    const double least = options_.tolerance * std::sqrt(static_cast<double>(cols) / 3);
    for (Index i = 0; i < group.count(); ++i) {
      const auto rank = std::ranges::count_if(std::span(found).subspan(i * cols, cols),
                                              [=](double value) { return value > least; });
      ranks[i] = std::max(ranks[i], static_cast<int>(rank));
    }
    return vectors;
  }

  /// Finds the bases of the groups for which so many samples are enough.
  void find_bases(Index samples) {
    samples = std::min(samples, std::ranges::find(groups_, false, &Group<W>::has_bases)->order);
    std::array<Owned<W>, 2> sketches;
    for (int side = 0; side < sides_; ++side) sketches[side] = sketch(side, samples);
    for (Group<W>& group : groups_) {
      if (group.has_bases) continue;
      std::vector<int> ranks(group.count());
      std::array<Owned<W>, 2> vectors;
      for (int side = 0; side < sides_; ++side)
        vectors[side] = singular_vectors(group, side, sketches[side], ranks);
      group.has_bases = settle_ranks(group, std::min(samples, group.order), ranks);
      if (!group.has_bases) continue;
      const Index widest = std::ranges::max(ranks);
      group.ranks.assign(executor_, std::move(ranks));
      for (int side = 0; side < sides_; ++side) {
        group.bases[side] =
            is_cholesky_ ? copy_of(vectors[side].take_cols(0, widest)) : std::move(vectors[side]);
      }
    }
  }

  /// A sketch understates its last singular values. So a rank close to the number of samples needs
  /// more of them, and then this returns false; or if the node has no more unknowns, it keeps all.
  static bool settle_ranks(const Group<W>& group, Index samples, std::vector<int>& ranks) {
    for (Index i = 0; i < group.count(); ++i) {
      const int size = group.sizes.values()[i];
      if (ranks[i] < size && ranks[i] + samples / 8 + 2 <= samples) continue;
      if (samples < size) return false;
      ranks[i] = size;
    }
    return true;
  }

  /// Returns A B in new memory.
  Owned<W> product(dense::Operand<W> a, dense::Operand<W> b) {
    Owned<W> c = executor_.allocate<W>(a.matrices.rows, b.matrices.cols, a.matrices.count);
    executor_.dense([&] { B::gemm(w_, 1, a, b, 0, c); });
    return c;
  }

  /// Moves a batch to `storage`, and gives `to` its members' own parts.
  static void keep(std::vector<Owned<W>>& storage, NodeViews<W>& to, const Group<W>& group,
                   Owned<W> batch, const SharedList& rows, const SharedList& cols) {
    unpad(to, group, batch, rows, cols);
    storage.push_back(std::move(batch));
  }

  void finish(Group<W>& group) {
    std::array<Owned<W>, 2> transforms;
    // A node that keeps all its unknowns needs no basis, and for LU no scaling either.
    const auto reset_full_nodes = [&](MatrixBatch<W> batch) {
      executor_.run<W>(ResetIfFullRank<W>{batch, group.sizes.on_device(), group.ranks.on_device()});
    };
    for (int side = 0; side < sides_; ++side) {
      if (is_cholesky_) reset_full_nodes(group.bases[side]);
      if (group.is_ill_conditioned) grade_basis(group);
      transforms[side] = product(adjoint(group.bases[side]), group.scalings[side]);
      if (!is_cholesky_) reset_full_nodes(transforms[side]);
    }
    if (is_cholesky_) {
      // T D Tᴴ is the identity only to within a rounding error that would spoil the congruence.
      keep(temporaries_, next_diagonal_, group,
           product(product(transforms[0], std::exchange(group.blocks, {})), adjoint(transforms[0])),
           group.ranks, group.ranks);
      keep(level_.storage, level_.diagonal, group, std::move(group.scalings[0]), group.sizes,
           group.sizes);
      keep(level_.storage, level_.prolongation, group, std::move(group.bases[0]), group.sizes,
           group.ranks);
    } else {
      group.scalings = {};
      group.bases = {};
      eliminate_by_lu(group, transforms[0], transforms[sides_ - 1].transposed());
    }
    for (int side = 0; side < sides_; ++side)
      keep(temporaries_, projectors_[side], group, std::move(transforms[side]), group.ranks,
           group.sizes);
  }

  /// Rotates U so that the rows of T = Uᴴ S are orthogonal. The error of an entry of T A Tᴴ follows
  /// the norms of two rows, and is then no worse than a rounding error in A itself. Otherwise the
  /// largest row would swamp what the smallest ones hold.
  void grade_basis(Group<W>& group) {
    Owned<W>& basis = group.bases[0];
    if (basis.empty()) return;
    const Owned<W> rows = product(adjoint(group.scalings[0]), basis);
    executor_.run<W>(PadRows<W>{rows.transposed(), group.ranks.on_device(), 0});
    const Owned<W> rotation = executor_.allocate<W>(basis.cols, basis.cols, basis.count);
    decompose(rows, executor_.allocate<double>(basis.cols, 1, basis.count), {}, rotation);
    basis = product(basis, rotation);
  }

  /// In T = L D R, the rows and columns from the rank on couple to no other node. With N the
  /// inverse of their block, padded by zeros, G = R N L, F = L − T N L and E = R − R N T.
  void eliminate_by_lu(Group<W>& group, MatrixBatch<W> left, MatrixBatch<W> right) {
    const Index rank = std::ranges::max(group.ranks.values());
    // The scalings grade the columns of L and Rᵀ, which partial pivoting does not notice.
    const Determinant of_left = Factored::lu(executor_, copy_of(left)).determinant;
    level_.determinant /= of_left;
    level_.determinant /=
        sides_ == 1 ? of_left : Factored::lu(executor_, copy_of(right.transposed())).determinant;
    const Owned<W> t = product(left, product(std::exchange(group.blocks, {}), right));

    Owned<W> inverse = copy_of(t);
    executor_.run<W>(MaskLeading<W>{inverse, group.ranks.on_device(), 1});
    {
      const Factored factored =
          Factored::lu(executor_, std::move(inverse), PivotFloor{.to = options_.tolerance / 16});
      level_.determinant *= factored.determinant;
      inverse = factored.inverse(executor_);
    }
    executor_.run<W>(MaskLeading<W>{inverse, group.ranks.on_device(), 0});

    const Owned<W> solved_left = product(inverse, left);
    const Owned<W> solved_t = product(inverse, t.take_cols(0, rank));
    const auto difference = [&](MatrixBatch<W> c, MatrixBatch<W> a, MatrixBatch<W> b) {
      Owned<W> result = copy_of(c);
      executor_.dense([&] { B::gemm(w_, -1, a, b, 1, result); });
      return result;
    };
    const MatrixBatch<W> kept_rows = t.take_rows(0, rank);
    keep(level_.storage, level_.diagonal, group, product(right, solved_left), group.sizes,
         group.sizes);
    keep(level_.storage, level_.restriction, group,
         difference(left.take_rows(0, rank), kept_rows, solved_left), group.ranks, group.sizes);
    keep(level_.storage, level_.prolongation, group,
         difference(right.take_cols(0, rank), right, solved_t), group.sizes, group.ranks);
    keep(temporaries_, next_diagonal_, group,
         difference(kept_rows.take_cols(0, rank), kept_rows, solved_t), group.ranks, group.ranks);
  }

  Executor& executor_;
  dense::Worker& w_;
  LevelMatrix<W>& matrix_;
  const Nodes& nodes_;
  LevelOptions options_;
  int sides_;
  bool is_cholesky_;
  Bytes workspace_bytes_ = 2 * executor_.temporary_bytes();
  Level<W> level_;
  /// The largest come first.
  std::vector<Group<W>> groups_;
  GemmList<W> list_;
  std::array<NodeViews<W>, 2> scalings_{views(), views()};
  /// Uᴴ S for each side, and the next level's diagonal blocks. `temporaries_` owns them.
  std::array<NodeViews<W>, 2> projectors_{views(), views()};
  NodeViews<W> next_diagonal_ = views();
  std::vector<Owned<W>> temporaries_;
};

}  // namespace

template <Scalar W>
Level<W> eliminate_level(Executor& executor, LevelMatrix<W>& matrix, const Nodes& nodes,
                         LevelOptions options) {
  return Elimination<W>(executor, matrix, nodes, options).run();
}

template Level<double> eliminate_level(Executor&, LevelMatrix<double>&, const Nodes&, LevelOptions);
template Level<Complex128> eliminate_level(Executor&, LevelMatrix<Complex128>&, const Nodes&,
                                           LevelOptions);

}  // namespace lapilli::hmatrix
