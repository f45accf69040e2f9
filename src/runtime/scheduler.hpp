#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/call.hpp"
#include "runtime/progress_meter.hpp"
#include "runtime/tiled_matrix.hpp"
#include "runtime/timeline.hpp"

namespace lapilli {

/// Which of the failures that kernels report make the scheduler drop the remaining tasks.
enum class StopAt : std::uint8_t { non_finite_or_pivot, non_finite, nothing };

struct Task {
  int device;
  Lane lane;
  double flops;
  /// The tiles, which the scheduler brings to the device.
  std::vector<Use> tiles;
  /// The blocks of device memory that the task uses where they are. See Timeline::start.
  std::vector<RegionAccess> regions;
  /// It is told where each of `tiles` is.
  std::function<void(Engine&, std::span<const Region>)> body;
  /// Which queue of the lane a task with `regions` joins.
  int queue = 0;
};

/// Runs one call's tasks, in the sequential task flow model. An algorithm submits them in the order
/// of its textbook loop; the result is as if they ran in that order, and the scheduler derives the
/// copies and the waits from what each reads and writes.
class Scheduler {
 public:
  /// Clears the devices' status.
  Scheduler(const Call& call, StopAt stop_at);
  /// For a part of a job of Device::run_now. It keeps no statistics. `progress` may be null.
  Scheduler(Device& device, const ProgressCallback* progress);

  [[nodiscard]] std::span<Device* const> devices() const { return devices_; }

  /// Device d gets a cache of `slots[d]` tiles, or with none works on `a` in place. If `part` is a
  /// triangle, the other is neither read nor written. Throws OutOfMemory.
  template <class T>
  TiledMatrix<T> attach(MatrixView<T> a, Place place, Tiling rows, Tiling cols, Part part,
                        std::span<const Index> slots) {
    const Region region = region_of(a, place);
    const TiledRegion array = a.layout == Layout::col_major
                                  ? TiledRegion{region, rows, cols, part}
                                  : TiledRegion{region, cols, rows, transposed(part)};
    return {add_store(array, slots), a.layout, rows, cols};
  }

  /// A column-major matrix of workspace on device `home`. Each other device gets a cache of `slots`
  /// tiles of it. Throws OutOfMemory.
  template <class T>
  TiledMatrix<T> allocate(int home, Tiling rows, Tiling cols, Index slots = kNoAccess) {
    Device& device = *devices_[home];
    workspaces_.push_back(device.allocate(rows.extent * cols.extent * size_of<T>));
    std::vector<Index> each(devices_.size(), slots);
    each[home] = 0;
    T* const data = reinterpret_cast<T*>(workspaces_.back().get());
    return attach(col_major(data, rows.extent, cols.extent), device.place(), rows, cols, Part::all,
                  each);
  }

  /// Runs the tasks that `algorithm` submits, and returns the devices' merged status. However it
  /// ends, the devices are idle afterwards.
  /// `total_flops` is the work at which progress reaches 1.
  DeviceStatus run(double total_flops, const std::function<void()>& algorithm);

  void submit(Task task);
  /// Submits a copy in a lane of `device`, which holds one of the two regions.
  void copy(int device, Lane lane, const Region& to, const Region& from, int queue = 0);
  /// Waits for the tasks so far, and returns the devices' failures, merged by least index.
  DeviceStatus finish();

  /// See TileStore::clear_outside.
  template <Scalar T>
  void clear_outside(int device, Tile<T> tile) {
    submit({device, Lane::download, 0, {Use{tile.record}}, {}, nullptr});
  }

 private:
  struct Started {
    Stamp stamp;
    int device;
    double flops;
  };

  TileStore& add_store(const TiledRegion& array, std::span<const Index> slots);
  Stamp start(Task& task, TaskNumber number);
  void start_oldest();
  void finish_oldest();
  [[nodiscard]] DeviceStatus failures() const;

  /// Null for a part of a job.
  ContextState* context_ = nullptr;
  std::vector<Device*> devices_;
  std::size_t window_ = 0;
  std::size_t in_flight_;
  StopAt stop_at_ = StopAt::nothing;
  ProgressMeter progress_;

  std::deque<Task> waiting_;
  std::deque<Started> started_;
  TaskNumber submitted_ = 0;
  std::vector<Buffer> workspaces_;
  std::vector<std::unique_ptr<TileStore>> stores_;
  Timeline timeline_;
};

}  // namespace lapilli
