# lapilli_layer(<name> SOURCES <file>... [USES <target>...] [PRIVATE <target>...])
#
# Makes the static library lapilli_<name> from the current folder. Its headers are included as
# "<name>/x.hpp", through an include root that holds nothing else, so a file that includes a layer
# which its own does not use fails to build.
function(lapilli_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;PRIVATE")
  set(root "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)

  add_library(lapilli_${name} STATIC ${layer_SOURCES})
  target_include_directories(lapilli_${name} PUBLIC "${root}")
  target_link_libraries(lapilli_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE}
                                                                     lapilli_warnings)
endfunction()

# lapilli_back_end(<layer> <name> SOURCES <file>... USES <target>...)
#
# Adds a back end to a layer. It is a target of its own, so that only it sees BLAS's or CUDA's headers.
function(lapilli_back_end layer name)
  cmake_parse_arguments(PARSE_ARGV 2 back_end "" "" "SOURCES;USES")
  set(target lapilli_${layer}_${name})
  add_library(${target} OBJECT ${back_end_SOURCES})
  target_include_directories(${target} PRIVATE
                             $<TARGET_PROPERTY:lapilli_${layer},INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PRIVATE lapilli_core lapilli_warnings ${back_end_USES})
  # Its kernels are slow to compile, and better spread over the cores.
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  if(LAPILLI_SANITIZE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  endif()
  target_sources(lapilli_${layer} PRIVATE $<TARGET_OBJECTS:${target}>)
  foreach(library IN LISTS back_end_USES)
    target_link_libraries(lapilli_${layer} INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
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
