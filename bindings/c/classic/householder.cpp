// LAPACK's gels and ungqr/orgqr, by Householder QR. For a tall A = Q R of full rank, gels finds the
// least-squares solution X = R⁻¹ Qᴴ B of A X = B, or the minimum-norm solution X = Q R⁻ᴴ B of Aᴴ X
// = B. ungqr forms Q from its reflectors.

#include "classic/routines.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/scaling.hpp"
#include "dense/qr/driver.hpp"
#include "tensor/common.hpp"
#include "tensor/views.hpp"

namespace lapilli::classic {

using namespace dense;
using namespace tensor;

/// A wide matrix is factored through its adjoint, whose QR is the adjoint of the matrix's LQ. So
/// only two cases remain: least squares with Q R, and minimum norm with Rᴴ Qᴴ.
template <Scalar T>
void Householder<T>::gels(Context& context, bool adjoint, MatrixView<T> a, MatrixView<T> b) {
  const bool wide = a.rows < a.cols;
  const bool shortest = wide != adjoint;
  const auto [n, length] = std::pair<Index, Index>(std::minmax(a.rows, a.cols));
  if (b.cols == 0 || length == 0) return;
  const Invocation call = into(context, {{a, kMatrix}, {b, kRightHandSide}});
  const MatrixView<T> given = b.block(0, 0, shortest ? n : length, b.cols);
  Routine routine = routine_on(call, tensor_view(a), Form::matrix, tensor_view(given));
  const Input<T> matrix(routine, 0);
  const Input<T> rhs(routine, 1);
  const Output<T> factors(routine, {a.rows, a.cols});
  const Output<T> x(routine, {length, b.cols});

  routine.run_at_any_size(volume(length, n, n + 2 * b.cols) - cube(n) / 3, [&](Chunk& chunk) {
    using S = Scaling<T>;
    Worker& w = chunk.w;
    const MatrixBatch<T> loaded =
        wide ? chunk.take<T>(n, length, Layout::row_major) : factors.space(chunk);
    const MatrixBatch<T> tall = loaded.storage();
    const MatrixBatch<T> c = x.space(chunk);
    matrix.load(chunk, loaded, {.conjugate = wide});
    rhs.load(chunk, c.take_rows(0, given.rows));
    const bool extreme = chunk.inspect_inputs();
    const MatrixBatch<T> head = c.take_rows(0, n);
    const MatrixBatch<T> tail = c.take_rows(n, length - n);
    if (shortest) Blas<T>::set_identity(w, tail, 0);
    const Exponents of_a = S::remove(w, extreme, tall, Part::all, S::Each::column, S::Rule::to_one);
    const Exponents of_b = S::remove(w, extreme, c, Part::all, S::Each::column, S::Rule::to_one);

    const MatrixBatch<T> taus = chunk.take<T>(n);
    Qr<T>::factor(w, tall, taus);
    const Triangular<T> r{tall.take_rows(0, n), Triangle::upper};
    w.run<T>(ops::CheckDiagonal<T>{tall.diagonal(), &w.status().pivot, nullptr});
    if (shortest) {
      S::apply(w, head, Part::all, -of_a.transposed(), of_b);
      Blas<T>::trsm(w, r.adjoint(), head);
      Qr<T>::apply(w, tall, taus, false, c);
    } else {
      Qr<T>::apply(w, tall, taus, true, c);
      Blas<T>::trsm(w, r, head);
      S::apply(w, head, Part::all, -of_a.transposed(), of_b);
      S::apply(w, tail, Part::all, of_b);
    }
    S::apply(w, tall, Part::upper, of_a);
    x.store(chunk, c, kChecked);
    // If X overflows, A must stay as it was, for the drop-in to hand the call on. The factors of a
    // singular matrix are stored, as LAPACK's are.
    if (!w.is_query()) {
      w.engine().finish();
      if (!w.status().pivot.get()) routine.throw_for_status(w.status(), chunk.first);
    }
    factors.store(chunk, loaded, {{.conjugate = wide}});
  });
}

template <Scalar T>
void Householder<T>::ungqr(Context& context, MatrixView<T> a, std::span<const T> taus) {
  const Index k = std::ssize(taus);
  if (a.cols == 0) return;
  const Invocation call = into(context, {{a, kMatrix}}, {{taus, "tau"}});
  Routine routine(call, dtype_of<T>,
                  list_of(Argument(tensor_view(a.block(0, 0, a.rows, k)), Form::matrix, kMatrix),
                          Argument(tensor_view(taus.data(), {k}), Form::vector, "tau")));
  routine.scales = Scales::none;
  const Input<T> reflectors(routine, 0);
  const Input<T> factors(routine, 1);
  const Output<T> q(routine, {a.rows, a.cols});

  routine.run_at_any_size(volume(a.rows, a.cols, k), [&](Chunk& chunk) {
    const MatrixBatch<T> v = chunk.take<T>(a.rows, k);
    const MatrixBatch<T> tau = chunk.take<T>(k);
    reflectors.load(chunk, v, {.part = Part::strictly_lower, .zero_rest = true});
    factors.load(chunk, tau);
    std::ignore = chunk.inspect_inputs();
    const MatrixBatch<T> columns = q.space(chunk);
    Qr<T>::form(chunk.w, v, tau, columns);
    q.store(chunk, columns, kChecked);
  });
}

template struct Householder<float>;
template struct Householder<double>;
template struct Householder<Complex64>;
template struct Householder<Complex128>;

}  // namespace lapilli::classic
