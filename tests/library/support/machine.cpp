#include "support/machine.hpp"

#include <cstdlib>
#include <exception>

#include "runtime/gpu.hpp"

namespace lapilli::testing {
namespace {

Region run_of(std::byte* data, Bytes bytes, Place place) {
  return {data, bytes, 1, bytes, 1, place};
}

std::exception_ptr failure_of(const std::function<void()>& call) {
  try {
    call();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Machine::Machine(Platform platform, const MachineOptions& options)
    : platform_(platform), checker_(options.seed) {
  std::shared_ptr<ContextState> state;
  if (platform == Platform::checked) {
    std::vector<std::unique_ptr<Device>> devices(options.devices);
    for (auto& device : devices) device = checker_.make_device(options.cap);
    state = std::make_shared<ContextState>(std::move(devices));
  } else {
    const Place place = platform == Platform::gpu ? Place{Place::Kind::gpu} : Place{};
    state = std::make_shared<ContextState>(
        Settings{std::vector<Place>(options.devices, place), options.cap});
  }
  state->overrides = options.overrides;
  state->overrides.emulate_tensor_cores = platform != Platform::gpu;
  state->math = options.math;
  for (const auto& device : state->devices()) device->poison_allocations = true;
  ContextAccess::replace_state(context_, state);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the context is never moved from
Machine::~Machine() {
  for (const auto& device : state().devices()) {
    EXPECT_EQ(device->held(), device->scratch_held() + device->workspace_held())
        << "device memory leaked";
    EXPECT_LE(device->peak(), device->cap().value_or(device->peak()));
  }
  EXPECT_TRUE(checker_.idle());
  EXPECT_EQ(checker_.violations, std::vector<std::string>{});
}

void Machine::with_bytes(std::span<std::byte> bytes, bool on_device,
                         const std::function<void(std::byte*)>& use) {
  if (!on_device || platform_ == Platform::cpu) return use(bytes.data());

  const auto size = static_cast<Bytes>(bytes.size());
  std::exception_ptr failure;
  if (platform_ == Platform::checked) {
    checker_.adopt(bytes.data(), size, 0);
    failure = failure_of([&] { use(bytes.data()); });
    checker_.disown(bytes.data());
  } else {
    const std::unique_ptr<Device> card = gpu::back_end().make_device(0, {}, 1);
    const Buffer copy = card->allocate(size);
    const Region host = run_of(bytes.data(), size, {});
    const Region device = run_of(copy.get(), size, card->place());
    gpu::back_end().copy_blocking(device, host);
    failure = failure_of([&] { use(copy.get()); });
    gpu::back_end().copy_blocking(host, device);
  }
  if (failure) std::rethrow_exception(failure);
}

void NeedsGpu::SetUp() {
  if (gpu::census().count > 0) return;
  ASSERT_EQ(std::getenv("LAPILLI_TEST_REQUIRE_GPU"), nullptr) << gpu::census().why_none;
  GTEST_SKIP() << gpu::census().why_none;
}

void OnPlatform::SetUp() {
  if (GetParam() == Platform::gpu) NeedsGpu::SetUp();
}

void PrintTo(Platform platform, std::ostream* out) {
  *out << (platform == Platform::checked ? "checked" : platform == Platform::cpu ? "cpu" : "gpu");
}

}  // namespace lapilli::testing
