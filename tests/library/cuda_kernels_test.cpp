// Lapilli's own CUDA kernels, each by itself against a plain reference.

#include <new>

#include "dense/blas/cuda/entrywise.hpp"
#include "dense/cholesky/cuda/launches.hpp"
#include "runtime/cuda/runtime.hpp"
#include "support/machine.hpp"
#include "support/reference.hpp"

namespace lapilli::testing {
namespace {

class GpuKernels : public NeedsGpu {
 protected:
  /// Calls `launch` with a view of the matrix on the card, and waits for what it starts.
  template <Scalar T, class Launch>
  static void on_card(Matrix<T>& a, const Launch& launch) {
    const gpu::CurrentDevice current(0);
    Machine(Platform::gpu).with(a, true, [&](MatrixView<T> view) {
      launch(view);
      gpu::check(cudaStreamSynchronize(nullptr), "run the kernel");
    });
  }

  /// What `launch(view, status)` reports.
  template <Scalar T, class Launch>
  static DeviceStatus status_of(Matrix<T>& a, const Launch& launch) {
    const gpu::CurrentDevice current(0);
    const gpu::PinnedMemory memory = gpu::allocate_pinned(sizeof(DeviceStatus));
    auto* const status = new (memory.get()) DeviceStatus;
    on_card(a, [&](MatrixView<T> view) { launch(view, *status); });
    return *status;
  }
};

TEST_F(GpuKernels, SubstituteSolvesEveryWidth) {
  for_each_scalar([]<Scalar T>(T) {
    for (const Index width :
         {1, 8, 9, 43, gpu::kSubstitutionWidth<T> - 1, gpu::kSubstitutionWidth<T>}) {
      const Index rows = width == 43 ? 67 : 5;
      const auto l = Reference<T>::lapack_factor(Reference<T>::covariance(width), Triangle::lower);
      const auto x = Reference<T>::random(rows, width);
      // L above B = X Lᴴ, as they lie in a panel.
      Matrix<T> panel(width + rows, width, width % 2 == 0 ? Layout::col_major : Layout::row_major,
                      1);
      l.for_each(Part::lower, [&](Index i, Index j) { panel(i, j) = l(i, j); });
      x.for_each(Part::all, [&](Index i, Index j) {
        panel(width + i, j) = 0;
        for (Index k = 0; k <= j; ++k) panel(width + i, j) += x(i, k) * conjugate(l(j, k));
      });
      on_card(panel, [&](MatrixView<T> view) {
        gpu::substitute<T>(nullptr, view.block(0, 0, width, width),
                           view.block(width, 0, rows, width), false);
      });
      Index wrong = 0;
      x.for_each(Part::all, [&](Index i, Index j) {
        wrong += !(std::abs(panel(width + i, j) - x(i, j)) < 1000 * kEpsilon<T>);
      });
      EXPECT_EQ(wrong, 0) << name_of(dtype_of<T>) << ", width " << width;
    }
  });
}

TEST_F(GpuKernels, TransposeSwapsTheTriangles) {
  for_each_scalar([]<Scalar T>(T) {
    for (const Index n : {1, 32, 70}) {
      const auto given = Reference<T>::random(n, n);
      Matrix<T> a = given.copy(Part::all, Layout::col_major, 3);
      on_card(a, [](MatrixView<T> view) {
        gpu::Entrywise<T>::transpose(nullptr, MatrixBatch<T>::of(view));
      });
      EXPECT_TRUE(a.same_bits(given.copy(Part::all, Layout::row_major, 3))) << n;
    }
  });
}

TEST_F(GpuKernels, FindNonFiniteGivesTheFirstInThePart) {
  for_each_scalar([]<Scalar T>(T) {
    Matrix<T> a = Reference<T>::random(1500, 11).copy(Part::lower, Layout::col_major, 1);
    const auto find = [](MatrixView<T> view, DeviceStatus& status) {
      gpu::Entrywise<T>::find_non_finite(nullptr, Part::lower, view, {7, 1, 10000},
                                         status.non_finite[0]);
    };
    EXPECT_FALSE(status_of(a, find).non_finite[0].get());
    a(10, 10) = a(1499, 9) = a(1100, 9) = kNan<T>;
    EXPECT_EQ(status_of(a, find).non_finite[0].get(), 7 + 1100 + 9 * 10000);
  });
}

TEST_F(GpuKernels, InspectFactorSumsLogarithmsOrNamesThePivot) {
  constexpr Index kOrder = 1100;
  Matrix<float> a(kOrder, kOrder);
  for (Index i = 0; i < kOrder; ++i) a(i, i) = 2;
  a(1, 0) = 0;  // its bits stand for an `info` of 0
  const auto inspect = [](MatrixView<float> view, DeviceStatus& status) {
    status.log_diagonal = 5;
    gpu::Entrywise<float>::inspect_factor(nullptr, view, reinterpret_cast<int*>(&view(1, 0)), 100,
                                          status);
  };
  const DeviceStatus good = status_of(a, inspect);
  EXPECT_FALSE(good.pivot.get());
  EXPECT_NEAR(good.log_diagonal, 5 + kOrder * std::log(2.0), 1e-10);

  a(1050, 1050) = kNan<float>;
  a(1060, 1060) = -1;
  EXPECT_EQ(status_of(a, inspect).pivot.get(), 1150);
}

}  // namespace
}  // namespace lapilli::testing
