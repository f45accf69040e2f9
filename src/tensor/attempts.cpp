#include "tensor/attempts.hpp"

#include <algorithm>

#include "core/temporarily.hpp"
#include "runtime/device_choice.hpp"

namespace lapilli::tensor {

void require_all_to_fit(std::initializer_list<std::function<void()>> dry_runs) {
  std::optional<OutOfMemory> most;
  for (const auto& dry_run : dry_runs) {
    try {
      dry_run();
    } catch (const OutOfMemory& error) {
      if (!most || error.bytes_needed() > most->bytes_needed()) most = error;
    }
  }
  if (most) throw OutOfMemory(*most);
}

void OneOrAllDevices::run(Routine& routine) const {
  const ContextState& state = ContextAccess::state(routine.context());
  const Argument& matrix = routine.arguments().front();
  const Index order = std::min(matrix.rows, matrix.cols);
  const bool names_several = !state.automatic() && state.devices().size() > 1;

  Attempts attempts(routine);
  if (names_several && !prefers_one && order > 1 && routine.batch().count() == 1) {
    if (attempts.fits(on_all)) return;
  } else if (order >= kMinOrderToSaveMemory) {
    const Temporarily on_gpu(routine.may_use_cpu, false);
    if (attempts.fits(on_one)) return;
    const bool has_several = routine.start_call(kMaxGpus).devices().size() > 1;
    if (has_several && attempts.fits(on_all)) return;
  }
  attempts.finish_with(on_one);
}

}  // namespace lapilli::tensor
