#include "runtime/cuda/cuda_device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <new>
#include <vector>

#include "lapilli/error.hpp"
#include "runtime/cuda/cuda_queue.hpp"
#include "runtime/cuda/libraries.hpp"
#include "runtime/cuda/zero.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::gpu {
namespace {

/// With two streams, one kernel fills the multiprocessors that the last wave of another leaves
/// idle, and the host stages one tile while the GPU copies another. Urgent kernels are mostly
/// small, and it takes four to fill the GPU.
constexpr int queues_for(Lane lane) { return lane == Lane::urgent ? 4 : 2; }

constexpr int kComputeQueues = queues_for(Lane::urgent) + queues_for(Lane::bulk);
constexpr Bytes kAlignment = 256;

/// The size of cuBLAS's workspace depends only on the cap, because cuBLAS chooses its kernels, and
/// so its rounding, by that size.
Bytes blas_workspace(std::optional<Bytes> cap) {
  constexpr Bytes kLeast = 16 * kKiB;
  constexpr Bytes kMost = 4 * kMiB;
  return cap ? std::clamp(round_up(*cap / 128, kAlignment), kLeast, kMost) : kMost;
}

void require_kernels(int ordinal) {
  const cudaError_t status = try_loading_kernels();
  if (status == cudaSuccess) return;
  if (status == cudaErrorMemoryAllocation) check(status, "load a kernel");
  cudaDeviceProp card{};
  check(cudaGetDeviceProperties(&card, ordinal), "describe a device");
  throw UnfitDevice(
      fmt::format("the driver cannot load this build of Lapilli on cuda:{} ({}): {}. Build it with "
                  "-DCMAKE_CUDA_ARCHITECTURES={}{}",
                  ordinal, static_cast<const char*>(card.name), cudaGetErrorString(status),
                  card.major, card.minor));
}

CardProperties properties_of(int ordinal) {
  const CurrentDevice current(ordinal);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure a device's memory");
  return {current_attribute(cudaDevAttrMultiProcessorCount),
          current_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin), static_cast<Bytes>(total)};
}

class CudaDevice final : public Device {
 public:
  CudaDevice(int ordinal, std::optional<Bytes> cap, int sharers)
      : Device(fmt::format("cuda:{}", ordinal), {Place::Kind::gpu, ordinal}, cap,
               tuning_for(properties_of(ordinal))),
        ordinal_(ordinal),
        sharers_(sharers) {
    const CurrentDevice current(ordinal);
    require_kernels(ordinal);
    require_recent_cusolver();
    status_memory_ = allocate_pinned(sizeof(DeviceStatus));
    status_ = new (status_memory_.get()) DeviceStatus;
    for (const Lane lane : kLanes) {
      for (int i = 0; i < queues_for(lane); ++i) {
        queues_in(lane).push_back(std::make_unique<CudaQueue>(ordinal, lane));
      }
    }
  }

  ~CudaDevice() override {
    const CurrentDevice current(ordinal_, std::nothrow);
    for (auto& lane : queues_) lane.clear();
    status_memory_.reset();
  }

  void require_full_precision(Dtype dtype) const override { require_full_products(dtype); }

  /// Only some GPUs of compute capability 7.5 have tensor cores, and CUDA does not say which.
  [[nodiscard]] bool has_tensor_cores() const override {
    const CurrentDevice current(ordinal_);
    return current_attribute(cudaDevAttrComputeCapabilityMajor) >= 8;
  }

  [[nodiscard]] bool can_address(const Region& region) const override {
    return region.place == place() &&
           region.pitch / region.element <= std::numeric_limits<int>::max() &&
           reinterpret_cast<std::uintptr_t>(region.data) % region.element == 0;
  }

  /// The tensor cores' float64 kernels need columns that are aligned to 16 bytes.
  [[nodiscard]] bool runs_at_full_rate_on(const Region& region) const override {
    return (reinterpret_cast<std::uintptr_t>(region.data) | region.pitch) % 16 == 0;
  }

  [[nodiscard]] int queue_count(Lane lane) const override { return queues_for(lane); }
  Queue& queue(Lane lane, int index) override { return *queues_in(lane).at(index); }
  DeviceStatus& status() override { return *status_; }
  void run_now(const Job& job) override { queues_in(Lane::urgent).front()->run_now(job); }

  Bytes scratch_needed(Dtype dtype, Index n) override {
    return kComputeQueues * (blas_workspace(cap()) + solver_scratch(dtype, n));
  }

  /// Under a cap cuBLAS's workspace is small, and a named cap must also hold that of a tiled solve.
  Bytes least_scratch(bool for_all_queues) override {
    if (!for_all_queues && !cap()) return blas_workspace(cap());
    if (least_solver_scratch_ == 0) least_solver_scratch_ = solver_scratch(Dtype::float64, 1);
    return kComputeQueues * (blas_workspace(cap()) + least_solver_scratch_);
  }

  Buffer allocate_host_buffer(Bytes bytes) override {
    const CurrentDevice current(ordinal_);
    return {allocate_pinned(bytes).release(), [ordinal = ordinal_](std::byte* data) {
              const CurrentDevice for_freeing(ordinal, std::nothrow);
              const PinnedMemory freed(data);
            }};
  }

  void reserve_staging(Bytes block_bytes) override {
    const CurrentDevice current(ordinal_);
    for (const Lane lane : {Lane::upload, Lane::download}) {
      for (const auto& queue : queues_in(lane)) {
        const Bytes growth = queue->ring().growth_for(block_bytes);
        if (growth > 0 && before_allocation) before_allocation(growth);
        queue->ring().reserve(block_bytes);
      }
    }
  }

 private:
  std::vector<std::unique_ptr<CudaQueue>>& queues_in(Lane lane) {
    return queues_.at(static_cast<std::size_t>(lane));
  }

  Bytes solver_scratch(Dtype dtype, Index n) {
    const CurrentDevice current(ordinal_);
    return round_up(queues_in(Lane::urgent).front()->handles().potrf_scratch(dtype, n), kAlignment);
  }

  void partition_scratch(std::span<std::byte> scratch) override {
    const std::size_t blas = blas_workspace(cap());
    const std::size_t share = std::max(scratch.size() / kComputeQueues, blas);
    for (const Lane lane : {Lane::urgent, Lane::bulk}) {
      for (const auto& queue : queues_in(lane)) {
        queue->handles().scratch = {};
        if (scratch.empty()) continue;
        queue->handles().scratch = {scratch.first(blas), scratch.subspan(blas, share - blas)};
        scratch = scratch.subspan(share);
      }
    }
  }

  /// A larger cap gives cuBLAS more workspace, so the cap must grow by more than the shortfall.
  [[nodiscard]] Bytes cap_that_holds(Bytes bytes) const override {
    const Bytes rest = bytes - kComputeQueues * blas_workspace(cap());
    while (bytes < rest + kComputeQueues * blas_workspace(bytes)) {
      bytes = rest + kComputeQueues * blas_workspace(bytes);
    }
    return bytes;
  }

  [[nodiscard]] Bytes free_memory() const override {
    // The margin is for the library handles and kernels that CUDA loads on first use.
    const Bytes free = free_bytes(ordinal_);
    const Bytes margin = std::min(kGiB, std::max(free / 4, 256 * kMiB));
    return std::max<Bytes>(0, free / sharers_ - margin);
  }

  Buffer allocate_uncounted(Bytes bytes) override {
    Buffer buffer = allocate_on_gpu(ordinal_, bytes);
    if (buffer && poison_allocations) {
      const CurrentDevice current(ordinal_);
      cudaStream_t stream = queues_in(Lane::upload).front()->handles().stream();
      check(cudaMemsetAsync(buffer.get(), 0xff, bytes, stream), "fill memory");
      check(cudaStreamSynchronize(stream), "fill memory");
    }
    return buffer;
  }

  int ordinal_;
  int sharers_;
  PinnedMemory status_memory_;
  DeviceStatus* status_ = nullptr;
  std::array<std::vector<std::unique_ptr<CudaQueue>>, kLanes.size()> queues_;
  /// Every workspace query under a cap needs this, so cuSOLVER is asked only once.
  Bytes least_solver_scratch_ = 0;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(int ordinal, std::optional<Bytes> cap, int sharers) {
  return std::make_unique<CudaDevice>(ordinal, cap, sharers);
}

}  // namespace lapilli::gpu
