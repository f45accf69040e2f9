#pragma once

#include <functional>
#include <memory>

#include "dense/blas/kernels.hpp"
#include "runtime/progress_part.hpp"

namespace lapilli::dense {

class DeviceGroup;

/// The device memory that a routine needs.
struct MemoryNeeds {
  Bytes workspace = 0;
  /// Further workspace that only a rare branch needs. See Worker::with_lazy_workspace.
  Bytes reserve = 0;
  /// The size to pass to Device::reserve_scratch.
  Bytes scratch = 0;
  /// The size to pass to Engine::reserve_staging. This is host memory, so total() leaves it out.
  Bytes staged_block = 0;

  [[nodiscard]] Bytes total() const { return workspace + reserve + scratch; }
  void cover(const MemoryNeeds& other);
};

/// Runs kernels on batches of matrices, in order, on one device and from inside one of its jobs.
class Worker {
 public:
  using Routine = std::function<void()>;

  Worker(Device& device, Engine& engine);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const Tuning& tuning() const { return device_.tuning(); }
  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] DeviceStatus& status() const { return status_; }
  [[nodiscard]] bool is_query() const { return workspace.is_query(); }
  /// False on the plain CPU, which leaves single matrices to LAPACK. Logical CPU devices choose
  /// their methods as a GPU does.
  [[nodiscard]] bool has_teams() const { return has_teams_; }
  /// Whether the matrix stays in host memory, where each pass over it takes a large part of a call.
  [[nodiscard]] bool streams() const { return group != nullptr && device_.place().on_host(); }

  template <Scalar T>
  [[nodiscard]] Kernels<T>& kernels() const {
    return *std::get<Kernels<T>*>(kernels_->table);
  }

  /// Runs one of our own operations, unless this is a workspace query.
  template <Scalar T, class Operation>
  void run(const Operation& op) const {
    if (!is_query()) kernels<T>().run(op);
  }

  /// Waits for the device, and then returns and clears the flag. A workspace query returns nothing.
  [[nodiscard]] std::optional<Index> take_flag(StatusFlag& flag) const;
  /// Like take_flag(), for choosing a branch. It is true in a workspace query, as the worst case.
  [[nodiscard]] bool found(StatusFlag& flag) const { return is_query() || take_flag(flag); }

  /// In a workspace query, records needs other than those that `workspace` sees.
  void expect(const MemoryNeeds& needs) { expected_.cover(needs); }

  MemoryNeeds query_memory(const Routine& routine);
  /// Queues the routine's kernels, with `memory` as its workspace. perform() also waits for them.
  void start(std::byte* memory, Bytes size, const Routine& routine);
  void perform(std::byte* memory, Bytes size, const Routine& routine);
  /// Runs a branch whose workspace is allocated only if it is taken.
  void with_lazy_workspace(const Routine& branch);

  Workspace workspace;
  /// Set in a task of a scheduler, while the device's other queues may be busy.
  bool is_in_task = false;
  /// If set, the batch is one matrix, and its large operations go to these devices.
  const DeviceGroup* group = nullptr;
  /// If set, long operations report to it. It is always set with `group`.
  ProgressSteps* progress = nullptr;

 private:
  Device& device_;
  Engine& engine_;
  DeviceStatus& status_;
  bool has_teams_;
  std::unique_ptr<KernelSet> kernels_;
  MemoryNeeds expected_;
};

}  // namespace lapilli::dense
