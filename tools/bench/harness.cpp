#include "bench/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/host.hpp"
#include "lapilli/error.hpp"
#include "runtime/cpu/cpu_device.hpp"
#include "runtime/gpu.hpp"
#include "verify/generate.hpp"

namespace lapilli::bench {

Harness::Harness(Place place, Index gemm_order)
    : device_(place.on_host() ? make_plain_cpu_device({})
                              : gpu::back_end().make_device(place.ordinal, {}, 1)),
      peer_(place.on_host() ? make_lapack_peer() : gpu::back_end().bench->make_peer(place.ordinal)),
      gemm_order_(gemm_order) {}

Buffer Harness::allocate(Bytes bytes) {
  return place().on_host() ? allocate_on_host(bytes) : device_->allocate(bytes);
}

void Harness::copy(void* to, const void* from, Bytes bytes) {
  const auto region = [bytes](const void* data) {
    return Region{
        static_cast<std::byte*>(const_cast<void*>(data)), bytes, 1, bytes, 1, gpu::locate(data)};
  };
  if (region(to).place.on_host() && region(from).place.on_host()) {
    std::memcpy(to, from, bytes);
  } else {
    gpu::back_end().copy_blocking(region(to), region(from));
  }
}

double Harness::gemm_rate(Dtype dtype) {
  if (const auto known = gemm_rates_.find(dtype); known != gemm_rates_.end()) return known->second;
  return gemm_rates_[dtype] = with_scalar(dtype, [&]<Scalar T>(T) {
           // A complex product of half the order takes half as long as a real one.
           const Index n = is_complex<T> ? ceil_div(gemm_order_, 2) : gemm_order_;
           const Bytes bytes = n * n * size_of<T>;
           const Buffer a = allocate(bytes);
           const Buffer c = allocate(bytes);
           const Buffer host = allocate_on_host(bytes);
           generate(MatrixKind::general, col_major(reinterpret_cast<T*>(host.get()), n, n));
           copy(a.get(), host.get(), bytes);

           const auto product = [&] { peer_->gemm(dtype, n, a.get(), c.get()); };
           product();
           const double seconds =
               median({seconds_for(product), seconds_for(product), seconds_for(product)});
           return flops_per_fma<T> * std::pow(static_cast<double>(n), 3) / seconds;
         });
}

Buffer allocate_on_host(Bytes bytes, bool in_huge_pages) {
  const Bytes available = host_memory().available;
  if (bytes > available - available / 8) {
    throw OutOfMemory(fmt::format("it needs {} of host memory, and {} is free", format_bytes(bytes),
                                  format_bytes(available)),
                      bytes, available);
  }
  void* const memory =
      in_huge_pages ? allocate_aligned(bytes) : std::malloc(std::max<Bytes>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(memory), [](std::byte* data) { std::free(data); }};
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Bytes peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  Bytes kibibytes = 0;
  status >> kibibytes;
  return kibibytes * kKiB;
}

// If Linux refuses the reset, the peak is that of the whole run, which is an overestimate.
void reset_peak_resident_bytes() { std::ofstream("/proc/self/clear_refs") << "5"; }

}  // namespace lapilli::bench
