#include "tensor/row_stream.hpp"

#include <array>
#include <exception>
#include <memory>
#include <thread>

#include "runtime/progress_meter.hpp"

namespace lapilli::tensor {

template <Scalar T>
struct RowStream<T>::Needs {
  dense::MemoryNeeds load;
  dense::MemoryNeeds work;
  dense::MemoryNeeds all;
};

/// One device's blocks, with its traffic and any failure.
template <Scalar T>
struct RowStream<T>::Share {
  Device* device;
  Range blocks;
  Traffic uploads{};
  Traffic others{};
  std::exception_ptr failure{};
};

template <Scalar T>
auto RowStream<T>::needs_on(Device& device) const -> Needs {
  Needs needs;
  dense::Workspace buffers;
  const auto both = buffers.take<T>(blocks.rows_of(0).size() + extra, cols, 2);
  device.run_now([&](Engine& engine) {
    dense::Worker w(device, engine);
    Traffic none;
    for (const Index block : {Index{0}, blocks.count() - 1}) {
      const Turn turn{w, none, block,
                      both.members(0, 1).take_rows(0, blocks.rows_of(block).size() + extra),
                      both.members(1, 1).take_rows(0, extra)};
      needs.load.cover(w.query_memory([&] { load(turn); }));
      needs.work.cover(w.query_memory([&] { work(turn); }));
    }
  });
  needs.all = needs.work;
  needs.all.workspace += buffers.peak_bytes() + needs.load.workspace;
  needs.all.cover({.scratch = device.least_scratch(true)});
  return needs;
}

template <Scalar T>
dense::MemoryNeeds RowStream<T>::query(Device& device) const {
  return needs_on(device).all;
}

template <Scalar T>
void RowStream<T>::work_on(const Routine& routine, Share& share,
                           const std::function<bool(Index)>& proceed) const {
  Device& device = *share.device;
  const Needs needs = needs_on(device);
  device.release_workspace();
  device.release_scratch();
  device.reserve_scratch(needs.all.scratch);
  const Buffer memory = device.allocate(needs.all.workspace);
  dense::Workspace parts(memory.get(), needs.all.workspace);
  const auto both = parts.take<T>(blocks.rows_of(0).size() + extra, cols, 2);
  std::byte* const for_loading = parts.take(needs.load.workspace);
  std::byte* const for_working = parts.take(needs.work.workspace);
  const auto buffer_of = [&](Index block) {
    return both.members(block % 2, 1).take_rows(0, blocks.rows_of(block).size() + extra);
  };

  Queue& uploads = device.queue(Lane::upload, 0);
  const auto start_loading = [&](Index block) {
    uploads.submit([&, block, buffer = buffer_of(block)](Engine& engine) {
      if (needs.load.staged_block > 0) engine.reserve_staging(needs.load.staged_block);
      dense::Worker loader(device, engine);
      loader.start(for_loading, needs.load.workspace,
                   [&] { load({loader, share.uploads, block, buffer}); });
    });
    return uploads.record();
  };

  device.run_now([&](Engine& engine) {
    dense::Worker w(device, engine);
    if (needs.work.staged_block > 0) engine.reserve_staging(needs.work.staged_block);
    w.status() = {};
    // However this job ends, it leaves no upload running.
    const std::unique_ptr<Queue, void (*)(Queue*)> draining(&uploads,
                                                            [](Queue* queue) { queue->drain(); });
    Event loaded = start_loading(share.blocks.begin);
    for (Index block = share.blocks.begin; block < share.blocks.end && proceed(block); ++block) {
      // The status is read while nothing runs, so that it does not depend on timing.
      loaded->synchronize();
      engine.finish();
      routine.throw_for_status(w.status(), 0);
      const MatrixBatch<T> next = buffer_of(block + 1);
      const Turn turn{w,
                      share.others,
                      block,
                      buffer_of(block),
                      next.take_rows(next.rows - extra, extra),
                      w.status().extreme.get().has_value()};
      const bool is_last = block + 1 == share.blocks.end;
      if (!is_last) loaded = start_loading(block + 1);
      w.perform(for_working, needs.work.workspace, [&] { work(turn); });
      if (is_last) routine.throw_for_status(w.status(), 0);
    }
  });
}

template <Scalar T>
void RowStream<T>::run(const Routine& routine, std::span<Device* const> devices) const {
  ContextState& state = ContextAccess::state(routine.context());
  std::vector<Share> shares;
  shares.reserve(blocks.devices);
  for (Index d = 0; d < blocks.devices; ++d)
    shares.push_back({devices[d], {d * blocks.per_device, (d + 1) * blocks.per_device}});

  // A failure stops only the devices that have later blocks.
  std::vector<std::atomic<bool>> has_failed(shares.size());
  ProgressMeter progress(&state.progress);
  const auto run_share = [&](Index d) {
    try {
      work_on(routine, shares[d], [&](Index block) {
        if (d == 0 && block > 0) progress.advance(1);
        return std::none_of(has_failed.begin(), has_failed.begin() + d, std::identity{});
      });
    } catch (...) {
      shares[d].failure = std::current_exception();
      has_failed[d] = true;
    }
  };
  progress.begin(static_cast<double>(blocks.per_device));
  {
    std::vector<std::jthread> threads;
    for (Index d = 1; d < blocks.devices; ++d) threads.emplace_back(run_share, d);
    run_share(0);
  }

  for (const Share& share : shares) {
    share.uploads.add_to(state);
    share.others.add_to(state);
  }
  for (const Share& share : shares) {
    if (share.failure) std::rethrow_exception(share.failure);
  }
  progress.end();
}

template struct RowStream<float>;
template struct RowStream<double>;
template struct RowStream<Complex64>;
template struct RowStream<Complex128>;

}  // namespace lapilli::tensor
