#include "runtime/scheduler.hpp"

#include <lapilli/lapilli.hpp>

#include "dense/blas/blas.hpp"
#include "dense/blas/task_flow.hpp"
#include "support/reference.hpp"
#include "support/scenario.hpp"

namespace lapilli::testing {
namespace {

struct Outcome {
  int waits;
  std::size_t violations;
};

/// Factors and solves on the checker, leaving out one wait, or none for -1.
Outcome run_without_wait(const MachineOptions& options, bool on_device, int wait) {
  const Index n = 5 * options.overrides.tile - 1;
  auto a = Reference<double>::covariance(n);
  auto b = Reference<double>::random(n, 3);
  Machine machine(Platform::checked, options);
  machine.checker().wait_to_drop = wait;
  try {
    machine.with(a, on_device, [&](MatrixView<double> view) {
      cholesky(machine.context(), view, {.zero_other_triangle = true});
      cholesky_solve(machine.context(), view, b.view());
    });
  } catch (const LinAlgError&) {
    EXPECT_GE(wait, 0);
  }
  return {machine.checker().waits_seen, std::exchange(machine.checker().violations, {}).size()};
}

/// This shows both that the checker sees every missing wait and that the scheduler adds no idle
/// one.
TEST(Checker, NoticesEachWaitThatIsRemoved) {
  int removed = 0;
  for (const int devices : {1, 2}) {
    for (const Index slots : {4, 30}) {
      const MachineOptions options{
          devices, cap_for_slots(Platform::checked, Dtype::float64, 4, slots), {.tile = 4}};
      const bool on_device = slots == 30;
      const Outcome whole = run_without_wait(options, on_device, -1);
      ASSERT_EQ(whole.violations, 0);
      for (int wait = 0; wait < whole.waits; ++wait, ++removed) {
        EXPECT_GT(run_without_wait(options, on_device, wait).violations, 0)
            << options << ", wait " << wait;
      }
    }
  }
  EXPECT_GT(removed, 400);
}

enum class Reduction : std::uint8_t { hetrd, eigh, svd };

/// Runs a two-stage reduction on the checker, leaving out one wait, or none for -1.
Outcome reduce_without_wait(int devices, Reduction reduction, int wait) {
  auto a = Reference<float>::covariance(131);
  Machine machine(Platform::checked, {.devices = devices, .overrides = {.two_stages_from = 1}});
  machine.checker().wait_to_drop = wait;
  try {
    if (reduction == Reduction::hetrd)
      hetrd(machine.context(), tensor_view(a.view()), Triangle::upper);
    if (reduction == Reduction::eigh) eigh(machine.context(), tensor_view(a.view()));
    if (reduction == Reduction::svd)
      svd(machine.context(), tensor_view(a.view().block(0, 0, 101, 99)));
  } catch (const LinAlgError&) {
    EXPECT_GE(wait, 0);
  }
  return {machine.checker().waits_seen, std::exchange(machine.checker().violations, {}).size()};
}

TEST(Checker, NoticesEachWaitThatIsRemovedFromATwoStageReduction) {
  for (const auto& [devices, reduction] : {std::pair{1, Reduction::hetrd},
                                           {2, Reduction::hetrd},
                                           {3, Reduction::eigh},
                                           {2, Reduction::svd}}) {
    const Outcome whole = reduce_without_wait(devices, reduction, -1);
    ASSERT_EQ(whole.violations, 0);
    EXPECT_GT(whole.waits, 10 * devices);
    for (int wait = 0; wait < whole.waits; ++wait) {
      EXPECT_GT(reduce_without_wait(devices, reduction, wait).violations, 0)
          << devices << " devices, wait " << wait << " of " << whole.waits;
    }
  }
}

enum class Factorisation : std::uint8_t { lu, qr };

/// Factors on the checker, leaving out one wait, or none for -1. Q is formed too.
Outcome factor_without_wait(const MachineOptions& options, Factorisation method, int wait) {
  auto a = Reference<float>::random(165, 230);
  Machine machine(Platform::checked, options);
  machine.checker().wait_to_drop = wait;
  try {
    if (method == Factorisation::lu) lu_factor(machine.context(), tensor_view(a.view()));
    if (method == Factorisation::qr) qr(machine.context(), tensor_view(a.view()));
  } catch (const LinAlgError&) {
    EXPECT_GE(wait, 0);
  }
  return {machine.checker().waits_seen, std::exchange(machine.checker().violations, {}).size()};
}

TEST(Checker, NoticesEachWaitThatIsRemovedFromLuAndQr) {
  for (const Factorisation method : {Factorisation::lu, Factorisation::qr}) {
    const Bytes few_blocks = (method == Factorisation::lu ? 140 : 200) * kKiB;
    for (const MachineOptions& options : {MachineOptions{1, few_blocks, {.tile = 32}},
                                          {2, few_blocks, {.tile = 32}},
                                          {3, {}, {.tile = 32}}}) {
      const Outcome whole = factor_without_wait(options, method, -1);
      ASSERT_EQ(whole.violations, 0);
      EXPECT_GT(whole.waits, 20);
      for (int wait = 0; wait < whole.waits; wait += method == Factorisation::lu ? 1 : 3) {
        EXPECT_GT(factor_without_wait(options, method, wait).violations, 0)
            << options << ", wait " << wait << " of " << whole.waits;
      }
    }
  }
}

TEST(Checker, FindsNoRaceInADistributedPseudoInverse) {
  auto a = Reference<float>::covariance(131);
  // Without one of its columns the matrix has a deficient rank.
  for (Index row = 0; row < a.rows; ++row) a.view()(row, 7) = 0;
  for (const int devices : {2, 3}) {
    Machine machine(Platform::checked, {.devices = devices});
    const TensorView<float> whole = tensor_view(a.view());
    pinv(machine.context(), whole);
    EXPECT_EQ(matrix_rank(machine.context(), whole).at({}), 130);
    const TensorView<float> b = tensor_view(a.view().block(0, 0, 131, 2));
    EXPECT_EQ(lstsq(machine.context(), whole, b).rank.at({}), 130);
    EXPECT_EQ(std::exchange(machine.checker().violations, {}), std::vector<std::string>{});
  }
}

TEST(Regions, OverlapExactlyWhenTheyShareAByte) {
  std::array<std::byte, 128> memory{};
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto draw = [&](Index count) { return static_cast<Index>(random() % count); };
  for (int trial = 0; trial < 20000; ++trial) {
    std::array<int, memory.size()> uses{};
    std::array<Region, 2> regions;
    for (Region& region : regions) {
      const Bytes pitch = trial % 2 == 0 ? 7 : 1 + draw(8);
      region = {&memory.at(draw(48)), draw(pitch + 1), draw(9), pitch, 1, {}};
      for (Index k = 0; k < region.bytes(); ++k)
        ++uses.at(region.at(k % region.rows, k / region.rows) - memory.data());
    }
    ASSERT_EQ(overlap(regions[0], regions[1]), std::ranges::max(uses) == 2) << trial;
  }
}

TEST(Checker, NoticesAKernelOnAnotherDevicesMemory) {
  Machine machine(Platform::checked, {.devices = 2});
  const auto& devices = machine.state().devices();
  const Buffer memory = devices[0]->allocate(64);
  const auto a = col_major(reinterpret_cast<Complex64*>(memory.get()), 2, 2);
  const auto transpose_on = [&](int device) {
    Queue& queue = devices[device]->queue(Lane::bulk, 0);
    queue.submit([&](Engine& engine) {
      dense::Worker w(*devices[device], engine);
      w.kernels<Complex64>().transpose(MatrixBatch<Complex64>::of(a));
    });
    queue.drain();
    return std::exchange(machine.checker().violations, {});
  };
  EXPECT_EQ(transpose_on(0), std::vector<std::string>{});
  EXPECT_EQ(transpose_on(1), std::vector<std::string>{"a kernel touches memory of another device"});
}

class Scheduling : public OnPlatform {
 protected:
  /// Conjugates each entry of `a` on each device in turn. Task number `doomed` throws.
  static void pass_round(Machine& machine, Matrix<Complex64>& a, int doomed) {
    const Call call(machine.context(), Dtype::complex64, {}, 0);
    Scheduler scheduler(call, StopAt::nothing);
    dense::TaskFlow flow(scheduler);
    const std::vector<Index> slots(flow.device_count(), 2);
    const auto tiles = scheduler.attach(a.view(), {}, {a.rows, 1}, {1, 1}, Part::all, slots);
    scheduler.run(1, [&] {
      for (int task = 0; task < a.rows * flow.device_count(); ++task) {
        const auto kernel = [=](dense::Worker& w, MatrixBatch<Complex64> tile) {
          if (task == doomed) throw DeviceError("on purpose");
          dense::Blas<Complex64>::copy(w, tile, tile, {.conjugate = true});
        };
        flow.bulk(task / static_cast<int>(a.rows)).submit(0, {}, kernel, tiles(task % a.rows, 0));
      }
    });
  }
};

TEST_P(Scheduling, AFailingTaskReachesTheCallerAndHangsNothing) {
  Machine machine(GetParam(), {.devices = 3});
  const auto given = Reference<Complex64>::random(5, 1);
  for (int doomed = 0; doomed < 15; ++doomed) {
    Matrix<Complex64> a = given;
    expect_error<DeviceError>([&] { pass_round(machine, a, doomed); }, "on purpose");
    a = given;
    pass_round(machine, a, -1);
    for (Index i = 0; i < a.rows; ++i) EXPECT_EQ(a(i, 0), std::conj(given(i, 0)));
  }
}

LAPILLI_ON_EVERY_PLATFORM(Scheduling);

}  // namespace
}  // namespace lapilli::testing
