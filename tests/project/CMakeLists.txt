add_test(NAME Project.AnExampleBuildsAgainstTheInstalledPackage
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DSANITIZE=${LAPILLI_SANITIZE}" "-DWITH_CLI=${LAPILLI_CLI}"
          "-DWITH_MPI=${LAPILLI_HAS_MPI}" "-DWITH_FORTRAN=${LAPILLI_HAS_FORTRAN}"
          "-DVERSION=${PROJECT_VERSION}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/install_test.cmake")

add_test(NAME Project.TheDefaultArchitecturesAreThoseOfTheCards
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE_DIR=${PROJECT_SOURCE_DIR}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake")

if(LAPILLI_HAS_CUDA AND LAPILLI_CLI)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/without_cublas")
  add_library(one_card_driver MODULE one_card_driver.c)
  set_target_properties(one_card_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                                                   LIBRARY_OUTPUT_DIRECTORY "${folder}")
  add_test(NAME Project.AMissingCudaLibraryIsNamedAndTheCpuStillWorks
    COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=$<TARGET_FILE:lapilli_cli>" "-DFOLDER=${folder}"
            "-DCUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/missing_libraries_test.cmake")
endif()

# `make test-gpu` runs it on a card.
add_executable(static_context static_context.cpp)
target_link_libraries(static_context PRIVATE lapilli::lapilli)
add_test(NAME Project.AStaticContextOutlivesMain COMMAND static_context)

add_library(wrong_include OBJECT EXCLUDE_FROM_ALL wrong_include.cpp)
target_link_libraries(wrong_include PRIVATE lapilli_runtime)
set_target_properties(wrong_include PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME Project.ALayerCannotIncludeOneThatItDoesNotUse
  COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target wrong_include)
set_tests_properties(Project.ALayerCannotIncludeOneThatItDoesNotUse PROPERTIES
  PASS_REGULAR_EXPRESSION "error: '?simt/team_plan.hpp" ENVIRONMENT LC_ALL=C)

# Each block of the pages in that language is a scope in one program, which links the shared library.
function(lapilli_test_pages language headers)
  set(blocks "")
  foreach(page IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${page}")
    file(READ "${PROJECT_SOURCE_DIR}/${page}" text)
    while(text MATCHES "```${language}\n([^`]*)```(.*)")
      string(APPEND blocks "{\n${CMAKE_MATCH_1}}\n")
      set(text "${CMAKE_MATCH_2}")
    endwhile()
  endforeach()
  if(NOT blocks MATCHES "assert")
    message(FATAL_ERROR "The documentation has no ${language} example to test")
  endif()
  list(TRANSFORM headers REPLACE "(.+)" "#include <\\1>\n")
  list(JOIN headers "" includes)
  file(CONFIGURE OUTPUT documented.${language} @ONLY CONTENT
       "#undef NDEBUG\n@includes@int main(void) {\n@blocks@}\n")
  add_executable(documented_${language} "${CMAKE_CURRENT_BINARY_DIR}/documented.${language}")
  target_link_libraries(documented_${language} PRIVATE lapilli::lapilli)
  add_test(NAME Project.TheDocumentedExamplesRun/${language} COMMAND documented_${language})
endfunction()

lapilli_test_pages(cpp "cassert;lapilli/lapilli.hpp" README.md docs/block-matrices.md docs/cpp.md
                   docs/electrostatics.md docs/h-matrices.md)
lapilli_test_pages(c "assert.h;stdio.h;lapilli/lapilli.h" docs/c-and-fortran.md)
