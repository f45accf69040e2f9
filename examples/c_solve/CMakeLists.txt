cmake_minimum_required(VERSION 3.25)
project(c_solve LANGUAGES C)

find_package(lapilli 0.2 REQUIRED)
add_executable(c_solve main.c)
target_link_libraries(c_solve PRIVATE lapilli::lapilli)
