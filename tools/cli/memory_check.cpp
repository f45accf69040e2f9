#include "memory_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/storage.hpp"
#include "lapilli/error.hpp"
#include "runtime/settings.hpp"
#include "tensor/tall_call.hpp"

namespace lapilli::cli {
namespace {

/// A smaller matrix is read in no more time than it takes to ask a GPU for its free memory.
constexpr Bytes kWorthChecking = 64 * kMiB;

/// The most bytes of the matrix that the eligible devices could hold. `ram` is the CPU's limit.
Bytes capacity_of(const Settings& settings, Bytes ram, MatrixPlacement spread) {
  const std::vector<Place>& named = settings.devices;
  const bool cpu_only = !named.empty() && named.front().kind != Place::Kind::gpu;
  // Logical devices each have the cap, but share their hardware's memory.
  const auto share = [&](Bytes free, Index logical) {
    if (spread == MatrixPlacement::one_device) logical = std::min<Index>(logical, 1);
    if (logical == 0) return Bytes{0};
    return settings.cap && *settings.cap < free / logical ? *settings.cap * logical : free;
  };
  if (cpu_only) return share(ram, std::ssize(named));
  Bytes on_gpus = 0;
  for (const DeviceInfo& device : available_devices()) {
    if (device.name == "cpu") continue;
    const auto is_this = [&](Place place) {
      return device.name == fmt::format("cuda:{}", place.ordinal);
    };
    const Bytes bytes =
        share(device.free_bytes, named.empty() ? 1 : std::ranges::count_if(named, is_this));
    on_gpus = spread == MatrixPlacement::all_devices ? on_gpus + bytes : std::max(on_gpus, bytes);
  }
  return named.empty() ? std::max(on_gpus, share(ram, 1)) : on_gpus;
}

}  // namespace

MatrixPlacement placement_of_rows(Index length, Index width) {
  return length / tensor::kLeastBlockedAspect >= width ? MatrixPlacement::streamed
                                                       : MatrixPlacement::one_device;
}

void require_memory(const Options& options, const MemoryNeeds& needs) {
  const Bytes spare = io::ram_to_spare();
  const Bytes in_ram = options.scratch.empty() ? needs.inputs + needs.results : 0;
  const Bytes work = needs.matrix.bytes();
  const Settings settings = read_settings(options.context);

  // Under `auto` with no cap, the CPU can take what fits in RAM, so no GPU need be initialised.
  const bool fits_in_ram = settings.devices.empty() && !settings.cap && work <= spare;
  if (needs.spread != MatrixPlacement::streamed && work >= kWorthChecking && !fits_in_ram) {
    if (const Bytes capacity = capacity_of(settings, spare, needs.spread); work > capacity) {
      throw OutOfMemory(
          fmt::format("{}: this command needs the whole {} matrix on {}, which takes at "
                      "least {}, and only {} is allowed or free. Only cholesky, solve, inv, "
                      "qr and lstsq work on a larger one, and svd if it is tall or wide",
                      options.a.string(), needs.matrix.describe(),
                      needs.spread == MatrixPlacement::one_device ? "one device" : "its devices",
                      format_bytes(work), format_bytes(capacity)),
          work, capacity);
    }
  }
  if (in_ram > spare) {
    throw OutOfMemory(fmt::format("{}: the inputs and results need {}, and only {} of RAM is to "
                                  "spare: give --scratch DIR to keep them in files there",
                                  options.a.string(), format_bytes(in_ram), format_bytes(spare)),
                      in_ram, spare);
  }
}

}  // namespace lapilli::cli
