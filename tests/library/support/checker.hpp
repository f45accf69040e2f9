#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "runtime/device.hpp"
#include "support/shadow_memory.hpp"

namespace lapilli::testing {

/// A race detector for the scheduler, on simulated devices that need no GPU.
///
/// Its queues defer every job until the host waits, and then run them in a random order that
/// respects only the requested waits. Each job carries a vector clock, and each entry that its
/// kernels really touch is checked against the last jobs to touch it. So a missing wait is found
/// even when the result happens to be right, whatever accesses were declared to the scheduler.
class Checker {
 public:
  static constexpr int kHost = -1;
  static constexpr int kPinned = -2;

  explicit Checker(unsigned seed = 0) : random_(seed) {}

  /// The checker must outlive the device.
  std::unique_ptr<Device> make_device(std::optional<Bytes> cap);

  /// Assigns memory to a device, to simulate a caller's array in GPU memory.
  void adopt(const std::byte* data, Bytes bytes, int device);
  void disown(const std::byte* data);
  [[nodiscard]] int owner_of(const std::byte* address) const;

  /// Whether the host has waited for every job.
  [[nodiscard]] bool idle() const;

  std::vector<std::string> violations;
  int waits_seen = 0;
  /// The index of a wait to leave out, to show that the checker notices. Jobs then run in the order
  /// of submission, since a kernel that met garbage could crash.
  int wait_to_drop = -1;
  int jobs_seen = 0;

  // The members below are for the checker's own queues and engines.

  /// Serialises the threads of a batched call, which has one for each device.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() const {
    return std::unique_lock(mutex_);
  }
  int add_queue(Engine& engine);
  void submit(int queue, Job job);
  [[nodiscard]] const Clock& clock_of(int queue) const { return queues_[queue].clock; }
  void wait(int queue, const Clock& event);
  void synchronize(const Clock& event);
  /// Checks an access by the running job.
  void touch(const Region& region, Part part, bool writes, const char* operation);
  void report_violation(std::string violation);

 private:
  static constexpr int kMaxQueues = 48;

  struct Deferred {
    Job job;
    Clock clock;
    int number;
  };

  struct DeferredQueue {
    Engine* engine = nullptr;
    Clock clock = Clock(kMaxQueues);
    std::deque<Deferred> jobs{};
  };

  struct Owned {
    Bytes bytes;
    int device;
  };

  [[nodiscard]] bool can_run(int queue) const;
  void run_any_job();

  mutable std::recursive_mutex mutex_;
  std::mt19937 random_;
  std::vector<DeferredQueue> queues_;
  Clock executed_ = Clock(kMaxQueues);
  Clock host_ = Clock(kMaxQueues);
  int running_queue_ = 0;
  Clock running_clock_;
  int devices_ = 0;
  std::map<const std::byte*, Owned> owned_;
  ShadowMemory shadow_;
};

}  // namespace lapilli::testing
