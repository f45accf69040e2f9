# The target lapilli_lapack, which gives CBLAS and LAPACKE.

add_library(lapilli_lapack INTERFACE)
target_link_libraries(lapilli_lapack INTERFACE ${CMAKE_DL_LIBS})

set(LAPILLI_SCIPY_OPENBLAS "" CACHE PATH "The folder of PyPI's scipy-openblas32, to link that BLAS")
if(LAPILLI_SCIPY_OPENBLAS)
  # Its symbols have a prefix, which keeps them apart from those of a program's own BLAS.
  set(include "${LAPILLI_SCIPY_OPENBLAS}/include")
  file(READ "${include}/cblas.h" cblas)
  file(READ "${include}/lapacke.h" lapacke)
  string(REGEX MATCHALL "scipy_(cblas|LAPACKE)_[a-z0-9_]+" names "${cblas}${lapacke}")
  list(TRANSFORM names REPLACE "^scipy_(.+)$" "#define \\1 scipy_\\1\n")
  list(JOIN names "" definitions)
  set(renaming "${PROJECT_BINARY_DIR}/blas_names.h")
  file(CONFIGURE OUTPUT "${renaming}" CONTENT "${definitions}")
  target_compile_options(lapilli_lapack INTERFACE "SHELL:-include \"${renaming}\"")
  target_include_directories(lapilli_lapack SYSTEM INTERFACE "${include}")
  target_link_libraries(lapilli_lapack INTERFACE "${LAPILLI_SCIPY_OPENBLAS}/lib/libscipy_openblas.so")
  return()
endif()

# OpenBLAS unless BLA_VENDOR names another; any CBLAS and LAPACKE will do.
if(NOT DEFINED BLA_VENDOR)
  set(BLA_VENDOR OpenBLAS)
  find_package(LAPACK QUIET)
  if(NOT LAPACK_FOUND)
    unset(BLA_VENDOR)
  endif()
endif()
find_package(LAPACK REQUIRED)
find_path(LAPILLI_CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_path(LAPILLI_LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas REQUIRED)
find_library(LAPILLI_LAPACKE_LIBRARY lapacke) # some BLAS libraries have LAPACKE inside
target_include_directories(lapilli_lapack SYSTEM INTERFACE "${LAPILLI_CBLAS_INCLUDE_DIR}"
                                                           "${LAPILLI_LAPACKE_INCLUDE_DIR}")
if(LAPILLI_LAPACKE_LIBRARY)
  target_link_libraries(lapilli_lapack INTERFACE "${LAPILLI_LAPACKE_LIBRARY}")
endif()
target_link_libraries(lapilli_lapack INTERFACE LAPACK::LAPACK)
