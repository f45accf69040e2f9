#include <fmt/core.h>

#include "checks.hpp"
#include "commands.hpp"
#include "mesh/io/reader.hpp"
#include "runtime/gpu.hpp"
#include "verify/measure.hpp"

namespace lapilli::cli {
namespace {

Report list_devices() {
  Report report{.devices = {}, .hardware = available_devices()};
  report.why_no_gpu = gpu::census().why_none;
  for (const DeviceInfo& device : report.hardware) report.devices.push_back(device.name);
  return report;
}

void add_remarks(const io::Matrix& matrix, Report& report) {
  const io::MatrixInfo& info = matrix.info();
  if (const auto entry = describe_non_finite(matrix)) {
    report.remarks.emplace_back("finite", "no: " + *entry);
  } else if (info.rows == info.cols) {
    const auto pair = describe_asymmetry(matrix, info.dtype);
    report.remarks.emplace_back("hermitian", pair ? "no: " + *pair : "yes");
  }
}

Report describe_hmatrix(Job& job) {
  job.progress.start("checking");
  const Stopwatch watch;
  const io::SavedMatrix saved = io::inspect_lph(job.options.a);
  return {.seconds = watch.seconds(),
          .hmatrix = saved,
          .remarks = {{"H-matrix", hmatrix::summary_of(saved.outline, saved.tolerance, saved.census,
                                                       saved.entry_bytes)},
                      {"format",
                       fmt::format("version {}, and all its checksums are right", saved.version)}}};
}

}  // namespace

Report run_info(Job& job) {
  if (job.options.a.empty()) return list_devices();
  if (io::is_lph(job.options.a)) return describe_hmatrix(job);
  if (io::is_mesh_file(job.options.a)) return run_mesh_info(job);

  const auto reader = job.open(job.options.a);
  const io::Matrix matrix = job.read_only(*reader, reader->info().dtype);
  Report report{.matrix = matrix.info()};
  job.progress.start("measuring");
  const Stopwatch watch;
  report.frobenius_norm = with_scalar(
      matrix.info().dtype, [&]<class T>(T) { return frobenius_norm(matrix.view<const T>()); });
  report.seconds = watch.seconds();
  if (!job.options.json) add_remarks(matrix, report);
  return report;
}

}  // namespace lapilli::cli
