include("${CMAKE_CURRENT_LIST_DIR}/lapilliTargets.cmake")

# Only those who ask for the component need MPI.
if("mpi" IN_LIST lapilli_FIND_COMPONENTS AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/lapilliMpiTargets.cmake")
  foreach(lapilli_language CXX C Fortran)
    if(CMAKE_${lapilli_language}_COMPILER_LOADED)
      find_package(MPI QUIET COMPONENTS ${lapilli_language})
    endif()
    if(MPI_${lapilli_language}_FOUND)
      include("${CMAKE_CURRENT_LIST_DIR}/lapilliMpiTargets.cmake")
      set_property(TARGET lapilli::mpi APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                   MPI::MPI_${lapilli_language})
      set(lapilli_mpi_FOUND TRUE)
    endif()
  endforeach()
endif()

if(TARGET lapilli::fortran)
  set(lapilli_fortran_FOUND TRUE)
endif()

foreach(component IN LISTS lapilli_FIND_COMPONENTS)
  if(lapilli_FIND_REQUIRED_${component} AND NOT lapilli_${component}_FOUND)
    set(lapilli_FOUND FALSE)
    set(lapilli_NOT_FOUND_MESSAGE
        "Lapilli has no component '${component}' here. 'mpi' needs MPI, both now and when Lapilli was built; 'fortran' needed a compiler then.")
  endif()
endforeach()
