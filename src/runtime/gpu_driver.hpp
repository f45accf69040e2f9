#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace lapilli::gpu {

/// The NVIDIA driver's own entry points, for questions that must be answered without the back end.
/// Starting CUDA takes a second, and makes the process unsafe to fork. They are declared here, with
/// the constants of cuda.h, so that the library needs neither the toolkit nor a driver.
struct Driver {
  static constexpr int kSuccess = 0;
  static constexpr int kNotInitialized = 3;
  static constexpr int kInvalidContext = 201;
  static constexpr int kMemoryTypeAttribute = 2;
  static constexpr int kManagedAttribute = 8;
  static constexpr int kOrdinalAttribute = 9;
  static constexpr unsigned kHostMemory = 1;
  static constexpr unsigned kDeviceMemory = 2;

  int (*init)(unsigned flags);
  int (*count_devices)(int* count);
  int (*pointer_attributes)(unsigned count, int* attributes, void** values, std::uintptr_t pointer);
  int (*get_context)(void** context);
  int (*set_context)(void* context);
  int (*synchronize_stream)(void* stream);
};

/// Looks up `name` in `library`, and returns whether it was found.
template <class Function>
bool find_function(Function& function, void* library, const char* name) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

/// Null until someone in this process has loaded the driver.
const Driver* loaded_driver() noexcept;

/// Loads the driver. Null if there is none.
const Driver* load_driver() noexcept;

/// This thread's CUDA context, or null.
void* current_context() noexcept;

}  // namespace lapilli::gpu
