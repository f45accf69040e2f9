#include "runtime/scheduler.hpp"

#include <algorithm>
#include <stdexcept>

namespace lapilli {
namespace {

/// Unwinds the algorithm when a kernel has reported a failure.
struct Stopped : std::exception {};

bool must_stop(const DeviceStatus& status, StopAt stop_at) {
  if (stop_at == StopAt::nothing) return false;
  if (stop_at == StopAt::non_finite_or_pivot && status.pivot.get()) return true;
  return std::ranges::any_of(status.non_finite,
                             [](const StatusFlag& f) { return f.get().has_value(); });
}

Index or_default(Index tuned, Index fallback) { return tuned > 0 ? tuned : fallback; }

}  // namespace

Scheduler::Scheduler(const Call& call, StopAt stop_at)
    : context_(&call.state()),
      devices_(call.devices()),
      window_(or_default(context_->overrides.window, kSchedulerTuning.window)),
      in_flight_(or_default(context_->overrides.in_flight,
                            kSchedulerTuning.in_flight_per_device * std::ssize(devices_))),
      stop_at_(stop_at),
      progress_(&context_->progress),
      timeline_(devices_) {
  for (Device* device : devices_) device->status() = {};
}

Scheduler::Scheduler(Device& device, const ProgressCallback* progress)
    : devices_{&device},
      in_flight_(kSchedulerTuning.in_flight_per_device),
      progress_(progress),
      timeline_(devices_) {}

TileStore& Scheduler::add_store(const TiledRegion& array, std::span<const Index> slots) {
  if (context_ == nullptr) throw std::logic_error("a part of a job cannot have tiles");
  return *stores_.emplace_back(
      std::make_unique<TileStore>(array, slots, devices_, timeline_, *context_));
}

DeviceStatus Scheduler::run(double total_flops, const std::function<void()>& algorithm) {
  DeviceStatus status;
  try {
    progress_.begin(total_flops);
    algorithm();
    status = finish();
  } catch (const Stopped&) {
    // Read the status again once the devices are idle: the first failure may have been written
    // after a later one was read.
    timeline_.abandon();
    return failures();
  } catch (...) {
    timeline_.abandon();
    throw;
  }
  for (Device* device : devices_) status.log_diagonal += device->status().log_diagonal;
  progress_.end();
  return status;
}

void Scheduler::submit(Task task) {
  Task& added = waiting_.emplace_back(std::move(task));
  for (Use& use : added.tiles) {
    if (added.body) use.tile->store->announce(use, added.device, submitted_);
  }
  ++submitted_;
  // Only the tile caches gain from knowing the tasks to come.
  if (stores_.empty() || waiting_.size() > window_) start_oldest();
}

void Scheduler::copy(int device, Lane lane, const Region& to, const Region& from, int queue) {
  if (context_ != nullptr && lane == Lane::upload && from.place.on_host())
    context_->bytes_to_device += from.bytes();
  if (context_ != nullptr && lane == Lane::download && to.place.on_host())
    context_->bytes_to_host += to.bytes();
  submit({device,
          lane,
          0,
          {},
          {{from, false}, {to, true}},
          [to, from](Engine& engine, std::span<const Region> /*places*/) {
            // A longer column would not fit in a GPU's staging buffers.
            const Index most = 4 * kMiB / to.element;
            for (Index row = 0; row < to.rows; row += most) {
              const Index rows = std::min(most, to.rows - row);
              engine.copy(to.block(row, 0, rows, to.cols), from.block(row, 0, rows, to.cols),
                          Part::all);
            }
          },
          queue});
}

DeviceStatus Scheduler::finish() {
  while (!waiting_.empty()) start_oldest();
  while (!started_.empty()) finish_oldest();
  timeline_.wait_for_all();
  return failures();
}

Stamp Scheduler::start(Task& task, TaskNumber number) {
  // Only clear_outside() submits a task with no body.
  if (!task.body) return task.tiles[0].tile->store->clear_outside(*task.tiles[0].tile, task.device);

  for (const Use& use : task.tiles) use.tile->store->hold(use, task.device, number);
  std::vector<Region> places;
  std::vector<Access> accesses;
  places.reserve(task.tiles.size());
  accesses.reserve(task.tiles.size());
  for (const Use& use : task.tiles) {
    const TileStore::Lease lease = use.tile->store->acquire(use, task.device, number);
    places.push_back(lease.region);
    accesses.push_back(lease.access);
  }
  const Stamp stamp = timeline_.start(
      task.device, task.lane, accesses,
      [body = std::move(task.body), places = std::move(places)](Engine& engine) {
        body(engine, places);
      },
      std::move(task.regions), task.queue);
  for (const Use& use : task.tiles) use.tile->store->release(use);
  return stamp;
}

void Scheduler::start_oldest() {
  Task& task = waiting_.front();
  const Stamp stamp = start(task, submitted_ - std::ssize(waiting_));
  started_.push_back({stamp, task.device, task.flops});
  waiting_.pop_front();
  if (started_.size() > in_flight_ || timeline_.ran_at_once(stamp)) finish_oldest();
}

void Scheduler::finish_oldest() {
  const Started task = started_.front();
  started_.pop_front();
  timeline_.wait_for(task.stamp);
  if (context_ != nullptr) context_->count_flops(*devices_[task.device], task.flops);
  if (must_stop(failures(), stop_at_)) throw Stopped{};
  progress_.advance(task.flops);
}

DeviceStatus Scheduler::failures() const {
  DeviceStatus all;
  for (Device* device : devices_) all.take_failures_from(device->status());
  return all;
}

}  // namespace lapilli
