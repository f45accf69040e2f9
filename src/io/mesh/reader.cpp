#include "core/text.hpp"
#include "io/mesh/formats.hpp"
#include "io/mesh_reader.hpp"

namespace lapilli::io {
namespace {

struct KnownFormat {
  std::string_view ending;
  MeshFormat format;
  MeshFile (*read)(Scanner&);
};

constexpr std::array<KnownFormat, 6> kFormats{{{".stl", MeshFormat::stl, read_stl},
                                               {".obj", MeshFormat::obj, read_obj},
                                               {".ply", MeshFormat::ply, read_ply},
                                               {".off", MeshFormat::off, read_off},
                                               {".msh", MeshFormat::gmsh, read_gmsh},
                                               {".pbf", MeshFormat::pbf, read_pbf}}};

const KnownFormat* known_format_of(const Path& path) {
  const std::string name = lowercase(path.filename().string());
  for (const KnownFormat& known : kFormats) {
    if (name.ends_with(known.ending)) return &known;
  }
  return nullptr;
}

}  // namespace

std::optional<MeshFormat> mesh_format_of(const Path& path) {
  if (const KnownFormat* known = known_format_of(path)) return known->format;
  return {};
}

MeshFile read_mesh_file(const Path& path) {
  const KnownFormat* known = known_format_of(path);
  if (known == nullptr) {
    throw FileError(path,
                    "unknown mesh format: the name must end in .stl, .obj, .ply, .off, .msh (Gmsh) "
                    "or .pbf (HACApK)");
  }
  Scanner in(path);
  return known->read(in);
}

}  // namespace lapilli::io
