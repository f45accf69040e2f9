lapilli_layer(comm USES lapilli_core)

# MPI is in a library of its own, so that everything else loads without it.
if(LAPILLI_HAS_MPI)
  add_library(lapilli_mpi SHARED mpi/mpi_communicator.cpp mpi/process.cpp)
  add_library(lapilli::mpi ALIAS lapilli_mpi)
  target_include_directories(lapilli_mpi
    PRIVATE $<TARGET_PROPERTY:lapilli_comm,INTERFACE_INCLUDE_DIRECTORIES>
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # The installed package links MPI for whichever language its user has.
  target_link_libraries(lapilli_mpi PUBLIC $<BUILD_INTERFACE:MPI::MPI_CXX> PRIVATE lapilli_warnings)
  lapilli_shared_library(lapilli_mpi "${PROJECT_SOURCE_DIR}/cmake/exports.map")
  set_target_properties(lapilli_mpi PROPERTIES EXPORT_NAME mpi)
endif()
