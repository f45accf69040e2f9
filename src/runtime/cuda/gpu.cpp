#include "runtime/gpu.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include <algorithm>

#include "lapilli/error.hpp"
#include "runtime/cuda/copies.hpp"
#include "runtime/cuda/cuda_device.hpp"
#include "runtime/cuda/cuda_queue.hpp"
#include "runtime/cuda/nvml.hpp"
#include "runtime/cuda/runtime.hpp"
#include "runtime/cuda/zero.hpp"

namespace lapilli::gpu {
namespace {

static_assert(Driver::kNotInitialized == CUDA_ERROR_NOT_INITIALIZED &&
              Driver::kInvalidContext == CUDA_ERROR_INVALID_CONTEXT &&
              Driver::kMemoryTypeAttribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE &&
              Driver::kManagedAttribute == CU_POINTER_ATTRIBUTE_IS_MANAGED &&
              Driver::kOrdinalAttribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL &&
              Driver::kHostMemory == CU_MEMORYTYPE_HOST &&
              Driver::kDeviceMemory == CU_MEMORYTYPE_DEVICE);

GpuInventory query_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  discard_status(status);
  if (status == cudaErrorInsufficientDriver) {
    int driver = 0;
    discard_status(cudaDriverGetVersion(&driver));
    if (driver == 0) return {0, "there is no NVIDIA driver"};
    return {0,
            fmt::format("the NVIDIA driver is for CUDA {}.{}, and this build of Lapilli needs one "
                        "for CUDA {} or later",
                        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000),
            true};
  }
  if (status != cudaSuccess) {
    return {
        0, cudaGetErrorString(status),
        status == cudaErrorSystemDriverMismatch || status == cudaErrorCompatNotSupportedOnDevice};
  }
  return {count, count == 0 ? "the driver shows no GPU" : ""};
}

DeviceInfo describe(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describe a device");
  const auto total = static_cast<Bytes>(properties.totalGlobalMem);
  // For a MIG instance, NVML reports the whole GPU's free memory, so limit it to the total.
  return {fmt::format("cuda:{}", ordinal), static_cast<const char*>(properties.name), total,
          std::min(total, free_bytes_without_context(ordinal).value_or(0))};
}

std::optional<int> current_gpu() {
  if (current_context() == nullptr) return {};
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "name the current device");
  return ordinal;
}

std::shared_ptr<void> allocate_result(int ordinal, Bytes bytes) {
  if (Buffer memory = allocate_on_gpu(ordinal, bytes)) return memory;
  const Bytes free = free_bytes(ordinal);
  throw OutOfMemory(fmt::format("too little memory on cuda:{}: a result needs {} bytes ({}), and "
                                "{} bytes ({}) are free",
                                ordinal, bytes, format_bytes(bytes), free, format_bytes(free)),
                    bytes, free);
}

void synchronize_callers_stream(void* stream, int ordinal) {
  const CurrentDevice current(ordinal);
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "finish the caller's stream");
}

void copy_blocking(const Region& to, const Region& from) {
  const CurrentDevice current(to.place.on_host() ? from.place.ordinal : to.place.ordinal);
  copy_directly(cudaStreamPerThread, to, from);
  check(cudaStreamSynchronize(cudaStreamPerThread), "copy a block");
}

void zero_blocking(const Region& region, Part part) {
  const CurrentDevice current(region.place.ordinal);
  zero_part(cudaStreamPerThread, region, part);
  check(cudaStreamSynchronize(cudaStreamPerThread), "zero a block");
}

}  // namespace

BackEnd cuda_runtime_functions() {
  return {query_gpus,
          describe,
          current_gpu,
          make_cuda_device,
          allocate_result,
          synchronize_callers_stream,
          [](Engine& engine) -> void* { return stream_of(engine); },
          copy_blocking,
          zero_blocking};
}

}  // namespace lapilli::gpu
