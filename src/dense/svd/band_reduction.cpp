// Stage 1 of the bidiagonal reduction: dense to band by Householder QR of a column panel and of the
// adjoint of a row panel, in turn. As in LAPACK's labrd, the updates are delayed for a block of
// columns. Meanwhile the trailing matrix is A - L Rᴴ. A column panel appends its reflectors V to L
// and (A - L Rᴴ)ᴴ V T to R, and a row panel does the same for the adjoint.

#include "dense/qr/split_k.hpp"
#include "dense/svd/two_stage.hpp"

namespace lapilli::dense {
namespace {

using ops::kBand;

/// The blocks whose updates are delayed. L and R take four times a block's memory, so a single
/// device has narrower ones than its distribution.
Distribution blocks_for(Distribution distribution) {
  if (distribution.devices == 1)
    distribution.width =
        std::clamp<Index>(distribution.cols / 64 / kBand * kBand, kBand, distribution.width);
  return distribution;
}

template <Scalar T>
class TriangularBandReduction {
  using B = Blas<T>;

 public:
  TriangularBandReduction(TaskFlow& flow, const SideReflectors<T>& left,
                          const SideReflectors<T>& right)
      : flow_(flow),
        a_(left.matrix),
        n_(a_.distribution.cols),
        blocks_(blocks_for(a_.distribution)),
        left_{left, {flow, a_.rows, 2 * blocks_.width}},
        right_{right, {flow, n_, 2 * blocks_.width}},
        vt_(flow, round_up(a_.rows, 2), kBand) {}

  void run() const {
    for (Index index = 0; index < blocks_.blocks(); ++index) {
      const Range block = blocks_.block(index);
      for (Index col = block.begin; col < block.end; col += kBand) {
        const Range cols{col, std::min(n_, col + kBand)};
        const Index gathered = 2 * (col - block.begin);
        reduce_panel(left_, right_, cols, col, gathered);
        if (cols.end == n_) return;
        multiply_adjoint(cols, gathered);
        correct_product(left_, right_, cols, col, gathered);
        fetch_row_panel(cols);
        reduce_panel(right_, left_, cols, cols.end, gathered + kBand);
        multiply(cols, gathered + kBand);
        correct_product(right_, left_, cols, cols.end, gathered + kBand);
      }
      update_after(block);
    }
  }

 private:
  struct Side {
    const SideReflectors<T>& reflectors;
    /// L or R, with a row for each of the matrix's rows or columns.
    Replicas<T> factor;

    /// The rows from `top` on.
    [[nodiscard]] MatrixBatch<T> below(int device, Index top, Index col, Index width) const {
      return factor[device].block(top, col, reflectors.matrix.rows - top, width);
    }
  };

  [[nodiscard]] MatrixBatch<T> vt_on(int device, Index rows) const {
    return vt_[device].take_rows(0, rows);
  }

  /// Updates and factors the panel from row `top` on, and appends its V. `gathered` is the number
  /// of columns of L and R that are filled.
  void reduce_panel(const Side& own, const Side& other, Range cols, Index top,
                    Index gathered) const {
    const int owner = a_.owner(cols);
    const MatrixBatch<T> earlier = own.below(owner, top, 0, gathered);
    const MatrixBatch<T> across = other.factor[owner].block(cols.begin, 0, cols.size(), gathered);
    const MatrixBatch<T> panel = own.reflectors.matrix[cols].take_rows(top, earlier.rows);
    const MatrixBatch<T> taus = own.reflectors.taus[owner].take_rows(cols.begin, kBand);
    const MatrixBatch<T> v = own.below(owner, top, gathered, kBand);
    const MatrixBatch<T> vt = vt_on(owner, v.rows);
    flow_.urgent(owner).submit(flops_of<T>(panel.rows, kBand, gathered + Index{2} * kBand),
                               {.in = {earlier, across}, .inout = {panel, taus, v, vt}},
                               [=](Worker& w) {
                                 if (gathered > 0)
                                   B::gemm(w, -1, earlier, adjoint(across), 1, panel);
                                 if (panel.cols == kBand)
                                   return w.kernels<T>().factor_panel({panel, taus, v, vt});
                                 // The last panel is padded with zeros.
                                 const auto padded = w.workspace.take<T>(panel.rows, kBand, 1);
                                 B::set_identity(w, padded, 0);
                                 B::copy(w, padded.take_cols(0, panel.cols), panel);
                                 w.kernels<T>().factor_panel({padded, taus, v, vt});
                                 B::copy(w, panel, padded.take_cols(0, panel.cols));
                               });
  }

  /// Appends Aᴴ V T to R. Each device's columns give its rows of that.
  void multiply_adjoint(Range cols, Index gathered) const {
    const int owner = a_.owner(cols);
    const Index rows = a_.rows - cols.begin;
    vt_.broadcast(owner, {0, rows}, {0, kBand});
    collect_rows(flow_, a_, cols.end, owner, right_.below(owner, cols.end, gathered, kBand),
                 [&](int d, MatrixBatch<T> product) {
                   const MatrixBatch<T> rest = a_.from(d, cols.end).take_rows(cols.begin, rows);
                   const MatrixBatch<T> vt = vt_on(d, rows);
                   flow_.urgent(d).submit(
                       flops_of<T>(rows, rest.cols, kBand), {.in = {rest, vt}, .inout = {product}},
                       [=](Worker& w) { B::gemm(w, 1, adjoint(rest), vt, 0, product); });
                 });
  }

  void fetch_row_panel(Range cols) const {
    collect_rows(flow_, a_, cols.end, a_.owner(cols),
                 right_.reflectors.matrix[cols].take_rows(cols.end, n_ - cols.end),
                 [&](int d, MatrixBatch<T> to) {
                   const MatrixBatch<T> rows = a_.from(d, cols.end).take_rows(cols.begin, kBand);
                   flow_.urgent(d).submit(0, {.in = {rows}, .inout = {to}}, [=](Worker& w) {
                     B::copy(w, to, rows.transposed(), {.conjugate = is_complex<T>});
                   });
                 });
  }

  /// Appends A V T to L. Each device's columns give a term of that.
  void multiply(Range cols, Index gathered) const {
    const int owner = a_.owner(cols);
    const int devices = flow_.device_count();
    const MatrixBatch<T> x = left_.below(owner, cols.end, gathered, kBand);
    const auto multiply_on = [&](int d, MatrixBatch<T> product) {
      const MatrixBatch<T> rest = a_.from(d, cols.end).take_rows(cols.end, x.rows);
      const MatrixBatch<T> vt = vt_on(d, n_ - cols.end);
      flow_.urgent(d).submit(flops_of<T>(rest.rows, rest.cols, kBand),
                             {.in = {rest, vt}, .inout = {product}},
                             [=, distribution = a_.distribution](Worker& w) {
                               MatrixBatch<T> own = vt;
                               if (devices > 1) {
                                 own = w.workspace.take<T>(rest.cols, kBand, 1);
                                 w.run<T>(ops::SelectRows<T>{own, vt, distribution, cols.end, d});
                               }
                               B::gemm(w, 1, rest, own, 0, product);
                             });
    };
    if (devices == 1) return multiply_on(0, x);

    const TaskFlow::Frame frame(flow_);
    vt_.broadcast(owner, {0, n_ - cols.end}, {0, kBand});
    const auto all = flow_.workspace(owner).take<T>(x.rows, kBand * devices, 1);
    const auto terms = MatrixBatch<T>::of(all.take_cols(0, kBand)[0], devices, kBand * all.ld);
    std::vector<MatrixBatch<T>> made;
    for (int d = 0; d < devices; ++d) {
      made.push_back(d == owner ? terms.members(d, 1)
                                : flow_.workspace(d).take<T>(x.rows, kBand, 1));
      multiply_on(d, made.back());
    }
    for (int d = 0; d < devices; ++d) {
      if (d != owner) flow_.send(owner, terms.members(d, 1), d, made[d]);
    }
    flow_.urgent(owner).submit(0, {.in = {all}, .inout = {x}},
                               [=](Worker& w) { w.run<T>(ops::SumTerms<T>{x, terms}); });
  }

  /// Applies the delayed updates to the product that was appended to the other side's factor.
  void correct_product(const Side& own, const Side& other, Range cols, Index top,
                       Index gathered) const {
    if (gathered == 0) return;
    const int owner = a_.owner(cols);
    const MatrixBatch<T> earlier = own.below(owner, top, 0, gathered);
    const MatrixBatch<T> across = other.below(owner, cols.end, 0, gathered);
    const MatrixBatch<T> product = other.below(owner, cols.end, gathered, kBand);
    const MatrixBatch<T> vt = vt_on(owner, earlier.rows);
    flow_.urgent(owner).submit(flops_of<T>(earlier.rows + across.rows, kBand, gathered),
                               {.in = {earlier, across, vt}, .inout = {product}}, [=](Worker& w) {
                                 B::gemm(w, -1, across, inner_products(w, earlier, vt), 1, product);
                               });
  }

  void update_after(Range block) const {
    const Index depth = 2 * block.size();
    left_.factor.broadcast(a_.owner(block), {block.end, a_.rows}, {0, depth});
    right_.factor.broadcast(a_.owner(block), {block.end, n_}, {0, depth});
    const Index width = flow_.device_count() == 1 ? n_ : a_.distribution.width;
    for (Index col = block.end; col < n_; col += width) {
      const Range cols{col, std::min(n_, col + width)};
      const int owner = a_.owner(cols);
      const MatrixBatch<T> l = left_.below(owner, block.end, 0, depth);
      const MatrixBatch<T> r = right_.factor[owner].block(col, 0, cols.size(), depth);
      const MatrixBatch<T> columns = a_[cols].take_rows(block.end, l.rows);
      flow_.bulk(owner).submit(flops_of<T>(columns.rows, columns.cols, depth),
                               {.in = {l, r}, .inout = {columns}},
                               [=](Worker& w) { B::gemm(w, -1, l, adjoint(r), 1, columns); });
    }
  }

  TaskFlow& flow_;
  const Columns<T>& a_;
  Index n_;
  Distribution blocks_;
  Side left_;
  Side right_;
  /// V T of the latest panel.
  Replicas<T> vt_;
};

}  // namespace

template <Scalar T>
void TwoStageSvd<T>::reduce_to_band(TaskFlow& flow, const SideReflectors<T>& left,
                                    const SideReflectors<T>& right) {
  const TaskFlow::Frame frame(flow);
  TriangularBandReduction<T>(flow, left, right).run();
}

#define LAPILLI_TO_TRIANGULAR_BAND(T)                                               \
  template void TwoStageSvd<T>::reduce_to_band(TaskFlow&, const SideReflectors<T>&, \
                                               const SideReflectors<T>&);
LAPILLI_FOR_EACH_SCALAR(LAPILLI_TO_TRIANGULAR_BAND)

}  // namespace lapilli::dense
