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
  const Bytes vectors = round_up(slot_bytes_ * size.slots, size_of<Number>);
  const Bytes scalars = Arnoldi{size.restart}.end() * size.columns * size_of<Number>;
  const Bytes sums = std::max<Index>(size.restart, Round::kMost) * size.columns *
                     ceil_div(size.rows, kChunk) * size_of<Sum>;
  const Bytes needed = vectors + scalars + sums;
  allocation_ = device.allocate_checked(needed);
  fetched_ = device.allocate_host_buffer(size.columns * size_of<Number>);
  std::byte* const start = allocation_.get();
  memory_ = {start,
             size.rows,
             {reinterpret_cast<Number*>(start + vectors), size.columns},
             reinterpret_cast<Sum*>(start + vectors + scalars)};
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
