#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "bench/bench.hpp"
#include "io/matrix.hpp"
#include "lapilli/context.hpp"
#include "lapilli/electrostatics.hpp"
#include "mesh/conductors.hpp"
#include "plot/mesh_view.hpp"
#include "table_flags.hpp"
#include "verify/generate.hpp"

namespace lapilli::cli {

struct Job;
struct Report;

enum class MeshKind : std::uint8_t { sphere, cube };

struct GenerateOptions {
  std::variant<MatrixKind, MeshKind> kind = MatrixKind::covariance;
  io::MatrixInfo matrix{.layout = Layout::row_major};
  std::uint64_t seed = 0;
};

struct PictureOptions {
  /// A plane across an axis, by default through the middle of what is shown.
  struct Cut {
    int axis = 0;
    std::optional<double> position;
  };

  std::optional<plot::ViewAngles> view;
  std::optional<std::string> driven;
  std::vector<std::string> hidden;
  std::optional<Cut> cut;
};

struct MeshOptions {
  std::vector<io::Path> paths;
  std::optional<mesh::Grouping> conductors;
  /// The length unit in metres, for the meshes, the ground plane and the points.
  double unit = 1;
  ElectrostaticOptions solver;
  /// Kept apart from `solver`, since a FastCap list's permittivity applies unless this is given.
  std::optional<double> permittivity;
  /// Kept apart from `solver`, since HACApK's files are not refined unless this is given.
  std::optional<double> accuracy;
  /// Closed bodies, with their permittivities.
  std::vector<std::pair<io::Path, double>> dielectrics;
  /// Conductors' names, with volts.
  std::vector<std::pair<std::string, double>> potentials;
  io::Path density;
  /// Where to write the capacitance matrix, and its subcircuit.
  io::Path matrix;
  io::Path spice;
  /// The file of points at which to evaluate the potential and the field, and the output file.
  io::Path points;
  io::Path field;
  PictureOptions picture;
};

/// The command line, checked. A path that was not given is empty.
struct Options {
  Report (*command)(Job&) = nullptr;
  /// The words after `run`, which takes the place of `command`.
  std::vector<std::string> program;
  ContextOptions context;
  bool json = false;
  /// Whether this process prints and writes files. Among several MPI ranks, only the first does.
  bool is_output_rank = true;
  std::optional<Triangle> triangle;
  io::Path scratch;
  TableFlags tables;

  io::Path a;
  io::Path b;
  io::Path output;
  /// The output paths for Q or U, the list of values, R or Vᴴ, and the eigenvectors.
  io::Path left_factor;
  io::Path values;
  io::Path right_factor;
  io::Path vectors;

  bool positive = false;
  bool full = false;
  std::optional<double> rcond;
  GenerateOptions generate;
  MeshOptions mesh;
  bench::Options bench;
};

/// Parses the command line. Empty if it has answered --help or --version. Throws InvalidArgument.
std::optional<Options> parse_options(int argc, const char* const* argv);

/// Whether --json is among the arguments, even if they cannot be parsed.
bool asks_for_json(int argc, const char* const* argv);

}  // namespace lapilli::cli
