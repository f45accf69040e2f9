#include "bench/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "bench/block_cases.hpp"
#include "bench/cholesky_cases.hpp"
#include "bench/hermitian_cases.hpp"
#include "bench/hmatrix_cases.hpp"
#include "bench/mesh_cases.hpp"
#include "lapilli/error.hpp"
#include "runtime/gpu.hpp"
#include "runtime/settings.hpp"

namespace lapilli::bench {
namespace {

/// Adds the case, and variants like a call from Python: odd order, each layout, other half zeroed.
void add_with_variants(std::vector<Case>& cases, Case c, Index odd_order) {
  cases.push_back(c);
  c.n = odd_order;
  c.zero_other_triangle = true;
  cases.push_back(c);
  c.layout = Layout::row_major;
  cases.push_back(c);
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  add_with_variants(cases, {"streamed", Dtype::float64, 65536, 8 * kGiB}, 65001);
  add_with_variants(cases, {"streamed", Dtype::float64, 65536, 2 * kGiB}, 65001);
  add_with_variants(cases, {"streamed", Dtype::float32, 65536, 4 * kGiB}, 65001);
  cases.push_back({.suite = "streamed", .n = 65536, .cap = 8 * kGiB, .triangle = Triangle::upper});
  cases.push_back({"streamed", Dtype::complex128, 46336, 8 * kGiB});
  cases.push_back({.suite = "streamed", .n = 65536, .cap = 8 * kGiB, .nrhs = 8192});
  const auto add_fast = [&](const char* suite, Dtype dtype, Index n,
                            std::optional<Bytes> cap = {}) {
    cases.push_back({.suite = suite, .dtype = dtype, .n = n, .cap = cap, .fast_math = true});
  };
  add_fast("streamed", Dtype::float32, 65536, 4 * kGiB);

  for (Index n = 256; n <= 16384; n *= 2) cases.push_back({"device", Dtype::float64, n});
  add_with_variants(cases, {"device", Dtype::float64, 32768}, 32501);
  // An odd order slows cuSOLVER down, so an even one is the harder test.
  cases.push_back(
      {.suite = "device", .n = 32500, .layout = Layout::row_major, .zero_other_triangle = true});
  cases.push_back({.suite = "device", .n = 32768, .triangle = Triangle::upper});
  cases.push_back({"device", Dtype::float32, 32768});
  cases.push_back({"device", Dtype::complex128, 32768});
  cases.push_back({.suite = "device", .n = 32768, .copies = 2});
  for (const Index n : {16384, 32768, 65536}) add_fast("device", Dtype::float32, n);
  add_fast("device", Dtype::complex64, 32768);

  const auto add_eigen = [&](Reduction reduction, Dtype dtype,
                             std::initializer_list<Index> orders) {
    for (const Index n : orders)
      cases.push_back({.suite = "eigen", .dtype = dtype, .n = n, .reduction = reduction});
  };
  add_eigen(Reduction::eigvalsh, Dtype::float64, {8, 32, 64, 128, 256, 512, 1024, 4096, 16384});
  add_eigen(Reduction::eigvalsh, Dtype::complex64, {64, 1024, 2048, 16384});
  add_eigen(Reduction::eigh, Dtype::float64,
            {8, 16, 24, 32, 40, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 46341});
  add_eigen(Reduction::eigh, Dtype::float32, {64, 1024, 16384});
  add_eigen(Reduction::eigh, Dtype::complex64, {64, 1024, 16384});
  add_eigen(Reduction::eigh, Dtype::complex128, {16384});
  add_eigen(Reduction::hetrd, Dtype::float64, {8, 32, 64, 128, 256, 1024, 1536, 16384});
  add_eigen(Reduction::hetrd, Dtype::complex64, {64, 1024, 3072, 16384});
  cases.push_back({"stages", Dtype::float64, 16384});
  cases.push_back({"stages", Dtype::complex64, 16384});

  const auto add_blocks = [&](const char* suite, Dtype dtype, Index n, int copies = 1) {
    cases.push_back({.suite = suite, .dtype = dtype, .n = n, .copies = copies, .of_blocks = true});
  };
  for (const Dtype dtype : {Dtype::float64, Dtype::float32, Dtype::complex64, Dtype::complex128}) {
    add_blocks("blocks", dtype, 100'000);
  }
  add_blocks("blocks", Dtype::float64, 100'000, 4);
  add_blocks("blocks", Dtype::float64, 1'000'000);
  add_blocks("blocks", Dtype::float32, 1'000'000);

  for (const Index n : {20'000, 100'000, 1'000'000})
    cases.push_back({.suite = "hmatrix", .n = n, .tolerance = 1e-6});
  cases.push_back({.suite = "hmatrix", .n = 100'000, .tolerance = 1e-4});
  cases.push_back({.suite = "hmatrix", .n = 100'000, .copies = 4, .tolerance = 1e-6});
  cases.push_back({.suite = "hmatrix", .n = 1'000'000, .cap = 6 * kGiB, .tolerance = 1e-6});

  for (const Index n : {20'000, 100'000, 1'000'000}) cases.push_back({.suite = "meshes", .n = n});
  cases.push_back({.suite = "meshes", .n = 49'152, .is_cube = true});

  cases.push_back({"cpu", Dtype::float64, 8192});
  cases.push_back({.suite = "cpu", .n = 100'000, .tolerance = 1e-6});
  add_blocks("cpu", Dtype::float64, 100'000);
  return cases;
}

Case shrunk(Case c, Index max_n) {
  if (max_n == 0 || c.n <= max_n) return c;
  const double scale = static_cast<double>(max_n) / static_cast<double>(c.n);
  c.n = max_n;
  if (c.nrhs > 0) c.nrhs = std::max<Index>(1, std::llround(static_cast<double>(c.nrhs) * scale));
  if (c.cap) {
    const double share = c.tolerance > 0 ? scale : scale * scale;
    c.cap = std::max<Bytes>(256 * kKiB, std::llround(static_cast<double>(*c.cap) * share));
  }
  return c;
}

std::string name_of(const Case& c) {
  if (c.suite == "meshes")
    return c.is_cube ? "capacitance of a refined cube" : "capacitance of a sphere";
  if (c.suite == "eigen" || c.suite == "stages") {
    return std::array{"eigvalsh", "eigh", "hetrd"}.at(static_cast<std::size_t>(c.reduction));
  }
  std::string name = c.nrhs > 0 ? fmt::format("solve {} columns", c.nrhs) : "cholesky";
  if (c.of_blocks) name = "sphere";
  if (c.tolerance > 0) name = fmt::format("laplace, tol {:.0e}", c.tolerance);
  if (c.cap) name += ", cap " + format_bytes(*c.cap);
  if (c.layout == Layout::row_major) name += ", row-major";
  if (c.triangle == Triangle::upper) name += ", upper";
  if (c.zero_other_triangle) name += ", zeroed";
  if (c.fast_math) name += ", fast math";
  if (c.copies > 1) name += fmt::format(", {} logical devices", c.copies);
  return name;
}

/// Where a suite runs: on the first named device, or else the first GPU. Empty if it cannot run.
std::optional<Place> place_for(const std::string& suite, const Settings& settings, Index max_n) {
  if (suite == "cpu") return Place{};
  if (settings.devices.empty()) {
    return gpu::census().count > 0 ? std::optional(Place{Place::Kind::gpu, 0}) : std::nullopt;
  }
  const Place named = settings.devices.front();
  // At their full sizes, the eigen and stages suites would take hours on a CPU.
  const bool too_long = (suite == "eigen" || suite == "stages") && max_n == 0;
  return (suite == "device" || too_long) && named.on_host() ? std::nullopt : std::optional(named);
}

ContextOptions context_for(const Case& c, const Harness& harness, ContextOptions context,
                           const Settings& settings) {
  // Streaming uses all the devices that are named; the other suites compare with a peer on one.
  if (c.suite != "streamed" || settings.devices.empty()) {
    context.devices =
        fmt::format("{}", fmt::join(std::vector(c.copies, harness.device_name()), ","));
  }
  if (c.cap) context.memory = std::to_string(*c.cap);
  if (c.fast_math) context.math = "fast";
  return context;
}

std::vector<Row> measure(const Case& c, Harness& harness, const ContextOptions& options, Row row) {
  try {
    Context context(options);
    row.devices = context.devices();
    for (const DeviceInfo& device : available_devices()) {
      if (device.name == harness.device_name()) row.card = device.model;
    }
    std::vector<Row> rows{row};
    if (c.of_blocks) {
      rows = measure_blocks(c, context, harness, row);
    } else if (c.tolerance > 0) {
      rows = measure_hmatrix(c, context, harness, row);
    } else if (c.suite == "meshes") {
      measure_capacitance(c, context, rows.front());
    } else if (c.suite == "stages") {
      rows = measure_stages(c, context, harness, row);
    } else if (c.suite == "eigen") {
      measure_reduction(c, context, harness, rows.front());
    } else {
      (c.suite == "streamed" ? measure_streamed : measure_resident)(c, context, harness,
                                                                    rows.front());
    }
    for (Row& each : rows) each.peak_device_bytes = context.stats().peak_device_bytes;
    return rows;
  } catch (const OutOfMemory& error) {
    row.skipped = error.what();
    return {row};
  }
}

}  // namespace

std::vector<std::string> suites() {
  return {"streamed", "device", "eigen", "stages", "blocks", "hmatrix", "meshes", "cpu"};
}

void run(const Options& options, const std::function<void(const Row&)>& report) {
  const std::vector<std::string> known = suites();
  if (!options.suite.empty() && std::ranges::count(known, options.suite) == 0) {
    throw InvalidArgument(
        fmt::format("'{}' is not a suite: give one of {}", options.suite, fmt::join(known, ", ")));
  }
  const Settings settings = read_settings(options.context);
  const Context devices_exist(options.context);
  if (!options.suite.empty() && !place_for(options.suite, settings, options.max_n)) {
    throw DeviceError(
        fmt::format("the {} suite needs a GPU: {}", options.suite,
                    settings.devices.empty() ? gpu::census().why_none : "none is named"));
  }

  std::map<bool, Harness> harnesses;
  std::set<std::string> done;
  for (const Case& full : all_cases()) {
    if (!options.suite.empty() && full.suite != options.suite) continue;
    const std::optional<Place> place = place_for(full.suite, settings, options.max_n);
    Case c = shrunk(full, options.max_n);
    if (c.cap && settings.cap) c.cap = settings.cap;
    Row row;
    row.suite = c.suite;
    row.name = name_of(c);
    row.dtype = lapilli::name_of(c.dtype);
    row.n = c.n;
    const std::string label = fmt::format("{} {} {} {}", row.suite, row.dtype, row.n, row.name);
    if (!place || label.find(options.filter) == std::string::npos || !done.insert(label).second) {
      continue;
    }
    const Index gemm_order =
        shrunk({.suite = {}, .n = place->on_host() ? 4096 : 16384}, options.max_n).n;
    Harness& harness = harnesses.try_emplace(place->on_host(), *place, gemm_order).first->second;
    std::ranges::for_each(
        measure(c, harness, context_for(c, harness, options.context, settings), row), report);
  }
  if (done.empty()) throw InvalidArgument(fmt::format("no case matches '{}'", options.filter));
}

}  // namespace lapilli::bench
