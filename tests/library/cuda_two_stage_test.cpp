// The kernels whose blocks wait on each other, on a small share of the card and beside other work.

#include <lapilli/lapilli.hpp>
#include <thread>

#include "dense/eigh/cuda/two_stage_launches.hpp"
#include "dense/svd/cuda/launches.hpp"
#include "runtime/cuda/runtime.hpp"
#include "support/bidiagonal.hpp"
#include "support/machine.hpp"
#include "support/reference.hpp"
#include "support/two_stage.hpp"

namespace lapilli::testing {
namespace {

using GpuTwoStage = NeedsGpu;

TEST_F(GpuTwoStage, AnyNumberOfBlocksChasesToTheSameBits) {
  constexpr Index kOrder = 301;
  const gpu::CurrentDevice current(0);
  Machine machine(Platform::gpu);
  for_each_scalar([&]<Scalar T>(T) {
    std::vector<T> first;
    for (const int blocks : {1, 2, 0, 20000}) {
      Chase<T> chase(kOrder);
      ops::ChaseBulges<T> op{{}, {kOrder, {0, kOrder}, {}}, nullptr};
      std::vector<int> counters(op.counter_count());
      machine.with_bytes(chase.band.bytes(), true, [&](std::byte* band) {
        machine.with_bytes(chase.stored.bytes(), true, [&](std::byte* stored) {
          machine.with_bytes(std::as_writable_bytes(std::span(counters)), true, [&](std::byte* c) {
            op.band = chase.band.matrices_at(band);
            op.sweeps.stored = chase.stored.matrices_at(stored);
            op.counters = reinterpret_cast<int*>(c);
            gpu::TwoStageLaunches<T>::launch(nullptr, op, blocks);
            gpu::check(cudaStreamSynchronize(nullptr), "chase bulges");
          });
        });
      });
      chase.expect_reduced();
      if (blocks == 1) first = chase.band.entries;
      EXPECT_TRUE(chase.band.entries == first) << blocks << " blocks";
    }
  });
}

// The library takes this kernel only for matrices too large for a test.
TEST_F(GpuTwoStage, WarpsChaseATriangularBandByTicket) {
  const gpu::CurrentDevice current(0);
  Machine machine(Platform::gpu);
  for_each_scalar([&]<Scalar T>(T) {
    TriangularChase<T> chase(601);
    ops::TicketedBidiagonalChase<T> op{{{}, chase.sweeps()}};
    std::vector<int> counters(op.counter_count());
    machine.with_bytes(chase.band.bytes(), true, [&](std::byte* band) {
      machine.with_bytes(chase.stored.bytes(), true, [&](std::byte* stored) {
        machine.with_bytes(std::as_writable_bytes(std::span(counters)), true, [&](std::byte* c) {
          op.band = chase.band.matrices_at(band);
          op.sweeps = chase.sweeps(chase.stored.matrices_at(stored));
          op.counters = reinterpret_cast<int*>(c);
          gpu::BidiagonalLaunches<T>::launch(nullptr, op);
          gpu::check(cudaStreamSynchronize(nullptr), "chase bulges");
        });
      });
    });
    chase.expect_reduced();
  });
}

TEST_F(GpuTwoStage, EveryTypeFillsSeveralBlocks) {
  for_each_scalar([]<Scalar T>(T) {
    constexpr Index kOrder = 333;
    Matrix<T> a = Reference<T>::covariance(kOrder);
    Machine machine(Platform::gpu, {.overrides = {.two_stages_from = 1}});
    const auto [w, v] = eigh(machine.context(), tensor_view(a.view()));
    Dense dense(kOrder, kOrder);
    a.for_each(Part::all, [&](Index i, Index j) { dense(i, j) = a(i, j); });
    const Dense q = Dense::of(v, 0);
    EXPECT_LT(
        ratio<T>(dense * q - q * Dense::of(w, 0, true).as_diagonal(kOrder, kOrder), dense.norm()),
        3);
    EXPECT_LT(orthogonality<T>(q), 3);
  });
}

TEST_F(GpuTwoStage, SeveralCallsAtOnceGiveTheBitsOfOneAlone) {
  constexpr Index kOrder = 3000;
  Matrix<double> a = Reference<double>::covariance(kOrder);
  const auto vectors = [&] {
    Machine machine(Platform::gpu, {.overrides = {.two_stages_from = 1}});
    const Tensor<double> v = eigh(machine.context(), tensor_view(a.view())).eigenvectors;
    return std::vector(v.data, v.data + kOrder * kOrder);
  };
  const std::vector<double> alone = vectors();
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] { EXPECT_TRUE(vectors() == alone); });
}

}  // namespace
}  // namespace lapilli::testing
