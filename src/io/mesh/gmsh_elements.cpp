#include "io/mesh/gmsh_elements.hpp"

#include <initializer_list>
#include <map>

namespace lapilli::io {
namespace {

using Table = std::map<Index, GmshElement>;

Table make_table() {
  Table table;
  const auto add = [&](GmshElement::Shape shape,
                       std::initializer_list<std::pair<Index, int>> types_and_nodes) {
    for (const auto& [type, nodes] : types_and_nodes) table.insert({type, {shape, nodes}});
  };
  using enum GmshElement::Shape;
  // clang-format off
  add(point, {{15, 1}});
  add(line, {{1, 2}, {8, 3}, {26, 4}, {27, 5}, {28, 6}, {62, 7}, {63, 8}, {64, 9}, {65, 10},
             {66, 11}});
  add(triangle, {{2, 3}, {9, 6}, {20, 9}, {21, 10}, {22, 12}, {23, 15}, {24, 15}, {25, 21},
                 {42, 28}, {43, 36}, {44, 45}, {45, 55}, {46, 66}, {52, 18}, {53, 21}, {54, 24},
                 {55, 27}, {56, 30}});
  add(quadrangle, {{3, 4}, {10, 9}, {16, 8}, {36, 16}, {37, 25}, {38, 36}, {39, 12}, {40, 16},
                   {41, 20}, {47, 49}, {48, 64}, {49, 81}, {50, 100}, {51, 121}, {57, 24},
                   {58, 28}, {59, 32}, {60, 36}, {61, 40}});
  // Tetrahedra, hexahedra, prisms and pyramids.
  add(volume, {{4, 4}, {11, 10}, {29, 20}, {30, 35}, {31, 56}, {32, 22}, {33, 28}, {71, 84},
               {72, 120}, {73, 165}, {74, 220}, {75, 286}, {137, 16}});
  add(volume, {{5, 8}, {12, 27}, {17, 20}, {92, 64}, {93, 125}, {94, 216}, {95, 343}, {96, 512},
               {97, 729}, {98, 1000}, {99, 32}, {100, 44}, {101, 56}});
  add(volume, {{6, 6}, {13, 18}, {18, 15}, {90, 40}, {91, 75}, {106, 126}, {111, 24}, {112, 33}});
  add(volume, {{7, 5}, {14, 14}, {19, 13}, {118, 30}, {119, 55}, {120, 91}, {125, 21}, {126, 29}});
  // clang-format on
  return table;
}

}  // namespace

std::optional<GmshElement> gmsh_element(Index type) {
  static const Table table = make_table();
  const auto found = table.find(type);
  if (found == table.end()) return {};
  return found->second;
}

}  // namespace lapilli::io
