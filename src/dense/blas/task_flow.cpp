#include "dense/blas/task_flow.hpp"

#include "core/temporarily.hpp"

namespace lapilli::dense {

MemoryNeeds TaskFlow::Member::needs() const {
  MemoryNeeds all{workspace.peak_bytes()};
  for (const LaneMemory& lane : lanes) {
    all.cover({all.workspace + lane.needs.workspace, all.reserve + lane.needs.reserve,
               lane.needs.scratch});
  }
  return all;
}

void TaskFlow::Member::assign(std::byte* data, Bytes bytes) {
  workspace = {data, bytes};
  for (LaneMemory& lane : lanes) lane.data = workspace.take(lane.needs.workspace);
}

TaskFlow::TaskFlow(Scheduler& scheduler) : scheduler_(&scheduler) {
  for (Device* device : scheduler.devices()) members_.push_back({device});
}

void TaskFlow::within(Worker& w, bool concurrent, const std::function<void(TaskFlow&)>& algorithm) {
  const Workspace::Frame frame(w.workspace);
  if (!concurrent || w.is_in_task) {
    TaskFlow flow(w);
    return algorithm(flow);
  }
  Scheduler scheduler(w.device(), w.progress != nullptr ? &w.progress->callback() : nullptr);
  TaskFlow flow(scheduler);
  flow.outer_ = &w;
  flow.query([&] { algorithm(flow); });
  const MemoryNeeds needs = flow.members_.front().needs();
  std::byte* const memory = w.workspace.take(needs.workspace);
  if (w.is_query())
    return w.expect({0, needs.reserve, std::max(needs.scratch, w.device().least_scratch(true))});
  flow.members_.front().assign(memory, needs.workspace);
  w.engine().finish();
  const auto run = [&] { scheduler.run(flow.queried_flops_, [&] { algorithm(flow); }); };
  if (w.progress == nullptr) {
    run();
  } else {
    const ProgressPart part = w.progress->next(flow.queried_flops_);
    run();
  }
  w.engine().finish();
}

void TaskFlow::query(const Algorithm& algorithm) {
  const Temporarily querying(is_query_, true);
  algorithm();
}

double TaskFlow::prepare(const Algorithm& algorithm) {
  query(algorithm);
  const auto needs_of = [](const Member& member) {
    MemoryNeeds needs = member.needs();
    Device& device = *member.device;
    needs.cover({.scratch = std::max(device.scratch_held(), device.least_scratch(true))});
    return needs;
  };
  // OutOfMemory names the largest need of any device, so that a cap of that size will suffice.
  const Device* neediest = nullptr;
  Bytes most = 0;
  for (const Member& member : members_) {
    member.device->release_workspace();
    const Bytes total = needs_of(member).total();
    if (total > std::max(most, member.device->available() + member.device->scratch_held()))
      std::tie(neediest, most) = std::pair(member.device, total);
  }
  if (neediest != nullptr) neediest->refuse(most);

  for (Member& member : members_) {
    const MemoryNeeds needs = needs_of(member);
    member.device->reserve_scratch(needs.scratch);
    if (needs.workspace > 0) member.memory = member.device->allocate(needs.workspace);
    member.assign(member.memory.get(), needs.workspace);
  }
  return queried_flops_;
}

void TaskFlow::add(TaskTarget at, double flops, Dependencies dependencies, std::vector<Use> tiles,
                   Body body) {
  if (!is_concurrent()) {
    const Workspace::Frame frame(outer_->workspace);
    return body(*outer_, {});
  }
  Device& device = *members_.at(at.device).device;
  LaneMemory& lane = members_.at(at.device).lanes.at(at.lane == Lane::urgent ? 0 : 1 + at.queue);
  if (is_query_) {
    queried_flops_ += flops;
    const std::vector<Region> nowhere(tiles.size());
    const auto measure = [&](Worker& w) {
      lane.needs.cover(w.query_memory([&] { body(w, nowhere); }));
    };
    if (outer_ != nullptr) return measure(*outer_);
    return device.run_now([&](Engine& engine) {
      Worker w(device, engine);
      measure(w);
    });
  }

  std::vector<RegionAccess> regions;
  regions.reserve(dependencies.in.size() + dependencies.inout.size());
  for (const auto& block : dependencies.in) regions.push_back({block.region, false});
  for (const auto& block : dependencies.inout) regions.push_back({block.region, true});
  const LaneMemory memory = regions.empty() ? LaneMemory{} : lane;
  scheduler_->submit(
      {at.device, at.lane, flops, std::move(tiles), std::move(regions),
       [&device, memory, body = std::move(body)](Engine& engine, std::span<const Region> places) {
         if (memory.needs.staged_block > 0) engine.reserve_staging(memory.needs.staged_block);
         Worker w(device, engine);
         w.is_in_task = true;
         w.workspace = {memory.data, memory.needs.workspace};
         body(w, places);
       },
       at.queue});
}

/// A copy joins the urgent lane, so that it overlaps with the receiver's bulk work.
void TaskFlow::copy(int receiver, Region to, int sender, Region from) {
  if (is_query_) return;
  to.place = members_.at(receiver).device->place();
  from.place = members_.at(sender).device->place();
  scheduler_->copy(receiver, Lane::urgent, to, from);
}

void TaskFlow::transfer(TaskTarget at, Region to, Region from) {
  if (is_query_ || (!is_concurrent() && outer_->is_query())) return;
  (at.lane == Lane::upload ? to : from).place =
      is_concurrent() ? members_.at(at.device).device->place() : outer_->device().place();
  if (!is_concurrent()) return outer_->engine().copy(to, from, Part::all);
  // The lanes for copies have threads of their own, which a copy within a GPU does not need.
  if (to.place == from.place && !to.place.on_host())
    return scheduler_->copy(at.device, Lane::urgent, to, from);
  scheduler_->copy(at.device, at.lane, to, from, at.queue);
}

}  // namespace lapilli::dense
