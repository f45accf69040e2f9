// Tiled LU with partial pivoting (LAPACK's getrf), on one or more devices and out of core. A step
// factors a panel as P [A₁₁; A₂₁] = [L₁₁; L₂₁] U₁₁. For the columns after it, it swaps their rows,
// solves L₁₁ U₁₂ = A₁₂, and subtracts L₂₁ U₁₂ from A₂₂.
//
// A panel goes home as soon as it is factored, and later slabs read it back as it was then. So the
// swaps of later panels are applied to it at the end.

#include "dense/lu/tiled.hpp"

#include "dense/blas/device_group.hpp"
#include "dense/blas/methods.hpp"
#include "dense/blas/panel_factorisation.hpp"
#include "dense/lu/driver.hpp"

namespace lapilli::dense {
namespace {

/// Swaps row k of `a` with row `pivots[k]` - `first`, for each k in turn.
template <Scalar T>
void swap_rows(Worker& w, MatrixBatch<T> a, MatrixBatch<const Index> pivots, Index first) {
  for (Index k = 0; k < pivots.rows && !a.empty(); k += ops::kMostSwaps) {
    w.run<T>(ops::SwapRows<T>{a.take_rows(k, a.rows - k),
                              pivots.take_rows(k, std::min(ops::kMostSwaps, pivots.rows - k)),
                              first + k});
  }
}

/// Applies a factored panel, whose first row is the matrix's `first`, to the columns C.
template <Scalar T>
void apply_panel(Worker& w, MatrixBatch<const T> panel, MatrixBatch<const Index> pivots,
                 Index first, MatrixBatch<T> c, Products<T> products = {}) {
  const Index k = panel.cols;
  const MatrixBatch<T> u = c.take_rows(0, k);
  swap_rows(w, c, pivots, first);
  Blas<T>::trsm(w, {panel.take_rows(0, k), Triangle::lower, true}, u);
  products.gemm(w, -1, panel.take_rows(k, c.rows - k), u, 1, c.take_rows(k, c.rows - k));
}

/// Halves a column-major panel until one kernel takes it, as LAPACK's getrf2 does.
template <Scalar T>
// NOLINTNEXTLINE(misc-no-recursion)
void factor_by_halves(Worker& w, const ops::FactorLuPanel<T>& op) {
  const auto [panel, pivots, first] = std::tuple(op.panel, op.pivots, op.first_row);
  if (panel.cols <= ops::kWidestLuPanel && w.kernels<T>().try_run(op)) return;
  if (panel.cols <= kPanelWidth) return w.run<T>(ops::FactorLu<T>{panel, pivots, first});

  const Index head = split(panel.cols, kPanelWidth);
  const Index tail = panel.cols - head;
  const MatrixBatch<T> below = panel.take_rows(head, panel.rows - head);
  factor_by_halves<T>(w, {panel.take_cols(0, head), pivots.take_rows(0, head), first, op.mail});
  apply_panel<T>(w, panel.take_cols(0, head), pivots.take_rows(0, head), first,
                 panel.take_cols(head, tail));
  factor_by_halves<T>(
      w, {below.take_cols(head, tail), pivots.take_rows(head, tail), first + head, op.mail});
  swap_rows<T>(w, below.take_cols(0, head), pivots.take_rows(head, tail), first + head);
}

/// A row-major panel is factored in a column-major copy, which is `copy` unless that is empty.
template <Scalar T>
void factor_panel(Worker& w, ops::FactorLuPanel<T> op, MatrixBatch<T> copy) {
  const MatrixBatch<T> panel = op.panel;
  if (panel.layout == Layout::col_major) return factor_by_halves(w, op);
  op.panel = copy.empty() ? w.workspace.take<T>(panel.rows, panel.cols, 1) : copy;
  Blas<T>::copy(w, op.panel, panel);
  factor_by_halves(w, op);
  Blas<T>::copy(w, panel, op.panel);
}

/// The Method of factor_by_panels().
template <Scalar T>
class LuPanels {
 public:
  LuPanels(const Slabs<T>& a, Products<T> products)
      : a_(a),
        products_(products),
        flow_(a.flow()),
        pivots_(flow_, std::min(a.home().rows, a.home().cols), 1),
        mail_(flow_, ops::FactorLuPanel<T>::mail_bytes(a.home().rows) / size_of<float>, 1),
        keeps_copy_(a.is_in_place() && a.home().layout == Layout::row_major &&
                    !products.may_split()),
        ring_(flow_, a.home().rows, a.is_in_place() && !keeps_copy_ ? 0 : a.plan().block,
              keeps_copy_ ? Layout::col_major : a.home().layout) {
    for (int d = 0; d < flow_.device_count(); ++d) {
      flow_.urgent(d).submit(0, {.inout = {mail_[d]}}, [mail = mail_[d]](Worker& w) {
        Blas<float>::set_identity(w, mail, 0);
      });
    }
  }

  [[nodiscard]] MatrixBatch<Index> pivots(int device, Range k) const {
    return pivots_[device].take_rows(k.begin, k.size());
  }

  void factor(TaskTarget at, MatrixBatch<T> panel, Range k) {
    const MatrixBatch<float> mail = mail_[at.device];
    const ops::FactorLuPanel<T> op{panel, pivots(at.device, k), k.begin,
                                   reinterpret_cast<std::byte*>(mail.data)};
    if (a_.is_in_place())
      copies_ = keeps_copy_ ? ring_.next(panel.rows, panel.cols) : std::vector{panel};
    const MatrixBatch<T> copy = keeps_copy_ ? copies_.front() : MatrixBatch<T>{};
    at.submit(flops_of<T>(3 * panel.rows - panel.cols, panel.cols, panel.cols) / 6,
              {.inout = {panel, copy, op.pivots, mail}},
              [=](Worker& w) { factor_panel(w, op, copy); });
    pivots_.broadcast(at.device, k, {0, 1});
    swap_left_of_last();
    last_ = k;
  }

  /// In place, the earlier panels take the swaps of the last one beside the other work. They are a
  /// step late, so that no update still reads those panels.
  void swap_left_of_last() const {
    if (!a_.is_in_place() || last_.begin == 0) return;
    const MatrixBatch<T> left =
        a_.home().block(last_.begin, 0, a_.home().rows - last_.begin, last_.begin);
    const MatrixBatch<Index> swaps = pivots(0, last_);
    flow_.bulk(0).submit(0, {.in = {swaps}, .inout = {left}}, [=, first = last_.begin](Worker& w) {
      swap_rows<T>(w, left, swaps, first);
    });
  }

  void share(int owner, MatrixBatch<T> panel, Range k) {
    shared_ = k;
    if (a_.is_in_place()) return;
    copies_ = ring_.next(panel.rows, panel.cols);
    copies_[owner] = panel;
    ring_.broadcast(owner, copies_);
  }

  void fetch(MatrixBatch<T> panel, Range k) {
    shared_ = k;
    const int reader = ring_.reader();
    copies_ = ring_.next(panel.rows, panel.cols);
    flow_.load(reader, copies_[reader], panel, a_.place());
    ring_.broadcast(reader, copies_);
  }

  void update(TaskTarget at, MatrixBatch<T> c) const {
    const MatrixBatch<T> panel = copies_[at.device];
    const MatrixBatch<Index> swaps = pivots(at.device, shared_);
    at.submit(flops_of<T>(2 * c.rows - panel.cols, c.cols, panel.cols) / 2,
              {.in = {panel, swaps}, .inout = {c}},
              [=, first = shared_.begin, products = products_](Worker& w) {
                apply_panel<T>(w, panel, swaps, first, c, products);
              });
  }

 private:
  const Slabs<T>& a_;
  Products<T> products_;
  TaskFlow& flow_;
  Replicas<Index> pivots_;
  Replicas<float> mail_;
  /// Whether the updates read the column-major copy of a row-major panel, which makes GEMM faster.
  bool keeps_copy_;
  PanelRing<T> ring_;
  /// The columns of the panel that was factored last.
  Range last_;
  /// The columns of the shared panel, and each device's copy of it.
  Range shared_;
  std::vector<MatrixBatch<T>> copies_;
};

/// B = U⁻¹ B for a few columns at home, right after the factorisation. The last slab is still on
/// the devices, so only the part of U before it is read again.
template <Scalar T>
void back_substitute(Slabs<T>& a, const std::vector<Range>& panels, MatrixBatch<T> b) {
  TaskFlow& flow = a.flow();
  const Replicas<T> x(flow, b.rows, b.cols);
  for (int d = 0; d < flow.device_count(); ++d) flow.load(d, x[d], b, a.place());
  const std::vector<Range> slabs = a.slabs();
  auto slab = slabs.rbegin();
  int queue = 0;
  for (auto k = panels.rbegin(); k != panels.rend(); ++k) {
    if (k->begin < slab->begin) a.select(*++slab);
    const int owner = a.owner(*k);
    const MatrixBatch<T> u = a[*k].take_rows(0, k->end);
    if (slab != slabs.rbegin()) {
      flow.load(owner, u, a.home().block(0, k->begin, k->end, k->size()), a.place(),
                std::exchange(queue, 1 - queue));
    }
    flow.urgent(owner).submit(
        flops_of<T>(k->begin + k->end, k->size(), b.cols) / 2, {.in = {u}, .inout = {x[owner]}},
        [u, own = x[owner], first = k->begin](Worker& w) {
          const MatrixBatch<T> solved = own.take_rows(first, u.cols);
          Blas<T>::trsm(w, {u.take_rows(first, u.cols), Triangle::upper}, solved);
          Blas<T>::gemm(w, -1, u.take_rows(0, first), solved, 1, own.take_rows(0, first));
        });
    x.broadcast(owner, {0, k->end}, {0, b.cols});
  }
  flow.store(b, a.place(), 0, x[0]);
}

}  // namespace

template <Scalar T>
void TiledLu<T>::eliminate(MatrixBatch<T> b) {
  // Split products gain more from wide panels than others do.
  const auto width = [&](Index left) {
    return w_.tuning().panel_width(products_.may_split() ? 2 * left : left);
  };
  run_on_slabs<T>(w_, a_, {a_.cols, width(a_.cols)}, [&](Slabs<T>& slabs) {
    const std::vector<Range> panels = panels_of(a_.rows, a_.cols, slabs.plan().block, width);
    LuPanels<T> method(slabs, products_);
    factor_by_panels(slabs, panels, method, b);
    method.swap_left_of_last();
    slabs.flow().store(pivots_, slabs.place(), 0, method.pivots(0, {0, pivots_.rows}));
    if (!b.empty()) back_substitute(slabs, panels, b);
    if (!slabs.is_in_place()) unordered_ = panels;
  });
  is_factored_ = true;
}

/// On the host the matrix may be a mapped file, so this takes one pass in the order of its storage.
template <Scalar T>
void TiledLu<T>::order_l() {
  const bool by_column = a_.layout == Layout::col_major && w_.device().place().on_host();
  for (const Range k : std::exchange(unordered_, {})) {
    const Range rows = by_column ? Range{k.end, pivots_.rows} : k;
    const Range cols = by_column ? k : Range{0, k.begin};
    swap_rows<T>(w_, a_.block(rows.begin, cols.begin, a_.rows - rows.begin, cols.size()),
                 pivots_.take_rows(rows.begin, rows.size()), rows.begin);
  }
}

template <Scalar T>
void TiledLu<T>::solve(Op op, MatrixBatch<T> b) {
  if (is_factored_) {
    order_l();
    return Lu<T>::solve(w_, a_, pivots_, op, b);
  }
  eliminate(b);
}

template class TiledLu<float>;
template class TiledLu<double>;
template class TiledLu<Complex64>;
template class TiledLu<Complex128>;

}  // namespace lapilli::dense
