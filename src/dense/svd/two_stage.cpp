#include "dense/svd/two_stage.hpp"

#include "dense/eigh/back_transformation.hpp"

namespace lapilli::dense {
namespace {

/// Stage 2. With `keep`, the sweeps replace the upper triangles.
template <Scalar T>
void reduce_to_bidiagonal(TaskFlow& flow, const Columns<T>& left, const Columns<T>& right,
                          bool keep, MatrixBatch<Real<T>> diagonals) {
  const TaskFlow::Frame frame(flow);
  const Index n = right.rows;
  const auto band = flow.workspace(0).take<T>(ops::kTriangularBandRows, n + ops::kBandPadding, 1);
  const MatrixBatch<T> padding = band.take_cols(n, ops::kBandPadding);
  flow.urgent(0).submit(0, {.inout = {padding}},
                        [=](Worker& w) { Blas<T>::set_identity(w, padding, 0); });
  std::vector<Range> spans = spans_of(right.distribution, n + 1);
  for (const Range cols : spans) {
    const int owner = right.owner(cols);
    const MatrixBatch<T> diagonal = left[cols].take_rows(cols.begin, cols.size());
    const MatrixBatch<T> beside = right[cols].take_rows(cols.begin, n - cols.begin);
    make_for(flow, 0, band.take_cols(cols.begin, cols.size()), owner, [&](MatrixBatch<T> to) {
      flow.urgent(owner).submit(0, {.in = {diagonal, beside}, .inout = {to}}, [=](Worker& w) {
        w.run<T>(ops::ExtractTriangularBand<T>{to, diagonal, beside});
      });
    });
  }

  if (!keep) spans = {{0, n}};
  for (auto cols = spans.rbegin(); cols != spans.rend(); ++cols) {
    const TaskFlow::Frame for_copies(flow);
    ops::SweepPair<T> sweeps{n, *cols, {}, {}};
    if (keep) {
      sweeps.left = space_for_sweeps(flow, left, *cols);
      sweeps.right = space_for_sweeps(flow, right, *cols);
    }
    flow.urgent(0).submit(flops_of<T>(cols->size(), cols->begin + cols->end, Index{4} * ops::kBand),
                          {.inout = {band, sweeps.left, sweeps.right}},
                          [=](Worker& w) { w.kernels<T>().chase_triangular_band(band, sweeps); });
    keep_sweeps(flow, left, sweeps.side(true));
    keep_sweeps(flow, right, sweeps.side(false));
  }
  flow.urgent(0).submit(0, {.in = {band}, .inout = {diagonals}}, [=](Worker& w) {
    w.run<T>(ops::ExtractDiagonals<T>{diagonals, band.take_rows(ops::kDiagonalRow, 2)});
  });
}

/// Multiplies the bidiagonal matrix's vectors, which are the first `count` columns and the top rows
/// of Z, by one side's Q. The other columns become those of Q beyond the matrix's own.
template <Scalar T>
void back_transform(TaskFlow& flow, const SideReflectors<T>& q, Index depth, Index count,
                    const Columns<T>& z) {
  const TaskFlow::Frame frame(flow);
  const Index n = q.matrix.distribution.cols;
  for (const Range cols : spans_of(z.distribution, z.distribution.cols + 1)) {
    const MatrixBatch<T> own = z[cols];
    const Index vectors = std::clamp<Index>(count - cols.begin, 0, own.cols);
    const MatrixBatch<T> below = own.block(n, 0, own.rows - n, vectors);
    const MatrixBatch<T> rest = own.take_cols(vectors, own.cols - vectors);
    if (below.empty() && rest.empty()) continue;
    const Index top = rest.empty() ? 0 : n + cols.begin + vectors - count;
    flow.urgent(z.owner(cols)).submit(0, {.inout = {below, rest}}, [=](Worker& w) {
      Blas<T>::set_identity(w, below, 0);
      Blas<T>::set_identity(w, rest.take_rows(0, top), 0);
      Blas<T>::set_identity(w, rest.take_rows(top, rest.rows - top));
    });
  }

  // The kernel of stage 2 reads and writes pairs of entries, which a caller's matrix may not allow.
  const Columns<T> top = z.corner(n, count);
  const bool in_place = std::ranges::all_of(z.held, [&](MatrixBatch<T> own) {
    return round_up(n, 2) <= own.rows && own.ld % 2 == 0 &&
           reinterpret_cast<std::uintptr_t>(own.data) % (2 * sizeof(T)) == 0;
  });
  const Columns<T> aligned = in_place ? top : Columns<T>::take(flow, n, top.distribution);
  const auto copy = [&](const Columns<T>& to, const Columns<T>& from) {
    for (int d = 0; !in_place && d < flow.device_count(); ++d) {
      flow.bulk(d).submit(
          0, {.in = {from.held[d]}, .inout = {to.held[d]}},
          [to = to.held[d], from = from.held[d]](Worker& w) { Blas<T>::copy(w, to, from); });
    }
  };
  copy(aligned, top);
  apply_sweep_reflectors(flow, q.matrix, aligned);
  copy(top, aligned);
  apply_band_reflectors(flow, Products<T>{}, q.matrix, depth, q.taus, z);
}

}  // namespace

template <Scalar T>
MatrixBatch<Real<T>> TwoStageSvd<T>::solve(TaskFlow& flow, const Columns<T>& a, Range wanted,
                                           const Columns<T>& u, const Columns<T>& v) {
  const ReductionScale<T> scale(flow);
  return scale.undone(solve(flow, scale, a, wanted, u, v));
}

template <Scalar T>
MatrixBatch<Real<T>> TwoStageSvd<T>::solve(TaskFlow& flow, const ReductionScale<T>& scale,
                                           const Columns<T>& a, Range wanted, const Columns<T>& u,
                                           const Columns<T>& v) {
  using R = Real<T>;
  const Index n = a.distribution.cols;
  const Index count = v.distribution.cols;
  const auto values = flow.workspace(0).take<R>(wanted.size(), 1, 1);
  const auto diagonals = flow.workspace(0).take<R>(n, 2, 1);
  const Index reflectors = round_up(n, ops::kBand);
  const SideReflectors<T> left{a, {flow, reflectors, 1}};
  const SideReflectors<T> right{
      count > 0 ? Columns<T>::take(flow, n, a.distribution) : a.corner(n, n),
      {flow, reflectors, 1}};
  scale.remove(a);
  reduce_to_band(flow, left, right);
  reduce_to_bidiagonal(flow, left.matrix, right.matrix, count > 0, diagonals);
  {
    const TaskFlow::Frame frame(flow);
    const DivideAndConquer<R> solver(flow.workspace(0), Condensed::bidiagonal, diagonals, count, 8);
    flow.urgent(0).submit(count > 0 ? flops_of<R>(n, n, n) / 3 : 0,
                          {.in = {diagonals}, .inout = {solver.memory(), values}}, [=](Worker& w) {
                            solver.solve(w);
                            Blas<R>::copy(w, values,
                                          solver.values().take_rows(wanted.begin, wanted.size()));
                          });
    if (count > 0) {
      form_vectors(flow, solver, ops::VectorSide::left, wanted.begin, u.corner(n, count));
      form_vectors(flow, solver, ops::VectorSide::right, wanted.begin, v);
    }
  }
  if (count > 0) {
    back_transform(flow, left, 0, count, u);
    back_transform(flow, right, ops::kBand, count, v);
  }
  return values;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAPILLI_TWO_STAGE_SVD(T)                                                                   \
  template MatrixBatch<Real<T>> TwoStageSvd<T>::solve(TaskFlow&, const Columns<T>&, Range,         \
                                                      const Columns<T>&, const Columns<T>&);       \
  template MatrixBatch<Real<T>> TwoStageSvd<T>::solve(TaskFlow&, const ReductionScale<T>&,         \
                                                      const Columns<T>&, Range, const Columns<T>&, \
                                                      const Columns<T>&);
// NOLINTEND(bugprone-macro-parentheses)
LAPILLI_FOR_EACH_SCALAR(LAPILLI_TWO_STAGE_SVD)

}  // namespace lapilli::dense
