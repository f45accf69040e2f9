#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lapilli/context.hpp"
#include "lapilli/view.hpp"

namespace lapilli::bench {

struct Options {
  /// One of suites(), or empty for all that the devices can run.
  std::string suite;
  /// Only the cases whose suite, dtype, n and name, joined by spaces, contain this (`--filter`).
  std::string filter;
  /// Cases larger than this are shrunk to it, caps in proportion; 0 for no limit (`--max-n`).
  Index max_n = 0;
  ContextOptions context;
};

/// The results of one case and of its peer, the baseline. Both were measured in this process.
struct Row {
  std::string suite;
  std::string name;
  std::string dtype;
  Index n = 0;
  std::vector<std::string> devices;
  /// The model of the device that the peer ran on.
  std::string card;
  /// Why the case did not run. The fields below are set only when this is empty.
  std::string skipped;

  double seconds = 0;
  double flops_per_second = 0;
  std::string peer;
  double peer_flops_per_second = 0;
  /// A memory-bound case sets these two rates, and leaves the flop rates at 0.
  double bytes_per_second = 0;
  double peer_bytes_per_second = 0;
  /// Our rate over the peer's.
  double ratio = 0;
  std::int64_t peak_device_bytes = 0;
  /// How far the process's peak resident memory exceeded the size of the matrix.
  std::int64_t extra_host_bytes = 0;
  double residual = 0;
  bool correct = false;
  /// Anything else that the case measures, for people to read.
  std::string note;
};

std::vector<std::string> suites();

/// Calls `report` as each case ends. Throws InvalidArgument for an unknown suite, and DeviceError
/// for one that needs a GPU where there is none.
void run(const Options& options, const std::function<void(const Row&)>& report);

}  // namespace lapilli::bench
