add_test(NAME Project.AnExampleBuildsAgainstTheInstalledPackage
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS}" "-DWITH_CLI=${LAPILLI_CLI}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake")

add_library(wrong_include OBJECT EXCLUDE_FROM_ALL wrong_include.cpp)
target_link_libraries(wrong_include PRIVATE lapilli_device)
set_target_properties(wrong_include PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME Project.ALayerCannotIncludeOneThatItDoesNotUse
  COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target wrong_include)
set_tests_properties(Project.ALayerCannotIncludeOneThatItDoesNotUse PROPERTIES
  PASS_REGULAR_EXPRESSION "error: '?schedule/tiling.hpp" ENVIRONMENT LC_ALL=C)
