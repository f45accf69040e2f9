// LAPACK's getri by slabs, on the transpose so that A X - I is small. That has a unit upper
// triangle Lᵀ and a lower one Uᵀ. One pass solves Y Lᵀ = I, and another X Uᵀ = Y. A column of the
// result overwrites one of the triangle, which is read from home until then.

#include "dense/lu/tiled_inverse.hpp"

#include "dense/blas/device_group.hpp"

namespace lapilli::dense {
namespace {

/// One pass, with that triangle T of the matrix. It is left-looking between slabs, and
/// right-looking within one.
template <Scalar T>
class InversePass {
  using B = Blas<T>;

 public:
  InversePass(Slabs<T>& a, Triangle triangle)
      : a_(a),
        flow_(a.flow()),
        is_upper_(triangle == Triangle::upper),
        blocks_{a.home().cols, a.plan().block, flow_.device_count()},
        panels_(flow_, blocks_.cols, blocks_.width, a.home().layout),
        strips_(flow_, blocks_.width, a.most_held(), a.home().layout) {}

  void run() {
    std::vector<Range> slabs = a_.slabs();
    if (!is_upper_) std::ranges::reverse(slabs);
    for (const Range slab : slabs) {
      a_.load(slab);
      std::vector<Range> unsolved = blocks_in(slab);
      for (const Range j : unsolved) start(j);
      for (const Range k : blocks_in(is_upper_ ? Range{0, slab.end} : Range{slab.begin, order()}))
        step(k, unsolved);
    }
  }

 private:
  [[nodiscard]] Index order() const { return blocks_.cols; }

  /// In the order in which they are solved.
  [[nodiscard]] std::vector<Range> blocks_in(Range cols) const {
    std::vector<Range> all;
    for (Index col = cols.begin; col < cols.end; col += blocks_.width)
      all.push_back(blocks_.block(col / blocks_.width));
    if (!is_upper_) std::ranges::reverse(all);
    return all;
  }

  /// Replaces T's part of the block column with that of the right-hand side. The first pass leaves
  /// the diagonal block, which holds some of the other triangle.
  void start(Range j) const {
    const MatrixBatch<T> part =
        is_upper_ ? a_[j].take_rows(0, j.begin) : a_[j].take_rows(j.begin, order() - j.begin);
    flow_.bulk(a_.owner(j)).submit(0, {.inout = {part}}, [=, is_upper = is_upper_](Worker& w) {
      w.run<T>(is_upper ? ops::Fill<T>{part, Part::all, 0} : ops::Fill<T>{part, Part::lower, 1});
    });
  }

  /// Solves or fetches the block column X(:, k), and subtracts X(:, k) T(k, j) from each later one.
  void step(Range k, std::vector<Range>& unsolved) {
    const bool is_held = k.begin == unsolved.front().begin;
    const int source = is_held ? a_.owner(k) : panels_.reader();
    const Index rows = is_upper_ ? k.end : order();
    const std::vector<MatrixBatch<T>> panels = panels_.next(rows, k.size());
    std::vector<MatrixBatch<T>> strips = strips_.next(k.size(), a_.most_held());
    const auto fetch_tile = [&](Range j) {
      MatrixBatch<T>& rest = strips[a_.owner(j)];
      const MatrixBatch<T> tile = rest.take_cols(0, j.size());
      rest = rest.take_cols(j.size(), rest.cols - j.size());
      flow_.load(a_.owner(j), tile, a_.home().block(k.begin, j.begin, k.size(), j.size()),
                 a_.place());
      return tile;
    };

    if (is_held) {
      solve(k, fetch_tile(k), panels[source]);
      a_.store(k);
      unsolved.erase(unsolved.begin());
    } else {
      flow_.load(source, panels[source], a_.home().block(0, k.begin, rows, k.size()), a_.place());
      if (is_upper_) make_unit_upper(source, panels[source].take_rows(k.begin, k.size()));
    }
    if (!unsolved.empty()) panels_.broadcast(source, panels);
    for (const Range j : unsolved) {
      const MatrixBatch<T> tile = fetch_tile(j);
      const MatrixBatch<T> panel = panels[a_.owner(j)];
      const MatrixBatch<T> c = a_[j].take_rows(0, rows);
      flow_.bulk(a_.owner(j), static_cast<int>(j.begin / blocks_.width / blocks_.devices % 2))
          .submit(flops_of<T>(rows, j.size(), k.size()), {.in = {panel, tile}, .inout = {c}},
                  [=](Worker& w) { B::gemm(w, -1, panel, tile, 1, c); });
    }
  }

  void make_unit_upper(int device, MatrixBatch<T> square) const {
    flow_.urgent(device).submit(0, {.inout = {square}},
                                [=](Worker& w) { w.run<T>(ops::Fill<T>{square, Part::lower, 1}); });
  }

  /// X(:, k) = X(:, k) T(k, k)⁻¹, in the slab and in `panel`.
  void solve(Range k, MatrixBatch<T> diagonal, MatrixBatch<T> panel) const {
    const MatrixBatch<T> x = a_[k].take_rows(0, panel.rows);
    const Triangular<T> t{diagonal, is_upper_ ? Triangle::upper : Triangle::lower, is_upper_};
    flow_.urgent(a_.owner(k))
        .submit(flops_of<T>(x.rows, x.cols, x.cols) / 2, {.in = {diagonal}, .inout = {x, panel}},
                [=](Worker& w) {
                  const Index top = t.unit_diagonal ? k.begin : x.rows;
                  const MatrixBatch<T> square = panel.take_rows(top, x.rows - top);
                  B::copy(w, panel.take_rows(0, top), x.take_rows(0, top));
                  B::set_identity(w, square);
                  B::trsm(w, t.transposed(), panel.transposed());
                  B::copy(w, x.take_rows(0, top), panel.take_rows(0, top));
                  B::copy(w, x.take_rows(top, square.rows), square, {.part = Part::strictly_upper});
                });
  }

  Slabs<T>& a_;
  TaskFlow& flow_;
  bool is_upper_;
  Distribution blocks_;
  /// X(:, k), and T(k, j) for each device's columns of the slab.
  PanelRing<T> panels_;
  PanelRing<T> strips_;
};

}  // namespace

template <Scalar T>
void invert_factors_in_place(Worker& w, MatrixBatch<T> lu) {
  for (const Triangle triangle : {Triangle::upper, Triangle::lower}) {
    run_on_slabs<T>(w, lu.transposed(), {lu.cols, w.tuning().panel_width(lu.cols)},
                    [&](Slabs<T>& slabs) { InversePass<T>(slabs, triangle).run(); });
  }
}

template void invert_factors_in_place(Worker&, MatrixBatch<float>);
template void invert_factors_in_place(Worker&, MatrixBatch<double>);
template void invert_factors_in_place(Worker&, MatrixBatch<Complex64>);
template void invert_factors_in_place(Worker&, MatrixBatch<Complex128>);

}  // namespace lapilli::dense
