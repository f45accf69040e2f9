#include "lapilli/electrostatics.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "call.hpp"
#include "mesh/bodies.hpp"
#include "mesh/conductors.hpp"

namespace lapilli::python {
namespace {

template <class X>
nb::bytearray bytes_of(const std::vector<X>& list) {
  return nb::bytearray(list.data(), list.size() * sizeof(X));
}

/// The operand is contiguous, on the host, and of X's parts.
template <class X>
std::vector<X> rows_of(const Operand& operand) {
  const X* const rows = static_cast<const X*>(operand.data);
  return {rows, rows + operand.shape.at(0)};
}

/// Vertices, triangles, the order, and the nodes with one in each row.
using Geometry = std::tuple<Operand, Operand, int, Operand>;

Mesh mesh_of(const Geometry& geometry) {
  const auto& [vertices, triangles, order, nodes] = geometry;
  return {.vertices = rows_of<std::array<double, 3>>(vertices),
          .triangles = rows_of<std::array<Index, 3>>(triangles),
          .order = order,
          .nodes = rows_of<std::array<double, 3>>(nodes)};
}

Electrostatics solve(Call& call, const Geometry& geometry, const Operand& groups,
                     const std::vector<std::string>& names,
                     const std::optional<std::vector<double>>& volts, double tol,
                     std::optional<double> ground_z, std::optional<int> refine, double permittivity,
                     const std::vector<std::string>& floating,
                     const std::vector<std::string>& ground, std::optional<double> accuracy,
                     const std::vector<std::tuple<Geometry, double>>& dielectrics,
                     nb::handle progress) {
  return call.on_context([&](Context& context) {
    call.report_progress(context, progress);
    Mesh mesh = mesh_of(geometry);
    mesh.groups = rows_of<Index>(groups);
    mesh.names = names;
    ElectrostaticOptions options{tol, ground_z, refine, permittivity, floating, ground};
    if (accuracy) options.accuracy = *accuracy;
    for (const auto& [body, relative] : dielectrics)
      options.dielectrics.push_back({mesh_of(body), relative});
    return volts ? electrostatics(context, mesh, *volts, options)
                 : capacitance(context, mesh, options);
  });
}

nb::bytearray separate_bodies(const Geometry& geometry) {
  return bytes_of(
      without_gil([&] { return mesh::separate_bodies(mesh_of(geometry)).of_triangles; }));
}

nb::bytearray evaluate(const Electrostatics& result, Call& call, bool of_field) {
  return bytes_of(call.on_context([&](Context& context) {
    context.set_allocator({});
    return of_field ? result.field(call.view<double>(0)) : result.potential(call.view<double>(0));
  }));
}

nb::tuple tables_of(const Electrostatics& result) {
  nb::list levels;
  for (const RefinementLevel& level : result.levels)
    levels.append(nb::make_tuple(level.triangles, bytes_of(level.charges)));
  const Extrapolation limit = result.extrapolated.value_or(Extrapolation{{}, result.errors});
  return nb::make_tuple(levels, bytes_of(result.charges), bytes_of(result.density),
                        bytes_of(limit.charges), bytes_of(limit.errors),
                        bytes_of(result.potentials));
}

nb::tuple read(const std::filesystem::path& path) {
  const MeshFile file = without_gil([&] { return read_mesh(path); });
  const auto texts_of = [](const std::vector<std::string>& texts) {
    nb::list list;
    for (const std::string& text : texts) list.append(nb::bytes(text.data(), text.size()));
    return list;
  };
  nb::list dielectrics;
  for (const Dielectric& body : file.dielectrics) {
    dielectrics.append(nb::make_tuple(bytes_of(body.mesh.vertices), bytes_of(body.mesh.triangles),
                                      body.permittivity));
  }
  return nb::make_tuple(bytes_of(file.mesh.vertices), bytes_of(file.mesh.triangles),
                        bytes_of(file.mesh.groups), texts_of(file.mesh.names), file.potentials,
                        texts_of(file.notices), file.permittivity.value_or(1),
                        bytes_of(file.mesh.nodes), dielectrics);
}

}  // namespace

void bind_electrostatics(nb::module_& module) {
  nb::class_<Electrostatics>(module, "Electrostatics")
      .def_ro("iterations", &Electrostatics::iterations)
      .def_ro("matrix_bytes", &Electrostatics::matrix_bytes)
      .def_ro("notices", &Electrostatics::notices)
      .def("spice",
           [](const Electrostatics& result, const std::string& name) {
             return spice_subcircuit(name, result.conductors, result.charges);
           })
      .def("tables", &tables_of)
      .def("evaluate", &evaluate);
  module.def("electrostatics", &solve, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg(), nb::arg().none());
  module.def("read_mesh", &read);
  module.def("count_bodies", [](const Geometry& geometry) {
    return without_gil([&] { return mesh::count_bodies(mesh_of(geometry)); });
  });
  module.def("separate_bodies", &separate_bodies);
}

}  // namespace lapilli::python
