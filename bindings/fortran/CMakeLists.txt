# It is static, so that only a program which uses lapilli_mpi needs the library for MPI.
add_library(lapilli_fortran STATIC base.f90 types.F90 lapilli.f90 lapilli_mpi.f90)
add_library(lapilli::fortran ALIAS lapilli_fortran)
set_target_properties(lapilli_fortran PROPERTIES
  EXPORT_NAME fortran
  Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/modules"
  ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(lapilli_fortran INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/modules>)
target_link_libraries(lapilli_fortran PUBLIC lapilli)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  target_compile_options(lapilli_fortran PRIVATE -std=f2018 -Wall $<$<BOOL:${LAPILLI_WERROR}>:-Werror>)
endif()
