#include <algorithm>
#include <limits>

#include "dense/blas/scaling.hpp"

namespace lapilli::dense {
namespace {

template <Scalar T>
ops::ScalingRule limits_of(typename Scaling<T>::Rule rule) {
  using Rule = typename Scaling<T>::Rule;
  using Type = std::numeric_limits<Real<T>>;
  // LAPACK's drivers scale into the same range.
  constexpr int kSafe = (1 - Type::min_exponent) / 2 - (Type::digits - 1);
  constexpr int kOrdinary = ops::Limits<Real<T>>::kOrdinaryExponent;
  switch (rule) {
    case Rule::always_to_one:
      return {};
    case Rule::to_one:
      return {-kOrdinary, kOrdinary, true};
    case Rule::towards_one:
      return {0, 0, false, Type::min_exponent};
    case Rule::to_ordinary:
      return {-kOrdinary, kOrdinary};
    case Rule::to_safe_squares:
      return {-kSafe, kSafe};
    case Rule::with_headroom:
      return {Type::max_exponent / 2, Type::max_exponent / 2, false, Type::min_exponent};
    case Rule::for_reduction:
      return {ops::kScale, ops::kScale};
    default:
      return {-kSafe, Type::max_exponent - ops::kGrowthExponent, false, Type::min_exponent};
  }
}

}  // namespace

template <Scalar T>
Exponents Scaling<T>::choose(Worker& w, MatrixBatch<const T> a, Part part, Each each, Rule rule,
                             Exponents offsets) {
  const bool by_column = each == Each::column;
  const auto chosen = w.workspace.take<int>(by_column ? a.cols : 1, 1, a.count);
  choose_into(w, chosen, a, part, rule, offsets);
  return {chosen.data, a.count == 1 ? 0 : chosen.stride, 0, by_column ? 1 : 0};
}

template <Scalar T>
void Scaling<T>::choose_into(Worker& w, MatrixBatch<int> chosen, MatrixBatch<const T> a, Part part,
                             Rule rule, Exponents offsets) {
  const Workspace::Frame frame(w.workspace);
  const auto ranges = w.workspace.take<ops::ExponentRange>(a.cols, 1, a.count);
  w.run<T>(ops::MeasureColumns<T>{a, part, ranges, offsets});
  w.run<T>(ops::ChooseExponents{chosen, ranges, limits_of<T>(rule)});
}

template <Scalar T>
Exponents Scaling<T>::remove(Worker& w, bool needed, MatrixBatch<T> a, Part part, Each each,
                             Rule rule) {
  if (!needed) return {};
  const Exponents exponents = choose(w, a, part, each, rule);
  // One tiny entry makes a matrix suspect, and a streamed one is too large to rewrite for nothing.
  const Index count = each == Each::column ? a.cols : 1;
  if (w.streams() && !w.is_query() &&
      std::count(exponents.data, exponents.data + count, 0) == count)
    return {};
  apply(w, a, part, -exponents);
  return exponents;
}

template <Scalar T>
void Scaling<T>::apply(Worker& w, MatrixBatch<T> a, Part part, Exponents first, Exponents second) {
  if (first.data == nullptr && second.data == nullptr) return;
  w.run<T>(ops::Rescale<T>{a, part, first, second});
}

template <Scalar T>
void Scaling<T>::solve_without_overflow(Worker& w, MatrixBatch<T> b,
                                        const std::function<void()>& solve,
                                        Exponents matrix_scale) {
  const Exponents own = choose(w, b, Part::all, Each::column, Rule::for_elimination, -matrix_scale);
  apply(w, b, Part::all, -own, -matrix_scale);
  solve();
  apply(w, b, Part::all, own);
}

template struct Scaling<float>;
template struct Scaling<double>;
template struct Scaling<Complex64>;
template struct Scaling<Complex128>;

}  // namespace lapilli::dense
