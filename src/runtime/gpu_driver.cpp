#include "runtime/gpu_driver.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>

namespace lapilli::gpu {
namespace {

constexpr const char* kDriverLibrary = "libcuda.so.1";

/// How many shared objects the process has loaded so far.
unsigned long long library_loads() {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* out) {
        *static_cast<unsigned long long*>(out) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

/// The driver's library, if it is loaded. The handle is kept for the life of the process.
void* driver_library() {
  static std::atomic<void*> library = nullptr;
  static std::atomic<unsigned long long> loads_at_last_search = 0;
  if (library != nullptr) return library;
  // A search reads the disk, so repeat it only when it could have a new answer.
  const unsigned long long loads = library_loads();
  if (loads != loads_at_last_search) {
    if (void* const found = dlopen(kDriverLibrary, RTLD_LAZY | RTLD_NOLOAD)) library = found;
    loads_at_last_search = loads;
  }
  return library;
}

}  // namespace

const Driver* loaded_driver() noexcept {
  void* const library = driver_library();
  if (library == nullptr) return nullptr;
  static Driver driver{};
  static const bool complete =
      find_function(driver.init, library, "cuInit") &&
      find_function(driver.count_devices, library, "cuDeviceGetCount") &&
      find_function(driver.pointer_attributes, library, "cuPointerGetAttributes") &&
      find_function(driver.get_context, library, "cuCtxGetCurrent") &&
      find_function(driver.set_context, library, "cuCtxSetCurrent") &&
      find_function(driver.synchronize_stream, library, "cuStreamSynchronize");
  return complete ? &driver : nullptr;
}

const Driver* load_driver() noexcept {
  return dlopen(kDriverLibrary, RTLD_LAZY) == nullptr ? nullptr : loaded_driver();
}

void* current_context() noexcept {
  const Driver* const driver = loaded_driver();
  void* context = nullptr;
  return driver != nullptr && driver->get_context(&context) == Driver::kSuccess ? context : nullptr;
}

}  // namespace lapilli::gpu
