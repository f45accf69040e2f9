#pragma once

// The Hermitian kernels on the CPU, with both stages of the reduction as plain loops. Only logical
// CPU devices run those loops, and the GPU's kernels are tested against them.

#include <array>

#include "dense/blas/cpu/lapack_kernels.hpp"
#include "dense/blas/cpu/loops.hpp"

namespace lapilli::cpu {

using ops::conj;
using ops::kBand;

template <Scalar T>
struct BandReflector {
  std::array<T, kBand> v{};
  T tau{};

  /// Makes the Householder reflector of x, and overwrites x with (β, 0, ..., 0).
  explicit BandReflector(T* x) {
    Real<T> tail = 0;
    for (int i = 1; i < kBand; ++i) tail += ops::square(x[i]);
    const auto h = ops::Reflector<T>::of(x[0], tail);
    for (int i = 0; i < kBand; ++i) {
      v[i] = i == 0 ? T{1} : x[i] * h.scale;
      x[i] = i == 0 ? h.beta : 0;
    }
    tau = h.tau;
  }

  /// x = Hᴴ x
  void reflect(T* x) const {
    T weight{};
    for (int i = 0; i < kBand; ++i) weight += conj(v[i]) * x[i];
    weight *= conj(tau);
    for (int i = 0; i < kBand; ++i) x[i] -= v[i] * weight;
  }

  /// Sets the lower triangle of the diagonal block D at `corner` to that of Hᴴ D H, and the block B
  /// below it to B H.
  void transform(T* corner) const {
    const auto column = [&](int j) { return corner + Index{j} * (ops::kBandRows - 1); };
    std::array<T, ops::kBandRows> product{};
    for (int j = 0; j < kBand; ++j) {
      for (int i = j; i < ops::kBandRows; ++i) product[i] += column(j)[i] * v[j];
      for (int i = j + 1; i < kBand; ++i) product[j] += conj(column(j)[i]) * v[i];
    }
    Real<T> form = 0;
    for (int i = 0; i < kBand; ++i) form += ops::re(conj(v[i]) * product[i]);
    for (T& entry : product) entry *= tau;
    for (int i = 0; i < kBand; ++i) product[i] -= ops::square(tau) * form / 2 * v[i];
    for (int j = 0; j < kBand; ++j) {
      for (int i = j; i < ops::kBandRows; ++i) column(j)[i] -= product[i] * conj(v[j]);
      for (int i = j; i < kBand; ++i) column(j)[i] -= v[i] * conj(product[j]);
      column(j)[j] = ops::re(column(j)[j]);
    }
  }
};

template <Scalar T>
void factor_panel(MatrixView<T> a, T* taus, MatrixView<T> v, MatrixView<T> vt, bool drops_noise) {
  const auto rows = static_cast<int>(a.rows);
  const auto dot = [](const T* x, const T* y, int count) {
    return ops::one_lane().sum(T{}, count, [&](int i) { return conj(x[i]) * y[i]; });
  };
  for (int j = 0; j < kBand; ++j) {
    T* const x = &a(0, j);
    T* const own = &v(0, j);
    ops::Reflector<T> h{};
    if (j < rows) {
      h = h.of(x[j], ops::re(dot(x + j + 1, x + j + 1, rows - j - 1)),
               drops_noise ? ops::re(dot(x, x, j)) : 0);
    }
    for (int i = 0; i < rows; ++i) {
      own[i] = i < j ? T{} : i == j ? T{1} : x[i] * h.scale;
      if (i >= j) x[i] = i == j ? h.beta : own[i];
    }
    for (int c = j + 1; c < kBand; ++c) {
      const T weight = conj(h.tau) * dot(own, &a(0, c), rows);
      for (int i = j; i < rows; ++i) a(i, c) -= own[i] * weight;
    }
    taus[j] = h.tau;
    for (int i = 0; i < rows; ++i) vt(i, j) = h.tau * own[i];
    for (int k = 0; k < j; ++k) {
      const T weight = h.tau * dot(&v(0, k), own, rows);
      for (int i = 0; i < rows; ++i) vt(i, j) -= vt(i, k) * weight;
    }
  }
}

template <Scalar T>
class HermitianKernels : public LapackKernels<T> {
  using R = Real<T>;

 public:
  using LapackKernels<T>::LapackKernels;
  using LapackKernels<T>::run;

  void run(const ops::ArrangeOp<T>& op) override {
    visit(op, [](const auto& chosen) {
      if constexpr (requires { chosen.needs(); }) {
        run_in_teams(chosen);
      } else {
        run_on_entries(chosen);
      }
    });
  }

  void run(const ops::OneStageOp<T>& op) override {
    visit(op, [](const auto& chosen) { run_in_teams(chosen); });
  }

  void run(const ops::MergeOp<R>& op) override {
    visit(op, []<class Op>(const Op& chosen) {
      // In an operation on a single column, each entry may cost as much as a column of a matrix.
      const auto target = chosen.target;
      const Index cost = target.entries() * (target.cols == 1 ? target.rows : 1);
      for_each_index(target.count * target.rows, cost, [&](Index line) {
        const Index node = line / target.rows;
        if constexpr (ops::RunsInLanes<Op>) {
          chosen(ops::one_lane(), node, line % target.rows);
        } else {
          for (Index j = 0; j < target.cols; ++j) chosen(node, line % target.rows, j);
        }
      });
    });
  }

  void bisect(const ops::Bisect<R>& op) override {
    // LAPACK finds all the eigenvalues in the time that bisection takes for a fiftieth of them.
    if (this->device().is_plain_cpu() && 50 * op.target.rows > op.diagonals.rows)
      return iterate(op);
    if (!this->starts_on(op)) return;
    const Index items = op.target.entries();
    for_each_index(items, items * op.diagonals.rows * 64, [&](Index item) {
      op(ops::one_lane(), item / op.target.rows, item % op.target.rows);
    });
  }

  void factor_panel(const ops::PanelOperands<T>& op) override {
    if (this->starts_on(op.panel, op.taus, op.v, op.vt))
      cpu::factor_panel(op.panel[0], op.taus.data, op.v[0], op.vt[0], op.drops_noise);
  }

  void chase_bulges(MatrixBatch<T> band, const ops::Sweeps<T>& sweeps) override {
    if (!this->starts_on(band, sweeps)) return;
    for (Index sweep = sweeps.numbers().begin; sweep < sweeps.numbers().end; ++sweep) {
      BandReflector<T> h(&band(0, 1, sweep - 1));
      for (Index first = sweep; first < sweeps.order; first += kBand) {
        if (!sweeps.stored.empty()) {
          T* const kept = sweeps.of(sweep) + (first - sweep);
          std::copy_n(h.v.begin(), std::min<Index>(kBand, sweeps.order - first), kept);
          *kept = h.tau;
        }
        h.transform(&band(0, 0, first));
        h = BandReflector<T>(&band(0, kBand, first));
        for (int j = 1; j < kBand; ++j) h.reflect(&band(0, kBand - j, first + j));
      }
    }
  }

  void apply_sweeps(const ops::Sweeps<const T>& sweeps, MatrixBatch<T> z) override {
    if (!this->starts_on(sweeps, z)) return;
    const Range numbers = sweeps.numbers();
    for_each_index(z.cols, z.entries() * numbers.size(), [&](Index col) {
      for (Index sweep = numbers.end - 1; sweep >= numbers.begin; --sweep) {
        for (Index first = sweep; first < sweeps.order; first += kBand) {
          const T* const v = sweeps.of(sweep) + (first - sweep);
          T* const x = &z(0, first, col);
          const Index length = std::min<Index>(kBand, sweeps.order - first);
          T weight = x[0];
          for (Index i = 1; i < length; ++i) weight += conj(v[i]) * x[i];
          weight *= v[0];
          x[0] -= weight;
          for (Index i = 1; i < length; ++i) x[i] -= v[i] * weight;
        }
      }
    });
  }

 private:
  void iterate(const ops::Bisect<R>& op) {
    const dense::Workspace::Frame frame(this->workspace());
    const Index n = op.diagonals.rows;
    const auto copy = this->workspace().template take<R>(n, 2, 1);
    if (!this->starts_on(op)) return;
    for (Index i = 0; i < op.target.count; ++i) {
      for (const Index j : {0, 1}) std::copy_n(&op.diagonals(i, 0, j), n, &copy(0, 0, j));
      const auto sterf = by_scalar<R>(LAPACKE_ssterf_work, LAPACKE_dsterf_work);
      if (sterf(narrow(n), copy.data, &copy(0, 0, 1)) != 0) this->status().unconverged.report(i);
      std::copy_n(copy.data + op.first, op.target.rows, &op.target(i, 0));
    }
  }

  template <class Variant, class Visitor>
  void visit(const Variant& op, const Visitor& visitor) const {
    std::visit(visitor, this->declared(op));
  }
};

}  // namespace lapilli::cpu
