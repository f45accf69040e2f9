#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/buffer.hpp"
#include "runtime/device_status.hpp"
#include "runtime/queue.hpp"
#include "runtime/region.hpp"
#include "runtime/tuning.hpp"

namespace lapilli {

/// One logical device: memory under a cap, and queues that work on it.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Place place() const { return place_; }
  [[nodiscard]] std::optional<Bytes> cap() const { return cap_; }
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] Bytes held() const { return held_; }
  [[nodiscard]] Bytes peak() const { return peak_; }
  /// Whether this process inherited the device through a fork.
  [[nodiscard]] bool inherited() const;

  /// The bytes that allocate() can still give. This may query the driver, so small calls avoid it.
  [[nodiscard]] Bytes available() const;
  /// Throws OutOfMemory.
  Buffer allocate(Bytes bytes);
  /// Like allocate(), but checks a large request against available() first, because the host
  /// overcommits memory.
  Buffer allocate_checked(Bytes bytes);
  /// Like allocate(), but from the lender, and null if that fails. The caller checks the cap.
  Buffer borrow(Bytes bytes, const Lender& lender);
  /// Host memory that this device can copy without staging, and its kernels can address. It does
  /// not count against the cap.
  virtual Buffer allocate_host_buffer(Bytes bytes);
  [[nodiscard]] Place host_buffer_place() const {
    return place_.on_host() ? Place{} : Place{Place::Kind::pinned, place_.ordinal};
  }
  /// Throws an OutOfMemory which says that a total of `bytes` does not fit on this device.
  [[noreturn]] void refuse(Bytes bytes) const;

  /// Whether this is the host itself, working in place, and not a device with memory of its own.
  [[nodiscard]] virtual bool is_plain_cpu() const { return false; }
  /// Throws DeviceError if products in `dtype` might be formed in something narrower.
  virtual void require_full_precision(Dtype /*dtype*/) const {}
  /// Whether the device has tensor cores that multiply float16 and accumulate in float32.
  [[nodiscard]] virtual bool has_tensor_cores() const { return false; }
  /// Whether kernels on this device may work on the caller's memory in place.
  [[nodiscard]] virtual bool can_address(const Region& region) const = 0;
  /// Whether `region` is aligned well enough for full speed. If not, a copy is worth making.
  [[nodiscard]] virtual bool runs_at_full_rate_on(const Region& /*region*/) const { return true; }

  [[nodiscard]] virtual int queue_count(Lane lane) const = 0;
  virtual Queue& queue(Lane lane, int index) = 0;
  virtual DeviceStatus& status() = 0;
  /// Runs a job on the caller's thread while the queues are idle. If the job throws, this waits for
  /// the work that it has started.
  virtual void run_now(const Job& job) = 0;
  /// Waits for the work that run_now()'s jobs have started.
  void finish() {
    run_now([](Engine& engine) { engine.finish(); });
  }

  /// The scratch memory that the device needs to run any kernel, potrf up to order `n` included.
  virtual Bytes scratch_needed(Dtype /*dtype*/, Index /*n*/) { return 0; }
  /// The same for a call without potrf, which runs on run_now()'s queue alone or on all of them.
  virtual Bytes least_scratch(bool /*for_all_queues*/) { return 0; }
  [[nodiscard]] Bytes scratch_held() const { return scratch_bytes_; }
  /// The queues must be idle. The scratch is kept, so that small calls allocate nothing.
  void reserve_scratch(Bytes bytes);
  void release_scratch();
  /// Allocates the staging buffers for copies of host blocks of up to that size, so that a lack of
  /// memory shows before any work starts. The queues must be idle. The buffers are kept.
  virtual void reserve_staging(Bytes /*block_bytes*/) {}

  /// Workspace that is kept after a call, so that the next need not allocate. Throws OutOfMemory.
  std::byte* kept_workspace(Bytes bytes);
  [[nodiscard]] Bytes workspace_held() const { return workspace_bytes_; }
  void release_workspace();

  /// For tests: sees the size of each allocation first, and may throw to make it fail.
  std::function<void(Bytes)> before_allocation;
  /// For tests: fresh memory is filled with NaN.
  bool poison_allocations = false;

 protected:
  Device(std::string name, Place place, std::optional<Bytes> cap, const Tuning& tuning);

  /// The least cap that would hold the allocations which total `bytes` under the present cap.
  [[nodiscard]] virtual Bytes cap_that_holds(Bytes bytes) const { return bytes; }
  /// This device's share of what is free, less a margin.
  [[nodiscard]] virtual Bytes free_memory() const = 0;
  /// Null if memory has run out. The deleter must not use the derived object.
  virtual Buffer allocate_uncounted(Bytes bytes) = 0;
  virtual void partition_scratch(std::span<std::byte> /*scratch*/) {}

 private:
  Buffer counted(Buffer raw, Bytes bytes);

  std::string name_;
  Place place_;
  std::optional<Bytes> cap_;
  Tuning tuning_;
  int process_;
  /// Atomic, because a garbage collector may free a matrix on any thread.
  std::atomic<Bytes> held_ = 0;
  Bytes peak_ = 0;
  Bytes scratch_bytes_ = 0;
  Buffer scratch_;
  Bytes workspace_bytes_ = 0;
  Buffer workspace_;
};

}  // namespace lapilli
