#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/bench.hpp"
#include "hmatrix/io/lph.hpp"
#include "io/matrix.hpp"
#include "lapilli/context.hpp"
#include "lapilli/electrostatics.hpp"

namespace lapilli::cli {

struct MeshReport {
  /// The triangle count and the area in square metres, after the mesh is cleaned.
  Index triangles = 0;
  double area = 0;
  std::vector<std::string> conductors{};
  /// The solver's result, of which only the tables of charges and the statistics are read.
  std::optional<Electrostatics> solved{};
  /// The conductors' potentials. Empty for a capacitance matrix.
  std::vector<double> volts{};
  /// The indices of the floating conductors in the solved mesh.
  std::vector<Index> floating{};
  /// How the conductors were chosen, in words.
  std::string choice{};
  /// The capacitance of all the conductors as one, and its error or 0.
  std::optional<std::pair<double, double>> joined{};
};

/// What a command found. It is printed as a summary or as JSON.
struct Report {
  std::vector<std::string> devices{"cpu"};
  /// The time of the computation alone, without reading, checking and writing.
  double seconds = 0;
  Bytes peak_device_bytes = 0;

  std::optional<io::MatrixInfo> matrix{};
  std::optional<MeshReport> mesh{};
  std::optional<io::SavedMatrix> hmatrix{};
  std::optional<double> residual{};
  std::optional<double> orthogonality{};
  /// The relative error to expect in a solution or an inverse.
  std::optional<double> error_estimate{};
  /// ‖B − A X‖, from least squares.
  std::optional<double> residual_norm{};
  std::optional<Index> rank{};
  std::optional<double> logdet{};
  std::optional<double> frobenius_norm{};
  std::vector<DeviceInfo> hardware{};
  /// Empty if `hardware` has a GPU.
  std::string why_no_gpu{};
  std::optional<std::vector<bench::Row>> cases{};

  /// `flops` and `remarks` appear only in the summary, not in the JSON.
  double flops = 0;
  std::vector<std::pair<std::string, std::string>> remarks{};

  /// What was skipped or dropped, each after the name of its input.
  std::vector<std::string> notices{};
  /// Why the result may be unreliable or unexpected; empty if there is no such reason.
  std::string warning{};
  /// Why the command fails with status 1 although it has a report; empty if it does not.
  std::string failure{};
};

std::string format_summary(const Report& report, double total_seconds);
/// The labelled table of the results, and any levels of refinement.
std::string format_charges(const MeshReport& mesh);
/// Describes the discretisation error in the charges, as far as it is known.
std::string format_mesh_error(const Electrostatics& solved);
/// Formats 0.0042 as `0.42%`.
std::string format_percent(double share);
/// Formats a rate, as in `12.3 TFLOP/s`.
std::string format_rate(double flops_per_second);

/// One line of ASCII. A number that is not finite is null, and bytes that are not UTF-8 become
/// U+FFFD.
std::string format_json(const Report& report);
std::string format_json_error(const std::string& message, std::optional<Index> info);

}  // namespace lapilli::cli
