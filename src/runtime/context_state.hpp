#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "lapilli/context.hpp"
#include "runtime/device.hpp"
#include "runtime/settings.hpp"

namespace lapilli {

/// Overrides that let tests reach every path with small matrices. Zero leaves the choice alone.
struct TuningOverrides {
  Index tile = 0;
  /// How many tasks the scheduler records before it starts the first.
  Index window = 0;
  /// How many tasks it starts before it waits for the first.
  Index in_flight = 0;
  /// The order from which Hermitian matrices are reduced in two stages.
  Index two_stages_from = 0;
  /// Under Math::fast, CPU devices round as tensor cores do, very slowly.
  bool emulate_tensor_cores = false;
};

/// The inside of a Context: its devices, settings and counters.
class ContextState {
 public:
  /// Throws DeviceError if a named device is missing.
  explicit ContextState(const Settings& settings);
  /// A context on devices that the caller made.
  explicit ContextState(std::vector<std::unique_ptr<Device>> devices);

  ContextState(const ContextState&) = delete;
  ContextState& operator=(const ContextState&) = delete;
  ~ContextState();

  /// Throws InvalidArgument during a call.
  void require_idle() const;

  void count_flops(const Device& device, double flops);

  [[nodiscard]] const std::vector<std::unique_ptr<Device>>& devices() const { return devices_; }
  [[nodiscard]] Stats stats() const;
  /// Whether the devices are `auto`.
  [[nodiscard]] bool automatic() const { return automatic_; }
  [[nodiscard]] bool has_cap() const { return cap_.has_value(); }

  /// Whether `device` is to multiply single precision as split float16.
  [[nodiscard]] bool splits_on(const Device& device) const {
    return math == Math::fast && (overrides.emulate_tensor_cores || device.has_tensor_cores());
  }

  Math math = Math::standard;
  /// Null without MPI.
  std::shared_ptr<Communicator> communicator;
  /// This process's rank, and the number of ranks, among those that share this node's GPUs.
  int node_rank = 0;
  int node_ranks = 1;
  void* stream = nullptr;
  ProgressCallback progress;
  Allocator allocator;
  /// If set, this provides large workspace on the matrix's GPU, in the order of `stream`. It is
  /// called on the calling thread.
  Lender workspace_lender;
  /// If set, this provides the host's copy of a matrix that streams through the devices.
  std::function<Buffer(Bytes)> allocate_on_host;
  /// Whether that copy is in a file, which the system pages in and out.
  bool host_copy_is_paged = false;
  /// If set, `auto` chooses this device. That keeps work for a matrix on the device that holds it.
  Device* home = nullptr;
  TuningOverrides overrides;
  Bytes bytes_to_device = 0;
  Bytes bytes_to_host = 0;

 private:
  friend class Call;

  std::vector<Device*> choose_devices(std::span<const Place> places, int gpus_worth_using);
  Device* device_at(Place place);
  void add(std::unique_ptr<Device> device);

  std::atomic<bool> in_call_ = false;
  bool automatic_ = false;
  std::optional<Bytes> cap_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<double> flops_;
};

/// Gives the library's own code access to a Context's state.
struct ContextAccess {
  /// Throws InvalidArgument if the context has been moved from.
  static ContextState& state(const Context& context);
  /// Another handle on the same state, which keeps it alive.
  static Context share(const Context& context);
  static void replace_state(Context& context, std::shared_ptr<ContextState> state);
};

}  // namespace lapilli
