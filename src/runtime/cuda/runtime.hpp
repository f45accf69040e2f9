#pragma once

// Status checks and owning handles for the CUDA runtime.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>

#include "core/sizes.hpp"
#include "lapilli/view.hpp"
#include "runtime/buffer.hpp"
#include "runtime/gpu_driver.hpp"

namespace lapilli::gpu {

/// Throws OutOfMemory or DeviceError, saying that `action` failed because of `reason`.
[[noreturn]] void fail(std::string_view action, std::string_view reason, bool out_of_memory);

void check(cudaError_t status, std::string_view action);

/// Discards a status, as destructors must. A sticky error shows in the next checked call.
void discard_status(cudaError_t status) noexcept;

/// Makes a GPU current on this thread, and then restores the caller's context, or its lack of one.
/// Restoring with cudaSetDevice would start CUDA on GPU 0 for a thread that never used it. Every
/// CUDA call needs one of these in scope, or the runtime picks a GPU by itself.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal);
  /// Ignores a failure, for use in destructors.
  CurrentDevice(int ordinal, std::nothrow_t /*unused*/) noexcept;
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  void* previous_ = current_context();
};

template <auto kDestroy>
struct Destroy {
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    if constexpr (std::is_same_v<decltype(kDestroy(handle)), cudaError_t>) {
      discard_status(kDestroy(handle));
    } else {
      kDestroy(handle);
    }
  }
};

template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<kDestroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using StreamEvent = Owned<cudaEvent_t, cudaEventDestroy>;
using PinnedMemory = Owned<std::byte*, cudaFreeHost>;

/// An attribute of the current GPU.
int current_attribute(cudaDeviceAttr attribute);
Bytes free_bytes(int ordinal);
/// Null if memory has run out. Freeing the buffer waits for all work on the GPU.
Buffer allocate_on_gpu(int ordinal, Bytes bytes);

Stream make_stream(bool urgent);
/// A thread that waits for the event spins, or with `blocking_sync` blocks and frees its core.
StreamEvent make_event(bool blocking_sync = false);
/// Pinned host memory that every GPU can address.
PinnedMemory allocate_pinned(Bytes bytes);

}  // namespace lapilli::gpu
