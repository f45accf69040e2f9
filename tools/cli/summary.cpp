#include <fmt/format.h>

#include "report.hpp"

namespace lapilli::cli {

std::string format_rate(double flops_per_second) {
  if (flops_per_second >= 999.5e9) return fmt::format("{:.3g} TFLOP/s", flops_per_second / 1e12);
  if (flops_per_second >= 999.5e6) return fmt::format("{:.3g} GFLOP/s", flops_per_second / 1e9);
  return fmt::format("{:.3g} MFLOP/s", flops_per_second / 1e6);
}

std::string format_summary(const Report& report, double total_seconds) {
  std::string text;
  const auto line = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<10} {}\n", label, io::printable(value));
  };

  for (const DeviceInfo& device : report.hardware) {
    line(device.name,
         fmt::format("{}, {} free of {}", device.model, format_bytes(device.free_bytes),
                     format_bytes(device.total_bytes)));
  }
  if (!report.why_no_gpu.empty()) line("no GPU", report.why_no_gpu);
  if (!report.matrix && !report.mesh && !report.hmatrix) return text;

  if (const auto& matrix = report.matrix)
    line("matrix", fmt::format("{} ({})", matrix->describe(), format_bytes(matrix->bytes())));
  if (const auto& mesh = report.mesh)
    line("mesh",
         fmt::format("{} triangles, with an area of {:.6g} m^2", mesh->triangles, mesh->area));
  line("devices", fmt::format("{}", fmt::join(report.devices, ",")));
  line("time", fmt::format("{:.3f} s ({:.3f} s in all)", report.seconds, total_seconds));
  if (report.flops > 0 && report.seconds > 0) {
    line("rate", format_rate(report.flops / report.seconds));
  }
  if (report.mesh && report.mesh->solved && report.seconds > 0) {
    double triangles = 0;
    for (const RefinementLevel& level : report.mesh->solved->levels)
      triangles += static_cast<double>(level.triangles);
    line("rate", fmt::format("{:.0f} triangles/s", triangles / report.seconds));
  }
  if (report.peak_device_bytes > 0) {
    line("memory", format_bytes(report.peak_device_bytes) + " at most on a device");
  }
  if (report.residual) line("residual", fmt::format("{:.1e}", *report.residual));
  if (report.orthogonality) {
    line("vectors", fmt::format("orthonormal to {:.1e}", *report.orthogonality));
  }
  if (report.error_estimate) {
    line("error", fmt::format("{:.1e} (relative, estimated)", *report.error_estimate));
  }
  if (report.residual_norm) line("|B - A X|", fmt::format("{:.12g}", *report.residual_norm));
  if (report.rank) line("rank", fmt::format("{}", *report.rank));
  if (report.logdet) line("logdet", fmt::format("{:.12g}", *report.logdet));
  if (report.frobenius_norm) {
    line("norm", fmt::format("{:.12g} (Frobenius)", *report.frobenius_norm));
  }
  for (const auto& [label, value] : report.remarks) line(label, value);
  if (report.mesh && report.mesh->solved)
    line("mesh error", format_mesh_error(*report.mesh->solved));
  return report.mesh ? text + format_charges(*report.mesh) : text;
}

}  // namespace lapilli::cli
