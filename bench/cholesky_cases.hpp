#pragma once

#include <optional>
#include <string>

#include "bench/bench.hpp"
#include "bench/rig.hpp"

namespace lapilli::bench {

struct Case {
  std::string suite;
  Dtype dtype = Dtype::float64;
  Index n = 0;
  std::optional<Bytes> cap{};
  Layout layout = Layout::col_major;
  Triangle triangle = Triangle::lower;
  bool zero_other_triangle = false;
  /// How many logical devices to make of the one card.
  int copies = 1;
  /// If not 0, the case is the solve with this many right-hand sides.
  Index nrhs = 0;
};

/// One whole call from pageable host memory, beside the GEMM rate.
void measure_streamed(const Case& c, Context& context, Rig& rig, Row& row);

/// The median of several calls on a matrix in the device's memory, in turn with the vendor's.
void measure_resident(const Case& c, Context& context, Rig& rig, Row& row);

}  // namespace lapilli::bench
