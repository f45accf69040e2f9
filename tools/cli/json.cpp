#include <nlohmann/json.hpp>

#include "report.hpp"

namespace lapilli::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string as_line(const Json& object) {
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json describe(const DeviceInfo& device) {
  Json object;
  object["name"] = device.name;
  object["model"] = device.model;
  object["total_bytes"] = device.total_bytes;
  object["free_bytes"] = device.free_bytes;
  return object;
}

Json describe(const bench::Row& row) {
  Json object;
  object["suite"] = row.suite;
  object["name"] = row.name;
  object["dtype"] = row.dtype;
  object["n"] = row.n;
  object["devices"] = row.devices;
  if (!row.skipped.empty()) {
    object["skipped"] = row.skipped;
    return object;
  }
  object["card"] = row.card;
  object["seconds"] = row.seconds;
  object["flops_per_second"] = row.flops_per_second;
  object["peer"] = row.peer;
  object["peer_flops_per_second"] = row.peer_flops_per_second;
  object["bytes_per_second"] = row.bytes_per_second;
  object["peer_bytes_per_second"] = row.peer_bytes_per_second;
  object["ratio"] = row.ratio;
  object["peak_device_bytes"] = row.peak_device_bytes;
  object["extra_host_bytes"] = row.extra_host_bytes;
  object["residual"] = row.residual;
  object["correct"] = row.correct;
  object["note"] = row.note;
  return object;
}

void add_mesh(const MeshReport& mesh, Json& object) {
  object["triangles"] = mesh.triangles;
  object["area"] = mesh.area;
  object[mesh.solved ? "conductors" : "groups"] = mesh.conductors;
  if (!mesh.solved) return;
  const Electrostatics& solved = *mesh.solved;
  const std::string key = mesh.volts.empty() ? "capacitance" : "charges";
  const auto table_of = [&](const std::vector<double>& values) {
    if (!mesh.volts.empty()) return Json(values);
    Json rows = Json::array();
    for (auto row = values.begin(); row != values.end(); row += solved.cases)
      rows.push_back(std::vector(row, row + solved.cases));
    return rows;
  };
  object["conductors_chosen"] = mesh.choice;
  object["iterations"] = solved.iterations;
  object["residual"] = solved.residual;
  object["matrix_bytes"] = solved.matrix_bytes;
  if (!mesh.volts.empty()) object["potentials"] = mesh.volts;
  object[key] = table_of(solved.charges);
  for (const Index conductor : mesh.floating) {
    const auto row = solved.potentials.begin() + conductor * solved.cases;
    object["floating"].push_back(solved.mesh.names[conductor]);
    object["floating_potentials"].push_back(
        mesh.volts.empty() ? Json(std::vector(row, row + solved.cases)) : Json(*row));
  }
  if (!solved.errors.empty()) object[key + "_error_estimate"] = table_of(solved.errors);
  if (solved.extrapolated) {
    object[key + "_extrapolated"] = table_of(solved.extrapolated->charges);
    object[key + "_error_estimate"] = table_of(solved.extrapolated->errors);
  }
  if (mesh.joined) {
    const auto [value, error] = *mesh.joined;
    object["capacitance_joined"] = value;
    if (error > 0) object["capacitance_joined_error_estimate"] = error;
  }
  if (const auto reached = solved.levels.back().accuracy) object["accuracy"] = *reached;
  if (solved.levels.size() == 1 && solved.errors.empty()) return;
  for (const auto& [triangles, charges, accuracy] : solved.levels) {
    Json level{{"triangles", triangles}, {key, table_of(charges)}};
    if (accuracy) level["accuracy"] = *accuracy;
    object["levels"].push_back(std::move(level));
  }
}

template <class Item>
Json describe_each(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(describe(item));
  return list;
}

void add_hmatrix(const io::SavedMatrix& matrix, Json& object) {
  object["rows"] = matrix.outline.rows;
  object["cols"] = matrix.outline.cols;
  object["dtype"] = std::string(name_of(matrix.outline.dtype));
  object["hmatrix"] = {{"symmetric", matrix.outline.symmetric},
                       {"tol", matrix.tolerance},
                       {"entry_bytes", matrix.entry_bytes},
                       {"dense_blocks", matrix.census.dense_blocks},
                       {"low_rank_blocks", matrix.census.low_rank_blocks},
                       {"sum_of_ranks", matrix.census.sum_of_ranks},
                       {"largest_rank", matrix.census.largest_rank},
                       {"format_version", matrix.version}};
}

}  // namespace

std::string format_json(const Report& report) {
  Json object;
  object["devices"] = report.devices;
  object["seconds"] = report.seconds;
  object["peak_device_bytes"] = report.peak_device_bytes;
  if (report.matrix) {
    object["rows"] = report.matrix->rows;
    object["cols"] = report.matrix->cols;
    object["dtype"] = std::string(name_of(report.matrix->dtype));
    object["residual"] = report.residual ? Json(*report.residual) : Json();
  }
  if (report.hmatrix) add_hmatrix(*report.hmatrix, object);
  if (report.mesh) add_mesh(*report.mesh, object);
  if (report.orthogonality) object["orthogonality"] = *report.orthogonality;
  if (report.error_estimate) object["error_estimate"] = *report.error_estimate;
  if (report.residual_norm) object["residual_norm"] = *report.residual_norm;
  if (report.rank) object["rank"] = *report.rank;
  if (report.logdet) object["logdet"] = *report.logdet;
  if (report.frobenius_norm) object["frobenius_norm"] = *report.frobenius_norm;
  if (!report.hardware.empty()) object["hardware"] = describe_each(report.hardware);
  if (!report.why_no_gpu.empty()) object["why_no_gpu"] = report.why_no_gpu;
  if (report.cases) object["cases"] = describe_each(*report.cases);
  object["notices"] = report.notices;
  if (!report.warning.empty()) object["warning"] = report.warning;
  if (!report.failure.empty()) object["error"] = report.failure;
  return as_line(object);
}

std::string format_json_error(const std::string& message, std::optional<Index> info) {
  Json object;
  object["error"] = message;
  if (info) object["info"] = *info;
  for (const char* key : {"devices", "seconds", "peak_device_bytes"}) object[key] = nullptr;
  return as_line(object);
}

}  // namespace lapilli::cli
