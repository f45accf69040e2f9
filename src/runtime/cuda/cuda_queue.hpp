#pragma once

#include "runtime/cuda/staging_ring.hpp"
#include "runtime/cuda/stream_handles.hpp"
#include "runtime/host_queue.hpp"
#include "runtime/queue.hpp"

namespace lapilli::gpu {

class CudaEngine final : public Engine {
 public:
  CudaEngine(int ordinal, bool urgent) : ordinal_(ordinal), handles_(urgent) {}

  void copy(const Region& to, const Region& from, Part part) override;
  void zero(const Region& region, Part part) override;
  void finish() override;
  void follow(void* stream) override;
  void precede(void* stream) override;
  void reserve_staging(Bytes block_bytes) override { ring_.reserve(block_bytes); }

  StreamHandles& handles() { return handles_; }
  StagingRing& ring() { return ring_; }

 private:
  int ordinal_;
  StreamHandles handles_;
  StagingRing ring_{handles_.stream()};
};

/// `engine` must be a CudaEngine.
inline StreamHandles& handles_of(Engine& engine) {
  return static_cast<CudaEngine&>(engine).handles();
}
inline cudaStream_t stream_of(Engine& engine) { return handles_of(engine).stream(); }

/// A CUDA stream, and the host queue that feeds it. A stream can only wait for an event that has
/// been recorded, and a staged copy takes the host a while, so those steps may run on a thread.
class CudaQueue final : public Queue {
 public:
  /// The GPU must be current.
  CudaQueue(int ordinal, Lane lane);

  void submit(Job job) override;
  Event record() override;
  void wait(const Event& event) override;
  void discard() noexcept override { host_queue_.discard(); }
  void drain() noexcept override;
  /// See Device::run_now.
  void run_now(const Job& job);

  StreamHandles& handles() { return engine_.handles(); }
  StagingRing& ring() { return engine_.ring(); }

 private:
  cudaStream_t stream() { return handles().stream(); }

  int ordinal_;
  bool copies_;
  CudaEngine engine_;
  HostQueue host_queue_;
};

}  // namespace lapilli::gpu
