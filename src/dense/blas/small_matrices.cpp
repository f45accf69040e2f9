#include "dense/blas/small_matrices.hpp"

#include <algorithm>

#include "dense/blas/methods.hpp"

namespace lapilli::dense {
namespace {

bool is_small(Index rows, Index cols) {
  const auto [shorter, longer] = std::minmax(rows, cols);
  return shorter > 0 && shorter <= kMaxFusedOrder && longer <= kLongestSmall;
}

bool suits_teams(const Worker& w, TeamLimits Tuning::* routine, Index rows, Index cols,
                 Index count) {
  return is_small(rows, cols) && uses_teams(w, routine, std::min(rows, cols), count) &&
         uses_teams(w, &Tuning::team_qr, std::max(rows, cols), count);
}

template <Scalar T>
bool fits(const Worker& w, const ops::TeamNeeds& needs) {
  return ops::plan_team(needs, w.kernels<T>().fast_memory()).staged;
}

}  // namespace

template <Scalar T>
bool Small<T>::fits_eigh(const Worker& w, Index n, Index count) {
  return is_small(n, n) && fits<T>(w, ops::SmallEigh<T>::needs_for(n, count));
}

template <Scalar T>
bool Small<T>::takes_eigh(const Worker& w, Index n, Index count, bool vectors) {
  return uses_teams(w, vectors ? &Tuning::team_eigh : &Tuning::team_eigvalsh, n, count) &&
         fits_eigh(w, n, count);
}

template <Scalar T>
bool Small<T>::fits_svd(const Worker& w, Index rows, Index cols, Index columns, Index count) {
  return is_small(rows, cols) &&
         fits<T>(w, ops::SmallSvd<T>::needs_for(rows, cols, columns, count));
}

template <Scalar T>
bool Small<T>::takes_svd(const Worker& w, Index rows, Index cols, Index columns, Index count) {
  return suits_teams(w, &Tuning::team_svd, rows, cols, count) &&
         fits_svd(w, rows, cols, columns, count);
}

template <Scalar T>
bool Small<T>::takes_qr(const Worker& w, Index rows, Index cols, Index columns, Index count) {
  return is_small(rows, cols) && uses_teams(w, &Tuning::team_qr, std::max(rows, cols), count) &&
         fits<T>(w, ops::SmallQr<T>::needs_for(rows, cols, columns, count));
}

template <Scalar T>
bool Small<T>::takes_lstsq(const Worker& w, Index rows, Index cols, Index nrhs, Index count) {
  return suits_teams(w, &Tuning::team_lstsq, rows, cols, count) && nrhs <= kMaxFusedOrder &&
         fits<T>(w, ops::SmallLstsq<T>::needs_for(rows, cols, nrhs, count));
}

template <Scalar T>
void Small<T>::eigh(Worker& w, MatrixBatch<T> a, MatrixBatch<Real<T>> values, bool vectors) {
  if (a.empty()) return;
  StatusFlag* const failure = &w.status().unconverged;
  w.run<T>(ops::by_order<T>({ops::InputView<T>::of(a, Part::lower),
                             values,
                             vectors ? a : MatrixBatch<T>{},
                             0,
                             {failure, failure}}));
}

template struct Small<float>;
template struct Small<double>;
template struct Small<Complex64>;
template struct Small<Complex128>;

}  // namespace lapilli::dense
