#include "tensor/pseudo_inverse_spread.hpp"

#include <array>

#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "tensor/svd_spread.hpp"

namespace lapilli::tensor {
namespace {

using namespace dense;

template <Scalar T>
DistributedSvd<T> reduced_svd(Spread& spread, const Input<T>& input, bool hermitian) {
  const Index k = std::min(input.rows(), input.cols());
  return {spread, input, {hermitian, {0, k}, k, k}};
}

/// Sets `reciprocals` to the diagonal of Σ⁺.
template <Scalar T>
void invert_values(Worker& w, MatrixBatch<const Real<T>> values, MatrixBatch<const Index> rank,
                   MatrixBatch<T> reciprocals) {
  // Seen as a batch of 1 × 1 matrices, a vector of ones is the identity.
  Blas<T>::set_identity(w, MatrixBatch<T>::of(reciprocals.take_rows(0, 1)[0], values.rows, 1));
  w.run<T>(ops::DivideRows<T>{reciprocals, values, rank});
}

/// Sets C = X D Yᴴ for a diagonal D. Each device forms its own columns of C, as a sum over the
/// block columns of X and Y. Y is overwritten with Y D.
template <Scalar T>
void multiply_factors(TaskFlow& flow, const Columns<T>& x, const Replicas<T>& diagonal,
                      const Columns<T>& y, const Columns<T>& c) {
  const Distribution distribution = c.distribution;
  ColumnBroadcast<T> x_blocks(flow, x);
  ColumnBroadcast<T> y_blocks(flow, y);
  for (Index step = 0; step < distribution.blocks(); ++step) {
    const Range inner = distribution.block(step);
    const MatrixBatch<T> own = y[inner];
    const MatrixBatch<T> factors = diagonal[y.owner(inner)].take_rows(inner.begin, inner.size());
    flow.urgent(y.owner(inner)).submit(0, {.in = {factors}, .inout = {own}}, [=](Worker& w) {
      w.run<T>(ops::ScaleRows<T>{own.transposed(), factors, false});
    });
    const auto xs = x_blocks.next({0, x.rows}, inner);
    const auto ys = y_blocks.next({0, y.rows}, inner);
    for (int d = 0; d < flow.device_count(); ++d) {
      const MatrixBatch<T> held = c.held[d];
      if (held.empty()) continue;
      flow.bulk(d).submit(
          flops_of<T>(held.rows, held.cols, inner.size()), {.in = {xs[d], ys[d]}, .inout = {held}},
          [=, x_block = xs[d], y_block = ys[d]](Worker& w) {
            for (Index index = 0; index < distribution.blocks(); ++index) {
              const Range cols = distribution.block(index);
              if (distribution.owner(cols.begin) != d) continue;
              Blas<T>::gemm(w, 1, x_block, adjoint(y_block.take_rows(cols.begin, cols.size())),
                            step == 0 ? 0 : 1,
                            held.take_cols(distribution.before(d, cols.begin), cols.size()));
            }
          });
    }
  }
}

/// Submits `work(worker, cols, block)` to the first device for each block column. It may change
/// `operands`, and its flops are those of `products` products with a matrix of their width.
template <Scalar T, class Work>
void on_fetched_blocks(TaskFlow& flow, const Columns<T>& a, Index products,
                       std::array<MatrixBatch<T>, 2> operands, const Work& work) {
  for (Index index = 0; index < a.distribution.blocks(); ++index) {
    const TaskFlow::Frame frame(flow);
    const Range cols = a.distribution.block(index);
    const MatrixBatch<T> block = a.fetch(flow, 0, {0, a.rows}, cols);
    flow.urgent(0).submit(flops_of<T>(a.rows, cols.size(), products * operands[0].cols),
                          {.in = {block}, .inout = {operands[0], operands[1]}},
                          [=](Worker& w) { work(w, cols, block); });
  }
}

/// Finds and stores X = V Σ⁺ Uᴴ B and its residuals. The first device does it, since B is seldom
/// wide enough to share.
template <Scalar T>
void solve_shortest(Spread& spread, const DistributedSvd<T>& svd, MatrixBatch<Index> rank,
                    const Input<T>& rhs, const LstsqResults<T>& results) {
  using B = Blas<T>;
  using S = Scaling<T>;
  TaskFlow& flow = spread.flow();
  Workspace& workspace = flow.workspace(0);
  const MatrixBatch<Real<T>> values = svd.values;
  const auto b = workspace.take<T>(svd.u.rows, rhs.cols(), 1);
  const auto components = workspace.take<T>(values.rows, b.cols, 1);
  const auto x = workspace.take<T>(svd.v.rows, b.cols, 1);
  const auto exponents = workspace.take<int>(b.cols, 1, 1);
  const Exponents rhs_scale{exponents.data, 0, 0, 1};

  spread.on(0, {.inout = {b, exponents}}, [=, &rhs](Chunk& chunk) {
    rhs.load(chunk, b);
    S::choose_into(chunk.w, exponents, b, Part::all, S::Rule::always_to_one, {});
    S::apply(chunk.w, b, Part::all, -rhs_scale);
  });
  // Only a tall matrix leaves a part of B outside the range of U.
  const MatrixBatch<T> outside = b.take_rows(0, b.rows > values.rows ? b.rows : 0);
  on_fetched_blocks<T>(flow, svd.u, outside.empty() ? 1 : 2, {b, components},
                       [=](Worker& w, Range cols, MatrixBatch<T> u) {
                         const MatrixBatch<T> own = components.take_rows(cols.begin, cols.size());
                         B::gemm(w, 1, adjoint(u), b, 0, own);
                         B::gemm(w, -1, u.take_rows(0, outside.rows), own, 1, outside);
                       });
  spread.on(0, {.in = {outside, values, exponents}, .inout = {components, rank}},
            [=, &results](Chunk& chunk) {
              Worker& w = chunk.w;
              const auto squares = chunk.take<Real<T>>(b.cols);
              w.run<T>(ops::AddSquares<T>{squares, B::sum_squares(w, outside),
                                          B::sum_squares(w, components, Part::all, rank),
                                          rhs_scale.transposed().times(2)});
              w.run<T>(ops::DivideRows<T>{components, values, rank});
              results.residuals.store(chunk, squares);
              results.rank.store(chunk, rank);
            });
  on_fetched_blocks<T>(
      flow, svd.v, 1, {x, components}, [=](Worker& w, Range cols, MatrixBatch<T> v) {
        B::gemm(w, 1, v, components.take_rows(cols.begin, cols.size()), cols.begin == 0 ? 0 : 1, x);
      });
  spread.on(0, {.in = {svd.scale.exponent(), exponents}, .inout = {x}},
            [=, &results, scale = svd.exponent()](Chunk& chunk) {
              S::apply(chunk.w, x, Part::all, -scale, rhs_scale);
              results.x.store(chunk, x, kChecked);
            });
}

}  // namespace

/// The product has the tall matrix's shape: it is A⁺ for a wide A, and otherwise the adjoint of A⁺.
template <Scalar T>
void SpreadPseudoInverse<T>::form(Routine& routine, bool hermitian, double rcond,
                                  const Output<T>& result) {
  const Input<T> input(routine, 0);
  Spread spread(routine);
  TaskFlow& flow = spread.flow();
  spread.run([&] {
    const DistributedSvd<T> svd = reduced_svd(spread, input, hermitian);
    const MatrixBatch<Real<T>> values = svd.values;
    const Replicas<T> reciprocals(flow, values.rows, 1);
    spread.on(0, {.in = {values}, .inout = {reciprocals[0]}},
              [=, first = reciprocals[0]](Chunk& chunk) {
                const auto rconds = chunk.routine.arguments().size() > 1
                                        ? Input<double>(chunk.routine, 1).borrow(chunk)
                                        : MatrixBatch<double>{};
                const auto rank = chunk.take<Index>(1);
                chunk.w.run<T>(ops::CountRank<T>{rank, values, rcond, rconds, {}});
                invert_values<T>(chunk.w, values, rank, first);
              });
    reciprocals.broadcast(0, {0, values.rows}, {0, 1});
    multiply_factors(flow, svd.wide ? svd.v : svd.u, reciprocals, svd.wide ? svd.u : svd.v,
                     svd.tall);

    const Replicas<int> exponent(flow, 1, 1);
    for (int d = 0; d < flow.device_count(); ++d) {
      const MatrixBatch<T> held = svd.tall.held[d];
      if (held.empty()) continue;
      flow.send(d, exponent[d], 0, svd.scale.exponent());
      flow.urgent(d).submit(0, {.in = {exponent[d]}, .inout = {held}},
                            [held, scale = Exponents{exponent[d].data}](Worker& w) {
                              Scaling<T>::apply(w, held, Part::all, -scale);
                            });
    }
    spread.on_blocks(
        svd.tall, [&result, wide = svd.wide](Chunk& chunk, Range cols, MatrixBatch<T> block) {
          if (wide) return result.store_block(chunk, 0, cols.begin, block, kChecked);
          result.store_block(chunk, cols.begin, 0, block.transposed(), {{.conjugate = true}, true});
        });
  });
}

template <Scalar T>
bool SpreadPseudoInverse<T>::solve_if_deficient(Routine& routine, double rcond, bool is_deficient,
                                                const LstsqResults<T>& results) {
  const Input<T> input(routine, 0);
  const Input<T> rhs(routine, 1);
  bool has_full_rank = false;
  Spread spread(routine);
  spread.run([&] {
    const DistributedSvd<T> svd = reduced_svd(spread, input, false);
    const MatrixBatch<Real<T>> values = svd.values;
    const auto rank = spread.flow().workspace(0).take<Index>(1, 1, 1);
    spread.on(0, {.in = {values}, .inout = {rank}}, [=, &has_full_rank](Chunk& chunk) {
      Worker& w = chunk.w;
      const Index most = is_deficient ? values.rows - 1 : values.rows;
      w.run<T>(ops::CountRank<T>{rank, values.take_rows(0, most), rcond, {}, {}});
      const auto reciprocals = chunk.take<T>(values.rows);
      invert_values<T>(w, values, rank, reciprocals);
      w.run<T>(ops::CheckDiagonal<T>{reciprocals, &w.status().rank_deficient, nullptr});
      has_full_rank = !w.found(w.status().rank_deficient);
    });
    if (results.values != nullptr) svd.store_values(spread, *results.values);
    spread.check();
    if (!has_full_rank) solve_shortest(spread, svd, rank, rhs, results);
  });
  return !has_full_rank;
}

template struct SpreadPseudoInverse<float>;
template struct SpreadPseudoInverse<double>;
template struct SpreadPseudoInverse<Complex64>;
template struct SpreadPseudoInverse<Complex128>;

}  // namespace lapilli::tensor
