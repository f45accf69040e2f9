#include "tensor/routine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <thread>

#include "core/temporarily.hpp"
#include "dense/blas/arguments.hpp"
#include "dense/blas/device_group.hpp"
#include "dense/blas/methods.hpp"
#include "lapilli/error.hpp"
#include "runtime/cpu/cpu_device.hpp"
#include "runtime/device_choice.hpp"
#include "tensor/attempts.hpp"
#include "tensor/chunking.hpp"
#include "tensor/host_memory.hpp"

namespace lapilli::tensor {
namespace {

/// One device's members of the batch, with its progress and any failure.
struct Shard {
  Device* device;
  Range members;
  Traffic traffic{};
  const dense::DeviceGroup* group = nullptr;
  ProgressSteps* progress = nullptr;
  /// Whether to order the work on the caller's stream, and leave the last chunk running.
  bool is_stream_ordered = false;
  /// Whether its workspace may come from the context's lender.
  bool may_borrow = false;
  /// The first member of the chunk that was left running.
  std::optional<Index> pending{};
  Index done = 0;
  std::exception_ptr failure{};
};

/// Runs a shard chunk by chunk. `proceed(member)` is asked before each, once memory is allocated.
template <class Proceed>
void work_on(const Routine& routine, Shard& shard, const Routine::Body& body,
             const Proceed& proceed) {
  Device& device = *shard.device;
  const Range members = shard.members;
  // From the host, an extra chunk costs little beside its copies or its work, so the workspace aims
  // at the size of the input.
  const Argument& matrix = routine.arguments().front();
  const Bytes input = matrix.rows * matrix.cols * matrix.element * members.size();
  const Bytes aim =
      matrix.place.on_host() ? std::clamp(input, kMiB, kChunkWorkspace) : kChunkWorkspace;

  const ContextState& state = ContextAccess::state(routine.context());
  const Lender lender = shard.may_borrow ? state.workspace_lender : nullptr;
  // This outlives the job, which waits for its kernels if it fails.
  Buffer own;
  device.run_now([&](Engine& engine) {
    dense::Worker w(device, engine);
    w.group = shard.group;
    w.progress = shard.progress;
    Chunk chunk{routine, w, shard.traffic, members.begin, 0};
    const dense::Worker::Routine run_body = [&] { body(chunk); };
    auto [chunks, memory_needs, borrowed] =
        plan_chunks(device, members.size(), aim, lender, [&](Index size) {
          chunk.count = size;
          chunk.uses_libraries = true;
          dense::MemoryNeeds needed = w.query_memory(run_body);
          if (chunk.uses_libraries) needed.cover({.scratch = device.least_scratch(false)});
          // A rare branch must not keep a streamed matrix from starting.
          if (shard.group != nullptr) needed.reserve = 0;
          return needed;
        });

    own = std::move(borrowed);
    // Borrowed memory may still be in use by work on the caller's stream.
    if (own && !shard.is_stream_ordered) routine.wait_for_caller();
    const bool keep = is_kept(device, memory_needs.workspace) && shard.group == nullptr;
    if (!keep) device.release_workspace();
    device.reserve_scratch(memory_needs.scratch);
    if (!own && !keep && memory_needs.workspace > 0) own = device.allocate(memory_needs.workspace);
    std::byte* const memory = keep ? device.kept_workspace(memory_needs.workspace) : own.get();
    if (memory_needs.staged_block > 0) engine.reserve_staging(memory_needs.staged_block);

    void* const stream = state.stream;
    if (shard.is_stream_ordered) engine.follow(stream);
    for (Index left = chunks; left > 0 && proceed(chunk.first); --left) {
      chunk.count = ceil_div(members.end - chunk.first, left);
      w.status() = {};
      // Freeing workspace that is not kept would wait for the device anyway.
      if (shard.is_stream_ordered && left == 1 && !own) {
        w.start(memory, memory_needs.workspace, run_body);
        engine.precede(stream);
        shard.pending = chunk.first;
      } else {
        w.perform(memory, memory_needs.workspace, run_body);
        routine.throw_for_status(w.status(), chunk.first);
      }
      chunk.first += chunk.count;
      shard.done += chunk.count;
    }
  });
}

void lower_to(std::atomic<Index>& least, Index value) {
  Index seen = least;
  while (value < seen && !least.compare_exchange_weak(seen, value)) {
  }
}

void throw_for(const DeviceStatus& status, const std::vector<Argument>& arguments,
               const Batch& batch, Dtype dtype, BadPivot bad_pivot, Index first) {
  const auto raise = [&]<class Failure>(std::type_identity<Failure>, Index member,
                                        std::string_view message, std::optional<Index> info = {}) {
    member += first;
    throw Failure(batch.about(member, message), info, batch.index_of(member));
  };

  for (std::size_t i = 0; i < Routine::kOverflow; ++i) {
    if (const auto found = status.non_finite.at(i).get()) {
      const Argument& a = arguments.at(i);
      raise(std::type_identity<NonFinite>{}, *found / (a.rows * a.cols),
            non_finite_message(a.name, *found % a.rows, *found / a.rows % a.cols));
    }
  }
  if (const auto found = status.pivot.get()) {
    const Index order = arguments.front().rows;
    const Index info = *found % order + 1;
    if (bad_pivot >= BadPivot::indefinite) {
      const Argument& a = arguments.at(bad_pivot == BadPivot::indefinite ? 0 : 1);
      raise(std::type_identity<NotPositiveDefinite>{}, *found / order,
            indefinite_message(info, a.name), info);
    }
    raise(std::type_identity<Singular>{}, *found / order,
          bad_pivot == BadPivot::zero_diagonal ? zero_diagonal_message(info, arguments.front().name)
                                               : singular_matrix_message(info),
          info);
  }
  if (const auto member = status.unconverged.get()) {
    raise(std::type_identity<NoConvergence>{}, *member, "the iteration did not converge");
  }
  if (const auto member = status.non_finite.at(Routine::kOverflow).get()) {
    raise(std::type_identity<NonFinite>{}, *member, overflow_message(dtype));
  }
}

}  // namespace

bool Chunk::inspect_inputs() const {
  const bool extreme = w.found(w.status().extreme);
  if (!w.is_query()) routine.throw_for_status(w.status(), first);
  return extreme;
}

ops::Failures Chunk::failures() const {
  return {&w.status().unconverged, &w.status().non_finite.at(Routine::kOverflow)};
}

bool Chunk::has_fast_math(Index order) const {
  const ContextState& state = ContextAccess::state(routine.context());
  const auto splits = [&](const Device* device) {
    return order >= device->tuning().fast_reduction_from && state.splits_on(*device);
  };
  return w.group != nullptr ? std::ranges::all_of(w.group->call().devices(), splits)
                            : splits(&w.device());
}

Routine::Routine(const Invocation& call, Dtype dtype, std::vector<Argument> arguments)
    : invocation_(call), dtype_(dtype), arguments_(std::move(arguments)), batch_(arguments_) {
  ContextAccess::state(call.context).require_idle();
  if (call.completion != nullptr && call.completion->is_pending())
    throw std::logic_error("a Completion is still waiting for an earlier call");
  places_.reserve(8);
  for (const Argument& argument : arguments_) places_.push_back(argument.place);
}

void Routine::require_matching_rows(std::size_t index) const {
  const Argument& first = arguments_.front();
  const Argument& other = arguments_.at(index);
  if (other.rows == first.rows) return;
  throw InvalidArgument(fmt::format("{} has {} {}, but {} has {} rows", other.name, other.rows,
                                    other.is_vector ? "entries" : "rows", first.name, first.rows));
}

Allocation Routine::allocate(std::initializer_list<Index> tail, ElementType type, Bytes element) {
  ContextState& state = ContextAccess::state(context());
  ResultRequest request{batch_.shape(), type};
  request.shape.insert(request.shape.end(), tail);
  request.bytes = bytes_of(request.shape, element, "the result");
  for (const Argument& argument : arguments_) {
    if (!request.gpu && !argument.place.on_host()) request.gpu = argument.place.ordinal;
  }

  Allocation result;
  if (has_output()) {
    const TensorView<void>& destination = invocation_.outputs[outputs_taken_++];
    if (destination.shape != request.shape) {
      throw InvalidArgument(
          fmt::format("a result has the shape {}, but its memory has the shape {}",
                      text_of(request.shape), text_of(destination.shape)));
    }
    const Shape packed = c_order_strides(request.shape);
    for (std::size_t i = 0; i + tail.size() < destination.strides.size(); ++i) {
      if (request.shape.at(i) > 1 && destination.strides[i] != packed[i])
        throw InvalidArgument("the members of a result's batch are not contiguous");
    }
    result.memory = {std::shared_ptr<void>(), const_cast<void*>(destination.data)};
    result.strides = destination.strides;
  } else if (state.allocator) {
    result.memory = state.allocator(request);
    const auto address = reinterpret_cast<std::uintptr_t>(result.memory.get());
    if (request.bytes > 0 && (address == 0 || address % std::min<Bytes>(element, 8) != 0)) {
      throw InvalidArgument("the allocator returned a null or misaligned pointer");
    }
  } else {
    result.memory = request.gpu ? gpu::back_end().allocate_result(*request.gpu,
                                                                  std::max(request.bytes, element))
                                : allocate_on_host(request.bytes);
  }

  result.shape = std::move(request.shape);
  if (result.strides.empty()) result.strides = c_order_strides(result.shape);
  if (request.bytes > 0) result.place = places_.emplace_back(gpu::locate(result.memory.get()));
  return result;
}

Call Routine::start_call(int gpus_worth_using) const {
  return {context(), dtype_, places_, gpus_worth_using};
}

void Routine::wait_for_caller() const {
  Call::wait_for_stream(ContextAccess::state(context()), places_);
}

void Routine::run(double fmas, const Body& body) {
  if (batch_.count() == 0) return;
  const double flops = fmas * with_scalar(dtype_, []<Scalar T>(T) { return flops_per_fma<T>; });
  Bytes bytes = 0;
  for (const Argument& a : arguments_) bytes += a.rows * a.cols * a.element;
  const int gpus = gpus_for_batch(flops * static_cast<double>(batch_.count()),
                                  bytes * batch_.count(), batch_.count());
  const auto call_on = [&](int most) {
    return Call(context(), dtype_, places_, most, Call::Start::at_once);
  };
  try {
    return run_on(call_on(gpus), flops, body);
  } catch (const OutOfMemory&) {
    if (started_ || !may_use_cpu || gpus == 0 ||
        !may_fall_back_to_cpu(ContextAccess::state(context()), places_))
      throw;
  }
  run_on(call_on(0), flops, body);
}

void Routine::run_on(Call call, double flops, const Body& body) {
  ContextState& state = call.state();
  const Index count = batch_.count();
  std::vector<Device*> devices = call.devices();
  // The first shard, which may be the only one, goes to the GPU that holds the matrix.
  const auto home = std::ranges::find(devices, arguments_.front().place, &Device::place);
  if (home != devices.end()) std::iter_swap(devices.begin(), home);
  const Index sharers = std::min(std::ssize(devices), count);
  std::vector<Shard> shards;
  shards.reserve(sharers);
  for (Index d = 0; d < sharers; ++d) {
    shards.push_back({devices[d], {count * d / sharers, count * (d + 1) / sharers}});
  }

  const Place place = devices.front()->place();
  shards.front().is_stream_ordered = invocation_.completion != nullptr && devices.size() == 1 &&
                                     !place.on_host() &&
                                     std::ranges::count(places_, place) == std::ssize(places_);
  if (!shards.front().is_stream_ordered) wait_for_caller();
  shards.front().may_borrow = !place.on_host() && place == arguments_.front().place;

  ProgressSteps steps(state, flops, 0, 1);
  if (count == 1) shards.front().progress = &steps;

  // Devices continue up to the first failed member, so that the error always names the same one.
  std::atomic<Index> first_failure = count;
  const auto work = [&](Shard& shard, bool reports) {
    try {
      work_on(*this, shard, body, [&](Index next) {
        if (is_dry_run) return false;
        started_ = true;
        if (reports && state.progress) {
          state.progress(static_cast<double>(shard.done) /
                         static_cast<double>(shard.members.size()));
        }
        return next < first_failure;
      });
    } catch (...) {
      shard.failure = std::current_exception();
      lower_to(first_failure, shard.members.begin + shard.done);
    }
  };
  {
    std::vector<std::jthread> threads;
    for (Index d = 1; d < sharers; ++d) threads.emplace_back([&, d] { work(shards[d], false); });
    work(shards.front(), true);
  }

  for (const Shard& shard : shards) {
    shard.traffic.add_to(state);
    state.count_flops(*shard.device, flops * static_cast<double>(shard.done));
  }
  for (const Shard& shard : shards) {
    if (shard.failure) std::rethrow_exception(shard.failure);
  }
  if (const auto first = shards.front().pending) return leave_pending(std::move(call), *first);
  if (state.progress) state.progress(1);
}

void Routine::run_at_any_size(double fmas, const Body& body) {
  const ContextState& state = ContextAccess::state(context());
  const Argument& matrix = arguments_.front();
  const Index order = std::min(matrix.rows, matrix.cols);
  if (order <= dense::kLargestUnblocked || batch_.count() == 0) return run(fmas, body);

  const double flops = fmas * with_scalar(dtype_, []<Scalar T>(T) { return flops_per_fma<T>; });
  // A caller runs a routine again only if its arguments are as they were.
  started_ = false;
  const bool is_last = may_use_cpu;
  const bool spreads = batch_.count() == 1 && !state.automatic() && state.devices().size() > 1 &&
                       (order >= kMinOrderToSaveMemory || state.overrides.tile > 0);
  Attempts attempts(*this);
  const auto fits_group = [&] {
    const bool stays = spreads && !matrix.place.on_host() && !state.has_cap();
    return (stays && attempts.fits([&] { run_with_group(flops, body, false); })) ||
           attempts.fits([&] { run_with_group(flops, body, true); });
  };
  if (spreads && fits_group()) return;
  {
    const Temporarily on_gpu(may_use_cpu, false);
    if (attempts.fits([&] { run(fmas, body); })) return;
  }
  if (is_last && !spreads && fits_group()) return;
  attempts.finish_with([&] { run(fmas, body); });
}

void Routine::run_with_group(double flops, const Body& body, bool on_host) {
  const Argument& matrix = arguments_.front();
  const Call call =
      start_call(std::max(gpus_for_tiled_factor(std::min(matrix.rows, matrix.cols)), 1));
  const dense::DeviceGroup group(call);
  const std::unique_ptr<Device> host = make_host_holder(call.state().allocate_on_host);
  const auto home = std::ranges::find(call.devices(), matrix.place, &Device::place);
  Device* const holder = on_host || home == call.devices().end() ? host.get() : *home;
  const auto share = [&](Index members) {
    return static_cast<double>(members) / static_cast<double>(batch_.count());
  };
  for (Index member = 0; member < batch_.count(); ++member) {
    ProgressSteps steps(call.state(), flops, share(member), share(member + 1));
    Shard shard{holder, {member, member + 1}, {}, &group, &steps};
    work_on(*this, shard, body, [&](Index /*next*/) {
      if (!is_dry_run) started_ = true;
      return !is_dry_run;
    });
    if (is_dry_run) return;
  }
  if (call.state().progress) call.state().progress(1);
}

void Routine::leave_pending(Call call, Index first) const {
  invocation_.completion->throw_for_status_ = [arguments = arguments_, dtype = dtype_,
                                               meaning = bad_pivot,
                                               first](const DeviceStatus& status) {
    throw_for(status, arguments, Batch(arguments), dtype, meaning, first);
  };
  invocation_.completion->call_.emplace(std::move(call));
}

void Routine::throw_for_status(const DeviceStatus& status, Index first) const {
  throw_for(status, arguments_, batch_, dtype_, bad_pivot, first);
}

}  // namespace lapilli::tensor
