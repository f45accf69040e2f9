#pragma once

// How a dense algorithm submits its tasks to the scheduler. Each task runs with a Worker.

#include <array>
#include <functional>
#include <initializer_list>
#include <vector>

#include "dense/blas/worker.hpp"
#include "runtime/scheduler.hpp"

namespace lapilli::dense {

/// The device memory that a task uses where it is, as in OpenMP's `depend` clause. A block may be
/// any part of an array, such as a range of block columns.
struct Dependencies {
  struct Block {
    template <class X>
    Block(MatrixBatch<X> a)  // NOLINT(google-explicit-constructor)
        : region(a.empty() ? Region{} : region_of(a[0], {})) {
      if (a.count > 1) throw std::logic_error("a task depends on one matrix at a time");
    }

    Region region;
  };

  std::initializer_list<Block> in{};
  std::initializer_list<Block> inout{};
};

class TaskFlow;

/// Where a task runs.
struct TaskTarget {
  TaskFlow& flow;
  int device;
  Lane lane;
  /// The bulk lane has two queues for tasks with dependencies. Each fills the gaps in the other.
  int queue = 0;

  /// Submits `kernel(worker, a batch of one matrix for each tile...)`, which may run later and so
  /// must capture by value. A Tile<const T> is read and a Tile<T> is written. Only a task with
  /// dependencies may take workspace. `flops` goes to the statistics and the progress.
  template <class Kernel, class... X>
  void submit(double flops, Dependencies dependencies, Kernel kernel, Tile<X>... tiles) const;
};

class TaskFlow {
 public:
  using Algorithm = std::function<void()>;

  explicit TaskFlow(Scheduler& scheduler);

  /// Runs an algorithm as one step of a driver, with the worker's device and workspace. With
  /// `concurrent` its lanes overlap and the host waits for them. Otherwise each task is queued on
  /// the worker at once.
  static void within(Worker& w, bool concurrent, const std::function<void(TaskFlow&)>& algorithm);

  /// Runs `algorithm` as a workspace query and allocates what it needs, or throws OutOfMemory.
  /// Returns its flops. An algorithm that takes no workspace needs no preparation.
  double prepare(const Algorithm& algorithm);

  [[nodiscard]] int device_count() const { return static_cast<int>(members_.size()); }
  /// Whether the lanes overlap, so that look-ahead can pay.
  [[nodiscard]] bool is_concurrent() const { return scheduler_ != nullptr; }
  [[nodiscard]] Scheduler& scheduler() const { return *scheduler_; }
  TaskTarget urgent(int device) { return {*this, device, Lane::urgent}; }
  TaskTarget bulk(int device, int queue = 0) { return {*this, device, Lane::bulk, queue}; }

  /// The workspace for arrays that outlive a task.
  Workspace& workspace(int device) {
    return is_concurrent() ? members_.at(device).workspace : outer_->workspace;
  }

  /// Copies a matrix from one device to another. In all copies, both sides have one layout.
  template <class X>
  void send(int receiver, MatrixBatch<X> to, int sender, ConstMatrixBatch<X> from) {
    if (!to.empty()) copy(receiver, region_of(to[0], {}), sender, region_of(from[0], {}));
  }

  /// Copies a matrix from `place`, outside the workspaces, to a device. Copies in queues 0 and 1
  /// overlap.
  template <class X>
  void load(int device, MatrixBatch<X> to, ConstMatrixBatch<X> from, Place place, int queue = 0) {
    if (!to.empty())
      transfer({*this, device, Lane::upload, queue}, region_of(to[0], {}),
               region_of(from[0], place));
  }
  /// The reverse of load().
  template <class X>
  void store(MatrixBatch<X> to, Place place, int device, ConstMatrixBatch<X> from, int queue = 0) {
    if (!to.empty())
      transfer({*this, device, Lane::download, queue}, region_of(to[0], place),
               region_of(from[0], {}));
  }

  /// Waits until the bodies of all tasks have run. On a scheduler this returns their failures.
  DeviceStatus finish() {
    return is_query_ || !is_concurrent() ? DeviceStatus{} : scheduler_->finish();
  }

  /// On destruction, frees what was allocated in any device's workspace during its lifetime. Tasks
  /// that reuse the memory wait for those that still use it.
  class Frame {
   public:
    explicit Frame(TaskFlow& flow) {
      for (int d = 0; d < flow.device_count(); ++d)
        frames_.push_back(std::make_unique<Workspace::Frame>(flow.workspace(d)));
    }

   private:
    std::vector<std::unique_ptr<Workspace::Frame>> frames_;
  };

 private:
  friend struct TaskTarget;
  using Body = std::function<void(Worker&, std::span<const Region>)>;

  /// The tasks of a queue that have dependencies run in order, and so share one workspace.
  struct LaneMemory {
    MemoryNeeds needs{};
    std::byte* data = nullptr;
  };

  struct Member {
    Device* device = nullptr;
    Workspace workspace{};
    /// The urgent lane's, and those of the bulk lane's queues.
    std::array<LaneMemory, 3> lanes{};
    Buffer memory{};

    [[nodiscard]] MemoryNeeds needs() const;
    void assign(std::byte* data, Bytes bytes);
  };

  explicit TaskFlow(Worker& outer) : outer_(&outer), members_(1) {}

  void query(const Algorithm& algorithm);
  void add(TaskTarget at, double flops, Dependencies dependencies, std::vector<Use> tiles,
           Body body);
  void copy(int receiver, Region to, int sender, Region from);
  void transfer(TaskTarget at, Region to, Region from);

  Scheduler* scheduler_ = nullptr;
  /// The worker of within().
  Worker* outer_ = nullptr;
  std::vector<Member> members_;
  bool is_query_ = false;
  double queried_flops_ = 0;
};

template <class Kernel, class... X>
void TaskTarget::submit(double flops, Dependencies dependencies, Kernel kernel,
                        Tile<X>... tiles) const {
  flow.add(*this, flops, dependencies, {Use{tiles.record, !std::is_const_v<X>}...},
           [kernel, tiles...](Worker& w, [[maybe_unused]] std::span<const Region> places) {
             [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
               kernel(w, MatrixBatch<X>::of(tiles.view(places[kIndex]))...);
             }(std::index_sequence_for<X...>{});
           });
}

}  // namespace lapilli::dense
