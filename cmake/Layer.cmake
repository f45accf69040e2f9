# lapilli_optimize_lightly(<target> <flag>)
#
# Shortens the build of a target that has no hot loops. <flag> replaces -O3, and under a sanitizer
# the code is not optimised, and its checks are not inlined.
function(lapilli_optimize_lightly target flag)
  if(LAPILLI_SANITIZE)
    target_compile_options(${target} PRIVATE -O0
      $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  else()
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${flag}>)
  endif()
endfunction()

# lapilli_layer(<name> [TOOL] [OPTIMIZE <flag>] [USES <target>...] [PRIVATE <target>...])
#
# Makes a layer of the sources in the current folder. Linking lapilli_<name> gives its headers, as
# "<name>/x.hpp", through an include root that holds nothing else. So a file that includes a layer
# which its own does not use fails to build. The code goes into the shared library, or with TOOL
# into whoever links the layer. Each subfolder is one unit of a unity build, so an edit recompiles
# one family of routines. OPTIMIZE goes to lapilli_optimize_lightly.
#
# Folders named cpu and cuda are the targets lapilli_<name>_cpu and lapilli_<name>_cuda, so that
# only they see BLAS's and CUDA's headers. The second goes into the CUDA module.
function(lapilli_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "TOOL" "OPTIMIZE" "USES;PRIVATE")
  set(layer lapilli_${name})
  set(root "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)
  add_library(${layer} INTERFACE)
  target_include_directories(${layer} INTERFACE "${root}")
  target_link_libraries(${layer} INTERFACE ${layer_USES})

  file(GLOB_RECURSE common RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp *.cu)
  foreach(back_end cpu cuda mpi)
    set(${back_end} ${common})
    list(FILTER ${back_end} INCLUDE REGEX "(^|/)${back_end}/")
    list(FILTER common EXCLUDE REGEX "(^|/)${back_end}/")
  endforeach()
  if(NOT LAPILLI_HAS_CUDA)
    set(cuda "")
  endif()

  foreach(source IN LISTS common)
    string(REGEX REPLACE "/.*" "" group "${source}")
    if(group STREQUAL source)
      set(group ${name})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # Files of kernels are slow to compile, and better spread over the cores. CUDA's host code is not.
  set(kernels ${cuda})
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${kernels} ${cpu} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  foreach(part common cpu cuda)
    if(NOT ${part})
      continue()
    endif()
    set(target ${layer}_${part})
    if(layer_TOOL AND NOT part STREQUAL "cuda")
      add_library(${target} STATIC ${${part}})
      target_link_libraries(${target} PRIVATE lapilli)
      target_link_libraries(${layer} INTERFACE ${target})
    elseif(part STREQUAL "cuda")
      add_library(${target} OBJECT ${cuda})
      target_link_libraries(${target} PRIVATE CUDA::toolkit)
      target_sources(lapilli_cuda PRIVATE $<TARGET_OBJECTS:${target}>)
    else()
      add_library(${target} OBJECT ${${part}})
      set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default
                                                 VISIBILITY_INLINES_HIDDEN ON)
      target_compile_options(${target} PRIVATE -fno-semantic-interposition)
      target_link_libraries(lapilli PRIVATE ${target})
    endif()
    target_include_directories(${target} PRIVATE "${root}")
    target_link_libraries(${target} PRIVATE ${layer_USES} ${layer_PRIVATE} lapilli_warnings)
  endforeach()

  set_target_properties(${layer}_common PROPERTIES UNITY_BUILD_MODE GROUP)
  if(layer_OPTIMIZE)
    lapilli_optimize_lightly(${layer}_common ${layer_OPTIMIZE})
  endif()
  if(cpu)
    target_link_libraries(${layer}_cpu PRIVATE lapilli_lapack OpenMP::OpenMP_CXX)
  endif()
endfunction()

# lapilli_shared_library(<target> <version script>)
function(lapilli_shared_library target exports)
  get_filename_component(exports "${exports}" ABSOLUTE)
  target_link_options(${target} PRIVATE LINKER:--no-undefined "LINKER:--version-script=${exports}")
  set_target_properties(${target} PROPERTIES
    LINK_DEPENDS "${exports}"
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endfunction()
