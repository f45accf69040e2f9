#include "runtime/gpu.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>

#include "runtime/gpu_driver.hpp"

namespace lapilli::gpu {
namespace {

/// The module's file name, which is empty in a build without it.
constexpr std::string_view kModuleName = LAPILLI_GPU_MODULE;
constexpr std::string_view kAdvice = LAPILLI_GPU_ADVICE;
constexpr const char* kNoModule = "this build of Lapilli has no CUDA support";

struct Module {
  const BackEnd* table = nullptr;
  std::string failure{};
};

std::atomic<bool> exit_has_begun = false;

/// The folder that this library was loaded from, whatever the working directory is now.
std::string own_folder() {
  Dl_info self{};
  std::array<char, PATH_MAX> folder{};
  void* const library =
      dladdr(kNoModule, &self) != 0 ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_ORIGIN, folder.data()) != 0)
    throw DeviceError("Lapilli cannot find the folder of its own library");
  return folder.data();
}

Module load_module() {
  if (kModuleName.empty()) return {nullptr, kNoModule};
  const std::string path = fmt::format("{}/{}", own_folder(), kModuleName);
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const BackEnd* (*table)() = nullptr;
  if (library != nullptr && find_function(table, library, "lapilli_gpu_back_end")) {
    if (std::atexit([] { exit_has_begun = true; }) != 0) throw std::bad_alloc();
    return {table()};
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the error for each thread
  return {nullptr,
          fmt::format("Lapilli's CUDA back end cannot be loaded: {}. {}", dlerror(), kAdvice)};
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
  return {0, has_gpu ? failure : "the driver shows no GPU"};
}

}  // namespace

const BackEnd& back_end() {
  const auto& [table, failure] = loaded_module();
  if (table == nullptr) throw UnfitDevice(failure);
  return *table;
}

bool is_shutting_down() { return exit_has_begun; }

const GpuInventory& census() {
  static const GpuInventory result = take_census();
  return result;
}

Place locate(const void* pointer) {
  const Driver* const driver = loaded_driver();
  if (driver == nullptr) return {};
  unsigned type = 0;
  int ordinal = 0;
  unsigned is_managed = 0;
  std::array attributes{Driver::kMemoryTypeAttribute, Driver::kOrdinalAttribute,
                        Driver::kManagedAttribute};
  std::array<void*, 3> values{&type, &ordinal, &is_managed};
  // The query fails until the driver is initialised, and until then all memory is the host's.
  if (driver->pointer_attributes(attributes.size(), attributes.data(), values.data(),
                                 reinterpret_cast<std::uintptr_t>(pointer)) != Driver::kSuccess) {
    return {};
  }
  // With no back end to reach the GPU through, managed memory is still within the host's reach.
  if (is_managed != 0 && loaded_module().table == nullptr) return {};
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
