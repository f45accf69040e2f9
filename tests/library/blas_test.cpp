#include "dense/blas/blas.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <memory>
#include <vector>

#include "runtime/cpu/cpu_device.hpp"

namespace lapilli::testing {
namespace {

constexpr Index kProductEdge = 37;
/// With this leading dimension, a matrix spans over 2³² entries.
constexpr Index kFar = Index{1} << 27;

/// C = 2 A B + 3 C for operands that lie side by side in `memory`. Bit i of `layouts` is operand
/// i's.
void check_far_product(float* memory, Index m, Index n, Index k, int layouts) {
  const auto operand = [&](int i, Index rows, Index cols) {
    const Layout layout = (layouts >> i & 1) != 0 ? Layout::row_major : Layout::col_major;
    const MatrixView<float> x{memory + i * kProductEdge, rows, cols, kFar, layout};
    for (Index e = 0; e < rows * cols; ++e)
      x(e % rows, e / rows) = static_cast<float>((e * e + i) % 11);
    return MatrixBatch<float>::of(x);
  };
  const auto [a, b, c] = std::array{operand(0, m, k), operand(1, k, n), operand(2, m, n)};
  std::vector<float> expected(m * n);
  for (Index e = 0; e < m * n; ++e) {
    expected[e] = 3 * c(0, e % m, e / m);
    for (Index t = 0; t < k; ++t) expected[e] += 2 * a(0, e % m, t) * b(0, t, e / m);
  }
  const auto device = make_plain_cpu_device({});
  device->run_now([&, a = a, b = b, c = c](Engine& engine) {
    dense::Worker w(*device, engine);
    w.perform(nullptr, 0, [&] { dense::Blas<float>::gemm(w, 2, a, b, 3, c); });
  });
  for (Index e = 0; e < m * n; ++e) ASSERT_EQ(c(0, e % m, e / m), expected[e]);
}

TEST(Blas, HalvesAProductWithAVectorInPartOfAHugeArray) {
  constexpr std::size_t kBytes = kProductEdge * kFar * sizeof(float);
  void* const start = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(start, MAP_FAILED);
  const std::shared_ptr<void> mapping(start, [](void* memory) { munmap(memory, kBytes); });
  for (int layouts = 0; layouts < 8; ++layouts) {
    check_far_product(static_cast<float*>(start), 1, kProductEdge, kProductEdge, layouts);
    check_far_product(static_cast<float*>(start), kProductEdge, 1, kProductEdge, layouts);
    check_far_product(static_cast<float*>(start), kProductEdge, kProductEdge, 1, layouts);
  }
}

}  // namespace
}  // namespace lapilli::testing
