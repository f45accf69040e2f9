// The nonsymmetric eigenproblem A V = V Λ, by our own QR algorithm or the vendor's geev. The
// results are checked by their residuals, and geev's also for linear independence.

#include "dense/qr/driver.hpp"
#include "dense/blas/blas.hpp"
#include "dense/blas/methods.hpp"
#include "dense/eig/driver.hpp"

namespace lapilli::dense {

template <Scalar T>
void Eig<T>::solve(Worker& w, MatrixBatch<const T> a, MatrixBatch<ComplexOf<T>> values,
                   MatrixBatch<ComplexOf<T>> vectors, MatrixBatch<float> rejected) {
  using B = Blas<T>;
  if (a.empty()) return;
  const Workspace::Frame frame(w.workspace);
  const Index order = vectors.empty() ? 0 : a.rows;
  const auto work = w.workspace.take<T>(a.rows, a.cols, a.count);
  MatrixBatch<T> packed = w.workspace.take<T>(order, order, a.count);
  MatrixBatch<T> spare = work.block(0, 0, order, order);
  B::copy(w, work, a);
  const bool in_teams = uses_teams(w, &Tuning::team_eig, a.rows, a.count);
  if (in_teams) {
    const Workspace::Frame inner(w.workspace);
    std::swap(packed, spare);
    const auto coordinates = w.workspace.take<T>(order, order, a.count, Layout::row_major);
    w.run<T>(ops::DiagonalizeGeneral<T>{work, values, spare, coordinates, &w.status().unconverged});
    B::gemm(w, 1, spare, coordinates, 0, packed);
  } else {
    w.kernels<T>().geev(work, values, packed);
  }
  if (order == 0) return;
  w.run<T>(ops::UnpackEigenvectors<T>{packed, values, vectors});

  const ops::EigenpairCheck<T> check{values, B::sum_squares(w, a),
                                     ops::eigenpair_tolerance<Real<T>>(order),
                                     &w.status().inaccurate};
  B::gemm(w, 1, a, packed, 0, spare);
  w.run<T>(ops::CheckEigenResiduals<T>{rejected, check, packed, spare});
  // Our own back substitution already keeps the vectors of a repeated eigenvalue independent.
  if (in_teams) return;
  Qr<T>::factor(w, packed, w.workspace.take<T>(order, 1, a.count));
  w.run<T>(ops::CheckEigenvectorRank<T>{rejected, check, packed.diagonal()});
}

template struct Eig<float>;
template struct Eig<double>;
template struct Eig<Complex64>;
template struct Eig<Complex128>;

}  // namespace lapilli::dense
