// Tiled Householder QR and products with its Q (LAPACK's geqrf and unmqr), on one or more devices
// and out of core. A step factors a panel, whose reflectors are I - V T Vᴴ in compact WY form, and
// subtracts V Tᴴ (Vᴴ C) from the columns C after it.

#include "dense/qr/tiled.hpp"

#include "dense/blas/device_group.hpp"
#include "dense/blas/panel_factorisation.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/qr/split_k.hpp"

namespace lapilli::dense {
namespace {

using ops::kBand;

/// The kernel takes kBand columns at a time, which must be column-major and scaled so that their
/// squares stay in range. So it works on a copy, padded with zero columns.
template <Scalar T>
void factor_panel(Worker& w, MatrixBatch<T> panel, MatrixBatch<T> taus) {
  using B = Blas<T>;
  using S = Scaling<T>;
  const auto take = [&](Index rows, Index cols) { return w.workspace.take<T>(rows, cols, 1); };
  const MatrixBatch<T> padded = take(panel.rows, round_up(panel.cols, kBand));
  const MatrixBatch<T> a = padded.take_cols(0, panel.cols);
  const MatrixBatch<T> all_taus = padded.cols == a.cols ? taus : take(padded.cols, 1);
  B::copy(w, a, panel);
  B::set_identity(w, padded.take_cols(a.cols, padded.cols - a.cols), 0);
  const Exponents scale = S::remove(w, true, a, Part::all, S::Each::column, S::Rule::for_reduction);
  for (Index k = 0; k < a.cols; k += kBand) {
    const Workspace::Frame frame(w.workspace);
    const Index height = a.rows - k;
    const ops::PanelOperands<T> op{padded.block(k, k, height, kBand), all_taus.take_rows(k, kBand),
                                   take(height, kBand), take(height, kBand), false};
    w.kernels<T>().factor_panel(op);
    if (k + kBand >= a.cols) break;
    const MatrixBatch<T> rest = a.block(k, k + kBand, height, a.cols - k - kBand);
    B::gemm(w, -1, op.v, inner_products(w, op.vt, rest), 1, rest);
  }
  S::apply(w, a.take_rows(0, a.cols), Part::upper, scale);
  B::copy(w, panel, a);
  if (padded.cols != a.cols) B::copy(w, taus, all_taus.take_rows(0, a.cols));
}

/// C = Vᴴ B, in the layout of V. Split-K fills the device if C is small.
template <Scalar T>
void find_overlaps(Worker& w, MatrixBatch<const T> v, MatrixBatch<const T> b, MatrixBatch<T> c) {
  if (v.rows >= 1024 && 4 * b.cols <= v.rows && c.entries() <= Index{512} * 1024)
    return SplitK<T>::multiply(w, v, b, c);
  Blas<T>::gemm(w, 1, adjoint(v), b, 0, c);
}

/// The Method of factor_by_panels().
template <Scalar T>
class QrPanels {
  using B = Blas<T>;

 public:
  /// `factored` is where the reflectors are at home. With `adjoint_of_q`, update() applies Qᴴ.
  QrPanels(const Slabs<T>& slabs, MatrixBatch<const T> factored, bool adjoint_of_q)
      : flow_(slabs.flow()),
        place_(slabs.place()),
        adjoint_of_q_(adjoint_of_q),
        taus_(flow_, std::min(factored.rows, factored.cols), 1),
        v_ring_(flow_, factored.rows, slabs.plan().block, factored.layout),
        t_ring_(flow_, slabs.plan().block, slabs.plan().block, factored.layout) {}

  [[nodiscard]] MatrixBatch<T> taus(int device, Range k) const {
    return taus_[device].take_rows(k.begin, k.size());
  }

  void factor(TaskTarget at, MatrixBatch<T> panel, Range k) const {
    const MatrixBatch<T> own = taus(at.device, k);
    at.submit(flops_of<T>(3 * panel.rows - panel.cols, panel.cols, panel.cols) / 3,
              {.inout = {panel, own}}, [=](Worker& w) { factor_panel(w, panel, own); });
    taus_.broadcast(at.device, k, {0, 1});
  }

  void share(int owner, MatrixBatch<T> panel, Range k) {
    v_ = v_ring_.next(panel.rows, panel.cols);
    flow_.urgent(owner).submit(0, {.in = {panel}, .inout = {v_[owner]}},
                               [=, v = v_[owner]](Worker& w) { B::copy(w, v, panel); });
    complete(owner, k);
    v_ring_.broadcast(owner, v_);
    t_ring_.broadcast(owner, t_);
  }

  void fetch(MatrixBatch<const T> panel, Range k) {
    const int first = v_ring_.reader();
    v_ = v_ring_.next(panel.rows, panel.cols);
    flow_.load(first, v_[first], panel, place_);
    complete(first, k);
    v_ring_.broadcast(first, v_);
    t_ring_.broadcast(first, t_);
  }

  void update(TaskTarget at, MatrixBatch<T> c) const {
    const MatrixBatch<T> v = v_[at.device];
    const MatrixBatch<T> t = t_[at.device];
    at.submit(flops_of<T>(2 * c.rows - v.cols, c.cols, v.cols), {.in = {v, t}, .inout = {c}},
              [=, adjoint_of_q = adjoint_of_q_](Worker& w) {
                const auto overlaps = w.workspace.take<T>(v.cols, c.cols, 1, v.layout);
                const auto weights = w.workspace.take<T>(v.cols, c.cols, 1, v.layout);
                find_overlaps<T>(w, v, c, overlaps);
                B::gemm(w, 1, adjoint_of_q ? Operand<T>(t) : adjoint(t), overlaps, 0, weights);
                B::gemm(w, -1, v, weights, 1, c);
              });
  }

 private:
  /// Makes V explicit on one device, and finds Tᴴ. With D = diag(τ) and G the strictly lower
  /// triangle of Vᴴ V, it solves (I + Dᴴ G) Tᴴ = Dᴴ, which is nonsingular even where a τ is zero.
  void complete(int device, Range k) {
    t_ = t_ring_.next(k.size(), k.size());
    const MatrixBatch<T> v = v_[device];
    const MatrixBatch<T> t = t_[device];
    const MatrixBatch<T> own = taus(device, k);
    flow_.urgent(device).submit(0, {.in = {own}, .inout = {v, t}}, [=](Worker& w) {
      const auto gram = w.workspace.take<T>(t.rows, t.cols, 1, v.layout);
      w.run<T>(ops::Fill<T>{v.take_rows(0, v.cols), Part::upper, 1});
      find_overlaps<T>(w, v, v, gram);
      B::set_identity(w, t);
      for (const MatrixBatch<T>& side : {gram, t}) w.run<T>(ops::ScaleRows<T>{side, own, true});
      B::trsm(w, {gram, Triangle::lower, true}, t);
    });
  }

  TaskFlow& flow_;
  Place place_;
  bool adjoint_of_q_;
  Replicas<T> taus_;
  PanelRing<T> v_ring_;
  PanelRing<T> t_ring_;
  /// Each device's V and Tᴴ of the shared panel.
  std::vector<MatrixBatch<T>> v_;
  std::vector<MatrixBatch<T>> t_;
};

}  // namespace

template <Scalar T>
void TiledQr<T>::factor(Worker& w, MatrixBatch<T> a, MatrixBatch<T> taus, MatrixBatch<T> b) {
  const auto width = [&](Index left) { return w.tuning().qr_panel_width(left, w.streams()); };
  run_on_slabs<T>(w, a, {a.cols, width(a.cols)}, [&](Slabs<T>& slabs) {
    QrPanels<T> method(slabs, a, true);
    factor_by_panels(slabs, panels_of(a.rows, a.cols, slabs.plan().block, width), method, b);
    slabs.flow().store(taus, slabs.place(), 0, method.taus(0, {0, taus.rows}));
  });
}

template <Scalar T>
void TiledQr<T>::apply(Worker& w, MatrixBatch<const T> factored, MatrixBatch<const T> taus,
                       bool adjoint_of_q, MatrixBatch<T> c, bool to_identity) {
  const Index width = w.tuning().qr_panel_width(taus.rows, w.streams());
  run_on_slabs<T>(w, c, {taus.rows, width}, [&](Slabs<T>& slabs) {
    TaskFlow& flow = slabs.flow();
    const Distribution panels{taus.rows, slabs.plan().block};
    QrPanels<T> method(slabs, factored, adjoint_of_q);
    for (int d = 0; d < flow.device_count(); ++d)
      flow.load(d, method.taus(d, {0, taus.rows}), taus, slabs.place());
    for (const Range slab : slabs.slabs()) {
      slabs.load(slab);
      for (Index turn = 0; turn < panels.blocks(); ++turn) {
        const Range k = panels.block(adjoint_of_q ? turn : panels.blocks() - 1 - turn);
        const Range cols{to_identity ? std::max(k.begin, slab.begin) : slab.begin, slab.end};
        if (cols.begin >= cols.end) continue;
        method.fetch(factored.block(k.begin, k.begin, c.rows - k.begin, k.size()), k);
        slabs.for_each_part(cols, Lane::bulk, [&](TaskTarget at, MatrixBatch<T> part) {
          method.update(at, part.take_rows(k.begin, c.rows - k.begin));
        });
      }
      slabs.store(slab);
    }
  });
}

template struct TiledQr<float>;
template struct TiledQr<double>;
template struct TiledQr<Complex64>;
template struct TiledQr<Complex128>;

}  // namespace lapilli::dense
