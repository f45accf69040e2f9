#include "hmatrix/factor/executor.hpp"

#include "blocks/filling.hpp"
#include "hmatrix/kernels.hpp"
#include "runtime/gpu.hpp"

namespace lapilli::hmatrix {

std::byte* Scratch::take(Device& device, Bytes bytes) {
  if (bytes > bytes_) {
    // The margin saves an allocation for each request that is only a little larger.
    const Bytes size = bytes + (bytes_ > 0 ? bytes / 4 : 0);
    memory_.reset();
    bytes_ = 0;
    memory_ = device.allocate_checked(size);
    bytes_ = size;
  }
  return memory_.get();
}

void Executor::run_on(Device& device, const std::function<void(Executor&)>& work) {
  device.run_now([&](Engine& engine) {
    Executor executor(device, engine);
    device.status() = {};
    executor.w.perform(nullptr, 0, [&] { work(executor); });
  });
}

Bytes Executor::temporary_bytes() const {
  return std::min(device().available() / 8, device().tuning().factor.temporary);
}

void Executor::copy(std::byte* to, Place to_place, const std::byte* from, Place from_place,
                    Bytes bytes) const {
  // Pageable memory passes through pinned buffers, and each piece must fit in one.
  const Bytes piece = bytes <= 64 * kKiB ? 64 * kKiB : 4 * kMiB;
  w.engine().reserve_staging(piece);
  for (Bytes done = 0; done < bytes; done += piece) {
    const Bytes size = std::min(piece, bytes - done);
    w.engine().copy(blocks::run_of(to + done, size, to_place),
                    blocks::run_of(const_cast<std::byte*>(from) + done, size, from_place),
                    Part::all);
  }
}

template <Scalar W>
void Executor::run(const FactorKernel<W>& kernel) const {
  if (w.is_query()) return;
  if (device().place().on_host()) return run_factor_kernel_on_cpu<W>(kernel);
  const GpuFunctions& gpu = *gpu::back_end().hmatrix;
  if constexpr (is_complex<W>) {
    gpu.factor_complex(w.engine(), kernel);
  } else {
    gpu.factor_real(w.engine(), kernel);
  }
}

void Executor::dense(const dense::Worker::Routine& routine) {
  const dense::MemoryNeeds needs = w.query_memory(routine);
  const Bytes scratch = std::max(needs.scratch, device().least_scratch(false));
  if (scratch > device().scratch_held()) {
    w.engine().finish();
    device().reserve_scratch(scratch);
  }
  if (needs.staged_block > 0) w.engine().reserve_staging(needs.staged_block);
  w.start(workspace_.take(device(), needs.workspace), needs.workspace, routine);
}

template void Executor::run(const FactorKernel<double>&) const;
template void Executor::run(const FactorKernel<Complex128>&) const;

}  // namespace lapilli::hmatrix
