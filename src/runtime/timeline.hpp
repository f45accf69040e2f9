#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "runtime/device.hpp"

namespace lapilli {

/// Job number `count`, from 1, of one queue. The default comes before every job.
struct Stamp {
  int track = 0;
  Index count = 0;

  bool operator==(const Stamp&) const = default;
};

/// The jobs that the next user of a piece of memory may have to wait for.
struct Hazard {
  Stamp write;
  /// The latest read on each queue since `write`.
  std::vector<Stamp> reads;
};

struct Access {
  Hazard* hazard = nullptr;
  bool writes = false;
};

/// An access to memory that has no Hazard. It conflicts with others by their addresses.
struct RegionAccess {
  Region region;
  bool writes = false;
};

/// Puts jobs on the devices' queues, each after the earlier ones that it conflicts with. It keeps a
/// vector clock for each queue, and so adds no wait that others already imply.
class Timeline {
 public:
  enum class Mode : std::uint8_t {
    concurrent,
    /// Every job joins one queue of the first device. Where there is nothing to overlap, that saves
    /// the cost of events.
    serial,
  };

  explicit Timeline(std::span<Device* const> devices, Mode mode = Mode::concurrent);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() { abandon(); }

  /// A job with `regions` joins its lane's queue number `queue`, or the last if there is no such.
  /// So all such jobs of a lane with one number run in order.
  Stamp start(int device, Lane lane, std::span<const Access> accesses, Job job,
              std::vector<RegionAccess> regions = {}, int queue = 0);

  [[nodiscard]] bool ran_at_once(Stamp stamp) const;
  /// Both waits block, and rethrow the failure of a job.
  void wait_for(Stamp stamp);
  void wait_for_all();
  /// Drops the jobs that have not started, and blocks until the others are over.
  void abandon() noexcept;

 private:
  /// A vector clock: for each track, how many of its jobs happen before this point.
  using Clock = std::vector<Index>;

  struct Point {
    Event event;
    Clock clock;
    std::vector<RegionAccess> regions;
  };

  struct Track {
    Queue* queue = nullptr;
    Clock clock;
    /// A point for each of the latest jobs, back to the last that the host knows to be done.
    std::deque<Point> points;
  };

  struct LaneTracks {
    int first = 0;
    int count = 0;
    int turn = 0;
  };

  [[nodiscard]] std::vector<Stamp> conflicts(std::span<const Access> accesses) const;
  void add_overlapping(std::span<const RegionAccess> regions, const Track& joined,
                       std::vector<Stamp>& conflicts) const;
  int choose_track(LaneTracks& lane, std::span<const Stamp> conflicts) const;
  void order_after(Track& track, std::span<const Stamp> conflicts);
  [[nodiscard]] const Point& point(Stamp stamp) const;
  [[nodiscard]] Stamp latest(int track) const { return {track, tracks_[track].clock[track]}; }

  /// Null unless the mode is serial.
  Device* serial_device_ = nullptr;
  std::vector<std::array<LaneTracks, kLanes.size()>> lanes_;
  std::vector<Track> tracks_;
  Clock done_;
  bool busy_ = false;
};

}  // namespace lapilli
