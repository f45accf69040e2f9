#include "runtime/cpu/cpu_device.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "core/host.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "runtime/host_queue.hpp"

namespace lapilli {
namespace {

struct CpuMarker final : Marker, Latch {
  void synchronize() override { pass(); }
};

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(bool threaded) : threaded_(threaded) {}

  void submit(Job job) override {
    host_queue_.push([this, job = std::move(job)] { job(*engine_); }, !threaded_);
  }

  Event record() override {
    auto marker = std::make_shared<CpuMarker>();
    host_queue_.push_signal(marker);
    return marker;
  }

  void wait(const Event& event) override {
    host_queue_.push([event] { event->synchronize(); }, !threaded_);
  }

  [[nodiscard]] bool runs_at_once() const override { return !threaded_; }
  void discard() noexcept override { host_queue_.discard(); }
  void drain() noexcept override { host_queue_.drain(); }

 private:
  bool threaded_;
  std::unique_ptr<Engine> engine_ = make_cpu_engine();
  HostQueue host_queue_;
};

class CpuDevice : public Device {
 public:
  CpuDevice(std::optional<Bytes> cap, bool logical, int sharers)
      : Device("cpu", {}, cap, kCpuTuning), logical_(logical), sharers_(sharers) {}

  [[nodiscard]] bool is_plain_cpu() const override { return !logical_; }

  [[nodiscard]] bool can_address(const Region& region) const override {
    return !logical_ && blas_can_address(region) && fits_in_ram(region);
  }

  [[nodiscard]] int queue_count(Lane /*lane*/) const override { return 1; }

  Queue& queue(Lane lane, int /*index*/) override {
    auto& queue = queues_.at(static_cast<std::size_t>(lane));
    if (!queue) queue = std::make_unique<CpuQueue>(logical_);
    return *queue;
  }

  DeviceStatus& status() override { return status_; }
  void run_now(const Job& job) override { job(*engine_); }

 protected:
  static bool blas_can_address(const Region& region) {
    return region.place.on_host() &&
           region.pitch / region.element <= std::numeric_limits<int>::max();
  }

  /// In place, a mapped file larger than RAM would be paged in once for every step. Copying it by
  /// tiles reads it far less.
  static bool fits_in_ram(const Region& region) {
    static const Bytes total = host_memory().total;
    return region.bytes() <= total;
  }

  [[nodiscard]] Bytes free_memory() const override {
    // The other half is for the caller's matrix, whose mapped pages count as available.
    return host_memory().available / 2 / sharers_;
  }

  Buffer allocate_uncounted(Bytes bytes) override {
    Buffer buffer(static_cast<std::byte*>(allocate_aligned(bytes)),
                  [](std::byte* data) { std::free(data); });
    if (buffer && poison_allocations) std::memset(buffer.get(), 0xff, bytes);
    return buffer;
  }

 private:
  bool logical_;
  int sharers_;
  DeviceStatus status_;
  std::unique_ptr<Engine> engine_ = make_cpu_engine();
  std::array<std::unique_ptr<CpuQueue>, kLanes.size()> queues_;
};

class HostHolder final : public CpuDevice {
 public:
  explicit HostHolder(std::function<Buffer(Bytes)> allocate)
      : CpuDevice({}, false, 1), allocate_(std::move(allocate)) {}

  [[nodiscard]] bool can_address(const Region& region) const override {
    return blas_can_address(region);
  }

 private:
  /// `allocate_` throws for itself.
  [[nodiscard]] Bytes free_memory() const override {
    return allocate_ ? std::numeric_limits<Bytes>::max() / 2 : host_memory().available;
  }

  Buffer allocate_uncounted(Bytes bytes) override {
    return allocate_ ? allocate_(bytes) : CpuDevice::allocate_uncounted(bytes);
  }

  std::function<Buffer(Bytes)> allocate_;
};

}  // namespace

std::unique_ptr<Device> make_host_holder(std::function<Buffer(Bytes)> allocate) {
  return std::make_unique<HostHolder>(std::move(allocate));
}

std::unique_ptr<Device> make_plain_cpu_device(std::optional<Bytes> cap) {
  return std::make_unique<CpuDevice>(cap, false, 1);
}

std::unique_ptr<Device> make_logical_cpu_device(std::optional<Bytes> cap, int sharers) {
  return std::make_unique<CpuDevice>(cap, true, sharers);
}

}  // namespace lapilli
