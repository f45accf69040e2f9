#include "support/checker.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace lapilli::testing {
namespace {

void merge(Clock& clock, const Clock& other) {
  std::ranges::transform(clock, other, clock.begin(), [](int a, int b) { return std::max(a, b); });
}

bool covers(const Clock& clock, const Clock& other) {
  return std::ranges::equal(clock, other, std::greater_equal{});
}

}  // namespace

void Checker::adopt(const std::byte* data, Bytes bytes, int device) {
  const auto turn = lock();
  owned_[data] = {bytes, device};
}

void Checker::disown(const std::byte* data) {
  const auto turn = lock();
  if (!idle()) report_violation("memory was freed while jobs were pending");
  for (const DeferredQueue& queue : queues_) synchronize(queue.clock);
  owned_.erase(data);
}

int Checker::owner_of(const std::byte* address) const {
  const auto turn = lock();
  auto next = owned_.upper_bound(address);
  if (next == owned_.begin()) return kHost;
  const auto& [start, owned] = *--next;
  return std::less{}(address, start + owned.bytes) ? owned.device : kHost;
}

bool Checker::idle() const {
  return std::ranges::all_of(queues_,
                             [&](const auto& queue) { return covers(host_, queue.clock); });
}

int Checker::add_queue(Engine& engine) {
  if (queues_.size() == kMaxQueues) throw std::length_error("too many queues for the checker");
  queues_.push_back({&engine});
  return static_cast<int>(queues_.size()) - 1;
}

void Checker::submit(int queue, Job job) {
  Clock& clock = queues_[queue].clock;
  merge(clock, host_);
  ++clock[queue];
  queues_[queue].jobs.push_back({std::move(job), clock, jobs_seen++});
}

void Checker::wait(int queue, const Clock& event) {
  if (waits_seen++ != wait_to_drop) merge(queues_[queue].clock, event);
}

void Checker::synchronize(const Clock& event) {
  while (!covers(executed_, event)) run_any_job();
  merge(host_, event);
}

bool Checker::can_run(int queue) const {
  if (queues_[queue].jobs.empty()) return false;
  const Clock& needs = queues_[queue].jobs.front().clock;
  for (int other = 0; other < std::ssize(queues_); ++other) {
    if (other != queue && needs[other] > executed_[other]) return false;
  }
  return true;
}

void Checker::run_any_job() {
  const auto count = static_cast<int>(queues_.size());
  int queue = std::uniform_int_distribution(0, count - 1)(random_);
  while (!can_run(queue)) queue = (queue + 1) % count;
  for (int other = 0; wait_to_drop >= 0 && other < count; ++other) {
    if (can_run(other) && queues_[other].jobs.front().number < queues_[queue].jobs.front().number)
      queue = other;
  }

  Deferred next = std::move(queues_[queue].jobs.front());
  queues_[queue].jobs.pop_front();
  ++executed_[queue];
  running_queue_ = queue;
  running_clock_ = std::move(next.clock);
  next.job(*queues_[queue].engine);
}

void Checker::touch(const Region& region, Part part, bool writes, const char* operation) {
  if (!shadow_.touch(region, part, writes, running_queue_, running_clock_)) {
    report_violation(std::string(operation) + (writes ? " writes" : " reads") +
                     " memory without waiting for a job that conflicts with it");
  }
}

void Checker::report_violation(std::string violation) {
  violations.push_back(std::move(violation));
}

}  // namespace lapilli::testing
