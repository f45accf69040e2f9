#include <cstdint>

#include "io/mesh/builder.hpp"
#include "io/mesh/formats.hpp"

namespace lapilli::io {
namespace {

constexpr Bytes kTitleBytes = 80;
constexpr Bytes kHeaderBytes = 84;
constexpr Bytes kFacetBytes = 50;

/// The word "solid" proves nothing, and nor does the size of a truncated file. But the last byte
/// of any count within the limit is a control character that text does not have.
bool is_binary(std::string_view contents) {
  static_assert(kMostTriangles >> 24 < '\t');
  const auto is_control = [](unsigned char c) { return c < '\t'; };
  const bool is_utf16 = contents.starts_with("\xff\xfes") || contents.starts_with("\xff\xfeS");
  return !is_utf16 &&
         std::ranges::any_of(contents.substr(0, kHeaderBytes + kFacetBytes), is_control);
}

void read_binary(Scanner& in, MeshBuilder& mesh) {
  in.begin_binary(std::endian::little);
  in.bytes(kTitleBytes, "the header");
  const Index facets =
      mesh.declared_faces(in.binary<std::uint32_t>("the number of triangles"), kFacetBytes);
  for (Index facet = 0; facet < facets; ++facet) {
    in.bytes(3 * sizeof(float), "a normal");
    Triangle corners{};
    for (Index& corner : corners) {
      Vertex vertex{};
      for (double& x : vertex) x = in.binary<float>("a coordinate");
      corner = mesh.add_vertex(vertex);
    }
    mesh.add_face(corners);
    in.bytes(2, "an attribute");
  }
  mesh.notice_unread(in);
}

void read_facet(Scanner& in, MeshBuilder& mesh, std::vector<Index>& corners) {
  // The normal is not needed, and is often missing or not a number.
  std::string_view word = in.word();
  for (int skipped = 0; skipped < 4 && !is_keyword(word, "outer"); ++skipped) word = in.word();
  if (!is_keyword(word, "outer")) in.fail_expecting("'outer loop'", word);
  in.expect("loop");
  corners.clear();
  for (word = in.word(); is_keyword(word, "vertex"); word = in.word()) {
    Vertex vertex{};
    for (double& x : vertex) x = in.real("a coordinate");
    corners.push_back(mesh.add_vertex(vertex));
  }
  if (corners.size() < 3) in.fail_expecting("'vertex'", word);
  if (!is_keyword(word, "endloop")) in.fail_expecting("'endloop'", word);
  mesh.add_face(corners);
  in.expect("endfacet");
}

void read_text(Scanner& in, MeshBuilder& mesh) {
  in.begin_text();
  std::vector<Index> corners;
  for (auto word = in.word(); !word.empty(); word = in.word()) {
    if (!is_keyword(word, "solid")) in.fail_expecting("'solid'", word);
    mesh.begin_group(in.words_in_line());
    for (word = in.word(); is_keyword(word, "facet"); word = in.word()) {
      read_facet(in, mesh, corners);
    }
    if (!is_keyword(word.substr(0, 8), "endsolid") && !is_keyword(word, "end")) {
      in.fail_expecting("'facet' or 'endsolid'", word);
    }
    in.skip_line();
  }
}

}  // namespace

MeshFile read_stl(Scanner& in) {
  MeshBuilder mesh(in);
  if (is_binary(in.rest())) {
    read_binary(in, mesh);
  } else {
    read_text(in, mesh);
  }
  return std::move(mesh).finish();
}

}  // namespace lapilli::io
