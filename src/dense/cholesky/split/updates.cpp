// Cholesky's trailing updates in split precision: each entry of L is a sum of two float16 numbers,
// and the tensor cores multiply those (see ops::Planes).
//
// Row i of L is multiplied by a power of two dᵢ that brings it into float16's range. GEMM cannot
// undo that for each row, so a tile holds dᵢ aᵢⱼ dⱼ from its first update to its last. A diagonal
// tile stays unscaled: its product is formed in a temporary anyway, to preserve the other triangle.

#include "dense/cholesky/split/updates.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "dense/blas/scaling.hpp"

namespace lapilli::split {
namespace {

using dense::TaskTarget;
using ops::Exponents;
using ops::Half;

/// Scaled rows have norms below 2 to this power, which is half the largest float16.
constexpr int kRowExponent = 15;
/// The urgent and the bulk lane each have a temporary product tile, so neither waits for the other.
constexpr Index kProducts = 2;

Exponents by_row(MatrixView<const int> exponents) { return {exponents.data, 0, 1, 0}; }
Exponents by_col(MatrixView<const int> exponents) { return by_row(exponents).transposed(); }

/// Submits the operation that `describe` builds from the views of `tiles`.
template <Scalar T, class Describe, class... X>
void submit(TaskTarget at, double flops, Describe describe, Tile<X>... tiles) {
  at.submit(
      flops, {},
      [=](dense::Worker& w, MatrixBatch<X>... views) {
        w.kernels<T>().run_split(describe(views[0]...));
      },
      tiles...);
}

/// C = β C - A Bᴴ, from the planes of A and B.
template <Scalar T>
ops::MultiplyPlanes product_of(MatrixView<const Half> a, MatrixView<const Half> b, float beta,
                               MatrixView<T> c) {
  using Planes = ops::Planes<T>;
  if (c.layout == Layout::row_major) std::swap(a, b);
  const MatrixView<T> stored = storage_of(c);
  return {Planes::as_left(a),
          Planes::as_right(b),
          beta,
          {reinterpret_cast<float*>(c.data), Planes::kParts * stored.rows, stored.cols,
           Planes::kParts * stored.ld}};
}

/// Views the start of a workspace tile as a smaller matrix.
template <class X>
Tile<X> cropped(Tile<X> tile, ops::Extent extent, Layout layout = Layout::col_major) {
  return {tile.record, layout, 0, 0, extent.rows, extent.cols};
}

template <Scalar T>
class Updates {
 public:
  Updates(Scheduler& s, const TiledMatrix<T>& a, std::span<const Budget> split_budgets)
      : a_(a),
        exponents_(s.allocate<int>(0, a.rows(), {1, 1}, a.rows().count())),
        measured_(a.rows().count()) {
    const Index edge = a.rows().largest();
    const auto [height, width] = ops::Planes<T>::extent_for(edge, edge);
    for (int d = 0; d < std::ssize(split_budgets); ++d) {
      const Index tiles = split_budgets[d].tiles;
      caches_.push_back({s.allocate<Half>(d, {height, height}, {tiles * width, width}),
                         s.allocate<T>(d, {edge, edge}, {kProducts * edge, edge}),
                         std::vector<CacheSlot>(tiles)});
    }
  }

  void subtract(TaskTarget at, Index i, Index j, Index k) {
    const Tile<T> c = a_(i, j);
    const double flops = flops_of<T>(c.rows, c.cols, a_.cols().size(k));
    const Tile<const Half> right = planes(at, j, k);
    if (i == j) return subtract_on_diagonal(at, flops / 2, right, j);

    if (k == 0) scale(at, i, j, 1);
    submit<T>(
        at, flops, [](auto av, auto bv, auto cv) { return product_of<T>(av, bv, 1, cv); },
        planes(at, i, k), right, c);
    if (k == j - 1) scale(at, i, j, -1);
  }

 private:
  struct CacheSlot {
    Index i = -1;
    Index k = -1;
    Index last_use = 0;
  };

  /// One device's workspace.
  struct PlaneCache {
    TiledMatrix<Half> planes;
    TiledMatrix<T> products;
    /// Which tile of L each slot of `planes` holds.
    std::vector<CacheSlot> cache_slots;
  };

  /// Returns the scaling exponents of tile row i. Every update of A(i, i) asks for them first, so
  /// they come from the original diagonal.
  Tile<const int> exponents(TaskTarget at, Index i) {
    if (!measured_[i]) {
      measured_[i] = true;
      submit<T>(
          at, 0,
          [](auto ev, auto av) {
            return ops::ExponentsFromDiagonal<T>{MatrixBatch<int>::of(ev),
                                                 MatrixBatch<const T>::of(av), kRowExponent};
          },
          exponents_(i, 0), a_(i, i).read_only());
    }
    return exponents_(i, 0).read_only();
  }

  /// Returns the planes of L(i, k). On a miss they replace the device's least recently used slot.
  Tile<const Half> planes(TaskTarget at, Index i, Index k) {
    PlaneCache& cache = caches_[at.device];
    auto holding = std::ranges::find_if(cache.cache_slots,
                                        [&](const CacheSlot& h) { return h.i == i && h.k == k; });
    const bool missing = holding == cache.cache_slots.end();
    if (missing) holding = std::ranges::min_element(cache.cache_slots, {}, &CacheSlot::last_use);
    *holding = {i, k, ++uses_};

    const Tile<const T> l = a_(i, k).read_only();
    const Tile<Half> tile = cropped(cache.planes(0, holding - cache.cache_slots.begin()),
                                    ops::Planes<T>::extent_for(l.rows, l.cols));
    if (missing) {
      submit<T>(
          at, 0, [](auto lv, auto ev, auto pv) { return ops::SplitRows<T>{lv, ev.data, pv}; }, l,
          exponents(at, i), tile);
    }
    return tile.read_only();
  }

  void scale(TaskTarget at, Index i, Index j, int power) {
    const Tile<const int> of_rows = exponents(at, i);
    submit<T>(
        at, 0,
        [power](auto cv, auto rows, auto cols) {
          const auto c = MatrixBatch<T>::of(cv);
          return ops::ScaleInto<T, T>{
              c, c, false, Part::all, by_row(rows).times(power), by_col(cols).times(power)};
        },
        a_(i, j), of_rows, exponents(at, j));
  }

  void subtract_on_diagonal(TaskTarget at, double flops, Tile<const Half> of_row, Index j) {
    const Tile<T> c = a_(j, j);
    const Tile<T> product = cropped(caches_[at.device].products(0, at.lane == Lane::urgent ? 0 : 1),
                                    {c.rows, c.cols}, c.layout);
    submit<T>(
        at, flops, [](auto av, auto pv) { return product_of<T>(av, av, 0, pv); }, of_row, product);
    submit<T>(
        at, 0,
        [](auto cv, auto pv, auto ev) {
          return ops::ScaleInto<T, T>{MatrixBatch<T>::of(cv),
                                      MatrixBatch<const T>::of(pv),
                                      true,
                                      Part::lower,
                                      -by_row(ev),
                                      -by_col(ev)};
        },
        c, product.read_only(), exponents(at, j));
  }

  TiledMatrix<T> a_;
  TiledMatrix<int> exponents_;
  std::vector<bool> measured_;
  std::vector<PlaneCache> caches_;
  Index uses_ = 0;
};

}  // namespace

std::optional<Budget> choose_budget(Bytes available, Bytes for_matrix, Tiling tiling, Dtype dtype) {
  const Index edge = tiling.largest();
  const auto [height, width] = dtype == Dtype::float32
                                   ? ops::Planes<float>::extent_for(edge, edge)
                                   : ops::Planes<Complex64>::extent_for(edge, edge);
  const Bytes each = height * width * size_of<Half>;
  const Bytes tile = edge * width * size_of<float>;
  const Bytes fixed = kProducts * tile + tiling.count() * slot_bytes(edge, 1, size_of<int>);

  // A streamed block reuses a tile of L for each of its tile rows, and has about this many.
  const auto rows = static_cast<Index>(std::sqrt(available / tile));
  const Bytes share = std::min(available / 3, fixed + (rows + 4) * each);
  const Bytes budget = std::max(available - for_matrix, share);
  // With two tile columns cached, the next panel need not wait for the last panel's updates.
  const Index tiles = std::min(2 * tiling.count(), (budget - fixed) / each);
  if (tiles < 2) return {};
  return Budget{tiles, fixed + tiles * each};
}

template <Scalar T>
Update make_update(Scheduler& scheduler, const TiledMatrix<T>& a,
                   std::span<const Budget> split_budgets) {
  return std::bind_front(&Updates<T>::subtract,
                         std::make_shared<Updates<T>>(scheduler, a, split_budgets));
}

template Update make_update(Scheduler&, const TiledMatrix<float>&, std::span<const Budget>);
template Update make_update(Scheduler&, const TiledMatrix<Complex64>&, std::span<const Budget>);

}  // namespace lapilli::split
