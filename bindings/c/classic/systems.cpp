#include <algorithm>
#include <array>

#include "classic/routines.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/cholesky/leading_factor.hpp"
#include "dense/lu/driver.hpp"
#include "lapilli/in_place.hpp"
#include "tensor/common.hpp"
#include "tensor/views.hpp"

namespace lapilli::classic {
namespace {

using namespace dense;
using namespace tensor;

void copy_pivots(Context& context, std::span<Index> to, std::span<const Index> from) {
  const std::array regions{CheckedView(to, kPivots).region, CheckedView(from, kPivots).region};
  const std::array places{regions[0].place, regions[1].place};
  Call::wait_for_stream(ContextAccess::state(context), places);
  if (std::ranges::all_of(places, &Place::on_host)) {
    std::ranges::copy(from, to.begin());
  } else {
    gpu::back_end().copy_blocking(regions[0], regions[1]);
  }
}

}  // namespace

std::optional<std::vector<Index>> read_pivots(Context& context, std::span<const Index> pivots) {
  std::vector<Index> swaps(pivots.size());
  copy_pivots(context, swaps, pivots);
  for (Index& row : swaps) {
    if (row < 1 || row > std::ssize(swaps)) return {};
    --row;
  }
  return swaps;
}

template <Scalar T>
void Systems<T>::posv(Context& context, Triangle triangle, MatrixView<T> a, MatrixView<T> b) {
  require_apart(std::array{CheckedView(a, kMatrix), CheckedView(b, kRightHandSide)});
  cholesky_past_bad_pivot(context, a, triangle);
  cholesky_solve(context, a, b, triangle);
}

template <Scalar T>
void Systems<T>::potri(Context& context, Triangle triangle, MatrixView<T> a) {
  const TempMatrix<T> inverse(context, {a, kFactor}, a.rows, a.cols);
  const Invocation call = into(context, {{inverse.view, "workspace"}});
  cholesky_inverse(call, tensor_view(a), triangle);
  copy_matrix(context, a, inverse.view, part_of(triangle));
}

template <Scalar T>
void Systems<T>::getrf(Context& context, MatrixView<T> a, std::span<Index> pivots) {
  require_apart(std::array{CheckedView(a, kMatrix), CheckedView(pivots, kPivots)});
  std::vector<Index> swaps(pivots.size());
  const std::optional<Index> zero = lu_factor(context, a, swaps);
  for (Index& row : swaps) ++row;
  copy_pivots(context, pivots, swaps);
  if (zero) throw Singular(singular_matrix_message(*zero), zero);
}

template <Scalar T>
void Systems<T>::gesv(Context& context, MatrixView<T> a, std::span<Index> pivots, MatrixView<T> b) {
  require_apart(std::array{CheckedView(a, kMatrix), CheckedView(pivots, kPivots),
                           CheckedView(b, kRightHandSide)});
  getrf(context, a, pivots);
  if (const auto swaps = read_pivots(context, pivots))
    getrs(context, Transpose::none, a, *swaps, b);
}

template <Scalar T>
void Systems<T>::getrs(Context& context, Transpose transpose, MatrixView<const T> lu,
                       std::span<const Index> swaps, MatrixView<T> b) {
  if (b.cols > 0) lu_solve(context, lu, swaps, b, transpose);
}

template <Scalar T>
void Systems<T>::getri(Context& context, MatrixView<T> lu, std::span<const Index> swaps) {
  const Index n = lu.rows;
  if (n == 0) return;
  const Invocation call = into(context, {{lu, kFactor}});
  Routine routine(call, dtype_of<T>,
                  list_of(Argument(tensor_view(lu), Form::square, kFactor),
                          Argument(tensor_view(swaps.data(), {n}), Form::list, kPivots)));
  routine.bad_pivot = BadPivot::zero_diagonal;
  const Input<T> factors(routine, 0);
  const Input<Index> rows(routine, 1);
  const Output<T> inverse(routine, {n, n});

  routine.run_at_any_size(cube(n) * 2 / 3, [&](Chunk& chunk) {
    using S = Scaling<T>;
    Worker& w = chunk.w;
    const MatrixBatch<T> a = inverse.space(chunk);
    factors.load(chunk, a);
    w.run<T>(ops::CheckDiagonal<T>{a.diagonal(), &w.status().pivot, nullptr});
    const Exponents scale = S::remove(w, chunk.inspect_inputs(), a, Part::upper, S::Each::member,
                                      S::Rule::for_elimination);
    Lu<T>::invert(w, a, rows.borrow(chunk), a);
    S::apply(w, a, Part::all, -scale);
    inverse.store(chunk, a, kChecked);
  });
}

template struct Systems<float>;
template struct Systems<double>;
template struct Systems<Complex64>;
template struct Systems<Complex128>;

}  // namespace lapilli::classic
