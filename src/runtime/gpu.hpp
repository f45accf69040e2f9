#pragma once

// The boundary to the GPU back end, which is a module that the library loads when it first needs a
// GPU. So the library itself starts on a machine with none of NVIDIA's libraries.

#include <memory>
#include <optional>
#include <string>

#include "lapilli/context.hpp"
#include "lapilli/error.hpp"
#include "runtime/device.hpp"

namespace lapilli::dense {
struct GpuFunctions;
}
namespace lapilli::krylov {
struct GpuFunctions;
}
namespace lapilli::blocks {
struct GpuFunctions;
}
namespace lapilli::hmatrix {
struct GpuFunctions;
}
namespace lapilli::bem {
struct GpuFunctions;
}
namespace lapilli::bench {
struct GpuFunctions;
}

namespace lapilli::gpu {

struct GpuInventory {
  int count = 0;
  /// The reason, when the count is zero.
  std::string why_none;
  /// Whether the reason is a driver that cannot run this build.
  bool unfit_driver = false;
};

/// A GPU that is present and free, but that this build, the driver or the libraries cannot run on.
/// `auto` reports this instead of silently falling back to the CPU.
class UnfitDevice : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The table of all that a back end supplies.
struct BackEnd {
  GpuInventory (*count_gpus)();
  /// Starts no CUDA context on the GPU.
  DeviceInfo (*describe)(int ordinal);
  /// The GPU of this thread's CUDA context, if it has one.
  std::optional<int> (*current_gpu)();
  /// `sharers` is the number of logical devices on that GPU.
  std::unique_ptr<Device> (*make_device)(int ordinal, std::optional<Bytes> cap, int sharers);
  /// Memory that belongs to no context. Throws OutOfMemory.
  std::shared_ptr<void> (*allocate_result)(int ordinal, Bytes bytes);
  void (*synchronize_stream)(void* stream, int ordinal);
  /// The stream of a GPU's engine.
  void* (*stream_of)(Engine& engine);
  /// Copy and zero the memory of a GPU that the calling device is not on. Both block until done.
  void (*copy_blocking)(const Region& to, const Region& from);
  void (*zero_blocking)(const Region& region, Part part);

  // The kernels of each layer, as its kernels.hpp declares them.
  const dense::GpuFunctions* dense = nullptr;
  const krylov::GpuFunctions* krylov = nullptr;
  const blocks::GpuFunctions* blocks = nullptr;
  const hmatrix::GpuFunctions* hmatrix = nullptr;
  const bem::GpuFunctions* bem = nullptr;
  /// The vendor's routines, for `lapilli bench` to compare with. Null without the command.
  const bench::GpuFunctions* bench = nullptr;
};

/// The CUDA module's table, with this layer's functions only.
BackEnd cuda_runtime_functions();

/// Throws DeviceError if the module cannot be loaded.
const BackEnd& back_end();

/// Whether the process is exiting, and may have destroyed the statics of NVIDIA's libraries. That
/// happens before the destructor of any static that was made before they were loaded.
bool is_shutting_down();

const GpuInventory& census();

/// Finds which memory `pointer` is in, without starting CUDA in a process that has not used it.
Place locate(const void* pointer);

/// Blocks until the work on the caller's stream is done. Null is the default stream of `place`.
void synchronize_stream(void* stream, Place place);

}  // namespace lapilli::gpu
