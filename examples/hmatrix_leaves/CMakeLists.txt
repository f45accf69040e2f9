cmake_minimum_required(VERSION 3.25)
project(hmatrix_leaves LANGUAGES CXX)

find_package(lapilli 0.2 REQUIRED COMPONENTS mpi)
add_executable(hmatrix_leaves main.cpp)
target_link_libraries(hmatrix_leaves PRIVATE lapilli::lapilli lapilli::mpi)
