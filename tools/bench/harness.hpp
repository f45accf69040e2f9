#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "bench/peer.hpp"
#include "runtime/device.hpp"

namespace lapilli::bench {

/// What the cases on one device share: its memory, its peer, and its measured GEMM rates.
class Harness {
 public:
  /// `gemm_order` is the size at which the GEMM rate is measured.
  Harness(Place place, Index gemm_order);

  [[nodiscard]] Place place() const { return device_->place(); }
  [[nodiscard]] const std::string& device_name() const { return device_->name(); }
  Peer& peer() { return *peer_; }

  /// Allocates in the device's memory. Throws OutOfMemory.
  Buffer allocate(Bytes bytes);
  /// Copies between any host or GPU addresses, and returns when the copy is done.
  static void copy(void* to, const void* from, Bytes bytes);

  /// The peer's GEMM rate in flop/s, on random data. It is measured once for each type.
  double gemm_rate(Dtype dtype);

 private:
  std::unique_ptr<Device> device_;
  std::unique_ptr<Peer> peer_;
  Index gemm_order_;
  std::map<Dtype, double> gemm_rates_;
};

/// Allocates pageable, untouched memory. Throws OutOfMemory rather than make the machine swap.
Buffer allocate_on_host(Bytes bytes, bool in_huge_pages = false);

/// Reads `memory` on all cores and does nothing else, to measure the host's bandwidth.
void read_all(std::span<const std::byte> memory);

double median(std::vector<double> values);

/// The most memory that the process has had resident since the last reset.
Bytes peak_resident_bytes();
void reset_peak_resident_bytes();

}  // namespace lapilli::bench
