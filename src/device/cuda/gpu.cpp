#include "device/gpu.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <atomic>

#include "device/cuda/copies.hpp"
#include "device/cuda/launches.hpp"
#include "device/cuda/runtime.hpp"

namespace lapilli::gpu {
namespace {

Census take_census() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  forget(status);
  if (status == cudaErrorInsufficientDriver) {
    return {0, fmt::format("there is no NVIDIA driver, or it is older than CUDA {}",
                           CUDART_VERSION / 1000)};
  }
  if (status != cudaSuccess) return {0, cudaGetErrorString(status)};
  return {count, count == 0 ? "the driver shows no GPU" : ""};
}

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

/// The driver's own pointer query, or null while nobody has loaded the driver. The runtime's query
/// would start CUDA, which takes a second and makes the process unsafe to fork.
decltype(&cuPointerGetAttributes) loaded_pointer_query() {
  static std::atomic<void*> query = nullptr;
  static std::atomic<unsigned long long> loads_at_last_search = 0;
  if (query == nullptr) {
    // A search reads the disk, so repeat it only when it could have a new answer.
    const unsigned long long loads = library_loads();
    if (loads != loads_at_last_search) {
      if (void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
        query = dlsym(driver, "cuPointerGetAttributes");
      }
      loads_at_last_search = loads;
    }
  }
  return reinterpret_cast<decltype(&cuPointerGetAttributes)>(query.load());
}

}  // namespace

const Census& census() {
  static const Census result = take_census();
  return result;
}

DeviceInfo describe(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describe a device");
  return {fmt::format("cuda:{}", ordinal), static_cast<const char*>(properties.name),
          static_cast<Bytes>(properties.totalGlobalMem), free_bytes(ordinal)};
}

Place locate(const void* pointer) {
  const auto query = loaded_pointer_query();
  if (query == nullptr) return {};
  unsigned type = 0;
  int ordinal = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> values{&type, &ordinal};
  // It fails until the driver is started, and until then there is no memory but the host's.
  if (query(attributes.size(), attributes.data(), values.data(),
            reinterpret_cast<CUdeviceptr>(pointer)) != CUDA_SUCCESS) {
    return {};
  }
  if (type == CU_MEMORYTYPE_HOST) return {Place::Kind::pinned, ordinal};
  if (type == CU_MEMORYTYPE_DEVICE) return {Place::Kind::gpu, ordinal};
  return {};
}

void synchronize_stream(void* stream, Place place) {
  const CurrentDevice current(place.ordinal);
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

}  // namespace lapilli::gpu
