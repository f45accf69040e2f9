file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lapilli_cli ${sources})
set_target_properties(lapilli_cli PROPERTIES OUTPUT_NAME lapilli)
target_link_libraries(lapilli_cli PRIVATE lapilli lapilli_api lapilli_bench lapilli_plot
                      lapilli_verify CLI11::CLI11 nlohmann_json::nlohmann_json
                      lapilli_warnings ${CMAKE_DL_LIBS})
target_compile_options(lapilli_cli PRIVATE $<$<CONFIG:Release>:-O1>)
# These run once and are nearly all library headers, which are slow to optimise.
set_source_files_properties(json.cpp mesh_options.cpp options.cpp PROPERTIES COMPILE_OPTIONS -O0)

# It loads the library for MPI only under mpirun.
set_source_files_properties(ranks.cpp PROPERTIES COMPILE_DEFINITIONS
  LAPILLI_MPI_LIBRARY="liblapilli_mpi.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
set_property(TARGET lapilli_cli APPEND PROPERTY BUILD_RPATH "${PROJECT_BINARY_DIR}/lib")
if(LAPILLI_SANITIZE)
  # A sanitizer calls dlopen from its own library, which sees a program's RPATH but not its RUNPATH.
  target_link_options(lapilli_cli PRIVATE LINKER:--disable-new-dtags)
endif()
add_dependencies(lapilli_cli lapilli_drop_in)
if(LAPILLI_HAS_CUDA)
  add_dependencies(lapilli_cli lapilli_cuda)
endif()
if(LAPILLI_HAS_MPI)
  add_dependencies(lapilli_cli lapilli_mpi)
endif()
