cmake_minimum_required(VERSION 3.25)
project(lapilli VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Dense and hierarchical linear algebra on NVIDIA GPUs")

option(LAPILLI_CLI "Build the lapilli command" ON)
option(LAPILLI_PYTHON "Build the Python package" OFF)
option(LAPILLI_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LAPILLI_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Most of a file's time goes on the standard headers, so files are compiled together.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(LAPILLI_SANITIZE "" CACHE STRING "What to give -fsanitize=")
if(LAPILLI_SANITIZE)
  set(sanitize -fsanitize=${LAPILLI_SANITIZE} -fno-sanitize-recover=all)
  # Optimising instrumented code is slow, so only the hottest kernels get more than -Og. Without
  # frame pointers, the allocator would store a new, meaningless stack trace for most allocations.
  set(options ${sanitize} -Og -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${options}>")
  add_link_options(${sanitize})
endif()

find_program(LAPILLI_CCACHE ccache)
if(LAPILLI_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${LAPILLI_CCACHE}")
  set(CMAKE_CUDA_COMPILER_LAUNCHER "${LAPILLI_CCACHE}")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)
include(cmake/Libraries.cmake)

add_library(lapilli_warnings INTERFACE)
target_compile_options(lapilli_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;$<$<BOOL:${LAPILLI_WERROR}>:-Werror>>"
  # GCC takes every file of a unity build for a header.
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

add_library(lapilli_headers INTERFACE)
target_include_directories(lapilli_headers INTERFACE include)

foreach(layer core runtime simt comm dense tensor krylov blocks io hmatrix mesh plot bem api)
  add_subdirectory(src/${layer})
endforeach()

add_subdirectory(tools/verify)
add_subdirectory(bindings/c)
add_subdirectory(bindings/lapack)
if(LAPILLI_HAS_FORTRAN)
  add_subdirectory(bindings/fortran)
endif()

if(LAPILLI_CLI)
  find_package(CLI11 REQUIRED)
  find_package(nlohmann_json REQUIRED)
  add_subdirectory(tools/bench)
  add_subdirectory(tools/cli)
endif()

if(LAPILLI_PYTHON)
  add_subdirectory(bindings/python)
endif()

if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(LAPILLI_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
