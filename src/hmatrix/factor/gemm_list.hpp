#pragma once

#include "hmatrix/factor/executor.hpp"

namespace lapilli::hmatrix {

/// A read-only matrix that may be conjugated, or the identity.
template <Scalar W>
struct GemmView {
  MatrixView<const W> view;
  bool conjugated = false;

  GemmView(MatrixView<const W> a, bool conjugate = false)  // NOLINT(google-explicit-constructor)
      : view(a), conjugated(is_complex<W> && conjugate) {}
  GemmView(MatrixView<W> a) : view(a) {}  // NOLINT(google-explicit-constructor)

  static GemmView identity(Index order) { return col_major<const W>(nullptr, order, order); }

  /// The transpose, or with `conjugate` the adjoint.
  [[nodiscard]] GemmView transposed(bool conjugate = false) const {
    return {view.transposed(), conjugated != conjugate};
  }
  [[nodiscard]] GemmView block(Range rows, Range cols) const {
    return {view.block(rows.begin, cols.begin, rows.size(), cols.size()), conjugated};
  }
  [[nodiscard]] GemmView take_rows(Range rows) const { return block(rows, {0, view.cols}); }
  [[nodiscard]] GemmView take_cols(Range cols) const { return block({0, view.rows}, cols); }
};

/// Collects products of many shapes on the host, and runs them as one GroupedGemm.
template <Scalar W>
class GemmList {
 public:
  /// Returns the number of a new target, which is column-major.
  Index add_target(MatrixView<W> c);
  /// Adds A B to a target, from its entry (row, col) on.
  void add_term(Index target, Index row, Index col, const GemmView<W>& a, const GemmView<W>& b);
  /// Adds a target with one term.
  void add(MatrixView<W> c, const GemmView<W>& a, const GemmView<W>& b) {
    add_term(add_target(c), 0, 0, a, b);
  }

  /// Returns the kernel for C = α Σ A B, plus C if it `adds`, and empties the list. The kernel
  /// stays valid until the next call.
  GroupedGemm finish(Executor& executor, double alpha, bool adds);
  /// These finish the list and run it.
  void assign(Executor& executor) { run(executor, finish(executor, 1, false)); }
  void accumulate(Executor& executor) { run(executor, finish(executor, 1, true)); }

  static void run(Executor& executor, const GroupedGemm& kernel) {
    if (!kernel.targets.empty()) executor.run<W>(kernel);
  }

 private:
  void cut_into_tiles();

  std::vector<GemmTarget> targets_;
  std::vector<std::pair<std::int32_t, GemmTerm>> terms_;
  /// The last kernel's lists, on the host and on a GPU.
  std::vector<GemmTarget> finished_targets_;
  std::vector<GemmTerm> sorted_terms_;
  std::vector<GemmTile> tiles_;
  std::array<Scratch, 3> copies_;
};

}  // namespace lapilli::hmatrix
