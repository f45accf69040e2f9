#pragma once

// The factorisations that the CPU leaves to LAPACK.

#include <algorithm>
#include <array>
#include <cmath>

#include "dense/blas/cpu/blas_kernels.hpp"
#include "dense/blas/cpu/lapack_calls.hpp"

namespace lapilli::cpu {

template <Scalar T>
class LapackKernels : public BlasKernels<T> {
  using R = Real<T>;
  using In = MatrixBatch<const T>;
  using InOut = MatrixBatch<T>;
  using Reals = MatrixBatch<R>;
  using Lapack = cpu::Lapack<T>;
  using Frame = dense::Workspace::Frame;

 public:
  using BlasKernels<T>::BlasKernels;
  using BlasKernels<T>::try_run;

  /// OpenBLAS's getrf overflows on a subnormal pivot, or in later versions leaves its column
  /// undivided. LAPACK's getrf2 is correct, but its many small calls are slow on several threads.
  /// So getrf2 is used only after getrf meets such a pivot, or on a matrix too large to back up.
  void getrf(InOut a, MatrixBatch<Index> pivots) override {
    const Frame frame(this->workspace());
    int* const rows = take<int>(pivots.rows);
    const bool small = a.entries() * size_of<T> <= 32 * kMiB;
    const InOut kept = small ? this->workspace().template take<T>(a.rows, a.cols, 1) : InOut{};
    if (!this->starts_on(a, pivots)) return;
    const SystemLapack system;
    const auto factor_by = [&](auto routine) {
      succeeded(routine(narrow(a.rows), narrow(a.cols), a.data, narrow(a.ld), rows), "getrf");
    };
    const auto copy = [](InOut to, InOut from) {
      for (Index j = 0; j < to.cols; ++j) std::copy_n(&from(0, 0, j), to.rows, &to(0, 0, j));
    };
    if (small) {
      copy(kept, a);
      factor_by(Lapack::getrf);
    }
    if (!small || has_subnormal(a.diagonal())) {
      copy(a.block(0, 0, kept.rows, kept.cols), kept);
      factor_by(Lapack::getrf2);
    }
    for (Index k = 0; k < pivots.rows; ++k) pivots(0, k) = rows[k] - 1;
  }

  bool try_run(const ops::FactorLuPanel<T>& op) override {
    // Refuse tall panels as a small GPU does, so that tests reach the fallback.
    constexpr Index kMaxRows = 2048;
    if (op.panel.rows > kMaxRows && !this->device().is_plain_cpu()) return false;
    getrf(op.panel, op.pivots);
    for (Index k = 0; !this->workspace().is_query() && k < op.pivots.rows; ++k) {
      op.pivots(0, k) += op.first_row;
    }
    return true;
  }

  void geqrf(InOut a, InOut taus) override {
    with_work(
        a, "geqrf", 0,
        [&](Index i, T* work, int size) {
          return Lapack::geqrf(narrow(a.rows), narrow(a.cols), a[i].data, narrow(a.ld),
                               taus[i].data, work, size);
        },
        taus);
  }

  void hetrd(InOut a, Reals diagonals, InOut taus) override {
    with_work(
        a, "hetrd", 0,
        [&](Index i, T* work, int size) {
          return Lapack::hetrd(narrow(a.rows), a[i].data, narrow(a.ld), diagonals[i].data,
                               diagonals.take_cols(1, 1)[i].data, taus[i].data, work, size);
        },
        diagonals, taus);
  }

  void heevd(InOut a, Reals values, bool vectors) override {
    const Frame frame(this->workspace());
    const Index n = a.rows;
    const Index reals = vectors ? 2 * n * n + 6 * n + 1 : n;
    if (reals > kMaxWorkspace) return heevr(a, values);
    R* const rwork = take<R>(is_complex<T> ? reals : 0);
    const int integers = narrow(5 * n + 3);
    int* const iwork = take<int>(integers);
    with_work(
        a, "heevd", 0,
        [&](Index i, T* work, int size) {
          return Lapack::heevd(vectors ? 'V' : 'N', narrow(n), a[i].data, narrow(a.ld),
                               values[i].data, work, size, rwork, narrow(reals), iwork, integers);
        },
        values);
  }

  void geev(InOut a, MatrixBatch<ComplexOf<T>> values, InOut vectors) override {
    const Frame frame(this->workspace());
    R* const rwork = take<R>(2 * a.rows);
    with_work(
        a, "geev", 0,
        [&](Index i, T* work, int size) {
          return Lapack::geev(a[i], values[i].data, vectors[i], work, size, rwork);
        },
        values, vectors);
  }

  void gesvd(InOut a, Reals values, InOut u, InOut v, Index member) override {
    const Frame frame(this->workspace());
    R* const rwork = take<R>(5 * a.rows);
    with_work(
        a, "gesvd", member,
        [&](Index /*i*/, T* work, int size) {
          return Lapack::gesvd(v.empty() ? 'N' : 'A', narrow(a.rows), a.data, narrow(a.ld),
                               values.data, u.data, narrow(u.ld), v.data, narrow(v.ld), work, size,
                               rwork);
        },
        values, u);
    if (!this->workspace().is_query() && !v.empty()) take_adjoint(v);
  }

  bool try_gesdd(InOut a, Reals values, InOut u, InOut v) override {
    const Frame frame(this->workspace());
    const Index n = a.rows;
    const Index reals = v.empty() ? 7 * n : 5 * n * n + 7 * n;
    if (reals > kMaxWorkspace) return false;
    R* const rwork = take<R>(is_complex<T> ? reals : 0);
    int* const iwork = take<int>(8 * n);
    bool converged = true;
    with_work(
        a, "gesdd", 0,
        [&](Index /*i*/, T* work, int size) {
          const int info =
              Lapack::gesdd(v.empty() ? 'N' : 'A', narrow(n), a.data, narrow(a.ld), values.data,
                            u.data, narrow(u.ld), v.data, narrow(v.ld), work, size, rwork, iwork);
          converged = info == 0;
          return std::min(info, 0);
        },
        values, u);
    if (!this->workspace().is_query() && !v.empty()) take_adjoint(v);
    return converged;
  }

 private:
  /// Replaces a square matrix with its adjoint.
  void take_adjoint(InOut a) {
    this->transpose(a);
    if (is_complex<T>) this->run(ops::Transfer<T>{a, ops::Source<T>::of(a), {.conjugate = true}});
  }

  static bool has_subnormal(In list) {
    for (Index i = 0; i < list.rows; ++i) {
      if (std::fpclassify(ops::magnitude(list(0, i))) == FP_SUBNORMAL) return true;
    }
    return false;
  }

  /// LAPACK's size query writes to each work array, so even a workspace query needs a real entry.
  template <class X>
  X* take(Index count) {
    std::byte* const taken = this->workspace().take(std::max<Index>(count, 1) * size_of<X>);
    return reinterpret_cast<X*>(this->workspace().is_query() ? query_dummy_.data() : taken);
  }

  /// Calls `routine(member, work, size)` once to query the size, and then for each member.
  /// `results` are what it writes besides `a`.
  template <class Routine, class... Results>
  void with_work(InOut a, const char* name, Index first_member, const Routine& routine,
                 const Results&... results) {
    const Frame frame(this->workspace());
    const SystemLapack system;
    T answer{};
    succeeded(routine(0, &answer, -1), name);
    const int size = size_from_query(answer);
    T* const work = take<T>(size);
    if (!this->starts_on(a, results...)) return;
    for (Index i = 0; i < a.count; ++i) {
      if (!succeeded(routine(i, work, size), name))
        this->status().unconverged.report(first_member + i);
    }
  }

  /// Replaces heevd at orders where its workspace size would overflow LAPACK's integers.
  void heevr(InOut a, Reals values) {
    const Index n = a.rows;
    const InOut z = this->workspace().template take<T>(n, n, 1);
    R* const rwork = take<R>(24 * n);
    int* const iwork = take<int>(10 * n);
    int* const support = take<int>(2 * n);
    with_work(
        a, "heevr", 0,
        [&](Index i, T* work, int size) {
          const int info = Lapack::heevr(narrow(n), a[i].data, narrow(a.ld), values[i].data, z.data,
                                         narrow(z.ld), support, work, size, rwork, narrow(24 * n),
                                         iwork, narrow(10 * n));
          if (size > 0) dense::transfer_on_host<T>({a.members(i, 1), ops::Source<T>::of(z)});
          return info;
        },
        values);
  }

  alignas(T) std::array<std::byte, sizeof(T)> query_dummy_{};
};

}  // namespace lapilli::cpu
