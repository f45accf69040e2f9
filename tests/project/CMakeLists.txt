add_test(NAME Project.AnExampleBuildsAgainstTheInstalledPackage
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS}" "-DWITH_CLI=${LAPILLI_CLI}"
          "-DWITH_MPI=${LAPILLI_HAS_MPI}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake")

add_library(wrong_include OBJECT EXCLUDE_FROM_ALL wrong_include.cpp)
target_link_libraries(wrong_include PRIVATE lapilli_device)
set_target_properties(wrong_include PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME Project.ALayerCannotIncludeOneThatItDoesNotUse
  COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target wrong_include)
set_tests_properties(Project.ALayerCannotIncludeOneThatItDoesNotUse PROPERTIES
  PASS_REGULAR_EXPRESSION "error: '?schedule/tiling.hpp" ENVIRONMENT LC_ALL=C)

# Each C++ block of these pages is a scope in one program, which links the shared library.
set(blocks "")
foreach(page README.md docs/block-matrices.md docs/cpp.md docs/electrostatics.md docs/h-matrices.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${page}")
  file(READ "${PROJECT_SOURCE_DIR}/${page}" text)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    string(APPEND blocks "{\n${CMAKE_MATCH_1}}\n")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
endforeach()
if(NOT blocks MATCHES "assert")
  message(FATAL_ERROR "The documentation has no C++ example to test")
endif()
file(CONFIGURE OUTPUT documented.cpp @ONLY CONTENT
  "#undef NDEBUG\n#include <cassert>\n#include <lapilli/lapilli.hpp>\nint main() {\n@blocks@}\n")
add_executable(documented "${CMAKE_CURRENT_BINARY_DIR}/documented.cpp")
target_link_libraries(documented PRIVATE lapilli::lapilli)
add_test(NAME Project.TheDocumentedExamplesRun COMMAND documented)
