#include "runtime/timeline.hpp"

#include <algorithm>
#include <utility>

namespace lapilli {
namespace {

bool covers(const std::vector<Index>& clock, Stamp stamp) {
  return stamp.count <= clock[stamp.track];
}

void merge(std::vector<Index>& clock, const std::vector<Index>& other) {
  for (std::size_t i = 0; i < clock.size(); ++i) clock[i] = std::max(clock[i], other[i]);
}

void note(const Access& access, Stamp stamp) {
  Hazard& hazard = *access.hazard;
  if (access.writes) {
    hazard.write = stamp;
    hazard.reads.clear();
  } else {
    std::erase_if(hazard.reads, [&](Stamp read) { return read.track == stamp.track; });
    hazard.reads.push_back(stamp);
  }
}

}  // namespace

Timeline::Timeline(std::span<Device* const> devices, Mode mode) {
  if (mode == Mode::serial) {
    serial_device_ = devices.front();
    return;
  }
  lanes_.resize(devices.size());
  std::vector<Queue*> queues;
  for (std::size_t d = 0; d < devices.size(); ++d) {
    for (const Lane lane : kLanes) {
      const int count = devices[d]->queue_count(lane);
      lanes_[d].at(static_cast<std::size_t>(lane)) = {static_cast<int>(queues.size()), count};
      for (int i = 0; i < count; ++i) queues.push_back(&devices[d]->queue(lane, i));
    }
  }
  done_.resize(queues.size());
  tracks_ = std::vector<Track>(queues.size());
  for (std::size_t i = 0; i < queues.size(); ++i) {
    tracks_[i].queue = queues[i];
    tracks_[i].clock = done_;
  }
}

std::vector<Stamp> Timeline::conflicts(std::span<const Access> accesses) const {
  std::vector<Stamp> stamps;
  const auto add = [&](Stamp stamp) {
    if (!covers(done_, stamp)) stamps.push_back(stamp);
  };
  for (const Access& access : accesses) {
    add(access.hazard->write);
    if (access.writes) std::ranges::for_each(access.hazard->reads, add);
  }
  return stamps;
}

/// Adds each track's latest job that conflicts with `regions`, unless `joined` is already after it.
void Timeline::add_overlapping(std::span<const RegionAccess> regions, const Track& joined,
                               std::vector<Stamp>& conflicts) const {
  const auto conflicts_with_any = [&](const RegionAccess& earlier) {
    return std::ranges::any_of(regions, [&](const RegionAccess& own) {
      return (own.writes || earlier.writes) && overlap(own.region, earlier.region);
    });
  };
  for (int track = 0; track < std::ssize(tracks_); ++track) {
    for (Stamp stamp = latest(track); !covers(done_, stamp) && !covers(joined.clock, stamp);
         --stamp.count) {
      if (std::ranges::none_of(point(stamp).regions, conflicts_with_any)) continue;
      conflicts.push_back(stamp);
      break;
    }
  }
}

int Timeline::choose_track(LaneTracks& lane, std::span<const Stamp> conflicts) const {
  // A job that depends on a queue's last job joins that queue: it could start no sooner elsewhere.
  for (const Stamp stamp : conflicts) {
    const bool in_lane = stamp.track >= lane.first && stamp.track < lane.first + lane.count;
    if (in_lane && stamp == latest(stamp.track)) return stamp.track;
  }
  const int track = lane.first + lane.turn;
  lane.turn = (lane.turn + 1) % lane.count;
  return track;
}

const Timeline::Point& Timeline::point(Stamp stamp) const {
  const std::deque<Point>& points = tracks_[stamp.track].points;
  return *(points.end() - 1 - (latest(stamp.track).count - stamp.count));
}

void Timeline::order_after(Track& track, std::span<const Stamp> conflicts) {
  for (const Stamp stamp : conflicts) {
    const auto implies_it = [&](Stamp other) {
      return other != stamp && covers(point(other).clock, stamp);
    };
    if (covers(track.clock, stamp) || std::ranges::any_of(conflicts, implies_it)) continue;
    track.queue->wait(point(stamp).event);
    merge(track.clock, point(stamp).clock);
  }
}

Stamp Timeline::start(int device, Lane lane, std::span<const Access> accesses, Job job,
                      std::vector<RegionAccess> regions, int queue) {
  if (serial_device_ != nullptr) {
    serial_device_->run_now(job);
    return {};
  }
  std::vector<Stamp> earlier = conflicts(accesses);
  LaneTracks& of_lane = lanes_[device].at(static_cast<std::size_t>(lane));
  const int index = regions.empty() ? choose_track(of_lane, earlier)
                                    : of_lane.first + std::min(queue, of_lane.count - 1);
  Track& track = tracks_[index];
  if (!regions.empty()) add_overlapping(regions, track, earlier);
  busy_ = true;
  order_after(track, earlier);
  track.queue->submit(std::move(job));
  ++track.clock[index];
  track.points.push_back({track.queue->record(), track.clock, std::move(regions)});
  for (const Access& access : accesses) note(access, latest(index));
  return latest(index);
}

bool Timeline::ran_at_once(Stamp stamp) const {
  return serial_device_ == nullptr && tracks_[stamp.track].queue->runs_at_once();
}

void Timeline::wait_for(Stamp stamp) {
  if (serial_device_ != nullptr) return serial_device_->finish();
  if (covers(done_, stamp)) return;
  point(stamp).event->synchronize();
  merge(done_, point(stamp).clock);
  for (std::size_t i = 0; i < tracks_.size(); ++i) {
    std::deque<Point>& points = tracks_[i].points;
    points.erase(points.begin(), points.end() - (tracks_[i].clock[i] - done_[i]));
  }
}

void Timeline::wait_for_all() {
  if (serial_device_ != nullptr) return serial_device_->finish();
  for (int track = 0; track < std::ssize(tracks_); ++track) wait_for(latest(track));
  busy_ = false;
}

void Timeline::abandon() noexcept {
  if (!std::exchange(busy_, false)) return;
  for (const Track& track : tracks_) track.queue->discard();
  for (const Track& track : tracks_) track.queue->drain();
}

}  // namespace lapilli
