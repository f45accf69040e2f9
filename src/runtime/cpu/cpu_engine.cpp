#include "runtime/cpu/cpu_engine.hpp"

#include "runtime/gpu.hpp"
#include "runtime/host_copy.hpp"

namespace lapilli {
namespace {

class CpuEngine final : public Engine {
 public:
  void copy(const Region& to, const Region& from, Part part) override {
    if (to.place.on_host() && from.place.on_host()) {
      copy_on_host(to, from, part);
    } else {
      gpu::back_end().copy_blocking(to, from);
    }
  }

  void zero(const Region& region, Part part) override {
    if (region.place.on_host()) {
      zero_on_host(region, part);
    } else {
      gpu::back_end().zero_blocking(region, part);
    }
  }
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine() { return std::make_unique<CpuEngine>(); }

}  // namespace lapilli
