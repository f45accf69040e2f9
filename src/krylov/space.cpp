#include "krylov/space.hpp"

#include "runtime/gpu.hpp"

namespace lapilli::krylov {

Space::Space(Device& device, const Size& size) : device_(device), size_(size) {
  const Bytes element = with_scalar(size.dtype, []<Scalar T>(T) { return size_of<T>; });
  const auto square = [](Index x) { return static_cast<double>(x) * static_cast<double>(x); };
  const double roughly =
      static_cast<double>(size.columns) *
      (static_cast<double>(size.rows * element) * static_cast<double>(size.slots) +
       8 * square(size.restart));
  if (roughly > 0x1p62) device.refuse(std::numeric_limits<Bytes>::max() / 2);

  slot_bytes_ = size.rows * size.columns * element;
  allocate(size);
  fetched_ = device.allocate_host_buffer(size.columns * size_of<Number>);
}

std::array<Bytes, 3> Space::bytes_for(const Size& size) const {
  return {round_up(slot_bytes_ * size.slots, size_of<Number>),
          Arnoldi{size.restart}.end() * size.columns * size_of<Number>,
          std::max<Index>(size.restart, Round::kMost) * size.columns * ceil_div(size.rows, kChunk) *
              size_of<Sum>};
}

void Space::allocate(const Size& size) {
  const auto [vectors, scalars, sums] = bytes_for(size);
  allocation_ = device_.allocate_checked(vectors + scalars + sums);
  size_ = size;
  std::byte* const start = allocation_.get();
  memory_ = {start,
             size.rows,
             {reinterpret_cast<Number*>(start + vectors), size.columns},
             reinterpret_cast<Sum*>(start + vectors + scalars)};
}

Space::Size Space::with_restart(Index restart) const {
  return {size_.dtype, size_.rows, size_.columns, size_.slots + restart - size_.restart, restart};
}

/// A quarter of the free memory is left for the operators.
Index Space::longest_restart(Index wanted) const {
  const Bytes most = device_.available() / 4 * 3;
  for (Index restart = wanted; restart > size_.restart;
       restart -= std::max<Index>(restart / 16, 1)) {
    const auto [vectors, scalars, sums] = bytes_for(with_restart(restart));
    if (vectors + scalars + sums <= most) return restart;
  }
  return size_.restart;
}

void Space::lengthen(Index restart) {
  wait();
  const Buffer old_allocation = std::move(allocation_);
  const Memory old = memory_;
  const Size before = size_;
  allocate(with_restart(restart));
  copy_bytes(memory_.slots, old.slots, slot_bytes_ * before.slots);
  const Arnoldi from{before.restart};
  const Arnoldi to{restart};
  const auto keep = [&](Index first, Index old_first, Index old_end) {
    copy_bytes(&memory_.scalars(first, 0), &old.scalars(old_first, 0),
               (old_end - old_first) * size_.columns * size_of<Number>);
  };
  keep(0, 0, from.sines());
  keep(to.sines(), from.sines(), from.weights());
  keep(to.weights(), from.weights(), from.corrections());
  keep(to.column(0), from.column(0), from.end());
  device_.finish();
}

void Space::copy_bytes(void* to, void* from, Bytes bytes) {
  const auto region = [&](void* data) {
    return Region{static_cast<std::byte*>(data), bytes / 4, 1, bytes, 4, place()};
  };
  device_.run_now([&](Engine& engine) { engine.copy(region(to), region(from), Part::all); });
}

void Space::copy_column(Index target, Index source, Index column) {
  start_round();
  const Bytes bytes = slot_bytes_ / size_.columns;
  copy_bytes(slot(target) + column * bytes, slot(source) + column * bytes, bytes);
}

void Space::launch(const Kernel& kernel) {
  device_.run_now([&](Engine& engine) {
    place().on_host() ? run_on_cpu(size_.dtype, memory_, kernel)
                      : gpu::back_end().krylov->run(engine, size_.dtype, memory_, kernel);
  });
}

void Space::start_round() { launch(std::exchange(pending_, {})); }

void Space::run(const Combine& op) {
  if (pending_.combine_count == Round::kMost || pending_.reduce_count > 0 || pending_.has_rule)
    start_round();
  pending_.combines.at(pending_.combine_count++) = op;
}

void Space::run(const Reduce& op) {
  const bool fits = pending_.sums() == 0 || pending_.sums() + op.count <= Round::kMost;
  if (!fits || pending_.has_rule) start_round();
  pending_.reduces.at(pending_.reduce_count++) = op;
}

void Space::run(const Rule& rule) {
  if (pending_.has_rule) start_round();
  pending_.rule = rule;
  pending_.has_rule = true;
}

void Space::run(const Randomize& op) {
  start_round();
  launch(op);
}

void Space::wait() {
  start_round();
  device_.finish();
}

std::span<const Number> Space::fetch(Index name) {
  auto* const fetched = reinterpret_cast<Number*>(fetched_.get());
  pending_.report = fetched;
  pending_.reported = name;
  wait();
  return {fetched, fetched + size_.columns};
}

}  // namespace lapilli::krylov
