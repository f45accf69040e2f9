// The checker's devices: engines to which the CPU's kernels declare the memory that they touch.

#include <algorithm>
#include <cstring>

#include "core/temporarily.hpp"
#include "runtime/cpu/cpu_engine.hpp"
#include "support/checker.hpp"

namespace lapilli::testing {
namespace {

/// Reports one device's memory accesses to the checker.
struct AccessReporter {
  Checker& checker;
  int device;
  std::unique_ptr<Engine> cpu = make_cpu_engine();

  [[nodiscard]] bool owns(const Region& region) const {
    return checker.owner_of(region.data) == device &&
           checker.owner_of(region.at(region.rows - 1, region.cols - 1)) == device;
  }
};

class CheckedEngine final : public Engine {
 public:
  /// `wait` is what finish() does.
  CheckedEngine(Checker& checker, int device, const DeviceStatus& status,
                std::function<void()> wait)
      : reporter_{checker, device}, status_(status), wait_(std::move(wait)) {}

  void finish() override { wait_(); }

  void copy(const Region& to, const Region& from, Part part) override {
    const bool upload = reporter_.owns(to);
    if (!upload && !reporter_.owns(from))
      reporter_.checker.report_violation("a copy between two others");
    const bool pageable = reporter_.checker.owner_of((upload ? from : to).data) == Checker::kHost;
    if (pageable && staging_ && *staging_ < std::min(to.bytes(), kMiB)) {
      reporter_.checker.report_violation("a copy for which no staging was reserved");
    }
    reporter_.checker.touch(from, part, false, "a copy");
    reporter_.checker.touch(to, upload ? Part::all : part, true, "a copy");
    // An upload to a GPU may leave anything in the entries outside `part`, so poison them.
    for (Index col = 0; upload && col < to.cols; ++col) {
      std::memset(to.at(0, col), 0xff, to.column_bytes());
    }
    reporter_.cpu->copy(to, from, part);
  }

  void zero(const Region& region, Part part) override {
    // The scheduler orders zeroing against the whole tile, even if `part` is empty.
    reporter_.checker.touch(region, Part::all, true, "zeroing");
    reporter_.cpu->zero(region, part);
  }

  void reserve_staging(Bytes block_bytes) override {
    if (staging_) staging_ = std::max(*staging_, block_bytes);
  }

  /// Runs a job of run_now(). On a GPU it must reserve its own engine's staging buffers to copy.
  void run_alone(const Job& job) {
    const Temporarily none_yet(staging_, {0});
    job(*this);
  }

  [[nodiscard]] bool checks_accesses() const override { return true; }
  void declare(const Region& region, bool writes) override {
    if (region.data != static_cast<const void*>(&status_.log_diagonal) && !reporter_.owns(region))
      reporter_.checker.report_violation("a kernel touches memory of another device");
    reporter_.checker.touch(region, Part::all, writes, "a kernel");
  }

 private:
  AccessReporter reporter_;
  const DeviceStatus& status_;
  std::function<void()> wait_;
  /// The staging bytes that the job has reserved. Empty outside run_alone().
  std::optional<Bytes> staging_;
};

struct CheckedMarker final : Marker {
  CheckedMarker(Checker& owner, Clock time) : checker(owner), clock(std::move(time)) {}
  void synchronize() override { checker.synchronize(clock); }

  Checker& checker;
  Clock clock;
};

class CheckedQueue final : public Queue {
 public:
  CheckedQueue(Checker& checker, Engine& engine)
      : checker_(checker), id_(checker.add_queue(engine)) {}

  void submit(Job job) override { checker_.submit(id_, std::move(job)); }
  Event record() override {
    return std::make_shared<CheckedMarker>(checker_, checker_.clock_of(id_));
  }
  void wait(const Event& event) override {
    checker_.wait(id_, static_cast<const CheckedMarker&>(*event).clock);
  }
  /// Discards nothing, as on a GPU, where every job may have started already.
  void discard() noexcept override {}
  // NOLINTNEXTLINE(bugprone-exception-escape): a job that throws here should end the tests
  void drain() noexcept override { checker_.synchronize(checker_.clock_of(id_)); }

 private:
  Checker& checker_;
  int id_;
};

class CheckedDevice final : public Device {
 public:
  CheckedDevice(Checker& checker, int id, std::optional<Bytes> cap)
      : Device("checked", {}, cap,
               {.efficient_tile = 64,
                .largest_single_call = {128, 128, 128, 128},
                .look_ahead_from = 64,
                .merges_for_values_from = 40,
                .fast_reduction_from = 0,
                .split_product_from = 16,
                .real_product_from = 16}),
        checker_(checker),
        id_(id),
        engine_(checker, id, status_, [] {}),
        callers_engine_(checker, id, status_, [this] { follow_all_jobs(); }) {
    for (std::size_t i = 0; i < kLanes.size() * kQueuesPerLane; ++i) {
      queues_.push_back(std::make_unique<CheckedQueue>(checker, engine_));
    }
  }

  [[nodiscard]] bool can_address(const Region& region) const override {
    return checker_.owner_of(region.data) == id_;
  }
  [[nodiscard]] int queue_count(Lane /*lane*/) const override { return kQueuesPerLane; }
  Queue& queue(Lane lane, int index) override {
    return *queues_.at(static_cast<int>(lane) * kQueuesPerLane + index);
  }
  Buffer allocate_host_buffer(Bytes bytes) override {
    Buffer buffer(new std::byte[bytes], [&checker = checker_](const std::byte* data) {
      checker.disown(data);
      delete[] data;
    });
    checker_.adopt(buffer.get(), bytes, Checker::kPinned);
    return buffer;
  }
  DeviceStatus& status() override { return status_; }
  void run_now(const Job& job) override {
    const auto turn = checker_.lock();
    follow_all_jobs();
    callers_engine_.run_alone(job);
  }
  Bytes scratch_needed(Dtype /*dtype*/, Index /*n*/) override { return 256; }
  Bytes least_scratch(bool /*for_all_queues*/) override { return 256; }

 private:
  static constexpr int kQueuesPerLane = 2;

  /// Runs an empty job, so that the caller's next accesses count as those of a job that comes after
  /// all that the host has awaited.
  void follow_all_jobs() {
    queues_.front()->submit([](Engine&) {});
    queues_.front()->drain();
  }

  [[nodiscard]] Bytes free_memory() const override { return kGiB; }

  Buffer allocate_uncounted(Bytes bytes) override {
    Buffer buffer(new std::byte[bytes], [&checker = checker_](const std::byte* data) {
      checker.disown(data);
      delete[] data;
    });
    std::memset(buffer.get(), 0xff, bytes);
    checker_.adopt(buffer.get(), bytes, id_);
    return buffer;
  }

  Checker& checker_;
  int id_;
  DeviceStatus status_;
  CheckedEngine engine_;
  CheckedEngine callers_engine_;
  std::vector<std::unique_ptr<CheckedQueue>> queues_;
};

}  // namespace

std::unique_ptr<Device> Checker::make_device(std::optional<Bytes> cap) {
  return std::make_unique<CheckedDevice>(*this, devices_++, cap);
}

}  // namespace lapilli::testing
