#include "krylov/space.hpp"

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
  const Bytes sums =
      std::max<Index>(size.restart, 1) * size.columns * ceil_div(size.rows, kChunk) * size_of<Sum>;
  const Bytes needed = vectors + scalars + sums;
  allocation_ = device.allocate_surely(needed);
  fetched_ = device.allocate_mirror(size.columns * size_of<Number>);
  std::byte* const start = allocation_.get();
  memory_ = {start,
             size.rows,
             {reinterpret_cast<Number*>(start + vectors), size.columns},
             reinterpret_cast<Sum*>(start + vectors + scalars)};
}

void Space::run(const Kernel& kernel) {
  device_.run_now([&](Engine& engine) {
    place().on_host() ? run_on_cpu(size_.dtype, memory_, kernel)
                      : run_on_gpu(engine, size_.dtype, memory_, kernel);
  });
}

void Space::wait() {
  device_.run_now([](Engine& engine) { engine.finish(); });
}

std::span<const Number> Space::fetch(Index name) {
  const std::span fetched(reinterpret_cast<Number*>(fetched_.get()), size_.columns);
  const auto list = [&](Number* data, Place where) {
    return region_of(col_major(data, size_.columns, 1), where);
  };
  device_.run_now([&](Engine& engine) {
    engine.copy(list(fetched.data(), device_.mirror_place()),
                list(&memory_.scalars(name, 0), place()), Part::all);
    engine.finish();
  });
  return fetched;
}

}  // namespace lapilli::krylov
