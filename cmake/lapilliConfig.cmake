include("${CMAKE_CURRENT_LIST_DIR}/lapilliTargets.cmake")

# Only those who ask for the component need MPI.
if("mpi" IN_LIST lapilli_FIND_COMPONENTS AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/lapilliMpiTargets.cmake")
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/lapilliMpiTargets.cmake")
    set(lapilli_mpi_FOUND TRUE)
  endif()
endif()

foreach(component IN LISTS lapilli_FIND_COMPONENTS)
  if(lapilli_FIND_REQUIRED_${component} AND NOT lapilli_${component}_FOUND)
    set(lapilli_FOUND FALSE)
    set(lapilli_NOT_FOUND_MESSAGE
        "Lapilli has no component '${component}' here. 'mpi' needs MPI, both now and when Lapilli was built.")
  endif()
endforeach()
