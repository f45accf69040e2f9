cmake_minimum_required(VERSION 3.25)
project(fortran_hmatrix LANGUAGES Fortran)

find_package(lapilli 0.2 REQUIRED COMPONENTS fortran mpi)
add_executable(fortran_hmatrix main.f90)
target_link_libraries(fortran_hmatrix PRIVATE lapilli::fortran lapilli::mpi)
