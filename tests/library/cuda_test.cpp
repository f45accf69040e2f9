// Living beside a caller's own CUDA code.

#include <cuda_runtime_api.h>

#include <chrono>
#include <lapilli/lapilli.hpp>
#include <semaphore>
#include <thread>

#include "runtime/cuda/runtime.hpp"
#include "support/machine.hpp"
#include "support/reference.hpp"
#include "tensor/primitives.hpp"

namespace lapilli::testing {
namespace {

using GpuCaller = NeedsGpu;
using Doubles = Reference<double>;
using gpu::check;

constexpr Index kCallerOrder = 300;

TEST_F(GpuCaller, ACallStartsAfterTheCallersStream) {
  const auto a = Doubles::covariance(kCallerOrder);
  const Bytes bytes = kCallerOrder * kCallerOrder * size_of<double>;
  const gpu::PinnedMemory source = gpu::allocate_pinned(bytes);
  std::memcpy(source.get(), a.storage.data(), bytes);
  const gpu::Stream side = gpu::make_stream(false);

  Machine machine(Platform::gpu);
  for (cudaStream_t stream : {cudaStream_t{}, side.get(), cudaStream_t{}}) {
    machine.context().set_stream(stream);
    Matrix<double> l(kCallerOrder, kCallerOrder);  // NaN until the delayed copy lands
    machine.with(l, true, [&](MatrixView<double> view) {
      const auto delay = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
      check(cudaLaunchHostFunc(stream, delay, nullptr), "delay");
      check(cudaMemcpyAsync(view.data, source.get(), bytes, cudaMemcpyDefault, stream), "copy");
      cholesky(machine.context(), view);
    });
    EXPECT_LT(Doubles::factor_ratio(a, l, Triangle::lower), kThreshold);
  }
}

TEST_F(GpuCaller, AStreamOrderedCallReturnsBeforeItsInputArrives) {
  const gpu::CurrentDevice current(0);
  const gpu::Stream side = gpu::make_stream(false);
  const Buffer memory = gpu::allocate_on_gpu(0, 6 * size_of<double>);
  auto* const a = reinterpret_cast<double*>(memory.get());
  const gpu::PinnedMemory pinned = gpu::allocate_pinned(6 * size_of<double>);
  const std::span host(reinterpret_cast<double*>(pinned.get()), 6);
  const auto copy = [&](double* to, const double* from) {
    check(cudaMemcpyAsync(to, from, 3 * sizeof(double), cudaMemcpyDefault, side.get()), "copy");
  };
  Context context({.devices = "cuda:0"});
  context.set_stream(side.get());
  const TensorView<double> input = tensor_view(a, {3, 1, 1});
  const TensorView<void> output{a + 3, input.shape};

  // The first call loads the kernels and allocates, which may wait for the device.
  std::ranges::fill(host, 1);
  copy(a, host.data());
  tensor::cholesky({context, {output}}, input);
  for (const double second : {9.0, -9.0}) {
    std::ranges::copy(std::array{4.0, second, 16.0}, host.begin());
    std::binary_semaphore gate(0);
    const auto hold = [](void* own) {
      EXPECT_TRUE(
          static_cast<std::binary_semaphore*>(own)->try_acquire_for(std::chrono::seconds(20)));
    };
    check(cudaLaunchHostFunc(side.get(), hold, &gate), "hold the stream");
    copy(a, host.data());
    tensor::Completion completion;
    tensor::cholesky({context, {output}, &completion}, input);
    copy(&host[3], a + 3);
    gate.release();
    EXPECT_TRUE(completion.is_pending());
    check(cudaStreamSynchronize(side.get()), "finish");
    if (second > 0) {
      EXPECT_EQ(std::vector(host.begin() + 3, host.end()), (std::vector<double>{2, 3, 4}));
      completion.wait();
    } else {
      const auto error = expect_error<NotPositiveDefinite>([&] { completion.wait(); }, "minor");
      EXPECT_EQ(error ? error->batch_index() : std::nullopt, 1);
    }
  }
}

TEST_F(GpuCaller, AGivenStreamAlsoOrdersOrdinaryMemory) {
  const gpu::Stream side = gpu::make_stream(false);
  double a = -1;
  const auto fill = [](void* entry) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    *static_cast<double*>(entry) = 9;
  };
  Context context({.devices = "cpu"});
  context.set_stream(side.get());
  check(cudaLaunchHostFunc(side.get(), fill, &a), "fill");
  cholesky(context, col_major(&a, 1, 1));
  EXPECT_EQ(a, 3);
}

/// Otherwise a program on cuda:1 would also take memory on cuda:0.
TEST_F(GpuCaller, AThreadWithoutACudaContextIsLeftWithoutOne) {
  std::jthread([] {
    {
      Context context({.devices = "cuda:0,cuda:0"});
      cholesky(context, Doubles::covariance(kCallerOrder).view());
      EXPECT_THROW(cholesky(context, Matrix<double>(kCallerOrder, kCallerOrder).view()), NonFinite);
    }
    EXPECT_EQ(gpu::current_context(), nullptr);
  }).join();
}

TEST_F(GpuCaller, ForcedTf32IsRefusedForSinglePrecision) {
  Machine machine(Platform::gpu);
  cholesky(machine.context(), Doubles::covariance(kCallerOrder).view());
  setenv("NVIDIA_TF32_OVERRIDE", "1", 1);
  float a = 4;
  expect_error<DeviceError>([&] { cholesky(machine.context(), col_major(&a, 1, 1)); },
                            "NVIDIA_TF32_OVERRIDE=1");
  unsetenv("NVIDIA_TF32_OVERRIDE");
  cholesky(machine.context(), col_major(&a, 1, 1));
  EXPECT_EQ(a, 2);
}

TEST_F(GpuCaller, DoublePrecisionIsRefusedWhileItIsForcedIntoFixedPoint) {
  constexpr const char* kBits = "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT";
  Machine machine(Platform::gpu, {});
  double a = 4;
  setenv("CUBLAS_EMULATE_DOUBLE_PRECISION", "1", 1);
  setenv(kBits, "23", 1);
  expect_error<DeviceError>([&] { cholesky(machine.context(), col_major(&a, 1, 1)); }, kBits);
  unsetenv(kBits);
  unsetenv("CUBLAS_EMULATE_DOUBLE_PRECISION");
  cholesky(machine.context(), col_major(&a, 1, 1));
  EXPECT_EQ(a, 2);
}

TEST_F(GpuCaller, PinnedMemoryStreamsAndKeepsItsOtherTriangle) {
  const auto a = Doubles::covariance(kCallerOrder);
  Matrix<double> l = a.copy(Part::lower, Layout::row_major, 3);
  const Bytes bytes = std::ssize(l.storage) * size_of<double>;
  const gpu::PinnedMemory pinned = gpu::allocate_pinned(bytes);
  std::memcpy(pinned.get(), l.storage.data(), bytes);
  Machine machine(Platform::gpu, {.devices = 2, .cap = 200 * kKiB, .overrides = {.window = 20}});
  cholesky(machine.context(), l.view_at(pinned.get()));
  std::memcpy(l.storage.data(), pinned.get(), bytes);
  EXPECT_LT(Doubles::factor_ratio(a, l, Triangle::lower), kThreshold);
  EXPECT_TRUE(l.same_bits(l.copy(Part::lower, Layout::row_major, 3)));
}

TEST_F(GpuCaller, ADeviceArrayGoesToTheNamedDevicesOrStaysWhereItIs) {
  const auto a = Doubles::covariance(kCallerOrder);
  for (const auto& [devices, used] :
       {std::pair{"auto", "cuda:0"}, {"cpu", "cpu"}, {"cpu,cpu", "cpu"}}) {
    Context context({.devices = devices});
    Matrix<double> l = a.copy(Part::lower, Layout::col_major, 1);
    Machine(Platform::gpu).with(l, true, [&](MatrixView<double> view) {
      cholesky(context, view, {.zero_other_triangle = true});
    });
    EXPECT_LT(Doubles::factor_ratio(a, l, Triangle::lower), kThreshold) << devices;
    EXPECT_EQ(l(0, 1), 0);
    EXPECT_EQ(l(0, kCallerOrder - 1), 0);
    EXPECT_EQ(context.devices().front(), used);
    EXPECT_EQ(context.stats().bytes_to_device, 0);
  }
}

TEST_F(GpuCaller, AComplexArrayNeedOnlyBeAlignedAsItsParts) {
  const auto a = Reference<Complex128>::covariance(kCallerOrder);
  std::vector<double> parts(2 * kCallerOrder * kCallerOrder + 1);
  std::memcpy(&parts[1], a.storage.data(), kCallerOrder * kCallerOrder * sizeof(Complex128));
  Machine machine(Platform::gpu);
  machine.with_bytes(std::as_writable_bytes(std::span(parts)), true, [&](std::byte* data) {
    auto* const first = reinterpret_cast<Complex128*>(data + sizeof(double));
    cholesky(machine.context(), col_major(first, kCallerOrder, kCallerOrder),
             {.zero_other_triangle = true});
  });
  Matrix<Complex128> l(kCallerOrder, kCallerOrder);
  std::copy(parts.begin() + 1, parts.end(), reinterpret_cast<double*>(l.storage.data()));
  EXPECT_LT(Reference<Complex128>::factor_ratio(a, l, Triangle::lower), kThreshold);
}

TEST_F(GpuCaller, TheCurrentDeviceStaysAndMemoryGoesBackToTheCard) {
  const auto a = Doubles::covariance(kCallerOrder);
  const auto use_a_context = [&] {
    Context context({.devices = "cuda:0,cuda:0"});
    cholesky(context, Matrix<double>(a).view());
  };
  int count = 0;
  check(cudaGetDeviceCount(&count), "count");
  const gpu::CurrentDevice last(count - 1);
  use_a_context();
  // Another process may take memory meanwhile, but a leak shows in every attempt.
  bool all_came_back = false;
  for (int attempt = 0; attempt < 20 && !all_came_back; ++attempt) {
    const Bytes before = gpu::free_bytes(0);
    for (int i = 0; i < 3; ++i) use_a_context();
    all_came_back = gpu::free_bytes(0) >= before;
  }
  EXPECT_TRUE(all_came_back);
  int current = -1;
  check(cudaGetDevice(&current), "ask");
  EXPECT_EQ(current, count - 1);
}

}  // namespace
}  // namespace lapilli::testing
