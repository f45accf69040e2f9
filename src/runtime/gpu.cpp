#include "runtime/gpu.hpp"

#include <fmt/core.h>

#include <array>

#include "runtime/gpu_driver.hpp"

namespace lapilli::gpu {
namespace {

/// The module's file name, which is empty in a build without it.
constexpr std::string_view kModuleName = LAPILLI_GPU_MODULE;
constexpr const char* kNoModule = "this build of Lapilli has no CUDA support";

struct Module {
  const BackEnd* table = nullptr;
  std::string failure{};
};

/// The module lies beside this library, whose run path includes its own folder.
Module load_module() {
  if (kModuleName.empty()) return {nullptr, kNoModule};
  void* const library = dlopen(LAPILLI_GPU_MODULE, RTLD_LAZY | RTLD_LOCAL);
  const BackEnd* (*table)() = nullptr;
  if (library != nullptr && find_function(table, library, "lapilli_gpu_back_end")) return {table()};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the error for each thread
  return {nullptr, fmt::format("Lapilli's CUDA back end cannot be loaded: {}", dlerror())};
}

const Module& loaded_module() {
  static const Module loaded = load_module();
  return loaded;
}

GpuInventory take_census() {
  if (kModuleName.empty()) return {0, kNoModule};
  const Driver* const driver = load_driver();
  if (driver == nullptr) return {0, "there is no NVIDIA driver"};
  const auto& [table, failure] = loaded_module();
  if (table != nullptr) return table->count_gpus();
  // Missing libraries matter only if there is a GPU that they would have served.
  int count = 0;
  const bool has_gpu = driver->init(0) == Driver::kSuccess &&
                       driver->count_devices(&count) == Driver::kSuccess && count > 0;
  return {0, has_gpu ? failure : "the driver shows no GPU", has_gpu};
}

}  // namespace

const BackEnd& back_end() {
  const auto& [table, failure] = loaded_module();
  if (table == nullptr) throw UnfitDevice(failure);
  return *table;
}

const GpuInventory& census() {
  static const GpuInventory result = take_census();
  return result;
}

Place locate(const void* pointer) {
  const Driver* const driver = loaded_driver();
  if (driver == nullptr) return {};
  unsigned type = 0;
  int ordinal = 0;
  std::array attributes{Driver::kMemoryTypeAttribute, Driver::kOrdinalAttribute};
  std::array<void*, 2> values{&type, &ordinal};
  // The query fails until the driver is initialised, and until then all memory is the host's.
  if (driver->pointer_attributes(attributes.size(), attributes.data(), values.data(),
                                 reinterpret_cast<std::uintptr_t>(pointer)) != Driver::kSuccess) {
    return {};
  }
  if (type == Driver::kHostMemory) return {Place::Kind::pinned, ordinal};
  if (type == Driver::kDeviceMemory) return {Place::Kind::gpu, ordinal};
  return {};
}

void synchronize_stream(void* stream, Place place) {
  if (!place.on_host()) return back_end().synchronize_stream(stream, place.ordinal);
  if (place.kind == Place::Kind::pinned && loaded_module().table != nullptr)
    return back_end().synchronize_stream(stream, place.ordinal);
  // Pageable memory names no GPU to make current, but the driver needs only the stream.
  const Driver* const driver = loaded_driver();
  if (driver == nullptr) return;
  const int status = driver->synchronize_stream(stream);
  const bool nothing_pending =
      status == Driver::kNotInitialized || status == Driver::kInvalidContext;
  if (status != Driver::kSuccess && !nothing_pending) {
    throw DeviceError(
        fmt::format("CUDA failed to finish the caller's stream: driver status {}", status));
  }
}

}  // namespace lapilli::gpu
